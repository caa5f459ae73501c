"""Reduce dimension, detect groups, predict with XGBoost, and recommend to each group.

It follows the outline of Ait Hammou et al. 2019. The ratings stay on the executors throughout.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import recbench
from recbench_plugins.spark import groups, on_executors
from recbench_plugins.spark.predictor import Predictor
from recbench_plugins.spark.reading import read

TEST_PERCENT = 20
MIN_ROWS = 100
MODELS = {"als+xgboost": "prediction", "als": "als"}
"""Each row of the results, with its column of predictions."""


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    clusters: int = 20
    aggregator: object = "average"
    n: int = 10
    factors: int = 20
    columns: str | None = None
    scale: recbench.Scale | None = None
    seed: int = 0

    def run(self, spark: Any, source: str, out: str) -> dict[str, dict[str, float]]:
        """Write `groups` and `lists` under `out`. Returns the hold-out metrics of `MODELS`."""
        registry = recbench.Registry()
        aggregator = registry.build(recbench.Aggregator, self.aggregator)
        _refuse_to_overwrite(spark, out)
        with warnings.catch_warnings(
            action="ignore", category=FutureWarning
        ):  # pyspark on pandas 3
            users, items, rows = self._coded(read(spark, source, self.columns, self.scale))
            train, test = (
                rows.where(~F.col("tested")).drop("tested"),
                rows.where("tested").drop("tested"),
            )
            size, mean, unit, *seen = train.agg(
                *(f("r") for f in (F.count, F.avg, F.stddev, F.min, F.max))
            ).head()
            if size < MIN_ROWS or test.isEmpty():
                raise recbench.UsageError(
                    f"{source} has too few rows to split: {size} for training."
                )
            unit, scale = unit or 1, self.scale or (seen[0], seen[1])
            recbench.notice(
                f"{source}: {size:,} ratings for training; scale {scale[0]:g} to {scale[1]:g}."
            )
            scaled = train.withColumn("r", F.col("r") / unit)
            predictor = Predictor(scaled, size, mean / unit, self.factors, self.seed)

            def predict(pairs: DataFrame) -> DataFrame:
                in_units = {column: F.col(column) * unit for column in MODELS.values()}
                return predictor.predict(pairs).withColumns(in_units).localCheckpoint()

            members = groups.detect(predictor.evidence, self.clusters, self.seed)
            pools = predict(groups.candidates(predictor.evidence, members, train, self.seed))
            lists = {c: self._lists(pools, c, aggregator, scale) for c in MODELS.values()}
            group = F.col("g").alias("group")
            members.join(users, "u").select(group, "user").write.parquet(f"{out}/groups")
            best = lists["prediction"].join(items, "i").select(group, "rank", "item", "score")
            best.orderBy("group", "rank").write.parquet(f"{out}/lists")
            predicted, tested = predict(test), test.join(members, "u")
            return {
                model: self._errors(predicted, column, scale, registry)
                | self._hits(tested, lists[column], registry)
                for model, column in MODELS.items()
            }

    def _coded(self, ratings: DataFrame) -> tuple[DataFrame, DataFrame, DataFrame]:
        """ALS wants integers. Returns user and u; item and i; and u, i, r and tested."""
        ratings = ratings.localCheckpoint()
        users, items = _numbered(ratings, "user", "u"), _numbered(ratings, "item", "i")
        tested = F.pmod(F.xxhash64("user", "item", F.lit(self.seed)), F.lit(100)) < TEST_PERCENT
        rows = ratings.join(users, "user").join(items, "item")
        rows = rows.select("u", "i", F.col("rating").alias("r"), tested.alias("tested"))
        return users, items, _spread(rows, "u").localCheckpoint()

    def _lists(
        self, pools: DataFrame, column: str, aggregator: recbench.Aggregator, scale: recbench.Scale
    ) -> DataFrame:
        settings = column, aggregator, scale, self.n, self.seed
        lists = (
            _spread(pools, "g")
            .groupBy("g")
            .applyInArrow(
                lambda rows: on_executors.group_list(rows, *settings), on_executors.LIST_SCHEMA
            )
        )
        return lists.localCheckpoint()

    def _errors(
        self, predicted: DataFrame, column: str, scale: recbench.Scale, registry: recbench.Registry
    ) -> dict[str, float]:
        metrics = [registry.build(recbench.Metric, name) for name in ("rmse", "mae")]
        sums = predicted.mapInArrow(
            lambda batches: on_executors.error_sums(batches, column, metrics, scale),
            on_executors.SUMS_SCHEMA,
        )
        return _reduced(sums, metrics)

    def _hits(
        self, tested: DataFrame, lists: DataFrame, registry: recbench.Registry
    ) -> dict[str, float]:
        n = self.n
        metrics = [
            registry.build(recbench.Metric, f"{name}@{n}")
            for name in ("ndcg", "recall", "zero-recall")
        ]
        both = (
            _spread(tested.withColumn("g", F.col("g").cast("long")), "g")
            .groupBy("g")
            .cogroup(lists.groupBy("g"))
        )
        sums = both.applyInArrow(
            lambda rows, listed: on_executors.list_sums(rows, listed, metrics, n),
            on_executors.SUMS_SCHEMA,
        )
        return _reduced(sums, metrics)


def _refuse_to_overwrite(spark: Any, out: str) -> None:
    for name in ("groups", "lists"):
        path = spark._jvm.org.apache.hadoop.fs.Path(f"{out}/{name}")
        if path.getFileSystem(spark._jsc.hadoopConfiguration()).exists(path):
            raise recbench.UsageError(f"{out} already holds {name}. Choose another folder.")


def _numbered(ratings: DataFrame, name: str, code: str) -> DataFrame:
    """Codes in the order of the ids, so that they do not depend on the partitions."""
    ids = ratings.select(name).distinct().orderBy(name).localCheckpoint().rdd.zipWithIndex()
    return (
        ids.map(lambda pair: (pair[0][0], pair[1]))
        .toDF(f"{name} string, {code} int")
        .localCheckpoint()
    )


def _spread(rows: DataFrame, key: str) -> DataFrame:
    """Spark would otherwise merge small partitions, and leave executors idle."""
    return rows.repartition(4 * rows.sparkSession.sparkContext.defaultParallelism, key)


def _reduced(sums: DataFrame, metrics: list[recbench.Metric]) -> dict[str, float]:
    parts = sums.collect()
    return {
        m.label: float(
            m.reduce(np.sum([part.sums for part in parts if part.metric == m.label], axis=0))
        )
        for m in metrics
    }
