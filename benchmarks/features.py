"""Every feature, as a Python call and as a command, on the files in the working directory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import recbench
from recbench.reports import FORMATS
from recbench.running.plan import Plan
from recbench.tasks.base import measure

REGISTRY = recbench.Registry()
COMPARE = ["compare", "r.parquet", "--threads=1", "--format=json"]


@dataclass
class Feature:
    prepare: Callable | None
    """Returns the call to time. None where the command's own job reports it."""
    command: list | None


def rng():
    return np.random.default_rng(0)


def reading(file):
    return partial(recbench.load, file, registry=REGISTRY)


def reading_by_peer(peer):
    import pandas as pd
    import surprise

    if peer == "pandas":
        return partial(pd.read_csv, "r.csv", dtype={"user": str, "item": str})
    reader = surprise.Reader(line_format="user item rating timestamp", sep=",", skip_lines=1)
    return lambda: surprise.Dataset.load_from_file("r.csv", reader).build_full_trainset()


def splitting(name):
    ratings, splitter = recbench.load("r.parquet"), REGISTRY.build(recbench.Splitter, name)
    ratings = ratings.replace(folds=np.arange(len(ratings)) % 5)
    return lambda: list(splitter.split(ratings, rng()))


def grouping(name):
    return partial(
        REGISTRY.build(recbench.Grouping, name).memberships, recbench.load("r.parquet"), rng()
    )


def scoring(name, task):
    plan = Plan.of(
        recbench.Experiment(
            data="r.parquet",
            task=task,
            metrics=(name,),
            aggregators=("average",) * (task == "group"),
        ),
        REGISTRY,
    )
    fold, model = (
        plan.folds[0],
        REGISTRY.build(recbench.Model, "mean" if task == "rating" else "popular"),
    )
    answers = plan.task.ask(model.fitted(fold.train, rng()), fold, rng())
    return partial(measure, plan.task.metrics[0], answers[0])


def reporting(format):
    board = recbench.compare("r.parquet", ["mean", "pmf(epochs=1)"], jobs=1, threads=1)
    board.render(format)
    return partial(board.render, format)


def serving(model, method, *arguments, **options):
    return lambda: getattr(recbench.fit("r.parquet", model, threads=1), method)(
        *arguments, **options
    )


def features():
    for suffix in ("csv", "tsv", "dat", "txt", "csv.gz", "parquet", "xlsx"):
        yield f"read {suffix}", partial(reading, f"r.{suffix}"), ["describe", f"r.{suffix}"]
    for peer in ("pandas", "Surprise"):
        yield f"peer: read csv with {peer}", partial(reading_by_peer, peer), None
    for name in REGISTRY.offers["splitter"]:
        command = None if name == "official" else [*COMPARE, "-mmean", f"--split={name}"]
        yield f"split {name}", partial(splitting, name), command
    for name, (cls,) in REGISTRY.offers["metric"].items():
        task = cls.tasks[0]
        model = "-mmean" if task == "rating" else "-mpopular"
        yield (
            f"metric {name}",
            partial(scoring, name, task),
            [*COMPARE, model, f"--task={task}", f"--metric={name}"],
        )
    for name, (cls,) in REGISTRY.offers["model"].items():
        task = "rating" if cls.output == "rating" else "top-n"
        yield f"model {name}", None, [*COMPARE, f"-m{name}", f"--task={task}"]
    groups = [*COMPARE, "-mpopular", "--task=group"]
    for name in (name for name in REGISTRY.offers["grouping"] if name != "given"):
        yield (
            f"grouping {name}",
            partial(grouping, name),
            [*groups, f"--groups={name}", "--aggregator=average"],
        )
    for name in REGISTRY.offers["aggregator"]:
        yield f"aggregator {name}", None, [*groups, f"--aggregator={name}"]
    for format in FORMATS:
        yield (
            f"report {format}",
            partial(reporting, format),
            [*COMPARE, "-mmean", f"--format={format}"],
        )
    one = ["r.parquet", "--threads=1"]
    yield (
        "predict",
        partial(serving, "pmf", "predict", "pairs.csv"),
        ["predict", *one, "pairs.csv", "-mpmf"],
    )
    yield "recommend", partial(serving, "als", "recommend"), ["recommend", *one, "-mals"]


FEATURES = {name: Feature(prepare, command) for name, prepare, command in features()}
