"""The best few of a row of scores, with a seeded order among equals."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.resources import in_parallel

BARRED, LAST, OPEN = 0, 1, 2
"""An item's standing: never listed, listed once all the others are, or listed by its score."""


@dataclass(frozen=True)
class Ties:
    """A seeded order of the items for each user. Among equal scores, the larger key wins."""

    keys: Array
    salts: Array

    @classmethod
    def draw(cls, n_users: int, n_items: int, rng: np.random.Generator) -> Self:
        keys = rng.choice(2**32, n_items, replace=False).astype(np.uint32)
        # Multiplying by an odd number, modulo 2³², keeps different keys different.
        return cls(keys, rng.integers(2**32, size=n_users, dtype=np.uint32) | 1)

    def of(self, user: int, items: Array) -> Array:
        return np.asarray(self.keys[items] * self.salts[user])

    def best(self, scores: Array, barred: Sparse, users: Array, n: int, standing: Array) -> Array:
        """Each row's best `n` items that `barred` and `standing` leave, padded with -1."""
        from recbench.ranking.kernels import select_best

        if len(scores) > 1 and not scores.strides[0]:
            return self._best_of_one_row(scores[0], barred, users, n, standing)
        best, rules = self.output(barred, users, n, standing)
        in_parallel(select_best, frozen(scores), *rules, best)
        return best

    def best_sparse(
        self, scores: Sparse, barred: Sparse, users: Array, n: int, standing: Array, filler: Array
    ) -> Array:
        """As `best`, among the positive scores. `filler` is the order of the other items."""
        from recbench.ranking.kernels import select_best_sparse

        best, rules = self.output(barred, users, n, standing)
        rows = *_rows(scores), frozen(scores.data, np.float32)
        in_parallel(select_best_sparse, rows, *rules, best, frozen(filler, np.int32))
        return best

    def _best_of_one_row(
        self, row: Array, barred: Sparse, users: Array, n: int, standing: Array
    ) -> Array:
        """Where all have the same scores, only the top of them can be on any list."""
        ranked = np.where(standing == OPEN, row, -np.inf)
        reach = min(n + np.diff(barred.indptr).max(), len(row))
        items = np.flatnonzero(ranked >= np.partition(ranked, -reach)[-reach])
        few, step = Ties(self.keys[items], self.salts), max(1, (1 << 22) // len(items))
        parts = [
            few.best(np.tile(row[items], (len(part), 1)), rules[:, items], part, n, standing[items])
            for start in range(0, len(users), step)
            for part, rules in [(users[start : start + step], barred[start : start + step])]
        ]
        return np.asarray(np.append(items, -1)[np.concatenate(parts)], np.int32)

    def output(self, barred: Sparse, users: Array, n: int, standing: Array) -> tuple[Array, Any]:
        best = np.full((len(users), min(n, len(standing))), -1, np.int32)
        return best, (_rows(barred), frozen(standing), frozen(self.keys), self.salts[users])


def best_of(scores: Array | Sparse, barred: Sparse, n: int) -> Array:
    """Each row's best `n` columns that `barred` leaves, in order, padded with -1.

    Of sparse scores, only those above 0 count.
    """
    rows, width = scores.shape
    # Knuth's multiplier scatters the order of equals.
    keys = np.arange(width, dtype=np.uint32) * np.uint32(2_654_435_761)
    ties = Ties(keys, np.ones(1, np.uint32))
    rules = barred, np.zeros(rows, np.intp), n, np.full(width, OPEN, np.int8)
    if isinstance(scores, np.ndarray):
        return ties.best(scores, *rules)
    return ties.best_sparse(scores, *rules, np.empty(0, np.int32))


def _rows(matrix: Sparse) -> tuple[Array, Array]:
    return frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32)


def frozen(array: Array, dtype: Any = None) -> Array:
    """One compiled version serves, whether or not the array could be written to."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
