"""Conjugate gradients on (G + (c − 1) Σ yyᵀ) x = c Σ y, where G is YᵀY + λI."""

import numpy as np

from recbench import Array, kernel
from recbench.lanes import WIDTH, full, load, store, total

STEPS = 3
RESIDUAL, DIRECTION, PRODUCT = range(3)


@kernel
def improve(
    first: int,
    step: int,
    X: Array,
    Y: Array,
    G: Array,
    starts: Array,
    columns: Array,
    c: np.float32,
) -> None:
    """Move each row of X towards its solution, from where it stands."""
    width = X.shape[1]
    work = np.empty((3, width), np.float32)
    weights = np.empty(np.diff(starts).max(), np.float32)
    for x in range(first, len(X), step):
        known = columns[starts[x] : starts[x + 1]]
        for f in range(0, width, WIDTH):
            store(work, DIRECTION, f, load(X, x, f))
        _multiply(work, Y, G, known, weights, c, c)
        for f in range(0, width, WIDTH):
            store(work, RESIDUAL, f, 0 - load(work, PRODUCT, f))
            store(work, DIRECTION, f, load(work, RESIDUAL, f))
        size = _dot(work, RESIDUAL, work, RESIDUAL)
        for _ in range(STEPS):
            if size < 1e-20:
                break
            _multiply(work, Y, G, known, weights, c, np.float32(0))
            length = size / _dot(work, DIRECTION, work, PRODUCT)
            for f in range(0, width, WIDTH):
                store(X, x, f, load(X, x, f) + length * load(work, DIRECTION, f))
                store(work, RESIDUAL, f, load(work, RESIDUAL, f) - length * load(work, PRODUCT, f))
            size, before = _dot(work, RESIDUAL, work, RESIDUAL), size
            for f in range(0, width, WIDTH):
                store(
                    work,
                    DIRECTION,
                    f,
                    load(work, RESIDUAL, f) + size / before * load(work, DIRECTION, f),
                )


@kernel
def _multiply(
    work: Array, Y: Array, G: Array, known: Array, weights: Array, c: np.float32, pull: np.float32
) -> None:
    """PRODUCT = (G + (c − 1) Σ yyᵀ) DIRECTION − pull Σ y."""
    for n in range(len(known)):
        weights[n] = (c - np.float32(1)) * _dot(work, DIRECTION, Y, known[n]) - pull
    for f in range(0, len(G), WIDTH):
        product = full(0)
        for g in range(len(G)):
            product += work[DIRECTION, g] * load(G, g, f)
        for n in range(len(known)):
            product += weights[n] * load(Y, known[n], f)
        store(work, PRODUCT, f, product)


@kernel
def _dot(A: Array, a: int, B: Array, b: int) -> float:
    product = full(0)
    for f in range(0, A.shape[1], WIDTH):
        product += load(A, a, f) * load(B, b, f)
    return total(product)  # type: ignore[no-any-return]
