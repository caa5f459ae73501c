"""Several leaderboards side by side."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

from recbench.reports.grid import Cell, Grid, figure
from recbench.results.leaderboard import Leaderboard


def rank_records(boards: Sequence[Leaderboard]) -> list[dict[str, Any]]:
    """Each model's first metric on each board, and its mean rank among those on all of them."""
    figures: list[dict[str, Any]] = [
        {row.label: row.metrics[board.metric] for row in board.ranked} for board in boards
    ]
    labels = dict.fromkeys(label for column in figures for label in column)
    common = [label for label in labels if all(label in column for column in figures)]

    def rank(label: str, board: Leaderboard, column: dict[str, float]) -> float:
        sign = 1 if board.higher_is_better[board.metric] else -1
        gaps = [sign * (column[other] - column[label]) for other in common]
        return sum(gap > 0 for gap in gaps) + (gaps.count(0) + 1) / 2

    records = [
        {
            "model": label,
            **{
                name: column.get(label)
                for name, column in zip(_headings(boards), figures, strict=True)
            },
            "mean_rank": mean(rank(label, *pair) for pair in zip(boards, figures, strict=True))
            if label in common
            else None,
        }
        for label in labels
    ]
    return sorted(records, key=lambda record: record["mean_rank"] or len(records) + 1)


def rank_grid(boards: Sequence[Leaderboard]) -> Grid:
    headings = _headings(boards)
    rows = []
    for record in rank_records(boards):
        cells = [Cell(record["model"])]
        for heading, board in zip(headings, boards, strict=True):
            best = record["model"] in [row.label for row in board.ranked[:1]]
            tied = record["model"] in [row.label for row in board.rows if row.tied]
            cells.append(Cell(figure(record[heading]), record[heading], best, tied))
        rank = record["mean_rank"]
        rows.append([*cells, Cell("–" if rank is None else f"{rank:.2f}", rank)])
    note = "Ranks are among the models on every board. ≈ cannot be told from that board's best."
    return Grid(f"{len(boards)} leaderboards", ["model", *headings, "mean rank"], 1, rows, [note])


def _headings(boards: Sequence[Leaderboard]) -> list[str]:
    """The dataset and metric, and as much more as tells the boards apart."""
    names = [f"{board.dataset.name} {board.metric}" for board in boards]
    splits = [board.experiment.get("split", "test").partition("(")[0] for board in boards]
    for details in (splits, range(1, len(boards) + 1)):
        names = [
            f"{n} {d}" if names.count(n) > 1 else n for n, d in zip(names, details, strict=True)
        ]
    return names
