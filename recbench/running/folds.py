"""The data of an experiment, split once for all its jobs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.sources import Splitter
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count
from recbench.tasks.base import Fold


@dataclass(frozen=True)
class Folds:
    ratings: Ratings
    masks: list[tuple[Array, Array]]
    groups: list[Sparse | None]

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: int) -> Fold:
        return cut(self.ratings, *self.masks[index], self.groups[index])


def cut(ratings: Ratings, train: Array, test: Array, groups: Sparse | None = None) -> Fold:
    """A fold whose training rows say nothing about its test."""
    ratings = ratings.replace(folds=None, notes=())
    return Fold(ratings.take(train), ratings.take(test), groups)


def split(
    ratings: Ratings, splitter: Splitter, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """A splitter's folds as masks, checked."""
    for sides in splitter.split(ratings, rng):
        train, test = (_as_mask(rows, len(ratings)) for rows in sides)
        if not (train.any() and test.any()):
            raise UsageError(
                f"{ratings.name} has too few rows to split with {splitter}: of its "
                f"{count(len(ratings), 'row')}, a fold would have none to "
                f"{'test' if train.any() else 'train'} on."
            )
        if (train & test).any():
            raise UsageError(f"The splitter {splitter} puts rows in both training and test.")
        yield train, test


def _as_mask(rows: Array, size: int) -> Array:
    rows = np.asarray(rows)
    if rows.dtype == bool:
        return rows
    mask = np.zeros(size, bool)
    mask[rows.astype(np.intp)] = True
    return mask
