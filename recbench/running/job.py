"""One model on one fold."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from recbench.compute.phases import phase
from recbench.compute.resources import using_threads
from recbench.compute.seeds import generator
from recbench.contracts.model import Model
from recbench.contracts.sources import Splitter
from recbench.data.ratings import Ratings
from recbench.messages import Skip, explain
from recbench.running.folds import Folds, cut, split
from recbench.running.tuning import tune
from recbench.tasks.base import Fold, Score, Task, measure


@dataclass(frozen=True)
class Result:
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    scores: list[dict[str, Score]] = field(default_factory=list)
    """For each of the task's variants, the metrics that apply."""
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    tuned_spec: str | None = None


@dataclass(frozen=True)
class Job:
    label: str
    model: Model
    fold: int
    task: Task
    validation: Splitter
    seed: int
    trials: int
    threads: int

    def __call__(self, folds: Folds) -> Result:
        try:
            fold = folds[self.fold]
            with using_threads(1):
                self._warm_up(fold)
            # Entered anew, since the warm-up has loaded the libraries that the model needs.
            with using_threads(self.threads), phase("running"):
                winner = self._tuned(fold) if self.trials else None
                return self._run(winner or self.model, fold, str(winner) if winner else None)
        except Skip as skip:
            return Result("skipped", explain(skip))
        except (Exception, SystemExit) as error:
            return Result("failed", explain(error))

    def _run(self, model: Model, fold: Fold, tuned_spec: str | None = None) -> Result:
        model = model.fresh()
        started = time.perf_counter()
        model.fit(fold.train, generator(self.seed, "fit", self.fold))
        fitted = time.perf_counter()
        variants = self.task.ask(model, fold, generator(self.seed, "ties", self.fold))
        answered = time.perf_counter()
        scores = [
            {m.label: score for m in self.task.metrics if (score := measure(m, answers))}
            for answers in variants
        ]
        return Result("ok", None, scores, fitted - started, answered - fitted, tuned_spec)

    def _tuned(self, fold: Fold) -> Model | None:
        """Tuning is handed the training rows alone, so it cannot reach the test."""
        rng = generator(self.seed, "tuning", self.fold)
        inner = cut(fold.train, *next(split(fold.train, self.validation, rng)), fold.groups)

        def loss(model: Model) -> float:
            scores = self._run(model, inner).scores
            return next(
                -variant[m.label].value if m.higher_is_better else variant[m.label].value
                for m in self.task.metrics
                for variant in scores
                if m.label in variant
            )

        return tune(self.model, loss, self.trials, rng)

    def _warm_up(self, fold: Fold) -> None:
        """Import and compile on a few made-up rows, outside the timer."""
        with suppress(Exception):  # the real fit will tell what is wrong
            self._run(self.model, _made_up(fold))


def _made_up(like: Fold, side: int = 30) -> Fold:
    from scipy.sparse import eye_array

    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(side * side, side * side // 2, replace=False), side)
    ids = np.arange(side).astype(str).astype(object)
    values = rng.uniform(*like.train.scale, len(users))
    times = None if like.train.times is None else rng.permutation(len(users))
    ratings = Ratings(users, items, values, ids, ids, times, implicit=like.train.implicit)
    tested = np.arange(len(users)) % 5 == 0
    groups = None if like.groups is None else eye_array(side, dtype=np.float32, format="csr")
    return cut(ratings, ~tested, tested, groups)
