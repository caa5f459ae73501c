"""The best few of many dot products, found without computing them all.

No product exceeds the product of the two lengths (Cauchy–Schwarz). So the items are met longest
first, and a user is done once no item left could enter their list (Teflioudi et al. 2015).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.resources import in_parallel
from recbench.ranking.outputs import checked
from recbench.ranking.ties import Ties, frozen

PANEL = 32
"""Items that are multiplied at once."""


@dataclass(frozen=True, eq=False)
class Products:
    items: Array
    """Longest first."""
    lengths: Array
    panels: Array
    """Each run of `PANEL` items, with one row for each of their dimensions."""

    @classmethod
    def of(cls, vectors: Array) -> Self:
        from recbench.lanes import padded

        vectors = np.asarray(checked(vectors, vectors.shape), np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        items = np.argsort(-lengths).astype(np.int32)
        ordered = np.zeros((-(-len(items) // PANEL) * PANEL, vectors.shape[1]), np.float32)
        np.take(vectors, items, 0, ordered[: len(items)], "clip")
        panels = padded(ordered.reshape(-1, PANEL, vectors.shape[1]).transpose(0, 2, 1))
        return cls(items, lengths[items], panels.reshape(-1, PANEL))

    def best(
        self, vectors: Array, ties: Ties, barred: Sparse, users: Array, n: int, standing: Array
    ) -> tuple[Array, Array]:
        """Each row's best `n` open items and their scores, of those above 0; padded with -1."""
        from recbench.ranking.product_kernels import select_best_products

        if len(self.items) > len(standing):
            raise ValueError("the model has more vectors than there are items")
        width = len(self.panels) // -(-len(self.items) // PANEL)
        vectors = frozen(checked(vectors, (len(users), width)), np.float32)
        best, rules = ties.output(barred, users, n, standing)
        scores, own = np.empty(best.shape), (self.items, self.lengths, self.panels)
        in_parallel(select_best_products, vectors, own, *rules, best, scores)
        return best, scores
