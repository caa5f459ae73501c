"""Where in a file the table starts, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from recbench.messages import count
from recbench.reading.roles.names import is_column_name, plain, role_of
from recbench.reading.table import HEAD_ROWS, Hints

Rows: TypeAlias = Sequence[Sequence[str]]
TOP_ROWS = 100
_STARTS_WITH_NUMBER = re.compile(r"\s*[-+]?[.,]?\d")


class Start(NamedTuple):
    names: list[str] | None
    row: int
    """The first row of data."""
    width: int
    notes: tuple[str, ...]


def find_start(rows: Rows, hints: Hints) -> Start:
    """The start of the table among a file's first rows."""
    index, has_header = _first_row(rows[:TOP_ROWS], hints)
    has_header = has_header or _stands_apart(rows[index], rows[index + 1 : HEAD_ROWS])
    above = sum(any(re.search(r"\w", cell) for cell in row) for row in rows[:index])
    notes = [f"skipped {count(above, 'row')} above the table"] * bool(above)
    names = list(rows[index]) if has_header else None
    if hints.layout in (None, "rows") and _numbers_the_columns(rows[index:TOP_ROWS]):
        names, has_header = None, True
        notes.append("skipped a first row that numbers the columns")
    return Start(names, index + has_header, len(rows[index]), tuple(notes))


def _first_row(rows: Rows, hints: Hints) -> tuple[int, bool]:
    wanted = {plain(name) for name in hints.names if not name.isdigit()} - {""}
    for index, row in enumerate(rows):
        if index and any(cell.strip().replace(".", "", 1).isdigit() for cell in row):
            continue  # data, even if its ids are words such as `u` and `film`
        asked_for = len(wanted) >= 2 and wanted <= set(map(plain, row))
        if asked_for or _names_roles(row, rows[index + 1 :]):
            return index, True
    filled = [index for index, row in enumerate(rows) if sum(bool(c.strip()) for c in row) >= 2]
    if not filled:
        return 0, any(map(is_column_name, rows[0]))
    width = Counter(len(rows[index]) for index in filled).most_common(1)[0][0]
    first = next(index for index in filled if len(rows[index]) == width)
    corner = rows[first][0]
    if hints.layout == "matrix":
        return first, not _STARTS_WITH_NUMBER.match(corner)
    data = [i for i in filled if any(map(_STARTS_WITH_NUMBER.match, rows[i]))]
    if data[:1] == [first]:
        return first, _has_column_name([corner], rows[first + 1 :])  # as in `user,101,102`
    above = [i for i in filled if i < min(data, default=len(rows)) and len(rows[i]) == width]
    if not above:
        return data[0], False
    if _unlike_the_data(rows[above[-1]], [rows[i] for i in filled if data and i >= data[0]]):
        return above[-1], True
    return first, _has_column_name(rows[first], rows[first + 1 :])


def _names_roles(row: Sequence[str], below: Rows) -> bool:
    roles = {role_of(cell) for cell in row[:200]} - {None}
    return {"user", "item"} <= roles or (len(roles) >= 2 and _has_column_name(row, below))


def _has_column_name(row: Sequence[str], below: Rows) -> bool:
    """A word that comes again further down its column is a value, as `click` or `book` may be."""
    named = [(place, cell) for place, cell in enumerate(row[:200]) if is_column_name(cell)]
    others = [other for other in below if other != row]
    return bool(named) and not any(o[i : i + 1] == [cell] for i, cell in named for o in others)


def _unlike_the_data(row: Sequence[str], data: Rows) -> bool:
    """Whether the row has a word in a column that otherwise holds numbers."""
    for column, cell in enumerate(row):
        below = [other[column] for other in data if column < len(other) and other[column].strip()]
        if cell.strip() and below and all(map(_STARTS_WITH_NUMBER.match, below)):
            return True
    return False


def _stands_apart(row: Sequence[str], below: Rows) -> bool:
    """Whether unknown words are a header, since as data they would be a one in 500 chance."""
    below = [other for other in below if len(other) == len(row)]
    if len(below) < 20 or not all(re.fullmatch(r"[^\W\d]\D*", cell) for cell in row):
        return False
    chance = 1.0
    for cell, column in zip(row, zip(*below, strict=True), strict=True):
        sizes = Counter(column)
        if cell in sizes:
            return False
        if all(re.search(r"\d", other) for other in sizes):
            return True
        chance *= (1 + list(sizes.values()).count(1)) / len(below)
    return chance < 0.002


def _numbers_the_columns(rows: Rows) -> bool:
    """pandas heads a frame without names `0,1,2`, which could also be user 0's first row."""
    cells = list(rows[0][1:] if rows[0][0] == "" else rows[0])
    if len(rows) < 2 or len(cells) < 2 or cells != list(map(str, range(len(cells)))):
        return False
    if len(cells) < len(rows[0]) or not all(c.isdigit() and len(c) < 9 for c in rows[1]):
        return True
    return len(cells) > 2 and len(rows) > 10 and all(row[0] != "0" for row in rows[1:])
