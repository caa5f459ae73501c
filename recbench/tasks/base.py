"""The interface behind which the tasks differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.component import Component
from recbench.contracts.metric import Metric, RankingMetric
from recbench.contracts.model import Model
from recbench.contracts.splitter import Splitter
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.tasks.folds import Fold
from recbench.tasks.marking import Answers, Key, ListKey, Marks, RatingKey, measure


@dataclass(frozen=True)
class Survey:
    """Who is scored in a fold, whatever the model."""

    members: Sparse
    """Units × the data's users. A unit is what the intervals resample."""
    names: Array
    """The id of each unit."""
    activity: Array
    """Each unit's training rows, per member."""
    counts: dict[str, int]


@dataclass(frozen=True, eq=False)
class Exam:
    """A fold's questions, and the keys to them."""

    metrics: Sequence[Metric]
    survey: Survey
    ratings: RatingKey | None
    lists: ListKey | None

    def ask(self, fitted: Fitted) -> list[Answers]:
        """The model's answers, for each of the task's variants."""
        raise NotImplementedError

    def is_answered_by(self, answers: Answers) -> bool:
        """Whether answers that were given for other metrics hold all that these read."""
        depth = max((m.k for m in self.metrics if isinstance(m, RankingMetric)), default=0)
        listed = 0 if answers.items is None else answers.items.shape[1]
        return not self.lists or listed >= min(depth, self.lists.fold.train.n_items)

    def mark(self, answers: Answers, *, sliced: bool = True) -> Marks:
        """A metric is left out if the answers hold nothing that it can score."""
        marks = Marks()
        given = {key: key.given(answers) for key in (self.ratings, self.lists) if key}
        for metric in self.metrics:
            key: Key | None = self.lists if isinstance(metric, RankingMetric) else self.ratings
            if key is None or (own := given[key]) is None:  # type: ignore[index]
                continue
            whole = marks.scores[metric.label] = measure(metric, key.outcome(own))
            if sliced and metric is self.metrics[0] and whole.statistics is not None:
                for name, kept in key.slices().items():
                    score = whole if kept.all() else measure(metric, key.outcome(own, kept))
                    marks.slices[name] = np.asarray(score.statistics)
        return marks


@dataclass(frozen=True)
class Task:
    """A subclass's further fields are its options, under their names in an experiment."""

    name: ClassVar[str]
    unit: ClassVar[str] = "user"
    default_metrics: ClassVar[tuple[str, ...]]
    sequential: ClassVar[bool] = False

    metrics: Sequence[Metric]

    @classmethod
    def options(cls) -> list[str]:
        return [field.name for field in fields(cls)][1:]

    @classmethod
    def of(
        cls, ratings: Ratings, registry: Registry, metrics: Sequence[object], **options: Any
    ) -> Self:
        """The task with its specs built. It refuses metrics or data that do not suit it."""
        built = [registry.build_local(Metric, metric) for metric in metrics or cls.default_metrics]
        for metric in built:
            if cls.name not in metric.tasks:
                raise UsageError(
                    f"The metric {metric.label} does not apply to the {cls.name} task. "
                    f"Use --task {metric.tasks[0]}."
                )
        return cls(list({metric.label: metric for metric in built}.values()), **options)

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        """Whether it may be this data's default."""
        return True

    @classmethod
    def refusal(cls, model: Model) -> str | None:
        """Why the model cannot do this task."""
        return None

    def default_split(self, ratings: Ratings) -> str:
        return "holdout"

    def default_models(self, ratings: Ratings) -> list[str]:
        raise NotImplementedError

    def validation(self, splitter: Splitter, registry: Registry) -> Splitter:
        """What rehearses the task under this splitter. It refuses one that cannot pose the task."""
        return splitter.validation()

    def settled(self, train: Ratings, splitter: Splitter) -> Self:
        """The task with the options that follow the first fold's training rows filled in."""
        return self

    def rehearsed(self) -> Task:
        """The task that a model meets in a rehearsal."""
        return self

    def like_bar(self, train: Ratings) -> float:
        return train.bar

    @property
    def allows_seen(self) -> bool:
        return False

    @property
    def variants(self) -> list[str | None]:
        """The aggregator of each row that one fit yields."""
        return [None]

    def settings(self) -> dict[str, Any]:
        """The options, as an experiment spells them."""
        return {name: getattr(self, name) for name in self.options()}

    def components(self) -> list[Component]:
        """Those among the options."""
        return []

    def exam(self, fold: Fold, seed: int, survey: Survey | None = None) -> Exam:
        """An earlier `survey` of the same fold spares it the work of choosing its units."""
        raise NotImplementedError

    def remark(self, model: Model) -> str | None:
        """What a reader of this model's row should know."""
        return None

    def decisions(self, ratings: Ratings) -> list[str]:
        """What it makes of the data, each with the flag that overrides it."""
        return []

    @classmethod
    def notes(cls, total: Mapping[str, int], folds: int) -> list[str]:
        """The footer, from the sums of the surveys' counts."""
        notes = [
            f"{count(total['test_rows'], 'test row')} in {count(folds, 'fold')}; "
            f"{total['cold_pairs']:,} with a cold user or item."
        ]
        if repeats := total.get("repeats_left_out"):
            notes.append(f"Left out, since the user had the item before: {count(repeats, 'row')}.")
        if tied := total.get("tied_rows"):
            notes.append(
                f"{count(tied, 'test row')} tied in time with the one before, so that the split's "
                "`ties` chose the order."
            )
        return notes

    def caveats(self, splitter: Splitter, ratings: Ratings) -> list[str]:
        """What the board does not measure."""
        remedy = "--split rolling does" if ratings.spans_time else "that takes times"
        return [f"A random split does not measure the future; {remedy}."] * (
            not splitter.cuts_log()
        )


def survey_of_users(fold: Fold, users: Array, counts: Mapping[str, int]) -> Survey:
    """Each of `users`, who have the data's codes, is a unit."""
    from scipy.sparse import csr_array

    rows = np.ones(len(users), np.float32), users, np.arange(len(users) + 1)
    members = csr_array(rows, (len(users), fold.test.n_users))
    activity = fold.train.user_counts[fold.users[users]]
    return Survey(members, fold.test.user_ids[users], activity, {**fold_counts(fold), **counts})


def fold_counts(fold: Fold) -> dict[str, int]:
    train, test, pairs = fold.train, fold.test, fold.coded(fold.test)
    counts = {
        "training_rows": len(train),
        "test_rows": len(test),
        "cold_pairs": int(train.is_cold(pairs).sum()),
    }
    if fold.splitter.respects_time and train.times is not None and pairs.times is not None:
        latest = np.full(train.n_users, -np.inf)
        np.maximum.at(latest, train.users, train.times)
        counts["tied_rows"] = int((pairs.times == latest[pairs.users]).sum())
    return counts
