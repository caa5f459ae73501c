"""An experiment with its data loaded, its defaults filled in and its specs built."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from recbench.compute.seeds import generator
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.component import Component
from recbench.contracts.metric import Metric
from recbench.contracts.model import Model
from recbench.contracts.sources import Grouping, Splitter
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.registry.loading import is_file, load
from recbench.registry.registry import Registry
from recbench.running.experiment import Experiment
from recbench.running.folds import Folds, cut, split
from recbench.tasks import TASKS
from recbench.tasks.base import Survey, Task

C = TypeVar("C", bound=Component)


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    """With every default spelled out, and labels in the place of components."""
    task: Task
    splitter: Splitter
    models: dict[str, Model]
    """Those that the experiment names, if any."""
    folds: Folds
    surveys: list[Survey]
    protocol: dict[str, Any]
    """All that must match for results to share a leaderboard."""

    @classmethod
    def of(cls, experiment: Experiment, registry: Registry) -> Self:
        e = experiment
        if e.split is not None and e.test is not None:
            raise UsageError("Give either --split or --test, not both.")
        models = labelled(Model, e.models, registry)
        splitter = registry.build(
            Splitter, e.split or ("holdout" if e.test is None else "official")
        )
        ratings = load(
            e.data,
            columns=e.columns,
            scale=e.scale,
            min_rating=e.min_rating,
            core=e.core,
            test=e.test,
            registry=registry,
        )
        task = _task(e, ratings, registry)
        folds, surveys = _folds(ratings, splitter, task, e.seed)
        spelled = replace(
            e,
            data=_source(e.data, registry),
            test=_source(e.test, registry),
            task=task.name,  # type: ignore[arg-type]
            split=str(splitter) if e.test is None else None,
            groups=task.grouping and str(task.grouping),
            metrics=tuple(metric.label for metric in task.metrics),
            aggregators=tuple(task.aggregators),
            models=tuple(models),
        )
        return cls(
            spelled, task, splitter, models, folds, surveys, _protocol(e, task, splitter, folds)
        )


def labelled(kind: type[C], sources: tuple[Any, ...], registry: Registry) -> dict[str, C]:
    """Components under their labels: a spec as typed, or else an instance's own spec."""
    built: dict[str, C] = {}
    for source in sources:
        component = registry.build_local(kind, source)
        label = source.strip() if isinstance(source, str) else str(component)
        if label in built and not isinstance(source, str):
            label += f" #{len(built) + 1}"
        built[label] = component
    return built


def _task(e: Experiment, ratings: Ratings, registry: Registry) -> Task:
    kind = TASKS[e.task or ("top-n" if ratings.implicit else "rating")]
    for option in ("relevant", "groups", "aggregators"):
        if getattr(e, option) not in (None, ()) and option not in kind.options:
            other = next(task.name for task in TASKS.values() if option in task.options)
            raise UsageError(f"The {kind.name} task takes no {option}. Use --task {other}.")
    metrics = [registry.build(Metric, metric) for metric in e.metrics or kind.default_metrics]
    grouping = e.groups or kind.default_grouping(ratings)
    task = kind(
        metrics=list({metric.label: metric for metric in metrics}.values()),
        relevant=e.relevant,
        grouping=registry.build(Grouping, grouping) if grouping else None,
        aggregators={
            str(aggregator): aggregator
            for aggregator in (
                registry.build(Aggregator, a) for a in e.aggregators or kind.default_aggregators
            )
        },
    )
    task.check(ratings)
    return task


def _folds(
    ratings: Ratings, splitter: Splitter, task: Task, seed: int
) -> tuple[Folds, list[Survey]]:
    masks = list(split(ratings, splitter, generator(seed, "split")))
    if not masks:
        raise UsageError(f"The splitter {splitter} gives no fold.")
    groups, surveys = [], []
    for sides in masks:
        fold = cut(ratings, *sides)
        # One generator for all folds, so that random groups are the same groups in each.
        groups.append(task.form_groups(fold.train, generator(seed, "groups")))
        surveys.append(task.survey(replace(fold, groups=groups[-1])))
    return Folds(ratings, masks, groups), surveys


def _source(data: Any, registry: Registry) -> Any:
    """A file as an absolute path; anything else as it is."""
    return Path(data).expanduser().resolve() if is_file(data, registry) else data


def _protocol(e: Experiment, task: Task, splitter: Splitter, folds: Folds) -> dict[str, Any]:
    members = hashlib.sha256()
    for groups in folds.groups:
        if groups is not None:
            members.update(repr([side.tolist() for side in groups.nonzero()]).encode())
    return {
        "data": folds.ratings.digest(),
        "task": task.name,
        "split": str(splitter.spec(full=True)),
        "seed": e.seed,
        "tune": e.tune,
        "relevant": e.relevant,
        "metrics": [str(metric.spec(full=True)) for metric in task.metrics],
        "groups": task.grouping and f"{members.hexdigest()}, {task.grouping.tolerated_share()}",
        "aggregators": [str(a.spec(full=True)) for a in task.aggregators.values()],
    }
