"""`predict` and `recommend`: one model, fitted on all of the data."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import click

from recbench.cli.options import data_options, given, seed_option, threads_option
from recbench.messages import UsageError, explain, printable

ROWS_AT_ONCE = 20_000


@click.command()
@click.argument("data")
@click.argument("pairs", type=click.Path(exists=True, dir_okay=False))
@click.option("-m", "--model", default="bpmf", metavar="SPEC", help="Default: bpmf.")
@click.option("--uncertainty", is_flag=True, help="Add the predictive deviation.")
@data_options
@seed_option
@threads_option
def predict(pairs: str, uncertainty: bool, **options: Any) -> None:
    """Predict the user-item PAIRS of a file, as CSV."""
    from recbench.api import fitting

    with _running_a_model():
        frame = fitting.fit(**given(options), lazy=True).predict(pairs, uncertainty=uncertainty)
    _print_csv(frame)


@click.command()
@click.argument("data")
@click.argument("more_users", metavar="", nargs=-1)
@click.option("-m", "--model", metavar="SPEC", help="Default: als.")
@click.option("-n", type=click.IntRange(1), default=10, metavar="N", help="Items in each list.")
@click.option("--user", "asked", multiple=True, metavar="ID...", help="Default: all users.")
@click.option("--history", metavar="FILE", help="A new user's items and ratings.")
@click.option("--group", metavar="ID,ID,...", help="One list for these users together.")
@click.option(
    "--aggregator", metavar="SPEC", help="For --group; default: average."
)
@click.option("--titles", metavar="FILE", help="A table of item and title.")
@data_options
@seed_option
@threads_option
def recommend(
    asked: tuple[str, ...],
    more_users: tuple[str, ...],
    history: str | None,
    group: str | None,
    aggregator: str,
    n: int,
    **options: Any,
) -> None:
    """List unseen items for users, a newcomer or a group."""
    from recbench.api import fitting

    if more_users and not asked:
        raise UsageError(f"Unexpected argument {more_users[0]!r}. Name users after --user.")
    if bool(asked) + (history is not None) + (group is not None) > 1:
        raise UsageError("Give only one of --user, --history and --group.")
    with _running_a_model():
        recommender = fitting.fit(**given(options), lazy=True)
        if group is not None:
            frame = recommender.recommend_group(filter(None, group.split(",")), aggregator, n)
        else:
            frame = recommender.recommend([*asked, *more_users] or None, n, history=history)
    if sys.stdout.isatty():
        shown = frame.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
        click.echo(
            shown.rename(columns=printable).to_string(index=False, float_format="{:.3f}".format)
        )
    else:
        _print_csv(frame)


@contextmanager
def _running_a_model() -> Iterator[None]:
    """Whatever a model prints stays out of the results, and its failure is one line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except UsageError:
        raise
    except Exception as error:
        raise click.ClickException(f"The model failed: {explain(error)}") from error


def _print_csv(frame: Any) -> None:
    from recbench.reports.text import csv

    for start in range(0, len(frame) or 1, ROWS_AT_ONCE):
        part = frame.iloc[start : start + ROWS_AT_ONCE]
        columns = [(name, _cells(column)) for name, column in part.items()]
        click.echo(csv(columns, header=not start), nl=False)


def _cells(column: Any) -> list[Any]:
    if column.dtype.kind == "f":
        return ["" if cell != cell else f"{cell:.7g}" for cell in column.tolist()]
    return list(map(printable, column) if sys.stdout.isatty() else column.tolist())
