"""`fit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from recbench.api.comparing import check_positive
from recbench.compute.phases import watch_phases
from recbench.compute.resources import using_threads
from recbench.contracts.model import Model
from recbench.data.summary import summary
from recbench.messages import Skip, UsageError, notice, say_compiling
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.running.experiment import DEFAULT_DATA, Experiment
from recbench.running.tuning import tuned
from recbench.serving.recommender import Recommender
from recbench.tasks.setting import task_for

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

    def fitted(rows: Any) -> Fitted:
        notice(" ".join([summary(ratings), *setting.task.decisions(ratings)]))
        with using_threads(threads), watch_phases(say_compiling()):
            try:
                search = tuned(built, setting, rows, experiment.tune)
                return setting.fit(search.winner or built, rows)
            except Skip as skip:
                raise UsageError(f"{built} {skip}.") from None

    recommender = Recommender(built, train, setting, fitted, plugins)
    if not lazy:
        _ = recommender.model
    return recommender
