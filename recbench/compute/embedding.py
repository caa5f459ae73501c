"""Short vectors for the rows of a large sparse matrix."""

import numpy as np

from recbench.arrays import Array, Sparse


def embed(matrix: Sparse | Array, rank: int, rng: np.random.Generator) -> Array:
    """Unit vectors whose dot products follow the cosines between rows. An empty row gives zeros.

    A randomised truncated SVD (Halko et al. 2011) of the normalised rows: it never forms
    rows × rows. scikit-learn's version would cost a second to import.
    """
    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)[:, None]
    basis = rng.standard_normal((matrix.shape[1], rank + 10), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(matrix.T @ (scale**2 * (matrix @ basis))).Q
    projected = np.asarray(scale * (matrix @ basis), np.float64)
    axes = np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1]
    points = projected @ axes[:, :rank]
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))
