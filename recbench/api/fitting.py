"""`fit`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

from recbench.api.comparing import check_positive
from recbench.compute.phases import watch_phases
from recbench.compute.resources import using_threads
from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.data.summary import summary
from recbench.messages import Skip, UsageError, notice, say_compiling
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.running.experiment import DEFAULT_DATA, Experiment
from recbench.running.tuning import tuned
from recbench.serving.recommender import Recommender
from recbench.serving.served import Served, Terms
from recbench.tasks.setting import Setting, task_for

DEFAULT_RECOMMENDER = "als"


def fit(
    data: object = DEFAULT_DATA,
    model: object = DEFAULT_RECOMMENDER,
    *,
    titles: object = None,
    threads: int | None = None,
    plugins: Sequence[object] = (),
    lazy: bool = False,
    **settings: Any,
) -> Recommender:
    """Fit one model on all of the data, by the path that a board's folds take.

    `settings` are the fields of an `Experiment`. `titles` is a mapping, or a table of item and
    title. With `lazy`, the fit waits for the first request that is found to be valid.
    """
    check_positive(threads=threads)
    registry, experiment = Registry(plugins), Experiment().changed(data=data, **settings)
    built, ratings = registry.build_local(Model, model), experiment.load(registry, titles)
    task = experiment.task or task_for(built, ratings, **experiment.task_options)
    setting = replace(experiment, task=task).setting(ratings, registry)
    ratings = experiment.filters(ratings)
    train, _, _ = setting.training(ratings)
    # Whoever brings pairs with times asks for them to be read.
    setting = replace(setting.settled(train), timed=True)

    question = setting.question
    terms = Terms(
        setting.task.name,
        str(setting.splitter),
        setting.seed,
        question.allows_seen,
        question.sequential,
        since if isfinite(since := question.since(train)) else None,
        columns=experiment.columns or (),
    )
    said = " ".join([summary(ratings), *setting.task.decisions(ratings)])
    served = Served(built, train, terms, Training(setting, experiment.tune, threads, said), plugins)
    if not lazy:
        _ = served.fitted
    return Recommender(served)


@dataclass(frozen=True)
class Training:
    setting: Setting
    trials: int
    threads: int | None
    summary: str

    @property
    def tunes(self) -> bool:
        return self.trials > 0

    def first(self, model: Model, train: Ratings) -> Fitted:
        with self._running(model):
            search = tuned(model, self.setting, train, self.trials)
            if search.failure:
                notice(f"{model} was not tuned: {search.failure}.")
            return self.setting.fit(search.winner or model, train)

    def again(self, model: Model, train: Ratings) -> Fitted:
        with self._running(model):
            return self.setting.fit(model, train)

    @contextmanager
    def _running(self, model: Model) -> Iterator[None]:
        notice(self.summary)
        with using_threads(self.threads), watch_phases(say_compiling()):
            try:
                yield
            except Skip as skip:
                raise UsageError(f"{model} {skip}.") from None
