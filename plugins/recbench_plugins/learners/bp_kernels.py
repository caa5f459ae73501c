"""The network's passes.

For d inputs, W has d rows of hidden weights, then the hidden thresholds, the output weights, and a
row that starts with the output's threshold. Its columns are hidden units, padded to lanes.
"""

from typing import TypeAlias

import numpy as np

from recbench import Array, kernel
from recbench.lanes import WIDTH, full, load, maximum, minimum, prefetch, store, total

Four: TypeAlias = tuple[int, int, int, int]


@kernel
def _tanh(x: Array) -> Array:
    """Lambert's continued fraction: within 10⁻⁴ of tanh, at a fraction of the cost."""
    x = minimum(maximum(x, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))  # type: ignore[no-any-return]


@kernel
def _activated(z: Array, logistic: bool, H: Array, place: int, f: int) -> Array:
    """H keeps the hidden units' values for each of four rows, and then their slopes."""
    h = 0.5 + 0.5 * _tanh(0.5 * z) if logistic else _tanh(z)
    store(H, place, f, h)
    store(H, 4 + place, f, h * (1 - h) if logistic else 1 - h * h)
    return h


@kernel
def _four(rows: Array, start: int) -> Four:
    """The last row stands in for any that are past it."""
    last = len(rows) - 1
    return (
        rows[start],
        rows[min(start + 1, last)],
        rows[min(start + 2, last)],
        rows[min(start + 3, last)],
    )


@kernel
def _forward(W: Array, logistic: bool, X: Array, rows: Four, H: Array) -> tuple[float, ...]:
    """The outputs for four rows, which do not have to wait for one another."""
    d, (p, q, r, s) = X.shape[1], rows
    op = oq = or_ = os = full(0)
    for f in range(0, W.shape[1], WIDTH):
        zp = zq = zr = zs = load(W, d, f)
        for a in range(d):
            w = load(W, a, f)
            zp, zq = zp + X[p, a] * w, zq + X[q, a] * w
            zr, zs = zr + X[r, a] * w, zs + X[s, a] * w
        w = load(W, d + 1, f)
        op += _activated(zp, logistic, H, 0, f) * w
        oq += _activated(zq, logistic, H, 1, f) * w
        or_ += _activated(zr, logistic, H, 2, f) * w
        os += _activated(zs, logistic, H, 3, f) * w
    bias = W[d + 2, 0]
    return total(op) + bias, total(oq) + bias, total(or_) + bias, total(os) + bias


@kernel
def predict(W: Array, logistic: bool, X: Array) -> Array:
    H, rows = np.empty((8, W.shape[1]), np.float32), np.arange(len(X))
    output = np.empty(len(X) + 3, np.float32)
    for start in range(0, len(X), 4):
        for place, value in enumerate(_forward(W, logistic, X, _four(rows, start), H)):
            output[start + place] = value
    return output[: len(X)]


@kernel
def gradient(
    W: Array, logistic: bool, X: Array, y: Array, weights: Array, rows: Array, G: Array
) -> None:
    """G = the gradient of Σ ½ weight (output − y)² over some rows."""
    d, rows = X.shape[1], rows[weights[rows] != 0]
    H, errors = np.empty((8, W.shape[1]), np.float32), np.empty(4, np.float32)
    G[:] = 0
    for start in range(0, len(rows), 4):
        for soon in _four(rows, min(start + 4, len(rows) - 1)):
            prefetch(X, soon, 0)
            prefetch(X, soon, d - 1)
        p, q, r, s = four = _four(rows, start)
        for place, output in enumerate(_forward(W, logistic, X, four, H)):
            real = start + place < len(rows)
            errors[place] = weights[four[place]] * (output - y[four[place]]) if real else 0
            G[d + 2, 0] += errors[place]
        ep, eq, er, es = errors[0], errors[1], errors[2], errors[3]
        for f in range(0, W.shape[1], WIDTH):
            w, sums = load(W, d + 1, f), load(G, d + 1, f)
            for place in range(4):
                sums += errors[place] * load(H, place, f)
            store(G, d + 1, f, sums)
            dp, dq = ep * w * load(H, 4, f), eq * w * load(H, 5, f)
            dr, ds = er * w * load(H, 6, f), es * w * load(H, 7, f)
            store(G, d, f, load(G, d, f) + dp + dq + dr + ds)
            for a in range(d):
                sums = load(G, a, f) + X[p, a] * dp + X[q, a] * dq + X[r, a] * dr + X[s, a] * ds
                store(G, a, f, sums)


@kernel
def train(
    W: Array,
    hidden: int,
    logistic: bool,
    X: Array,
    y: Array,
    weights: Array,
    order: Array,
    batch: int,
    moments: Array,
    rates: Array,
    step: int,
    penalty: np.float32,
) -> None:
    """One epoch of Adam (Kingma and Ba 2015), from step number `step`."""
    G = np.empty_like(W)
    for start in range(0, len(order), batch):
        rows = order[start : start + batch]
        gradient(W, logistic, X, y, weights, rows, G)
        rate = np.float32(rates[step] * np.sqrt(1 - 0.999 ** (step + 1)) / (1 - 0.9 ** (step + 1)))
        share = np.float32(1 / len(rows))
        step += 1
        for a in range(len(W)):
            for b in range(hidden):
                g = G[a, b] * share + penalty * W[a, b]
                moments[0, a, b] += np.float32(0.1) * (g - moments[0, a, b])
                moments[1, a, b] += np.float32(0.001) * (g * g - moments[1, a, b])
                change = rate * moments[0, a, b] / (np.sqrt(moments[1, a, b]) + np.float32(1e-8))
                W[a, b] -= change
