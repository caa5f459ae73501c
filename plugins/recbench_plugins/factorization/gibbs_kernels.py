"""The inner loops of the Gibbs sampler."""

import numpy as np

from recbench import Array, kernel
from recbench.lanes import WIDTH, full, load, store, total

CHUNK = 128
"""Ratings gathered at a time, so that they stay in the fastest cache."""
ONE = np.float32(1)


@kernel
def draw_vectors(
    first: int,
    step: int,
    starts: Array,
    columns: Array,
    values: Array,
    other: Array,
    other_roots: Array,
    noise_precisions: Array,
    prior: Array,
    precision: Array,
    normal: Array,
    vectors: Array,
    squares: Array,
) -> None:
    """Draw each row's factors and bias together from their Gaussian conditional.

    A rating becomes z = (the other side's factors, 1, the rating less the other side's bias), so
    that G = Σ zzᵀ holds the precision matrix, the right-hand side and the squared error at once.
    """
    size, width = normal.shape[1], vectors.shape[1]
    Z = np.empty((CHUNK, width), np.float32)
    G, A = np.empty((width, width), np.float32), np.zeros((width, width), np.float32)
    for row in range(first, len(vectors), step):
        G[:] = 0
        for start in range(starts[row], starts[row + 1], CHUNK):
            count = min(CHUNK, starts[row + 1] - start)
            for n in range(count):
                j = columns[start + n]
                for f in range(0, width, WIDTH):
                    store(Z, n, f, other_roots[j] * load(other, j, f))
                Z[n, size - 1] = other_roots[j]
                Z[n, size] = other_roots[j] * (values[start + n] - other[j, size - 1])
            _add_products(G, Z, count, size + 1)
        for a in range(size):
            for f in range(0, width, WIDTH):
                store(A, a, f, noise_precisions[row] * load(G, a, f))
            A[a, a] += precision[a]
            A[a, size] += precision[a] * prior[row, a]
        _solve_with_noise(A, normal, vectors, row)
        squares[row] = _squared_error(G, vectors, row, size)


@kernel
def _add_products(G: Array, Z: Array, count: int, size: int) -> None:
    """G += ZᵀZ on and above the diagonal, in tiles of four rows that stay in registers."""
    for f in range(0, G.shape[1], WIDTH):
        for a in range(0, min(f + WIDTH, size), 4):
            g0, g1, g2, g3 = load(G, a, f), load(G, a + 1, f), load(G, a + 2, f), load(G, a + 3, f)
            for n in range(count):
                z = load(Z, n, f)
                g0, g1 = g0 + Z[n, a] * z, g1 + Z[n, a + 1] * z
                g2, g3 = g2 + Z[n, a + 2] * z, g3 + Z[n, a + 3] * z
            store(G, a, f, g0)
            store(G, a + 1, f, g1)
            store(G, a + 2, f, g2)
            store(G, a + 3, f, g3)


@kernel
def _solve_with_noise(A: Array, normal: Array, vectors: Array, row: int) -> None:
    """Draw from N(A⁻¹b, A⁻¹), where b is the column after A, by Cholesky elimination."""
    size, width = normal.shape[1], A.shape[1]
    for a in range(size):
        inverse = ONE / A[a, a]
        for b in range(a + 1, size):
            multiple = A[a, b] * inverse
            for f in range(b - b % WIDTH, width, WIDTH):
                store(A, b, f, load(A, b, f) - multiple * load(A, a, f))
    for a in range(size):
        A[a, size] += np.sqrt(A[a, a]) * normal[row, a]
    for a in range(size - 1, -1, -1):
        x = vectors[row, a] = A[a, size] / A[a, a]
        for b in range(a):
            A[b, size] -= x * A[b, a]


@kernel
def _squared_error(G: Array, vectors: Array, row: int, size: int) -> np.float32:
    """vᵀGv for v = (the vector, −1), from the upper triangle of G."""
    error = G[size, size]
    for a in range(size):
        above = -G[a, size]
        for b in range(a + 1, size):
            above += G[a, b] * vectors[row, b]
        error += vectors[row, a] * (above + above + G[a, a] * vectors[row, a])
    return np.float32(max(error, 0))


@kernel
def draw_implicit(
    starts: Array,
    rows: Array,
    shares: Array,
    precision: Array,
    implicit_precision: Array,
    normal: Array,
    Y: Array,
    gaps: Array,
) -> None:
    """Draw each implicit vector in turn, keeping `gaps` equal to vectors less prior means."""
    work = np.zeros((2, Y.shape[1]), np.float32)
    for j in range(len(Y)):
        mass = np.float32(0)
        for f in range(0, Y.shape[1], WIDTH):
            pull, mass = full(0), np.float32(0)
            for n in range(starts[j], starts[j + 1]):
                share = shares[rows[n]]
                pull += share * load(gaps, rows[n], f)
                mass += share * share
            store(work, 0, f, pull)
        for a in range(normal.shape[1]):
            variance = ONE / (implicit_precision[a] + precision[a] * mass)
            mean = variance * precision[a] * (work[0, a] + mass * Y[j, a])
            work[1, a] = mean + np.sqrt(variance) * normal[j, a] - Y[j, a]
        for f in range(0, Y.shape[1], WIDTH):
            change = load(work, 1, f)
            store(Y, j, f, load(Y, j, f) + change)
            for n in range(starts[j], starts[j + 1]):
                store(gaps, rows[n], f, load(gaps, rows[n], f) - shares[rows[n]] * change)


@kernel
def moments(
    first: int,
    step: int,
    U: Array,
    V: Array,
    draws: int,
    users: Array,
    items: Array,
    order: Array,
    output: Array,
) -> None:
    width = U.shape[1] // draws
    for row in order[first * len(order) // step : (first + 1) * len(order) // step]:
        summed = squared = 0.0
        for start in range(0, U.shape[1], width):
            product = full(0)
            for f in range(start, start + width, WIDTH):
                product += load(U, users[row], f) * load(V, items[row], f)
            prediction = np.float64(total(product))
            summed += prediction
            squared += prediction * prediction
        output[row, 0] = summed / draws
        output[row, 1] = max(squared / draws - (summed / draws) ** 2, 0.0)
