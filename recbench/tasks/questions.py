"""The lists that a fold asks for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.model import BLOCK_CELLS, runs
from recbench.contracts.question import Question
from recbench.data.histories import Histories
from recbench.ranking.fitted import Fitted
from recbench.ranking.listing import Listing
from recbench.tasks.folds import Fold

ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Questions:
    """Each is about one user, at one point of their history. Codes are those of `fold.train`."""

    users: Array
    targets: Sparse
    """Questions × items, with a 1 for each right answer that is in the catalogue."""
    fold: Fold
    allows_seen: bool
    timelines: Callable[[], Histories]
    """All that each user has done. It is made only if someone asks for a history."""
    places: Array
    """Each question's timeline."""
    lengths: Array | None = None
    """How much of it lies before the question; None for just the training rows."""

    def __len__(self) -> int:
        return len(self.users)

    @property
    def allowed(self) -> Array | None:
        """Which items a list may hold, if not all."""
        return self.fold.allowed

    def take(self, rows: Array | slice) -> Questions:
        lengths = None if self.lengths is None else self.lengths[rows]
        parts = self.users[rows], self.targets[rows], self.places[rows]
        return replace(self, users=parts[0], targets=parts[1], places=parts[2], lengths=lengths)

    def histories(self, rows: Array | slice = ALL) -> Histories:
        timelines, places = self.timelines(), self.places[rows]
        lengths = timelines.lengths[places] if self.lengths is None else self.lengths[rows]
        return timelines.until(
            places, lengths, Question.under(self.fold.splitter).since(self.fold.train)
        )

    def barred(self, rows: Array | slice = ALL) -> Sparse:
        """Questions × the items that their lists must leave out."""
        from scipy.sparse import csr_array

        if self.allows_seen:
            return csr_array((len(self.users[rows]), self.targets.shape[1]), dtype=np.float32)
        if self.lengths is None:
            return self.fold.seen[self.users[rows]]
        return self.histories(rows).events.pattern()

    def put_to(self, fitted: Fitted, n: int) -> Listing:
        if self.lengths is None:
            return fitted.best(self.users, n, self.barred(), self.allowed)
        # Histories are copied out a run at a time, since together they may far outgrow the log.
        listings = [
            fitted.best_after(self.histories(rows), n, self.barred(rows), self.allowed)
            for rows in runs(self.lengths, BLOCK_CELLS // 4)
        ]
        return Listing(*map(np.concatenate, zip(*listings, strict=True)))
