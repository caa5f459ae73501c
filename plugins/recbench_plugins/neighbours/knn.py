"""What `item-knn` and `user-knn` share."""

from typing import Literal

import numpy as np

import recbench
from recbench import Array, param, rows_of


class Knn(recbench.Model):
    neighbours: int = param(40, ge=1, search=(10, 100), help="Most neighbours in a prediction.")
    similarity: Literal["pearson", "cosine"] = param(
        "cosine",
        search=["pearson", "cosine"],
        help="pearson, over common rows; or cosine, over all.",
    )
    shrinkage: float = param(
        100.0, ge=0, search=(10, 500), help="Common rows that earn half trust."
    )
    damping: float = param(0.04, ge=0, search=(0.005, 1), help="Similarity that earns half trust.")
    baseline: recbench.Model = param("bias", help="The model whose residuals are compared.")

    def orient(self, users: Array, items: Array) -> tuple[Array, Array]:
        """The side that is averaged over comes second."""
        raise NotImplementedError

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        from scipy.sparse import csr_array

        self.baseline_ = self.baseline.fitted(train, rng)
        residuals = train.values - self.baseline_.predict(train.pairs)
        self.scale_ = float(residuals.std()) or 1.0
        shape = tuple(map(len, self.orient(train.user_ids, train.item_ids)))
        matrix = csr_array((residuals / self.scale_, self.orient(train.users, train.items)), shape)
        self.rows_ = rows_of(matrix.T.tocsr()), rows_of(matrix)
        self.lengths_ = np.sqrt((matrix * matrix).sum(axis=0)).astype(np.float32)

    def cost(self, data: recbench.Ratings) -> float:
        """Similarities are counted, though they wait for `predict`."""
        counts, _ = self.orient(data.user_counts, data.item_counts)
        return float(3e-7 * len(data) + 2e-9 * np.square(counts, dtype=float).sum())

    def predict(self, pairs: recbench.Pairs) -> Array:
        from recbench_plugins.neighbours.kernels import weighted_residuals

        owners, targets = self.orient(pairs.users, pairs.items)
        order = np.argsort(targets)
        asked = (
            np.searchsorted(targets[order], np.arange(len(self.rows_[0][0]))),
            owners[order],
            order,
        )
        lengths = self.lengths_ if self.similarity == "cosine" else self.lengths_[:0]
        settings = self.neighbours, np.float32(self.shrinkage), self.damping, lengths
        recbench.in_parallel(
            weighted_residuals, *self.rows_, asked, *settings, output := np.empty(len(pairs))
        )
        return np.asarray(self.baseline_.predict(pairs) + self.scale_ * output)
