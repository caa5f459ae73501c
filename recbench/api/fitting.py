"""`fit`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path
from typing import Any

from recbench.api.comparing import check_positive
from recbench.api.winner import as_board, is_board, question_of, winner_of
from recbench.compute.phases import watch_phases
from recbench.compute.resources import using_threads
from recbench.contracts.model import Model
from recbench.data.filters import compact
from recbench.data.ratings import Ratings
from recbench.data.summary import summary
from recbench.messages import Skip, UsageError, count, notice, say_compiling
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.running.experiment import DEFAULT_DATA, Experiment
from recbench.running.tuning import tuned
from recbench.serving import model_file
from recbench.serving.recommender import Recommender
from recbench.serving.served import Served, Terms
from recbench.tasks.setting import Setting, task_for

DEFAULT_RECOMMENDER = "als"
_TRIAL_ROWS, _TRIAL_FROM = 500, 20_000


def fit(
    data: object = DEFAULT_DATA,
    model: object = None,
    *,
    titles: object = None,
    threads: int | None = None,
    plugins: Sequence[object] = (),
    lazy: bool = False,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Recommender:
    """Fit one model on all of the data, by the path that a board's folds take.

    For a board or its folder, that is its winner, on its data and for its question; otherwise the
    default is `als`. `settings` are the fields of an `Experiment`. `titles` is a mapping, or a
    table of item and title. With `lazy`, the fit waits for the first request that is found to be
    valid. `out` is where to save the model file.
    """
    check_positive(threads=threads)
    board = as_board(data) if is_board(data) else None
    plugins = [*plugins, *(board.origin.plugins if board else ())]
    registry = Registry(plugins)
    experiment = question_of(board, settings) if board else _experiment(data, settings)
    if board and model is None:
        built = winner_of(board, registry)
    else:
        built = registry.build_local(Model, DEFAULT_RECOMMENDER if model is None else model)
    if out is not None:
        model_file.check_destination(Path(out).expanduser())
        model_file.check_storable(built, registry)

    ratings = experiment.load(registry, titles)
    task = experiment.task or task_for(built, ratings, **experiment.task_options)
    setting = replace(experiment, task=task).setting(ratings, registry)
    if reason := setting.task.refusal(built):
        raise UsageError(f"{built} {reason}.")
    ratings = compact(experiment.filters(ratings))
    train, _, _ = setting.training(ratings)
    # Whoever brings pairs with times asks for them to be read.
    setting = replace(setting.settled(train), timed=True)
    said = " ".join([summary(ratings), *setting.task.decisions(ratings)])
    training = Training(setting, experiment.tune, threads, said)
    served = Served(built, train, _terms(experiment, setting, train), training, plugins, threads)
    recommender = Recommender(served)
    if out is not None:
        with using_threads(threads):
            _try_saving(built, setting, ratings, registry)
        recommender.save(out)
    if not lazy:
        _ = served.fitted
    return recommender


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
            if search.winner:
                notice(f"Best of {count(self.trials, 'trial')}: {search.winner}")
            elif self.tunes:
                notice(f"{model} is not tuned: {search.failure or 'it has nothing to tune'}.")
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


def _experiment(data: object, settings: dict[str, Any]) -> Experiment:
    if model_file.is_model_file(data):
        raise UsageError(f"{data} is a model file, which is fitted already. Give `fit` the data.")
    experiment = data if isinstance(data, Experiment) else Experiment().changed(data=data)
    return experiment.changed(**settings)


def _terms(experiment: Experiment, setting: Setting, train: Ratings) -> Terms:
    question, since = setting.question, setting.question.since(train)
    return Terms(
        setting.task.name,
        str(setting.splitter),
        setting.seed,
        question.allows_seen,
        question.sequential,
        since if isfinite(since) else None,
        next(iter(experiment.aggregators), Terms.aggregator),
        experiment.columns,
    )


def _try_saving(model: Model, setting: Setting, ratings: Ratings, registry: Registry) -> None:
    """A model that cannot tell its cost may take hours. A few rows show what its state holds."""
    if len(ratings) > _TRIAL_FROM and model.cost(ratings) is None:
        with suppress(Exception):  # the real fit will tell what is wrong
            model = setting.fit(model, setting.training(ratings.take(slice(_TRIAL_ROWS)))[0]).model
        model_file.check_storable(model, registry)
