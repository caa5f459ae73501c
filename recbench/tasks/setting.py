"""A task under a split: the one path from training rows to a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.model import Model
from recbench.contracts.question import Question, asking
from recbench.contracts.splitter import Split, Splitter
from recbench.data.events import Events
from recbench.data.filters import Filters
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, suggestion
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.tasks import TASKS
from recbench.tasks.base import Task
from recbench.tasks.folds import Fold, NothingToScore, rows_for, side, ties_shuffled, with_own_codes


@dataclass(frozen=True)
class Setting:
    task: Task
    splitter: Splitter
    validation: Splitter
    """What rehearses `splitter` inside the training rows."""
    seed: int = 0
    timed: bool = False
    """Pairs may carry their times, whatever the split."""

    @classmethod
    def of(
        cls,
        ratings: Ratings,
        registry: Registry,
        task: str | None = None,
        split: object = None,
        seed: int = 0,
        metrics: Sequence[object] = (),
        **options: Any,
    ) -> Self:
        """With the defaults that follow the data filled in, but for the task's: see `settled`."""
        options = {name: value for name, value in options.items() if value not in (None, ())}
        kind = _task(task or next(n for n, t in TASKS.items() if t.suits(ratings)), options)
        built = kind.of(ratings, registry, metrics, **options)
        splitter = registry.build_local(Splitter, split or built.default_split(ratings))
        splitter = splitter.settled(rows_for(splitter, ratings))
        return cls(built, splitter, built.validation(splitter, registry), seed)

    def settled(self, train: Ratings) -> Self:
        return replace(self, task=self.task.settled(train, self.splitter))

    @property
    def question(self) -> Question:
        return Question.under(
            self.splitter,
            setting=self,
            timed=self.timed or self.splitter.gives_times,
            allows_seen=self.task.allows_seen,
            sequential=self.task.sequential,
        )

    def training(
        self, ratings: Ratings, extra: Array | None = None
    ) -> tuple[Ratings, Array, Array]:
        """Rows as a model gets them, and the code there of each of their users and items."""
        if not ratings.implicit:
            ratings = ratings.replace(declared_bar=self.task.like_bar(ratings))
        return with_own_codes(self._ordered(ratings), extra)

    def fold(self, rows: Events, split: Split, filters: Filters | None = None) -> Fold:
        """`filters` are those that have yet to be applied."""
        if not (split.train.any() and split.test.any()):
            raise NothingToScore(f"{self.splitter} leaves {rows.name} no rows to train or test on.")
        train, test = side(rows, split.train), side(rows, split.test)
        if filters:
            train, test = filters(train), test.take(filters.reaching(test))
        train, users, items = self.training(train, split.candidates)
        allowed = None
        if split.candidates is not None:
            allowed = np.bincount(items[split.candidates], minlength=train.n_items) > 0
        test = self._ordered(test.replace(declared_bar=train.declared_bar))
        return Fold(train, test, users, items, self.splitter, allowed)

    def fit(self, model: Model, train: Ratings) -> Fitted:
        """`train` comes from `training` or `fold`."""
        with asking(self.question):
            return Fitted(model.fitted(train, generator(self.seed, "fit")), train, self.seed)

    def _ordered(self, ratings: Ratings) -> Ratings:
        """A file may order ties by item, which a model of sequences would learn."""
        if self.task.sequential and not self.splitter.keeps_order:
            return ties_shuffled(ratings, generator(self.seed, "order"))
        return ratings


def task_for(model: Model, ratings: Ratings, **options: Any) -> str:
    """The first task that the data suits, that the model can do, and that takes these options."""
    given = {name for name, value in options.items() if value is not None}
    return next(
        name
        for name, task in TASKS.items()
        if task.suits(ratings) and not task.refusal(model) and given <= set(task.options())
    )


def _task(name: str, options: dict[str, Any]) -> type[Task]:
    if name not in TASKS:
        hint = suggestion(name, TASKS, f"The tasks are {', '.join(TASKS)}.")
        raise UsageError(f"Unknown task {name!r}.{hint}")
    for option in options:
        if option not in TASKS[name].options():
            other = next(task.name for task in TASKS.values() if option in task.options())
            raise UsageError(f"The {name} task takes no {option}. Use --task {other}.")
    return TASKS[name]
