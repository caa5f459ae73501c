"""What a report says, before it has a format."""

import shlex
from dataclasses import dataclass, field

from recbench.messages import count
from recbench.results.leaderboard import Leaderboard, Row

TIE = "≈"
_PLURALS = {"models": "-m", "metrics": "--metric", "aggregators": "--aggregator"}


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What the cell sorts by, if it is a number."""
    best: bool = False
    tied: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    header: list[str]
    labels: int
    """How many of the first columns name a row."""
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)


def board_grid(board: Leaderboard) -> Grid:
    labels = ["model", "aggregator"] if "aggregators" in board.experiment else ["model"]
    bests = {
        name: (max if higher else min)(figures)
        for name, higher in board.higher_is_better.items()
        if (figures := [f for row in board.rows if (f := row.metrics.get(name)) is not None])
    }
    header = [*labels, board.metric, "95% interval", *(m for m in bests if m != board.metric)]
    rows = [_cells(board, row, bests) for row in board.rows]
    return Grid(title(board), [*header, "fit s", "predict s"], len(labels), rows, _notes(board))


def title(board: Leaderboard) -> str:
    e = board.experiment
    parts = [
        f"{e['task']} task",
        e.get("split", "own test set"),
        e.get("groups"),
        f"seed {e['seed']}",
    ]
    return f"{board.dataset.name}: {', '.join(filter(None, parts))}"


def command(board: Leaderboard) -> str:
    """The command line that makes this board."""
    words = ["recbench", "compare", board.experiment["data"]]
    for name, value in board.experiment.items():
        flag = f"--{name.replace('_', '-')}"
        if name in _PLURALS:
            words += [word for member in value for word in (_PLURALS[name], member)]
        elif name == "scale":
            words += [flag, *value]
        elif name != "data" and (name, value) != ("tune", 0):
            words += [flag, ",".join(value) if isinstance(value, list) else value]
    return shlex.join(map(str, words))


def figure(value: float | None) -> str:
    """Four decimals, or five digits for a larger number."""
    if value is None:
        return "–"
    return f"{value:.4f}" if abs(value) < 10 else f"{value:.5g}"


def _cells(board: Leaderboard, row: Row, bests: dict[str, float]) -> list[Cell]:
    def metric(name: str) -> Cell:
        value = row.metrics.get(name)
        best = value is not None and value == bests.get(name)
        return Cell(figure(value), value, best, row.tied and name == board.metric)

    interval = row.intervals.get(board.metric)
    return [
        Cell(row.model + (" (tuned)" if row.tuned else "")),
        *([Cell(row.aggregator)] if row.aggregator else []),
        metric(board.metric) if row.status == "ok" else Cell(row.status),
        Cell("–".join(map(figure, interval)), interval[0]) if interval else Cell(""),
        *(metric(name) for name in bests if name != board.metric),
        *(Cell("" if s is None else f"{s:.2f}", s) for s in (row.fit_seconds, row.predict_seconds)),
    ]


def _notes(board: Leaderboard) -> list[str]:
    total = {key: sum(fold[key] for fold in board.folds) for key in board.folds[0]}
    tested = (
        f"{count(total['test_rows'], 'test row')} in {count(len(board.folds), 'fold')}; "
        f"{total['cold_pairs']:,} with a cold user or item."
    )
    if "groups" in total:
        tested += f" {count(round(total['groups'] / len(board.folds)), 'group')}."
    if total.get("users_left_out"):
        left_out = count(round(total["users_left_out"] / len(board.folds)), "user")
        tested += f" Left out of a fold, with no relevant test item to score: {left_out}."
    notes = [tested]
    if any(row.tied for row in board.rows):
        notes.append(f"{TIE} cannot be told from the best (paired test, corrected for all pairs).")
    for row in {row.model: row for row in board.rows}.values():
        if row.reason:
            notes.append(f"{row.model} {row.status}: {row.reason}")
        if row.tuned:
            winners = "; ".join(dict.fromkeys(row.tuned_specs))
            notes.append(f"Best of {count(board.experiment['tune'], 'trial')}: {winners}")
    return notes
