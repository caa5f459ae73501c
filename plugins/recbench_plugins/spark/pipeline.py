"""Reduce dimension, detect groups, predict with XGBoost, and recommend to each group.

It follows the outline of Ait Hammou et al. 2019. The rows stay on the executors throughout.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import recbench
from recbench import Array
from recbench_plugins.spark import groups, on_executors
from recbench_plugins.spark.als import Implicit
from recbench_plugins.spark.holding_out import Split, hold_out, spread
from recbench_plugins.spark.predictor import Predictor
from recbench_plugins.spark.reading import Log, read
from recbench_plugins.spark.session import located


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    clusters: int = 20
    aggregator: object = "average"
    n: int = 10
    factors: int = 20
    columns: str | None = None
    scale: recbench.Scale | None = None
    seed: int = 0

    def run(self, spark: Any, source: str, out: str) -> recbench.Leaderboard:
        """Score on a hold-out, then write `groups` and `lists` from all rows under `out`."""
        aggregator = recbench.Registry().build(recbench.Aggregator, self.aggregator)
        _refuse_to_overwrite(spark, out)
        log = read(spark, source, self.columns, self.scale)
        values = "scale {:g} to {:g}".format(*log.scale) if log.scale else "no ratings"
        recbench.notice(f"{log.name}: {'; '.join([f'{log.events:,} rows', values, *log.notes])}.")
        split = hold_out(log, self.seed)
        with _checkpoints(spark, f"{out}/_checkpoints"):
            kind = Predictor if log.scale else Implicit
            model = kind.fit(split.train, self.factors, self.seed)
            members, lists = self._lists(model, split.train, aggregator, log)
            board = self._board(log, split, model, members, lists)
            model = model.refitted(split.everything, self.seed)
            members, lists = self._lists(model, split.everything, aggregator, log)
        group = F.col("g").alias("group")
        members.join(split.users, "u").select(group, "user").write.parquet(f"{out}/groups")
        best = lists.where(F.col("model") == next(iter(model.models))).join(split.items, "i")
        best = best.select(group, "rank", "item", "score").orderBy("group", "rank")
        best.write.parquet(f"{out}/lists")
        return board

    def _lists(
        self, model: Predictor | Implicit, rows: DataFrame, aggregator: Any, log: Log
    ) -> tuple[DataFrame, DataFrame]:
        """Each user's group, and each of the models' list for each group."""
        members = groups.detect(model.factors, self.clusters, self.seed)
        pools = model.predict(groups.candidates(model.factors, members, rows, self.seed))
        settings = model.models, aggregator, log.scale, self.n, self.seed
        by_group = spread(pools.localCheckpoint(), "g").groupBy("g")
        lists = by_group.applyInArrow(
            lambda pool: on_executors.group_lists(pool, *settings), on_executors.LIST_SCHEMA
        )
        return members, lists.localCheckpoint()

    def _board(
        self, log: Log, split: Split, model: Any, members: DataFrame, lists: DataFrame
    ) -> recbench.Leaderboard:
        models, n, scale, users = model.models, self.n, log.scale, split.users.count()
        metrics = of_lists = _metrics(f"ndcg@{n}", f"recall@{n}", f"zero-recall@{n}")
        liked = split.test.where(F.col("r") >= log.bar).join(members, "u")
        both = spread(liked, "g").groupBy("g").cogroup(lists.groupBy("g"))
        sums = both.applyInArrow(
            lambda tested, listed: on_executors.list_sums(tested, listed, models, of_lists, n),
            on_executors.SUMS_SCHEMA,
        )
        statistics = _collected(sums, models, min(self.clusters, on_executors.BUCKETS))
        notes = [
            f"Lists are scored over {self.clusters} groups, of users with a training row.",
            f"The lists that were written are those of {next(iter(models))}, from all rows.",
        ]
        if scale:
            errors, units = _metrics("rmse", "mae"), min(users, on_executors.BUCKETS)
            sums = model.predict(split.test).mapInArrow(
                lambda batches: on_executors.error_sums(batches, models, errors, scale, units),
                on_executors.SUMS_SCHEMA,
            )
            for name, own in _collected(sums, models, units).items():
                statistics[name] |= own
            metrics = errors + of_lists
        if not any(statistics.values()):
            raise recbench.UsageError(
                f"{log.name}: no user has both a training row and a test row."
            )
        size = {"ratings": split.everything.count(), "users": users, "items": split.items.count()}
        return recbench.Leaderboard.from_statistics(
            {"name": log.name, "events": log.events, **size},
            "user" if scale else "group",
            metrics,
            statistics,
            {"data": log.name, "task": "group", "split": split.spec, "seed": self.seed},
            notes,
        )


@contextmanager
def _checkpoints(spark: Any, folder: str) -> Iterator[None]:
    """Without a folder for checkpoints, ALS's growing lineage can overflow Java's stack."""
    context, (system, path) = spark.sparkContext, located(spark, folder)
    if context.getCheckpointDir():
        yield
        return
    context.setCheckpointDir(folder)
    try:
        yield
    finally:
        context.setCheckpointDir(None)
        system.delete(path, True)


def _refuse_to_overwrite(spark: Any, out: str) -> None:
    for name in ("groups", "lists"):
        system, path = located(spark, f"{out}/{name}")
        if system.exists(path):
            raise recbench.UsageError(f"{out} already holds {name}. Choose another folder.")


def _metrics(*specs: str) -> list[recbench.Metric]:
    registry = recbench.Registry()
    return [registry.build(recbench.Metric, spec) for spec in specs]


def _collected(sums: DataFrame, models: Mapping[str, str], units: int) -> dict[str, Any]:
    """For each model and metric, a row of sums for each unit."""
    statistics: dict[str, dict[str, Array]] = {model: {} for model in models}
    for model, metric, first, rows in sums.collect():
        totals = statistics[model].setdefault(metric, np.zeros((units, len(rows[0]))))
        totals[first : first + len(rows)] += rows
    return statistics
