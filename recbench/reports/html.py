"""One self-contained page. Its charts are inline SVG, so it needs no network."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from recbench.reports.axes import Axis
from recbench.reports.grid import TIE, board_grid, command, figure, title
from recbench.reports.ranks import rank_grid
from recbench.results.leaderboard import Leaderboard, Row


def page(boards: Sequence[Leaderboard]) -> str:
    return str(_macros().page(boards, rank_grid(boards) if len(boards) > 1 else None)).lstrip()


def fragment(board: Leaderboard) -> str:
    """The table alone, for a notebook."""
    return str(_macros().captioned_table(board_grid(board)))


def chart(board: Leaderboard) -> str:
    """The first metric with its intervals, as an SVG file."""
    return str(_macros("charts.html").intervals(board)).lstrip()


def charted(board: Leaderboard) -> list[Row]:
    """The ranked rows, less any few that lie so far behind that they would squash the rest."""
    figures = [row.metrics[board.metric] or 0 for row in board.ranked]
    gaps = [abs(value - figures[0]) for value in figures]
    reach = 2 * gaps[len(gaps) * 3 // 4] if len(gaps) > 4 else 0
    return [row for row, gap in zip(board.ranked, gaps, strict=True) if gap <= reach or not reach]


@cache
def _macros(template: str = "page.html") -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("recbench.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    helpers = (Axis, board_grid, charted, command, figure, title)
    environment.globals.update({helper.__name__: helper for helper in helpers}, TIE=TIE)
    return environment.get_template(template).module
