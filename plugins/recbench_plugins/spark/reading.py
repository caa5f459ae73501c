"""Ratings as a Spark DataFrame. Only the first lines reach the driver, to settle the layout."""

from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

import recbench
from recbench import reading

HEAD_ROWS = 200


def read(spark: Any, source: str, columns: str | None, scale: recbench.Scale | None) -> DataFrame:
    """user and item as text, and rating: one row for each pair, the latest."""
    if source.partition("(")[0] in recbench.Registry().offers["dataset"]:
        frame = recbench.load(source, scale=scale).to_frame()[["user", "item", "rating"]]
        return spark.createDataFrame(_arrow(frame))
    try:
        lines = spark.read.text(source)
    except AnalysisException:
        raise recbench.UsageError(
            f"{source!r} is neither a dataset nor a path that Spark can read."
        ) from None
    asked = reading.split_columns(columns)
    if any(".parquet" in name.rpartition("/")[2].lower() for name in lines.inputFiles()):
        raw = spark.read.parquet(source)
        table = reading.Table(source, raw.columns, raw.limit(HEAD_ROWS).toArrow().columns)
        raw = raw.toDF(*(f"c{index}" for index in range(len(raw.columns))))
    else:
        raw, table = _read_text(spark, source, lines, asked)
    roles = reading.assign_roles(table, asked)
    if "rating" not in roles:
        raise recbench.UsageError(f"{source} has no ratings, and the pipeline predicts them.")
    rows = raw.select(
        *(F.trim(F.col(f"c{i}").cast("string")).alias(role) for role, i in roles.items())
    )
    return _latest(_checked(rows, source, scale))


def _arrow(frame: Any) -> Any:
    import pyarrow as pa

    schema = pa.schema({"user": pa.string(), "item": pa.string(), "rating": pa.float64()})
    return pa.Table.from_pandas(
        frame.astype({"user": str, "item": str}), schema, preserve_index=False
    )


def _read_text(
    spark: Any, source: str, lines: DataFrame, asked: list[str]
) -> tuple[DataFrame, reading.Table]:
    head = "\n".join(row.value for row in lines.head(HEAD_ROWS)).encode()
    table = reading.read_delimited(lambda: head, source, asked)
    width, separator = len(table.columns), reading.find_separator(head, source)
    schema = ", ".join(
        f"c{index} string" for index in range(width + 1)
    )  # one more, to catch strays
    raw = spark.read.csv(source, schema, separator, escape='"')
    if stray := raw.where(F.col(f"c{width}").isNotNull()).head():
        raise recbench.UsageError(
            f"{source}: a row that starts {stray[:2]} has over {width} fields."
        )
    if table.names:  # each file of a folder repeats the header
        raw = raw.where(
            ~(F.col("c0").eqNullSafe(table.names[0]) & F.col("c1").eqNullSafe(table.names[1]))
        )
    return raw, table


def _checked(rows: DataFrame, source: str, scale: recbench.Scale | None) -> DataFrame:
    number = F.translate("rating", ",", ".").try_cast("double")
    low, high = scale or (-1e30, 1e30)
    complete = (
        (F.col("user") != "") & (F.col("item") != "") & ~F.lower("rating").isin(*reading.MISSING)
    )
    problem = (
        F.when(F.concat("user", "item").contains("\ufffd"), F.lit("the ids are not UTF-8"))
        .when(number.isNull(), F.format_string("the rating '%s' is not a number", "rating"))
        .when(
            ~number.between(low, high),
            F.format_string("the rating %s is outside the scale", "rating"),
        )
    )
    place = F.format_string("user '%s', item '%s': %s", "user", "item", problem)
    facts = rows.agg(
        F.count("*"), F.count_if(complete), F.min(F.when(complete & problem.isNotNull(), place))
    )
    everything, kept, fault = facts.head()
    if fault:
        raise recbench.UsageError(f"{source}, {fault}.")
    if kept < everything:
        recbench.notice(
            f"{source}: dropped rows with no user, item or rating: {everything - kept:,}."
        )
    return rows.where(complete).withColumn("rating", number)


def _latest(rows: DataFrame) -> DataFrame:
    order = [F.col("position").desc()]
    if "time" in rows.columns:
        stamp = F.try_to_timestamp("time").cast("double")
        order.insert(0, F.coalesce(F.col("time").try_cast("double"), stamp).desc())
    recency = F.row_number().over(Window.partitionBy("user", "item").orderBy(*order))
    numbered = rows.withColumn("position", F.monotonically_increasing_id()).withColumn(
        "recency", recency
    )
    return numbered.where("recency = 1").select("user", "item", "rating")
