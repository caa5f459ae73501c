"""Sparse tables of nearest neighbours, and scoring with them."""

import numpy as np

import recbench
from recbench import Array, Sparse, param


def nearest(
    left: Sparse, right: Sparse, norms: tuple[Array, Array], shrinkage: float, k: int
) -> Sparse:
    """Each row's `k` largest entries of left × right, off the diagonal, after dividing by norms."""
    from scipy.sparse import csr_array

    from recbench_plugins.neighbours import kernels

    size = left.shape[0]
    k = min(k, size)
    recbench.require_memory(24 * size * k, "its neighbours")
    best, weights = np.zeros((size, k), np.int32), np.zeros((size, k), np.float32)
    sides = kernels.rows_of(left), kernels.rows_of(right)
    divisors = np.array(norms, np.float32), np.float32(shrinkage)
    recbench.in_parallel(kernels.nearest, *sides, *divisors, best, weights)
    table = csr_array((weights.ravel(), best.ravel(), np.arange(size + 1) * k), (size, size))
    table.eliminate_zeros()
    return table


class ProductModel(recbench.Model):
    """Scores are a product of two sparse matrices, which a subclass's `fit` hands to `keep`."""

    output = "score"

    neighbours: int = param(100, ge=1, search=(10, 1000), help="Neighbours to keep.")

    def keep(self, left: Sparse, right: Sparse) -> None:
        from recbench_plugins.neighbours.kernels import rows_of

        self.left_, self.right_, self.width_ = left, rows_of(right.tocsr()), right.shape[1]

    def scores(self, users: Array) -> Array:
        return self.times_right(self.left_[users])

    def times_right(self, left: Sparse) -> Array:
        from recbench_plugins.neighbours.kernels import multiply, rows_of

        product = np.zeros((left.shape[0], self.width_), np.float32)
        recbench.in_parallel(multiply, rows_of(left), self.right_, product)
        return product


class ItemProductModel(ProductModel):
    """The left matrix is who has what, so a new user is one more row of it."""

    def history_scores(self, items: Array, values: Array) -> Array:
        from scipy.sparse import csr_array

        return np.asarray(
            self.times_right(csr_array((values, items, [0, len(items)]), (1, self.width_)))[0]
        )


class CosineModel(ProductModel):
    shrinkage: float = param(5.0, ge=0, search=(0, 50), help="Added to the cosine's denominator.")
    asymmetry: float = param(
        0.5, ge=0, le=2, search=(0.3, 1), help="Power of the neighbour's count; 0.5 is the cosine."
    )

    def cosines(self, rows: Sparse) -> Sparse:
        counts = np.maximum(np.diff(rows.indptr), 1)
        norms = counts ** (1 - self.asymmetry), counts**self.asymmetry
        return nearest(rows, rows.T.tocsr(), norms, self.shrinkage, self.neighbours)
