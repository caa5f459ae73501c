"""`compare` and `report`."""

import sys
from typing import Any

import click

from recbench.cli.options import data_options, format_option, given, seed_option, threads_option
from recbench.messages import notice


@click.command()
@click.argument("data", required=False)
@click.option("-m", "--model", "models", multiple=True, metavar="SPEC", help="A model; repeatable.")
@click.option(
    "--task", type=click.Choice(["rating", "top-n", "group"]), help="Default: by the data."
)
@click.option(
    "--metric", "metrics", multiple=True, metavar="SPEC", help="The first orders the board."
)
@click.option("--split", metavar="SPEC", help="Default: holdout(test=0.2).")
@click.option("--test", metavar="FILE", help="Test on this file, and train on all of DATA.")
@seed_option
@click.option("--tune", type=int, metavar="TRIALS", help="Tune each model on its training rows.")
@click.option("--relevant", type=float, metavar="R", help="Only test ratings from R up are hits.")
@click.option("--groups", metavar="SPEC", help="Default: the dataset's, or random(size=5).")
@click.option("--aggregator", "aggregators", multiple=True, metavar="SPEC", help="Repeatable.")
@data_options
@click.option("--engine", metavar="SPEC", help="local (default) or spark.")
@click.option("--jobs", type=int, metavar="N", help="Jobs at once (default: all cores).")
@threads_option
@click.option("--timeout", type=float, metavar="SECONDS", help="Time limit for each job.")
@format_option
@click.option("--out", metavar="DIR", help="Save the experiment, its results and a page.")
@click.option("--resume", is_flag=True, help="Run only what --out lacks.")
def compare(format_: str, **options: Any) -> None:
    """Rank models on DATA, with error bars.

    DATA is a dataset's name (default: ml-small), a file of ratings or an experiment.toml.
    A SPEC is a name or a call: pmf, 'pmf(factors=50)', ndcg@10. See `recbench list`.
    """
    from recbench import api
    from recbench.running.run import Interrupted

    try:
        board = api.compare(**given(options), format=format_)
    except Interrupted as interrupted:
        notice("Interrupted. These rows were done.")
        click.echo(interrupted.board.render(format_), nl=False)
        sys.exit(130)
    sys.exit(any(row.status == "failed" for row in board.rows))


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@format_option
def report(folders: tuple[str, ...], format_: str) -> None:
    """Render saved results; several get mean ranks."""
    from recbench.reports.formats import render
    from recbench.results.leaderboard import Leaderboard

    click.echo(render([Leaderboard.read(folder) for folder in folders], format_), nl=False)
