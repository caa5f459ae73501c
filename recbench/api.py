"""`compare` and `fit`. Each keyword is the command line's flag of the same name."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recbench.compute.resources import cores
from recbench.contracts.engine import Engine, Limits
from recbench.contracts.model import Model
from recbench.data.events import Scale
from recbench.messages import UsageError
from recbench.registry.loading import load
from recbench.registry.registry import Registry
from recbench.reports import FORMATS
from recbench.results.leaderboard import Leaderboard
from recbench.running.experiment import DEFAULT_DATA, Experiment
from recbench.running.plan import Plan
from recbench.running.run import Run
from recbench.running.store import EXPERIMENT, Store
from recbench.serving.recommender import Recommender

DEFAULT_RECOMMENDER = "als"


def compare(
    data: object = None,
    models: object = None,
    *,
    task: str | None = None,
    metrics: object = None,
    split: object = None,
    test: object = None,
    seed: int | None = None,
    tune: int | None = None,
    relevant: float | None = None,
    groups: object = None,
    aggregators: object = None,
    columns: str | Sequence[str] | None = None,
    scale: Scale | None = None,
    min_rating: float | None = None,
    core: int | None = None,
    engine: object = "local",
    jobs: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    format: str | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    plugins: Sequence[object] = (),
) -> Leaderboard:
    """Compare models on a dataset's name, a file, a DataFrame, or an `Experiment` or its TOML file.

    A spec, a class or an instance can stand for any component. With `format`, the board is also
    printed.
    """
    _check_positive(jobs=jobs, threads=threads, timeout=timeout)
    if format not in (None, *FORMATS):
        raise UsageError(f"Unknown format {format!r}. Use one of {', '.join(FORMATS)}.")
    if resume and out is None:
        raise UsageError("--resume needs --out, the folder to resume.")
    folder = None if out is None else Path(out).expanduser()
    resumed = folder / EXPERIMENT if folder and resume and (folder / EXPERIMENT).exists() else None
    experiment, source = _starting_point(resumed if data is None else data)
    if source and not models:
        experiment.refuse_local_files(source)
    experiment = experiment.changed(
        models=models,
        task=task,
        metrics=metrics,
        split=split,
        test=test,
        seed=seed,
        tune=tune,
        relevant=relevant,
        groups=groups,
        aggregators=aggregators,
        columns=columns,
        scale=scale,
        min_rating=min_rating,
        core=core,
    )
    registry = Registry(plugins)
    runner = registry.build(Engine, engine)
    store = Store(folder, resume=resume, source=source) if folder else None
    run = Run(Plan.of(experiment, registry), store, registry)
    board = run.finish(runner, Limits(jobs or cores(), timeout), threads)
    if format:
        print(board.render(format), end="")
    return board


def fit(
    data: object = DEFAULT_DATA,
    model: object = DEFAULT_RECOMMENDER,
    *,
    seed: int = 0,
    columns: str | Sequence[str] | None = None,
    scale: Scale | None = None,
    min_rating: float | None = None,
    core: int | None = None,
    titles: object = None,
    threads: int | None = None,
    plugins: Sequence[object] = (),
    lazy: bool = False,
) -> Recommender:
    """Fit one model on all of the data. `titles` is a mapping, or a table of item and title.

    With `lazy`, the fit waits for the first request that is found to be valid.
    """
    from recbench.reading.columns import split_columns
    from recbench.reading.side_tables import read_titles

    _check_positive(threads=threads)
    registry = Registry(plugins)
    built = registry.build_local(Model, model)
    ratings = load(
        data, columns=columns, scale=scale, min_rating=min_rating, core=core, registry=registry
    )
    if titles is not None:
        ratings = ratings.replace(item_tables=(read_titles(titles), *ratings.item_tables))
    recommender = Recommender(built, ratings, seed, split_columns(columns), plugins, threads)
    if not lazy:
        _ = recommender.model
    return recommender


def _starting_point(data: Any) -> tuple[Experiment, Path | None]:
    """The experiment that the keywords then change, and the file that it came from."""
    if isinstance(data, Experiment):
        return data, None
    if isinstance(data, str | os.PathLike) and str(data).lower().endswith(".toml"):
        path = Path(data).expanduser()
        return Experiment.read(path), path
    return Experiment().changed(data=data), None


def _check_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not number > 0:
            raise UsageError(f"--{name} must be greater than 0, not {number:g}.")
