"""MLlib's ALS. Rows have the codes u and i, and a rating or a confidence r."""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

from pyspark.ml.recommendation import ALS
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recbench_plugins.spark.session import slots

SWEEPS = 10


def dot(left: str, right: str, length: int) -> Column:
    """Spelled out term by term, which Spark compiles; a lambda it would interpret."""
    return reduce(operator.add, (F.col(left)[f] * F.col(right)[f] for f in range(length)))


@dataclass
class Factors:
    users: DataFrame
    """u and u_factors."""
    items: DataFrame
    """i and i_factors."""
    rank: int


def factorise(rows: DataFrame, rank: int, seed: int, *, implicit: bool) -> Factors:
    als = ALS(
        rank=rank,
        maxIter=SWEEPS,
        regParam=0.1,
        implicitPrefs=implicit,
        userCol="u",
        itemCol="i",
        ratingCol="r",
        seed=seed,
        checkpointInterval=4,
    )
    model = als.setNumBlocks(max(2, slots(rows.sparkSession))).fit(rows)
    users, items = (
        model.userFactors.toDF("u", "u_factors"),
        model.itemFactors.toDF("i", "i_factors"),
    )
    return Factors(users, items, rank)


@dataclass(frozen=True)
class Implicit:
    """ALS on a log without ratings (Hu, Koren and Volinsky 2008), beside popularity.

    r is a pair's count, which earns a confidence of 1 + log₂(1 + r).
    """

    models: ClassVar = {"als": "als", "popular": "popular"}
    """Each row of the board, with its column of scores. The first makes the lists."""

    factors: Factors

    @classmethod
    def fit(cls, train: DataFrame, rank: int, seed: int) -> "Implicit":
        found = factorise(train.withColumn("r", F.log2(1 + F.col("r"))), rank, seed, implicit=True)
        popular = train.groupBy("i").agg(F.count("*").cast("double").alias("popular"))
        return cls(Factors(found.users, found.items.join(popular, "i").localCheckpoint(), rank))

    def refitted(self, rows: DataFrame, seed: int) -> "Implicit":
        return self.fit(rows, self.factors.rank, seed)

    def predict(self, pairs: DataFrame) -> DataFrame:
        """The pairs, which must be warm, with `als` and `popular`."""
        als = dot("u_factors", "i_factors", self.factors.rank).cast("double").alias("als")
        joined = pairs.join(self.factors.users, "u").join(self.factors.items, "i")
        return joined.select(*pairs.columns, als, "popular")
