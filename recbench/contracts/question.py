"""What a model that is being fitted is about to be asked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from recbench.contracts.splitter import Splitter
from recbench.data.events import Events


@dataclass(frozen=True)
class Question:
    """It follows from the task and the split, and holds nothing of the test."""

    respects_time: bool = False
    """What is asked for comes after the training rows."""
    timed: bool = False
    """Pairs will carry their times, if the data has any."""
    per_user: bool = False
    """Each user is asked at the time of their own last event, which others' rows may be past."""
    allows_seen: bool = False
    """A list may hold what its user has already."""
    sequential: bool = False
    """The very next item is asked for."""
    setting: Any = None
    """The core's own account of it, from which `rehearsals` are made."""

    @classmethod
    def under(cls, splitter: Splitter, **rest: Any) -> Question:
        per_user = splitter.respects_time and not splitter.fixed_test
        return cls(respects_time=splitter.respects_time, per_user=per_user, **rest)

    def since(self, train: Events) -> float:
        """The earliest time at which a history is asked about."""
        if self.per_user or train.times is None:
            return -np.inf
        return float(np.fmax.reduce(train.times, initial=-np.inf))


_QUESTION: ContextVar[Question | None] = ContextVar("question", default=None)


def question() -> Question:
    """Inside `fit`, what will be asked. Elsewhere, lists of unseen items under a random split."""
    return _QUESTION.get() or Question()


@contextmanager
def asking(what: Question) -> Iterator[None]:
    token = _QUESTION.set(what)
    try:
        yield
    finally:
        _QUESTION.reset(token)
