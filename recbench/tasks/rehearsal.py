"""Dry runs: a model's own training rows, split and questioned the way that it is about to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.model import Model
from recbench.contracts.question import question
from recbench.contracts.splitter import Split
from recbench.data.events import Events
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.tasks.base import Exam
from recbench.tasks.folds import Fold, NothingToScore, rows_for, side, splits
from recbench.tasks.lists import ListExam
from recbench.tasks.questions import Questions
from recbench.tasks.setting import Setting

MAX_REHEARSALS = 100


@dataclass(frozen=True, eq=False)
class Rehearsal:
    fold: Fold
    exam: Exam
    setting: Setting

    @classmethod
    def of(cls, fold: Fold, setting: Setting) -> Rehearsal:
        return cls(fold, setting.task.exam(fold, setting.seed), setting)

    @property
    def train(self) -> Ratings:
        """With codes of its own, as a fold's."""
        return self.fold.train

    @property
    def items(self) -> Array:
        """The code here of each item of the rows that were split."""
        return self.fold.items

    @property
    def questions(self) -> Questions:
        if not isinstance(self.exam, ListExam):
            raise TypeError("this rehearsal asks for no lists")
        return self.exam.questions

    def sampled(self, users: int) -> Rehearsal:
        """The same training rows, with the test of at most so many users, drawn by the seed."""
        test = self.fold.test
        tested = generator(self.setting.seed, "sample").permutation(
            np.flatnonzero(test.user_counts)
        )
        with suppress(NothingToScore):
            fold = replace(self.fold, test=test.take(np.isin(test.users, tested[:users])))
            return self.of(fold, self.setting)
        return self

    def score(self, model: Model) -> float:
        """The first metric for a model fitted on `train`, signed so that more is better."""
        value, higher_is_better = self.figure(Fitted(model, self.train, self.setting.seed))
        return value if higher_is_better else -value

    def figure(self, fitted: Fitted) -> tuple[float, bool]:
        """The first metric that applies, and whether higher is better."""
        answers = self.exam.ask(fitted)
        marks = [self.exam.mark(variant, sliced=False).scores for variant in answers]
        return next(
            (scores[metric.label].value, metric.higher_is_better)
            for metric in self.exam.metrics
            for scores in marks
            if metric.label in scores
        )


def rehearse(
    setting: Setting, train: Ratings, rng: np.random.Generator, share: float | None = None
) -> Iterator[Rehearsal]:
    """Under a split that respects time, each lies before the last. Others are drawn afresh."""
    inner = replace(setting, splitter=setting.validation)
    for _ in range(MAX_REHEARSALS):
        if not (drawn := _drawn(setting, train, rng, share)):
            return
        rows, split = drawn
        with suppress(NothingToScore):
            yield Rehearsal.of(inner.fold(rows, split), setting)
        if inner.splitter.respects_time:
            train = side(rows, split.train)


def rehearsals(
    train: Ratings, rng: np.random.Generator, share: float | None = None
) -> Iterator[Rehearsal]:
    """Dry runs for a model that is being fitted. With too few rows there may be none.

    `share` is about how much of the rows to hold out, where the question leaves that open.
    """
    setting = _setting(train)
    return rehearse(replace(setting, task=setting.task.rehearsed()), train, rng, share)


def held_out(train: Ratings, rng: np.random.Generator, share: float) -> Array:
    """Which pairs a rehearsal would test on: a cheaper one, for a model that scores itself."""
    drawn = share and question().respects_time and _drawn(_setting(train), train, rng, share)
    if drawn and drawn[1].train.any():
        rows, split = drawn
        if not train.log or rows is train:
            return split.test
        return np.asarray(np.bincount(train.log.rows, split.train, len(train)) == 0)
    held = np.zeros(len(train), bool)
    held[rng.choice(len(train), int(share * len(train)), replace=False, shuffle=False)] = True
    return held


def _setting(train: Ratings) -> Setting:
    setting: Setting | None = question().setting
    return setting or Setting.of(train, Registry(), "top-n", "holdout").settled(train)


def _drawn(
    setting: Setting, train: Ratings, rng: np.random.Generator, share: float | None
) -> tuple[Events, Split] | None:
    rows = rows_for(setting.validation, train)
    with suppress(UsageError):  # too few rows
        splitter = setting.validation.resized(share, rows) if share else setting.validation
        for split in splits(rows, splitter, rng) if len(rows) else ():
            return rows, split
    return None
