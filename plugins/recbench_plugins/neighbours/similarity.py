"""Sparse tables of nearest neighbours, and scoring with them."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, Rows, Sparse, param, rows_of

SPARSE_COST = 10
"""A term of a sparse product costs about as much as this many cells of a dense one."""


def nearest(
    left: Sparse,
    right: Rows,
    norms: tuple[Array, Array],
    shrinkage: float,
    k: int,
    *,
    diagonal: bool = False,
) -> Sparse:
    """Each row's `k` largest entries of left × right, after dividing by norms."""
    from scipy.sparse import csr_array

    from recbench_plugins.neighbours import kernels

    # A row gets no more room than it can fill, so the tail of a catalogue takes little.
    room = np.minimum(_reach(left, right), min(k, len(norms[1])))
    starts = np.append(0, room.cumsum())
    recbench.require_memory(32 * int(starts[-1]), "its neighbours")
    best, weights = np.zeros(starts[-1], np.int32), np.zeros(starts[-1], np.float32)
    divisors = tuple(np.asarray(norm, np.float32) for norm in norms), np.float32(shrinkage)
    recbench.in_parallel(
        kernels.nearest, rows_of(left), right, *divisors, diagonal, (starts, best, weights)
    )
    if starts[-1] < 2**31:
        starts = starts.astype(np.int32)  # or scipy would widen the columns too
    table = csr_array((weights, best, starts), (len(room), len(norms[1])))
    table.eliminate_zeros()
    return table


def _reach(left: Sparse, right: Rows) -> Array:
    """How many terms each row of left × right adds up."""
    lengths = (right[0][1:][left.indices] - right[0][left.indices]).astype(np.int64)
    return np.asarray(np.diff(np.append(0, lengths.cumsum())[left.indptr]))


def diluted(counts: Array, power: float) -> Array:
    """The weight of each user or item as something in common: 1 at the mean count."""
    mean = counts[counts > 0].mean() if counts.any() else 1
    return np.asarray((np.maximum(counts, 1) / mean) ** -power, np.float32)


class ProductModel(recbench.Model):
    """Scores are a product of sparse matrices: what `left` makes of a history, and a fixed one."""

    output = "score"
    shapes: ClassVar = {
        "histories_": "users items",
        "right_": "items -> items",
        "fading_.lifts": "items",
    }

    neighbours: int | None = param(
        None, ge=1, search=(10, 1000), help="Neighbours to keep; by default more on sparse data."
    )
    fading: float = recbench.Fading.param()

    def keep(self, train: recbench.Ratings, likes: Sparse, right: Sparse) -> None:
        """What a subclass's `fit` ends with. `likes` is the training matrix."""
        self.fading_ = recbench.Fading.of(train, self.fading)
        self.histories_ = self.fading_.matrix(train) if self.fading_.power else likes
        self.right_ = rows_of(right.tocsr())
        users = np.flatnonzero(train.user_counts)
        terms = _reach(self.left(likes[users[:: len(users) // 50 + 1]]), self.right_)
        self.sparse_ = bool(SPARSE_COST * terms.sum() < train.n_items * len(terms))

    def cost(self, data: recbench.Ratings) -> float:
        return float(4e-7 * len(data) + 5e-9 * np.square(data.user_counts, dtype=float).sum())

    def left(self, histories: Sparse) -> Sparse:
        return histories

    def scores(self, users: Array) -> Array:
        return self._product(self.histories_[users])

    def scores_for(self, histories: recbench.Histories) -> Array:
        return self._product(self.fading_.matrix(histories.ratings))

    def list_scores(self, users: Array) -> Array | Sparse:
        return self._list_product(self.histories_[users])

    def list_scores_for(self, histories: recbench.Histories) -> Array | Sparse:
        return self._list_product(self.fading_.matrix(histories.ratings))

    def _list_product(self, histories: Sparse) -> Array | Sparse:
        """Sparse where a history reaches little of the catalogue, so ranking visits only that."""
        if not self.sparse_:
            return self._product(histories)
        (count, size), lifts = histories.shape, self.fading_.lifts
        norms = np.ones(count), np.ones(size, np.float32) if lifts is None else 1 / lifts
        return nearest(self.left(histories), self.right_, norms, 0, size, diagonal=True)

    def _product(self, histories: Sparse) -> Array:
        from recbench_plugins.neighbours.kernels import multiply

        product = np.zeros(histories.shape, np.float32)
        recbench.in_parallel(multiply, rows_of(self.left(histories)), self.right_, product)
        return self.fading_.lifted(product)


class CosineModel(ProductModel):
    shrinkage: float = param(0.0, ge=0, search=(0, 50), help="Added to the cosine's denominator.")
    dilution: float = param(
        0.5,
        ge=0,
        le=2,
        search=(0, 1),
        help="Something in common counts less by this power of its own count; 0 is the cosine.",
    )
