"""What a model is told of those whom it is asked about."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recbench.arrays import Array, order_of
from recbench.data.events import Events
from recbench.data.ratings import Ratings


@dataclass(frozen=True, eq=False)
class Histories:
    """A batch of histories, as a small log in which each history is a user of its own."""

    events: Events
    """One history after another, each in order. `events.users` is the history's place here."""
    users: Array
    """Each history's user in the training rows, or else the spare."""
    now: Array
    """The time of asking for each; NaN where the data has no times."""

    @classmethod
    def of(cls, events: Events, users: Array | None = None, since: float = -np.inf) -> Histories:
        """A history for each user of a log that is in order.

        Each is asked at the time of its last event, or at `since` if that is later.
        """
        by_user = events.take(order_of(events.users))
        own = by_user.without_attributes(groups=None, folds=None)
        users = np.arange(events.n_users, dtype=np.int32) if users is None else users
        return cls._asked(own, users, since)

    @classmethod
    def _asked(cls, events: Events, users: Array, since: float) -> Histories:
        now = np.full(len(users), since if np.isfinite(since) else np.nan)
        if events.times is not None:
            filled = events.user_counts > 0
            now[filled] = np.fmax(events.times[events.user_counts.cumsum()[filled] - 1], since)
        return cls(events, users, now)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def lengths(self) -> Array:
        return self.events.user_counts

    @cached_property
    def starts(self) -> Array:
        """Where each history starts in `events`, and where the last one ends."""
        return np.concatenate([[0], self.lengths.cumsum()])

    @property
    def back(self) -> Array:
        """For each event, how many follow it in its history."""
        owners = self.events.users
        return np.asarray(self.starts[1:][owners] - 1 - np.arange(len(owners)))

    @cached_property
    def ratings(self) -> Ratings:
        """One row for each item of each history, as `fit` gets the training rows."""
        return Ratings.of(self.events)

    def take(self, rows: Array) -> Histories:
        """Some of the histories, by index."""
        return Histories(self._first(rows, self.lengths[rows]), self.users[rows], self.now[rows])

    def until(self, rows: Array, lengths: Array, since: float = -np.inf) -> Histories:
        """Some of the histories as they stood after `lengths` events, and asked then."""
        return self._asked(self._first(rows, lengths), self.users[rows], since)

    def as_interactions(self) -> Histories:
        """The histories without their dislikes, and with every value 1."""
        if self.events.implicit:
            return self
        return replace(self, events=self.ratings.as_interactions().as_log())

    def _first(self, rows: Array, lengths: Array) -> Events:
        owners = np.repeat(np.arange(len(rows)), lengths)
        places = np.arange(len(owners)) + (self.starts[rows] - lengths.cumsum() + lengths)[owners]
        columns = {name: column[places] for name, column in self.events.columns().items()}
        return self.events.replace(**columns | {"users": owners}, user_ids=np.arange(len(rows)))
