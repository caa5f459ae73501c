"""Detecting groups on the ALS factors, and each group's candidate items."""

from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import Normalizer
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

import recbench
from recbench_plugins.spark.predictor import Evidence, dot

CANDIDATES = 200
SEEN_SHARE = 0.25


def detect(evidence: Evidence, clusters: int, seed: int) -> DataFrame:
    """u and its group g, by k-means on the directions of the users' factors."""
    vectors = evidence.users.select("u", array_to_vector("u_factors").alias("vector"))
    points = Normalizer(inputCol="vector", outputCol="features").transform(vectors)
    model = KMeans(k=clusters, seed=seed, predictionCol="g").fit(points)
    return model.transform(points).select("u", "g").localCheckpoint()


def candidates(evidence: Evidence, members: DataFrame, train: DataFrame, seed: int) -> DataFrame:
    """g, u and i: each group's sampled members, with the best items that ALS finds for it."""
    by_group = Window.partitionBy("g")
    place = F.row_number().over(by_group.orderBy(F.xxhash64("u", F.lit(seed))))
    speakers = (
        members.withColumn("place", place)
        .where(F.col("place") <= recbench.GROUP_SAMPLE)
        .drop("place")
    )
    centre = F.array(*(F.avg(F.col("u_factors")[f]) for f in range(evidence.factors)))
    centres = speakers.join(evidence.users, "u").groupBy("g").agg(centre.alias("centre"))
    share = F.when(F.col("size") > recbench.LARGE_GROUP, SEEN_SHARE).otherwise(0)
    known = (
        train.join(members, "u")
        .groupBy("g", "i")
        .count()
        .join(members.groupBy("g").agg(F.count("*").alias("size")), "g")
        .where(F.col("count") > share * F.col("size"))
    )
    best = (
        evidence.items.crossJoin(F.broadcast(centres))
        .select("g", "i", dot("centre", "i_factors", evidence.factors).alias("score"))
        .join(known, ["g", "i"], "left_anti")
        .withColumn("place", F.row_number().over(by_group.orderBy(F.desc("score"), "i")))
        .where(F.col("place") <= CANDIDATES)
    )
    return best.select("g", "i").join(speakers, "g")
