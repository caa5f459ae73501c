"""The terminal, Markdown and LaTeX. Users' text stays text in each."""

import io
import re
import textwrap
from collections.abc import Callable, Iterator

from recbench.messages import printable
from recbench.reports.grid import TIE, Cell, Grid

WIDTH = 80
_LABEL_WIDTH = 24
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # these would join a `\\` before them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "…": r"\dots{}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    TIE: r"$\approx$",
}


def terminal(grid: Grid, width: int | None) -> str:
    """Figures that do not fit in `width` go into a further table."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    width = width or 1 << 20
    lines = [
        list(map(printable, grid.header)),
        *([_marked(c, printable) for c in row] for row in grid.rows),
    ]
    console = Console(
        file=(buffer := io.StringIO()), width=width, color_system=None, force_jupyter=False
    )
    for columns in _parts(
        [max(map(len, column)) for column in zip(*lines, strict=True)], grid.labels, width
    ):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for column in columns:
            figures = column >= grid.labels
            table.add_column(
                Text(lines[0][column]),
                justify="right" if figures else "left",
                overflow="fold",
                no_wrap=figures,
            )
        for line in lines[1:]:
            table.add_row(*(Text(line[column]) for column in columns))
        console.print(table, end="\n")
        console.print()
    body = [line.rstrip() for line in buffer.getvalue().splitlines()]
    notes = [_wrapped(note, width) for note in grid.notes]
    return "\n".join([_wrapped(grid.title, width), "", *body, *notes]).rstrip() + "\n"


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, subsequent_indent="  ", break_on_hyphens=False)


def _parts(widths: list[int], labels: int, width: int) -> Iterator[list[int]]:
    room = width - sum(min(own, _LABEL_WIDTH) + 2 for own in widths[:labels]) + 2
    part: list[int] = []
    for column in range(labels, len(widths)):
        if part and sum(widths[c] + 2 for c in [*part, column]) > room:
            yield [*range(labels), *part]
            part = []
        part.append(column)
    yield [*range(labels), *part]


def _marked(cell: Cell, escape: Callable[[str], str], bold: str = "%s") -> str:
    text = bold % escape(cell.text) if cell.best else escape(cell.text)
    return escape(TIE) + text if cell.tied else text


def markdown(grid: Grid) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"[\\`*\[\]|~$#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    rule = ["---"] * grid.labels + ["--:"] * (len(grid.header) - grid.labels)
    rows = [[_marked(cell, escape, "**%s**") for cell in row] for row in grid.rows]
    table = [f"| {' | '.join(line)} |" for line in (map(escape, grid.header), rule, *rows)]
    notes = [f"- {escape(note)}" for note in grid.notes]
    return "\n".join([f"**{escape(grid.title)}**", "", *table, "", *notes]) + "\n"


def latex(grid: Grid) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(symbol, symbol) for symbol in printable(text))

    rows = [[_marked(cell, escape, r"\textbf{%s}") for cell in row] for row in grid.rows]
    header, *body = (" & ".join(line) + r" \\" for line in (map(escape, grid.header), *rows))
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(grid.title)}}}",
        rf"\begin{{tabular}}{{{'l' * grid.labels}{'r' * (len(grid.header) - grid.labels)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\par\smallskip\footnotesize\raggedright",
        *(escape(note) + r"\par" for note in grid.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
