"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from recbench.reports import FORMATS

F = TypeVar("F", bound=Callable[..., Any])

format_option = click.option(
    "--format",
    "format_",
    type=click.Choice(FORMATS, False),
    default="table",
    metavar="FORMAT",
    help="table (default), json, csv, markdown, latex, html or svg.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Seed of all randomness (default 0)."
)
threads_option = click.option("--threads", type=int, metavar="N", help="Threads for each fit.")


def data_options(command: F) -> F:
    options = [
        click.option(
            "--columns",
            metavar="user,item,rating,time",
            help="The file's own names, or those roles in the file's order.",
        ),
        click.option("--scale", nargs=2, type=float, metavar="LOW HIGH", help="The rating scale."),
        click.option("--min-rating", type=float, metavar="R", help="Drop ratings below R."),
        click.option(
            "--core",
            type=click.IntRange(1),
            metavar="K",
            help="Drop users and items with fewer than K rows, repeatedly.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, so that the Python API's defaults fill in the rest."""
    return {name: value for name, value in options.items() if value is not None}
