"""Each user's training events, found without a pass over the log."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.data.events import Events
from recbench.data.ratings import Ratings


@dataclass(frozen=True, eq=False)
class Pasts:
    train: Ratings
    order: Array
    """The log's rows by user, then by time, then as they stood."""
    starts: Array
    """Where each user starts in `order`, and where the last one ends."""

    @classmethod
    def of(cls, train: Ratings) -> Self:
        log = train.as_log()
        times = () if log.times is None else (np.nan_to_num(log.times, nan=-np.inf),)
        order = np.lexsort((*times, log.users)).astype(np.int32)
        return cls(train, order, np.concatenate([[0], log.user_counts.cumsum()]))

    def events(self, users: Array) -> Events:
        """A small log in which each of `users`, in turn, is a user of its own."""
        rows, starts = self._rows(users)
        columns = {name: column[rows] for name, column in self._log.columns().items()}
        columns["users"] = np.repeat(np.arange(len(users)), np.diff(starts))
        return self._log.replace(**columns, user_ids=np.arange(len(users)))

    def seen(self, users: Array) -> Sparse:
        """`users` × items. An item that came twice is there twice."""
        rows, starts = self._rows(users)
        return rows_of_ones(self._log.items[rows], starts, self.train.n_items)

    @cached_property
    def end(self) -> float:
        """The time of the last event, or 0."""
        times = self.train.times
        return 0.0 if times is None else float(np.nan_to_num(np.fmax.reduce(times)))

    def _rows(self, users: Array) -> tuple[Array, Array]:
        lengths = self.starts[users + 1] - self.starts[users]
        starts = np.concatenate([[0], lengths.cumsum()])
        places = np.arange(starts[-1]) + np.repeat(self.starts[users] - starts[:-1], lengths)
        return self.order[places], starts

    @cached_property
    def _log(self) -> Events:
        """A few rows of it must keep the scale of the whole."""
        scale = None if self.train.implicit else self.train.scale
        return self.train.as_log().without_attributes(groups=None, declared_scale=scale)


def rows_of_ones(columns: Array, starts: Array, width: int) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, width))


def one_row(columns: Array, width: int) -> Sparse:
    return rows_of_ones(columns, np.array([0, len(columns)]), width)
