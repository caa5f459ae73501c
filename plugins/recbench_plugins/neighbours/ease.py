"""A linear item-to-item model with a closed form."""

import numpy as np

import recbench
from recbench import Array, Sparse, param


class Ease(recbench.Model):
    """Scores are XB, where B has a zero diagonal and minimises |X − XB|² + λ|B|².

    Steck 2019. It holds one items × items matrix, and is skipped where that would not fit in
    memory. A cold user or item scores 0.
    """

    output = "score"

    regularization: float | None = param(
        None, gt=0, search=(10, 5000), help="The penalty λ; by default it follows the data."
    )

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        size = train.n_items
        wide = 3 * train.n_users < size
        cells = size * (size + 2 * train.n_users * wide)
        recbench.require_memory(4 * cells, f"a table of {size:,} × {size:,} items")
        self.matrix_ = matrix = train.matrix()
        noise = sum(np.sqrt(c[c > 0].mean()) for c in (train.user_counts, train.item_counts))
        penalty = self.regularization or 1.4 * float(noise) ** 2
        if wide:  # Woodbury: λ(XᵀX + λI)⁻¹ = I − Xᵀ(XXᵀ + λI)⁻¹X, and the factor λ cancels below
            by_item = matrix.T.tocsr()
            weights = by_item @ (-_inverse_gram(by_item, penalty) @ matrix)
            weights.flat[:: size + 1] += 1
        else:
            weights = _inverse_gram(matrix, penalty)
        weights /= -weights.diagonal()
        weights.flat[:: size + 1] = 0
        self.weights_ = weights

    def scores(self, users: Array) -> Array:
        return np.asarray(self.matrix_[users] @ self.weights_)

    def history_scores(self, items: Array, values: Array) -> Array:
        return np.asarray(self.weights_[items].sum(axis=0))


def _inverse_gram(matrix: Sparse, penalty: float) -> Array:
    """(XᵀX + λI)⁻¹, in the memory of one such matrix."""
    from scipy.linalg import lapack

    from recbench_plugins.neighbours.kernels import multiply, rows_of

    size = matrix.shape[1]
    gram = np.zeros((size, size), np.float32)
    recbench.in_parallel(multiply, rows_of(matrix.T.tocsr()), rows_of(matrix), gram)
    gram.flat[:: size + 1] += penalty
    # In place: LAPACK sees the transpose, and fills what is the lower triangle here.
    _, failed = lapack.spotrf(gram.T, overwrite_a=True, clean=True)
    if failed or lapack.spotri(gram.T, overwrite_c=True)[1]:
        raise ValueError("the matrix is singular in float32; raise the regularization")
    diagonal = gram.diagonal().copy()
    for block in recbench.blocks(size, size):
        gram[block, block.start :] += gram[block.start :, block].T.copy()
    gram.flat[:: size + 1] = diagonal
    return gram


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Ease]
