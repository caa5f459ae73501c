"""Choosing among the formats."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from recbench.messages import UsageError, notice, suggestion
from recbench.reports import FORMATS, html, text
from recbench.reports.grid import Grid, board_grid
from recbench.reports.guarded_csv import csv_text
from recbench.reports.several import several_grid, side_by_side
from recbench.results.board import FORMAT, Board
from recbench.results.files import to_dict

__all__ = ["chart_files", "fragment", "render", "side_by_side"]


def render(
    boards: Sequence[Board],
    format: str,
    *,
    labels: Mapping[str, str] | None = None,
    times: bool = True,
    chart: str | None = None,
    width: int | None = text.WIDTH,
) -> str:
    """One board, or several side by side."""
    boards = _styled(boards, labels or {}, times)
    single = boards[0] if len(boards) == 1 else None
    if format == "table":
        return text.terminal(_grid(boards), width)
    if format in ("markdown", "latex"):
        return (text.markdown if format == "markdown" else text.latex)(_grid(boards))
    if format == "csv":
        records = single.records() if single else side_by_side(boards)
        names = [name for name in next(iter(records), {}) if times or not name.endswith("_seconds")]
        return csv_text([(name, [record[name] for record in records]) for name in names])
    if format == "json":
        content: Any = (
            to_dict(single)
            if single
            else {
                "format": FORMAT,
                "boards": list(map(to_dict, boards)),
                "ranks": side_by_side(boards),
            }
        )
        return json.dumps(content, indent=1, allow_nan=False) + "\n"
    if format == "html":
        return html.page(boards)
    if format == "svg" and single:
        return html.chart(single, chart or "intervals")
    raise UsageError(f"The formats are {', '.join(FORMATS)}; svg takes one board only.")


def fragment(boards: Sequence[Board]) -> str:
    """The table alone, for a notebook."""
    return html.table(_grid(boards))


def chart_files(board: Board) -> dict[str, str]:
    return {f"charts/{name}.svg": html.chart(board, name) for name in html.charts_of(board)}


def _grid(boards: Sequence[Board]) -> Grid:
    return board_grid(boards[0]) if len(boards) == 1 else several_grid(boards)


def _styled(boards: Sequence[Board], labels: Mapping[str, str], times: bool) -> Sequence[Board]:
    known = {row.model for board in boards for row in board.rows}
    for model in labels.keys() - known:
        notice(f"No row is called {model!r}, so it gets no label.{suggestion(model, known)}")
    untimed: dict[str, Any] = {} if times else {"fit_seconds": None, "predict_seconds": None}
    return [
        replace(
            board,
            rows=[replace(r, model=labels.get(r.model, r.model), **untimed) for r in board.rows],
        )
        for board in boards
    ]
