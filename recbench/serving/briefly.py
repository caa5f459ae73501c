"""A few lists by NumPy alone. For so few, loading the kernels would take longer than the work."""

import copy
from dataclasses import dataclass

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.ranking.ties import BARRED, OPEN, Ties
from recbench.serving.served import Served

FEW = 16


@dataclass(frozen=True)
class _PlainTies(Ties):
    def best(self, scores: Array, barred: Sparse, users: Array, n: int, standing: Array) -> Array:
        best = np.full((len(users), min(n, len(standing))), -1, np.int32)
        for row, user in enumerate(users):
            left = standing != BARRED
            left[barred.indices[barred.indptr[row] : barred.indptr[row + 1]]] = False
            items = np.flatnonzero(left)
            values = np.where(standing[items] == OPEN, scores[row, items], -np.inf)
            if n < len(items):
                top = values >= np.partition(values, -n)[-n]
                items, values = items[top], values[top]
            chosen = items[np.lexsort((self.of(user, items), values))[::-1][:n]]
            best[row, : len(chosen)] = chosen
        return best


def briefly(served: Served) -> Served:
    """A twin of a fitted one, which gives the same lists and prepares nothing for later ones."""
    twin, ties = copy.copy(served), served.fitted.ties
    twin.fitted = served.fitted.having(ties=_PlainTies(ties.keys, ties.salts), products=None)
    return twin
