"""From a board to its winner, and to the question that it won."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from recbench.api.leaderboard import Leaderboard, Leaderboards
from recbench.contracts.model import Model
from recbench.messages import UsageError, notice
from recbench.registry.local_files import LOCAL_SPEC
from recbench.registry.registry import Registry
from recbench.results.board import Row
from recbench.results.files import RESULTS
from recbench.running.experiment import Experiment
from recbench.running.identity import package_of
from recbench.running.store import EXPERIMENT


def is_board(source: object) -> bool:
    """A board, its folder or its `results.json`."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Leaderboard | Leaderboards)
    path = Path(source).expanduser()
    return os.path.isfile(path / RESULTS) or (
        path.name == RESULTS and os.path.isfile(path.with_name(EXPERIMENT))
    )


def as_board(source: Any) -> Leaderboard:
    if isinstance(source, Leaderboards):
        raise UsageError(f"There are {len(source)} boards. Choose one, as in boards[0].best.")
    return (
        source if isinstance(source, Leaderboard) else Leaderboard.read(Path(source).expanduser())
    )


def question_of(board: Leaderboard, settings: dict[str, Any]) -> Experiment:
    """The board's experiment, with the caller's `settings`, and only what one fit needs of it."""
    experiment, folder = board.origin.experiment, board.origin.folder
    if experiment is None:
        if folder is None:
            raise UsageError("This board does not know its data. Give `fit` the data and a model.")
        experiment = Experiment.read(folder / EXPERIMENT)
    won = board.ranked[0].aggregator if board.ranked else None
    aggregators = tuple(each for each in experiment.aggregators if str(each) == won)
    experiment = replace(experiment, models=(), groups=None, aggregators=aggregators)
    experiment = experiment.changed(**settings)
    if not experiment.tune or experiment.task != board.experiment["task"]:
        experiment = replace(experiment, metrics=()).changed(metrics=settings.get("metrics"))
    if folder:
        own = {name for name, value in settings.items() if value is not None}
        experiment.refuse_local_files(folder / EXPERIMENT, but=own)
    return experiment


def winner_of(board: Leaderboard, registry: Registry) -> Model:
    """As it was entered, before any tuning."""
    if not board.ranked:
        raise UsageError("No row of this board has a figure, so it has no winner.")
    row = board.ranked[0]
    notice(f"The board's winner is {row.label}.")
    return board.origin.models.get(row.model) or _rebuilt(board, row, registry)


def _rebuilt(board: Leaderboard, row: Row, registry: Registry) -> Model:
    if LOCAL_SPEC.fullmatch(row.model):
        raise UsageError(
            f"The winner is in a Python file, which a board never runs. Name it: -m '{row.model}'."
        )
    advice = "Name it with -m FILE.py:Class, or in Python give it as the model."
    try:
        model = registry.build(Model, re.sub(r" #\d+$", "", row.model))
    except UsageError as error:
        raise UsageError(f"Cannot build the winner, {row.model}: {error} {advice}") from None
    recorded = board.versions.get("recbench") != "0.1.0"  # whose rows name no package
    if recorded and (package := package_of(model)[0]) and package != row.package:
        raise UsageError(f"The winner, {row.model}, is not {package}'s of that name. {advice}")
    if str(model.spec(full=True)) != row.resolved:
        notice(f"Its defaults have changed since. On the board it was {row.resolved}.")
    return model
