"""Ranking the whole catalogue."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.resources import in_parallel
from recbench.contracts.metric import Lists
from recbench.contracts.model import Model, blocks
from recbench.ranking import outputs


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

    def best(self, scores: Array, excluded: Sparse, users: Array, n: int) -> Array:
        """Each row's best `n` items that `excluded` leaves, padded with -1."""
        from recbench.ranking.kernels import select_best

        best = np.full((len(scores), min(n, scores.shape[1])), -1, np.int32)
        starts, items = excluded.indptr.astype(np.int64), excluded.indices.astype(np.int32)
        block = np.ascontiguousarray(scores).view()
        block.flags.writeable = False  # one compiled version, whatever the model returned
        in_parallel(select_best, block, starts, items, self.keys, self.salts[users], best)
        return best


def best_items(model: Model, users: Array, seen: Sparse, ties: Ties, n: int) -> tuple[Array, Array]:
    """Each user's best `n` unseen items, and their scores. Memory holds one block of users."""
    n_items = seen.shape[1]
    items = np.empty((len(users), min(n, n_items)), np.int32)
    values = np.empty(items.shape)
    for block in blocks(len(users), n_items):
        scores = outputs.scores(model, users[block], n_items)
        items[block] = ties.best(scores, seen[users[block]], users[block], n)
        values[block] = np.take_along_axis(scores, items[block], axis=1)
    return items, values


def judged(units: Array, n_units: int, items: Array, relevant: Sparse, popularity: Array) -> Lists:
    """Lists marked against `relevant`, which has a row for each."""
    rows, ranks = np.nonzero(items >= 0)
    hits = np.zeros(items.shape, bool)
    if len(rows):
        hits[rows, ranks] = relevant[rows, items[rows, ranks]] != 0
    return Lists(units, n_units, items, hits, np.diff(relevant.indptr), popularity)
