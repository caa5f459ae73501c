"""Text files whose lines differ in length: an owner, and then a list."""

import re

from recbench.messages import UsageError
from recbench.reading.roles.names import is_column_name, role_of
from recbench.reading.table import Table, text_column

_SEPARATOR = r"\s*(?:[,;|\t]|:+\s)\s*"
_SPACED = re.compile(r'([^\s,;|:"]+) +(?=\d)')


def read_lists(data: bytes, source: str) -> Table | None:
    """Each line's first cell, and the rest of it. None where a header names further columns."""
    lines = re.split(r"\r\n|\r|\n", data.decode())
    filled = {n: line.strip() for n, line in enumerate(lines, 1) if line.strip(" \t,;|")}
    if not filled:
        raise UsageError(f"{source} is empty.")
    first = next(iter(filled))
    cells = re.split(_SEPARATOR, filled[first])
    cells = cells if len(cells) > 1 else cells[0].split()
    if sum(map(is_column_name, cells)) > 1 or role_of(cells[0]) in ("user", "group"):
        if len(cells) > 2 or role_of(cells[0]) == "item" or role_of(cells[-1]) == "group":
            return None
        del filled[first]
    starts = [_SPACED.match(line) for line in filled.values()]
    spaced = len({start[1] for start in starts if start}) == len(starts) > 1
    split = [_split(line, spaced) for line in filled.values()]
    columns = [text_column(row[side] for row in split) for side in (0, 1)]
    numbers = list(filled)
    return Table(source, None, columns, lambda row: f"line {numbers[row]}", textual=True)


def _split(line: str, spaced: bool) -> tuple[str, str]:
    """A space ends the owner in `7 a,b`, `ann a b` and `ann 1,2`, but not in `Ann Lee,a,b`."""
    if spaced and (start := _SPACED.match(line)):
        return start[1], line[start.end() :]
    for pattern in (
        rf'"([^"]*)"(?:{_SEPARATOR}|\s*)(.*)',
        r"([^\s,;|]*\d[^\s,;|:]*):?(?:\s*[,;|]|\s)\s*(.*)",
        rf"(.*?){_SEPARATOR}(.*)",
        r"(\S*)\s*(.*)",
    ):
        if match := re.fullmatch(pattern, line):
            break
    assert match
    return match[1], re.sub(r'^"([^"]*)"$', r"\1", match[2])
