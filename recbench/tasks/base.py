"""The interface behind which the tasks differ. No other code asks which task is running."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.metric import Lists, Metric, Predictions, RankingMetric
from recbench.contracts.model import Model
from recbench.contracts.sources import Grouping
from recbench.data.ratings import Ratings
from recbench.messages import UsageError


@dataclass(frozen=True)
class Fold:
    train: Ratings
    test: Ratings
    groups: Sparse | None = None


@dataclass(frozen=True)
class Survey:
    """What a fold looks like to a task, whatever the model."""

    names: Array
    """The id of each unit."""
    activity: Array
    """Each unit's training rows, per member."""
    tested: Array
    """Which units have test rows."""
    counts: dict[str, int]


@dataclass(frozen=True)
class Answers:
    """What a model gave, for one row of the leaderboard."""

    predictions: Predictions | None = None
    lists: Lists | None = None


@dataclass(frozen=True)
class Score:
    value: float
    statistics: Array | None


def measure(metric: Metric, answers: Answers) -> Score | None:
    """The metric's figure, or None if the answers hold nothing that it can score."""
    if isinstance(metric, RankingMetric) and answers.lists:
        return _score(metric, answers.lists.top(metric.k))
    if not isinstance(metric, RankingMetric) and answers.predictions:
        return _score(metric, answers.predictions)
    return None


def _score(metric: Metric, outcome: Predictions | Lists) -> Score:
    statistics = metric.statistics(outcome)
    if statistics is None:
        return Score(float(metric.score(outcome)), None)
    statistics = np.asarray(statistics, np.float64)
    return Score(float(metric.reduce(statistics.sum(axis=0))), statistics)


@dataclass(frozen=True)
class Task:
    name: ClassVar[str]
    unit: ClassVar[str] = "user"
    options: ClassVar[tuple[str, ...]] = ()
    """The optional fields of an experiment that this task reads."""
    default_metrics: ClassVar[tuple[str, ...]]
    default_models: ClassVar[tuple[str, ...]]
    default_aggregators: ClassVar[tuple[str, ...]] = ()

    metrics: Sequence[Metric]
    relevant: float | None = None
    grouping: Grouping | None = None
    aggregators: dict[str, Aggregator] = field(default_factory=dict)

    @classmethod
    def default_grouping(cls, ratings: Ratings) -> str | None:
        return None

    @property
    def variants(self) -> list[str | None]:
        """The aggregator of each row that one fit yields."""
        return list(self.aggregators) or [None]

    @property
    def depth(self) -> int:
        """The length of the longest list that a metric reads."""
        return max((m.k for m in self.metrics if isinstance(m, RankingMetric)), default=0)

    def check(self, ratings: Ratings) -> None:
        """Refuse metrics or data that do not suit the task."""
        for metric in self.metrics:
            if self.name not in metric.tasks:
                raise UsageError(
                    f"The metric {metric.label} does not apply to the {self.name} task. "
                    f"Use --task {metric.tasks[0]}."
                )
        if self.relevant is not None and ratings.implicit:
            raise UsageError(f"--relevant needs ratings, and {ratings.name} has none.")

    def refusal(self, model: Model) -> str | None:
        """Why the model cannot do this task."""
        return None

    def form_groups(self, train: Ratings, rng: np.random.Generator) -> Sparse | None:
        return None

    def survey(self, fold: Fold) -> Survey:
        counts = {
            "training_rows": len(fold.train),
            "test_rows": len(fold.test),
            "cold_pairs": int(fold.train.is_cold(fold.test.pairs).sum()),
        }
        return Survey(
            fold.train.user_ids, fold.train.user_counts, fold.test.user_counts > 0, counts
        )

    def ask(self, model: Model, fold: Fold, rng: np.random.Generator) -> list[Answers]:
        """The fitted model's answers, for each of `variants`."""
        raise NotImplementedError
