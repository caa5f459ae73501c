"""Choosing among the formats."""

import json
from collections.abc import Sequence

from recbench.messages import UsageError
from recbench.reports import FORMATS, html, text
from recbench.reports.grid import board_grid
from recbench.reports.ranks import rank_grid, rank_records
from recbench.results.leaderboard import Leaderboard

_GRID_FORMATS = {"table": text.terminal, "markdown": text.markdown, "latex": text.latex}


def render(boards: Sequence[Leaderboard], format: str) -> str:
    """One board, or several side by side with mean ranks."""
    single = boards[0] if len(boards) == 1 else None
    if format in _GRID_FORMATS:
        return _GRID_FORMATS[format](board_grid(single) if single else rank_grid(boards))
    if format == "csv":
        records = single.records() if single else rank_records(boards)
        return text.csv([(name, [r[name] for r in records]) for name in next(iter(records), {})])
    if format == "json":
        many = {"format": boards[0].format, "boards": [board.to_dict() for board in boards]}
        content = single.to_dict() if single else {**many, "ranks": rank_records(boards)}
        return json.dumps(content, indent=1, allow_nan=False) + "\n"
    if format == "html":
        return html.page(boards)
    if format == "svg" and single:
        return html.chart(single)
    raise UsageError(f"The formats are {', '.join(FORMATS)}; svg takes one board only.")
