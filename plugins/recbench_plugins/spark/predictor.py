"""ALS, and XGBoost on top of it. Rows have the codes u and i, and a rating r."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar

from pyspark.ml.feature import VectorAssembler
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from xgboost.spark import SparkXGBRegressor

from recbench_plugins.spark.als import Factors, dot, factorise
from recbench_plugins.spark.session import slots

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


@dataclass
class Evidence(Factors):
    """The tables of the factors, with the statistics of each user's and each item's rows."""

    mean: float

    @classmethod
    def fit(cls, rows: DataFrame, mean: float, rank: int, seed: int) -> "Evidence":
        factors = factorise(rows, rank, seed, implicit=False)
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
        for side, other, vectors in (("u", "i", factors.users), ("i", "u", factors.items)):
            relative = (
                centred.join(basics[other], other)
                .groupBy(side)
                .agg(
                    _damped(F.col("r") - F.col(f"{other}_mean")).alias(f"{side}_bias"),
                    F.avg(f"{other}_count").alias(f"{side}_company"),
                )
            )
            name = f"{side}_factors"
            table = vectors.withColumn(f"{side}_length", dot(name, name, rank))
            tables.append(table.join(basics[side], side).join(relative, side).localCheckpoint())
        return cls(tables[0], tables[1], rank, mean)

    def features(self, pairs: DataFrame) -> DataFrame:
        """The pairs with `FEATURES`, of which `als` is null for a cold pair."""
        joined = pairs.join(self.users, "u", "left").join(self.items, "i", "left")
        baseline = self.mean + F.coalesce("u_bias", F.lit(0)) + F.coalesce("i_mean", F.lit(0))
        als = dot("u_factors", "i_factors", self.rank).cast("double")
        columns = {"als": als, "baseline": baseline, "surplus": als - baseline}
        return joined.withColumns(columns).drop("u_factors", "i_factors")


def _damped(column: Column) -> Column:
    return F.sum(column) / (F.count(column) + DAMPING)


@dataclass(frozen=True)
class Predictor:
    """Inside, ratings are in a `unit` that gives them deviation 1, which ALS's penalty suits."""

    models: ClassVar = {"als+xgboost": "prediction", "als": "als"}
    """Each row of the board, with its column of predictions. The first makes the lists."""

    factors: Evidence
    trees: Any
    unit: float

    @classmethod
    def fit(cls, train: DataFrame, rank: int, seed: int) -> "Predictor":
        size, mean, unit = train.agg(F.count("r"), F.avg("r"), F.stddev("r")).head()
        unit = unit or 1
        train, mean = train.withColumn("r", F.col("r") / unit), mean / unit
        wanted = min(1, LEARNER_ROWS / size)
        draw = F.pmod(F.xxhash64("u", "i", F.lit(seed)), F.lit(10**6)) / 10**6

        def cross_fitted(fold: int) -> DataFrame:
            held = (draw >= fold / FOLDS) & (draw < min(wanted, (fold + 1) / FOLDS))
            evidence = Evidence.fit(train.where(~held), mean, rank, seed)
            return evidence.features(train.where(held)).where("als is not null").localCheckpoint()

        # Side by side, since one fit alone leaves executors waiting between its many stages.
        with ThreadPoolExecutor(1 + FOLDS) as pool:
            whole = pool.submit(Evidence.fit, train, mean, rank, seed)
            parts = list(pool.map(cross_fitted, range(max(1, int(wanted * FOLDS)))))
        trees = _fit_trees(_assembled(reduce(DataFrame.union, parts)), seed)
        return cls(whole.result(), trees, unit)

    def refitted(self, rows: DataFrame, seed: int) -> "Predictor":
        """The same trees, over factors and statistics that are learnt from these rows."""
        scaled = rows.withColumn("r", F.col("r") / self.unit)
        return replace(
            self, factors=Evidence.fit(scaled, self.factors.mean, self.factors.rank, seed)
        )

    def predict(self, pairs: DataFrame) -> DataFrame:
        """The pairs with `als` and `prediction`: where cold, the mean and the baseline."""
        features = self.factors.features(pairs).withColumn("cold", F.col("als").isNull())
        predicted = self.trees.transform(_assembled(features.fillna({"als": self.factors.mean})))
        prediction = F.when(F.col("cold"), F.col("baseline")).otherwise(F.col("prediction"))
        columns = {"als": F.col("als") * self.unit, "prediction": prediction * self.unit}
        return predicted.withColumns(columns).select(*pairs.columns, *columns)


def _assembled(features: DataFrame) -> DataFrame:
    return VectorAssembler(
        inputCols=FEATURES, outputCol="features", handleInvalid="keep"
    ).transform(features)


def _fit_trees(rows: DataFrame, seed: int) -> Any:
    regressor = SparkXGBRegressor(
        label_col="r",
        base_margin_col="als",
        num_workers=slots(rows.sparkSession),  # a barrier stage needs a slot for every task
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
