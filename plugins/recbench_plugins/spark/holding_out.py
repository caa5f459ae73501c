"""Integer codes for the ids, as ALS wants them, and the rows that are held out."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import recbench
from recbench_plugins.spark.reading import Log
from recbench_plugins.spark.session import slots

TEST_SHARE = 0.2
MIN_ROWS = 100


@dataclass(frozen=True)
class Split:
    users: DataFrame
    """user and u."""
    items: DataFrame
    """item and i."""
    everything: DataFrame
    """u, i and r for each pair: its rating or, without ratings, its count."""
    train: DataFrame
    test: DataFrame
    """The pairs that `train` lacks."""
    spec: str


def hold_out(log: Log, seed: int) -> Split:
    """A log without ratings is cut in time, if every event has one. Any other is split by pair."""
    rows = log.rows.localCheckpoint()
    users, items = _numbered(rows, "user", "u"), _numbered(rows, "item", "i")
    if log.scale is None and rows.where("time is null").isEmpty():
        [cut] = rows.approxQuantile("time", [1 - TEST_SHARE], 1e-4)
        tested, spec = F.col("time") > cut, f"temporal(test={TEST_SHARE})"
    else:
        draw = F.pmod(F.xxhash64("user", "item", F.lit(seed)), F.lit(100))
        tested, spec = draw < 100 * TEST_SHARE, f"holdout(test={TEST_SHARE})"
    value = F.col("rating" if log.scale else "count")
    coded = rows.withColumn("early", F.when(~tested, value)).join(users, "user").join(items, "item")
    sums = F.sum(value).alias("r"), F.sum("early").alias("early")
    pairs = spread(coded, "u").groupBy("u", "i").agg(*sums).localCheckpoint()
    train = pairs.where("early is not null").select("u", "i", F.col("early").alias("r"))
    test = pairs.where("early is null").drop("early")
    if (size := train.count()) < MIN_ROWS or test.isEmpty():
        raise recbench.UsageError(
            f"{log.name} has too few rows for {spec}: "
            f"{size:,} pairs for training, and {test.count():,} new ones to test on."
        )
    return Split(users, items, pairs.drop("early"), train, test, spec)


def spread(rows: DataFrame, key: str) -> DataFrame:
    """Spark would otherwise merge small partitions, and leave executors idle."""
    return rows.repartition(4 * slots(rows.sparkSession), key)


def _numbered(rows: DataFrame, name: str, code: str) -> DataFrame:
    """Codes in the order of the ids, so that they do not depend on the partitions."""
    ids = rows.select(name).distinct().orderBy(name).localCheckpoint().rdd.zipWithIndex()
    return (
        ids.map(lambda pair: (pair[0][0], pair[1]))
        .toDF(f"{name} string, {code} int")
        .localCheckpoint()
    )
