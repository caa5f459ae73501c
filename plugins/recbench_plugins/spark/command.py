"""`recbench spark`."""

from typing import Any

import click

import recbench

FORMATS = ("table", "json", "csv", "latex")


@click.command()
@click.argument("source", metavar="INPUT")
@click.option("--out", required=True, metavar="DIR", help="Gets groups/ and lists/, as Parquet.")
@click.option("--master", metavar="URL", help="Default: spark-submit's, or local[*].")
@click.option(
    "--clusters", type=click.IntRange(2), default=20, metavar="N", help="Groups (default 20)."
)
@click.option("--aggregator", default="average", metavar="SPEC", help="Default: average.")
@click.option(
    "-n", type=click.IntRange(1, 200), default=10, metavar="N", help="Items in each list."
)
@click.option(
    "--factors", type=click.IntRange(1, 200), default=20, metavar="N", help="Rank of ALS."
)
@click.option("--columns", metavar="ROLE=NAME,...", help="As for compare.")
@click.option("--scale", nargs=2, type=float, metavar="LOW HIGH", help="The rating scale.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Default: 0."
)
@click.option("--format", "format_", type=click.Choice(FORMATS, False), default="table")
def spark(source: str, out: str, master: str | None, format_: str, **settings: Any) -> None:
    """Recommend to detected groups, on Spark.

    INPUT is a Parquet or CSV file or folder, anywhere that Spark can read, or a dataset's name.
    Ratings get ALS and XGBoost; a log without ratings gets implicit ALS and a cut in time.
    """
    from recbench_plugins.spark.session import first_cause, session

    with session(master) as running:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        from recbench_plugins.spark.pipeline import Pipeline

        try:
            board = Pipeline(**settings).run(running, source, out)
        except (Py4JError, PySparkException) as error:
            raise click.ClickException(f"Spark failed: {first_cause(error)}") from error
    click.echo(board.render(format_), nl=False)


@recbench.hookimpl
def recbench_commands() -> list[click.Command]:
    return [spark]
