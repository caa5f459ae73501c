"""The network's passes.

For d inputs, W has d rows of hidden weights, then the hidden thresholds, the output weights, and a
row that starts with the output's threshold. Its columns are hidden units, padded to lanes.
"""

import numpy as np

from recbench import Array, kernel
from recbench.lanes import WIDTH, full, load, maximum, minimum, prefetch, store, total

AHEAD = 4


@kernel
def _tanh(x: Array) -> Array:
    """Lambert's continued fraction: within 10⁻⁴ of tanh, at a fraction of the cost."""
    x = minimum(maximum(x, -4.97), 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))  # type: ignore[no-any-return]


@kernel
def _forward(W: Array, logistic: bool, X: Array, row: int, H: Array) -> float:
    """The output for one row. H keeps the hidden units' values, and then their slopes."""
    d = X.shape[1]
    output = full(0)
    for f in range(0, W.shape[1], WIDTH):
        z = load(W, d, f)
        for a in range(d):
            z += X[row, a] * load(W, a, f)
        h = 0.5 + 0.5 * _tanh(0.5 * z) if logistic else _tanh(z)
        store(H, 0, f, h)
        store(H, 1, f, h * (1 - h) if logistic else 1 - h * h)
        output += h * load(W, d + 1, f)
    return total(output) + W[d + 2, 0]  # type: ignore[no-any-return]


@kernel
def predict(W: Array, logistic: bool, X: Array) -> Array:
    H, output = np.empty((2, W.shape[1]), np.float32), np.empty(len(X), np.float32)
    for row in range(len(X)):
        output[row] = _forward(W, logistic, X, row, H)
    return output


@kernel
def gradient(
    W: Array, logistic: bool, X: Array, y: Array, weights: Array, rows: Array, G: Array
) -> None:
    """G = the gradient of Σ ½ weight (output − y)² over some rows."""
    d = X.shape[1]
    H = np.empty((2, W.shape[1]), np.float32)
    G[:] = 0
    for n in range(len(rows)):
        row, soon = rows[n], rows[min(n + AHEAD, len(rows) - 1)]
        prefetch(X, soon, 0)
        prefetch(X, soon, d - 1)
        if weights[row] == 0:
            continue
        error = weights[row] * (_forward(W, logistic, X, row, H) - y[row])
        G[d + 2, 0] += error
        for f in range(0, W.shape[1], WIDTH):
            store(G, d + 1, f, load(G, d + 1, f) + error * load(H, 0, f))
            delta = error * load(W, d + 1, f) * load(H, 1, f)
            store(G, d, f, load(G, d, f) + delta)
            for a in range(d):
                store(G, a, f, load(G, a, f) + X[row, a] * delta)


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
