"""The right answers of a fold, and marking a model's against them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.contracts.metric import Lists, Metric, Predictions, RankingMetric
from recbench.data.events import Events
from recbench.tasks.folds import Fold

HEAD_SHARE = 0.2
"""The head is this share of the items with training rows: those that have the most."""
WARM, COLD = "warm users", "cold users"


@dataclass(frozen=True)
class Answers:
    """What a model gave, for one row of the leaderboard."""

    ratings: Array | None = None
    items: Array | None = None
    """Lists × ranks of codes; -1 where a list has run out."""
    scores: Array | None = None


@dataclass(frozen=True)
class Score:
    value: float
    statistics: Array | None


@dataclass(frozen=True)
class Marks:
    """The figures of one row on one fold."""

    scores: dict[str, Score] = field(default_factory=dict)
    slices: dict[str, Array] = field(default_factory=dict)
    """The first metric's statistics, on each slice of the test that is not empty."""


def measure(metric: Metric, outcome: Any) -> Score:
    outcome = outcome.top(metric.k) if isinstance(metric, RankingMetric) else outcome
    statistics = metric.statistics(outcome)
    if statistics is None:
        return Score(float(metric.score(outcome)), None)
    statistics = np.asarray(statistics, np.float64)
    return Score(float(metric.reduce(statistics.sum(axis=0))), statistics)


@dataclass(frozen=True, eq=False)
class Key:
    """The test rows that count, in the codes of the data."""

    fold: Fold
    truth: Events
    repeated: Array
    """Whether each one's user had its item before."""
    n_units: int
    _: KW_ONLY
    warm: Array | None = None
    """Whether each one's user had any history, where training rows do not tell."""

    def slices(self) -> dict[str, Array]:
        train, pairs = self.fold.train, self.fold.coded(self.truth)
        warm = train.user_counts[pairs.users] > 0 if self.warm is None else self.warm
        counts = train.item_counts[pairs.items]
        head = np.quantile(train.item_counts[train.item_counts > 0], 1 - HEAD_SHARE)
        masks = {
            WARM: warm,
            COLD: ~warm,
            "head items": counts >= head,
            "tail items": (counts > 0) & (counts < head),
            "new items": counts == 0,
            "new pairs": ~self.repeated,
            "repeated pairs": self.repeated,
        }
        return {name: mask for name, mask in masks.items() if mask.any()}

    def given(self, answers: Answers) -> Any:
        """The part of the answers that this key marks, made ready for `outcome`; or None."""
        raise NotImplementedError

    def outcome(self, given: Any, kept: Array | None = None) -> Any:
        """What a metric scores, with only the `kept` rows of the truth counting."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class RatingKey(Key):
    units: Array
    """The unit of each row of the truth."""

    def given(self, answers: Answers) -> Array | None:
        return answers.ratings

    def outcome(self, given: Array, kept: Array | None = None) -> Predictions:
        rows = slice(None) if kept is None else np.flatnonzero(kept)
        return Predictions(self.units[rows], self.n_units, given[rows], self.truth.values[rows])


@dataclass(frozen=True, eq=False)
class ListKey(Key):
    """A reader is someone who gets a list: a user, a user at one moment, or a group's member."""

    readers: Array
    """The reader of each row of the truth."""
    lists: Array
    """The list of each reader."""
    units: Array
    """The unit of each reader."""

    def given(self, answers: Answers) -> tuple[Array, Array] | None:
        """Each reader's items, and the row of the truth that each one hits, or -1."""
        if answers.items is None:
            return None
        items, width = answers.items[self.lists], self.fold.train.n_items + 1
        keys = self.readers.astype(np.int64) * width + self.fold.items[self.truth.items]
        order, listed = np.argsort(keys), np.arange(len(items))[:, None] * width + items
        rows = order[np.searchsorted(keys[order], listed) % len(keys)]
        return items, np.where(keys[rows] == listed, rows, -1)

    def outcome(self, given: tuple[Array, Array], kept: Array | None = None) -> Lists:
        (items, rows), train = given, self.fold.train
        kept = np.ones(len(self.truth), bool) if kept is None else kept
        relevant = np.bincount(self.readers[kept], minlength=len(items))
        some = relevant > 0
        # A cold item counts as having one user.
        popularity = np.maximum(train.item_counts[:-1], 1) / np.count_nonzero(train.user_counts)
        hits = np.append(kept, False)[rows[some]]
        return Lists(self.units[some], self.n_units, items[some], hits, relevant[some], popularity)
