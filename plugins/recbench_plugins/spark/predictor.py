"""ALS, and XGBoost on top of it. Rows have the codes u and i, and a rating r with deviation 1."""

import logging
import operator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.recommendation import ALS
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from xgboost.spark import SparkXGBRegressor

FOLDS = 5
LEARNER_ROWS = 500_000
"""Cross-fitting stops once the trees have about this many rows."""
DAMPING = 5
_STATISTICS = ("count", "mean", "deviation", "bias", "company", "length")
FEATURES = [
    "als",
    "baseline",
    "surplus",
    *(f"{side}_{name}" for side in "ui" for name in _STATISTICS),
]


def dot(left: str, right: str, length: int) -> Column:
    """Spelled out term by term, which Spark compiles; a lambda it would interpret."""
    return reduce(operator.add, (F.col(left)[f] * F.col(right)[f] for f in range(length)))


@dataclass
class Evidence:
    """A table for each side, with its ALS factors and the statistics of its rows."""

    users: DataFrame
    items: DataFrame
    mean: float
    factors: int

    @classmethod
    def fit(cls, rows: DataFrame, mean: float, factors: int, seed: int) -> "Evidence":
        blocks = max(2, rows.sparkSession.sparkContext.defaultParallelism)
        als = ALS(
            rank=factors,
            maxIter=10,
            regParam=0.1,
            userCol="u",
            itemCol="i",
            ratingCol="r",
            seed=seed,
        )
        model = als.setNumBlocks(blocks).fit(rows)
        centred = rows.withColumn("r", F.col("r") - mean)
        basics = {
            side: centred.groupBy(side)
            .agg(
                F.log1p(F.count("r")).alias(f"{side}_count"),
                _damped(F.col("r")).alias(f"{side}_mean"),
                F.stddev_pop("r").alias(f"{side}_deviation"),
            )
            .localCheckpoint()
            for side in "ui"
        }
        tables = []
        for side, other, vectors in (("u", "i", model.userFactors), ("i", "u", model.itemFactors)):
            relative = (
                centred.join(basics[other], other)
                .groupBy(side)
                .agg(
                    _damped(F.col("r") - F.col(f"{other}_mean")).alias(f"{side}_bias"),
                    F.avg(f"{other}_count").alias(f"{side}_company"),
                )
            )
            name = f"{side}_factors"
            table = vectors.toDF(side, name).withColumn(f"{side}_length", dot(name, name, factors))
            tables.append(table.join(basics[side], side).join(relative, side).localCheckpoint())
        return cls(tables[0], tables[1], mean, factors)

    def features(self, pairs: DataFrame) -> DataFrame:
        """The pairs with `FEATURES`, of which `als` is null for a cold pair."""
        joined = pairs.join(self.users, "u", "left").join(self.items, "i", "left")
        baseline = self.mean + F.coalesce("u_bias", F.lit(0)) + F.coalesce("i_mean", F.lit(0))
        als = dot("u_factors", "i_factors", self.factors).cast("double")
        columns = {"als": als, "baseline": baseline, "surplus": als - baseline}
        return joined.withColumns(columns).drop("u_factors", "i_factors")


def _damped(column: Column) -> Column:
    return F.sum(column) / (F.count(column) + DAMPING)


class Predictor:
    def __init__(self, train: DataFrame, rows: int, mean: float, factors: int, seed: int) -> None:
        wanted = min(1, LEARNER_ROWS / rows)
        draw = F.pmod(F.xxhash64("u", "i", F.lit(seed)), F.lit(10**6)) / 10**6

        def cross_fitted(fold: int) -> DataFrame:
            held = (draw >= fold / FOLDS) & (draw < min(wanted, (fold + 1) / FOLDS))
            evidence = Evidence.fit(train.where(~held), mean, factors, seed)
            return evidence.features(train.where(held)).where("als is not null").localCheckpoint()

        # Side by side, since one fit alone leaves executors waiting between its many stages.
        with ThreadPoolExecutor(1 + FOLDS) as pool:
            whole = pool.submit(Evidence.fit, train, mean, factors, seed)
            parts = list(pool.map(cross_fitted, range(max(1, int(wanted * FOLDS)))))
        self.evidence = whole.result()
        self.trees = _fit_trees(_assembled(reduce(DataFrame.union, parts)), seed)

    def predict(self, pairs: DataFrame) -> DataFrame:
        """The pairs with `als` and `prediction`: where cold, the mean and the baseline."""
        features = self.evidence.features(pairs).withColumn("cold", F.col("als").isNull())
        predicted = self.trees.transform(_assembled(features.fillna({"als": self.evidence.mean})))
        prediction = F.when(F.col("cold"), F.col("baseline")).otherwise(F.col("prediction"))
        return predicted.select(*pairs.columns, "als", prediction.alias("prediction"))


def _assembled(features: DataFrame) -> DataFrame:
    return VectorAssembler(
        inputCols=FEATURES, outputCol="features", handleInvalid="keep"
    ).transform(features)


def _fit_trees(rows: DataFrame, seed: int) -> Any:
    regressor = SparkXGBRegressor(
        label_col="r",
        base_margin_col="als",
        num_workers=rows.sparkSession.sparkContext.defaultParallelism,
        force_repartition=True,
        n_estimators=150,
        learning_rate=0.06,
        max_depth=6,
        min_child_weight=100,
        reg_lambda=100,
        max_bin=64,
        random_state=seed,
        verbosity=0,
        verbose=False,
    )
    logging.disable(logging.INFO)  # xgboost gives its loggers their own level and handler
    try:
        return regressor.fit(rows)
    finally:
        logging.disable(logging.NOTSET)
