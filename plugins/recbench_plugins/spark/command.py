"""`recbench spark`."""

import json
from typing import Any

import click

import recbench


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
@click.option("--columns", metavar="user,item,rating,time", help="As for compare.")
@click.option("--scale", nargs=2, type=float, metavar="LOW HIGH", help="The rating scale.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Default: 0."
)
@click.option("--format", "format_", type=click.Choice(["table", "json"]), default="table")
def spark(source: str, out: str, master: str | None, format_: str, **settings: Any) -> None:
    """Recommend to detected groups, on Spark.

    INPUT is a Parquet or CSV file or folder, anywhere that Spark can read, or a dataset's name.
    """
    from recbench_plugins.spark.session import first_cause, session

    with session(master) as running:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        from recbench_plugins.spark.pipeline import Pipeline

        try:
            metrics = Pipeline(**settings).run(running, source, out)
        except (Py4JError, PySparkException) as error:
            raise click.ClickException(f"Spark failed: {first_cause(error)}") from error
    if format_ == "json":
        rows = [{"model": model, "metrics": figures} for model, figures in metrics.items()]
        click.echo(json.dumps({"rows": rows}, indent=1))
        return
    click.echo(
        f"{'model':<12}" + "".join(f"{name:>{max(9, len(name) + 2)}}" for name in metrics["als"])
    )
    for model, figures in metrics.items():
        cells = (f"{value:{max(9, len(name) + 2)}.4f}" for name, value in figures.items())
        click.echo(f"{model:<12}{''.join(cells)}")


@recbench.hookimpl
def recbench_commands() -> list[click.Command]:
    return [spark]
