"""Text files with one row on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NoReturn

import pyarrow as pa

from recbench.messages import UsageError
from recbench.reading import limits
from recbench.reading.formats.parsing import UNIT, is_filler, parse, quotes
from recbench.reading.header import TOP_ROWS, find_start
from recbench.reading.table import HEAD_ROWS, Hints, Table, text_column

SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_QUOTED_CELL = re.compile(rb'"(?<![^\t\r\n]")((?:[^"]++|"")*+"(?![^\t\r\n]))?')
_HEAD_BYTES = 2 * limits.MAX_LINE


def read_rows(data: bytes, source: str, hints: Hints) -> Table:
    """Every column of UTF-8 text, as text."""
    separator = find_separator(data, source, spaces=hints.layout != "ids")
    text = _Text(source, separator, *_with_one_delimiter(data, separator))
    head = list(islice(_records(_head(text.data), text.delimiter), HEAD_ROWS))
    limits.check_shape(source, 1, max(len(cells) for _, cells in head))
    if re.match(rb"\s*\d+:\s*[\r\n]+[^\r\n:]+,", data):
        raise UsageError(
            f"{source} is in blocks, each under an id on a line of its own, such as "
            f"{head[0][1][0]!r}. Write that id on each row of its block."
        )
    names, start, width, notes = find_start([cells for _, cells in head], hints)
    if start == len(head):
        return Table(source, names, [text_column([])] * width, notes=notes)
    first = head[start][0]
    if names:
        text = text.without_repeats_of(head[start - 1][0], first)
    rows = [cells for _, cells in head[start:] if len(cells) == width and cells != names]
    if len(rows) < (len(head) - start) * 0.9:  # no sample to judge the columns by
        text.refuse_uneven_row(first, width)

    def place(row: int) -> str:
        lines = (line for line, cells in text.records(first) if len(cells) == width)
        return f"line {next(islice(lines, row, None))}"

    def fetch(indices: list[int]) -> list[pa.ChunkedArray]:
        return text.columns(first, width, indices)

    columns = [text_column(row[index] for row in rows) for index in range(width)]
    return Table(source, names, columns, place, notes, fetch, textual=True)


def find_separator(data: bytes, source: str, *, spaces: bool = True) -> str:
    """The first of `SEPARATORS` that gives most of the first lines the same two or more fields."""
    tallies, head = {}, _head(data)
    for separator in SEPARATORS if spaces else SEPARATORS[:-1]:
        records = islice(_records(*_with_one_delimiter(head, separator)), TOP_ROWS)
        widths = Counter(len(cells) for _, cells in records if not is_filler("".join(cells)))
        if not widths:
            raise UsageError(f"{source} is empty.")
        tallies[separator] = max((n for width, n in widths.items() if width >= 2), default=0)
        if tallies[separator] > widths.total() / 2:
            return separator
    return max(list(tallies)[1:], key=tallies.__getitem__)


@dataclass(frozen=True)
class _Text:
    source: str
    separator: str
    data: bytes
    delimiter: str

    def records(self, first: int) -> Iterator[tuple[int, list[str]]]:
        return (record for record in _records(self.data, self.delimiter) if record[0] >= first)

    def without_repeats_of(self, header: int, first: int) -> "_Text":
        """Files that were joined end to end have their header again further down."""
        line = b"\n" + self.data[self._offset(header) : self._offset(header + 1)]
        if self.data.find(line, start := self._offset(first)) < 0:
            return self
        data = self.data[:start] + self.data[start:].replace(line, b"\n\n")
        return _Text(self.source, self.separator, data, self.delimiter)

    def columns(self, first: int, width: int, indices: list[int]) -> list[pa.ChunkedArray]:
        try:
            columns = parse(self.data, self._offset(first), self.delimiter, width, indices)
        except pa.ArrowInvalid as error:
            self.refuse_uneven_row(first, width)
            raise UsageError(f"{self.source} cannot be read as a table: {error}") from None
        limits.check_shape(self.source, len(columns[0]), len(indices))
        if b'"' in self.data:
            lines = self.data.count(b"\n") or self.data.count(b"\r")
            if first + len(columns[0]) <= lines + (self.data[-1] not in b"\r\n"):
                self._refuse_open_quote()
        return columns

    def _offset(self, line: int) -> int:
        ends = islice(re.finditer(rb"\r\n|\r|\n", self.data), line - 1)
        return max((end.end() for end in ends), default=0)

    def refuse_uneven_row(self, first: int, width: int) -> None:
        rows = (r for r in self.records(first) if not is_filler("".join(r[1])))
        if uneven := next((row for row in rows if len(row[1]) != width), None):
            self._refuse_open_quote()
            varied = sum(len(cells) != width for _, cells in islice(rows, TOP_ROWS)) > 1
            advice = " If each line is a user and then their items, pass --layout lists."
            self._refuse(
                uneven[0],
                f"{len(uneven[1])} fields where the table has {width}. "
                f"Look for a stray or missing {self.separator!r}.{advice * varied}",
            )

    def _refuse_open_quote(self) -> None:
        """A quote that never closes would swallow the rows after it."""
        reader = _reader(self.data, self.delimiter, strict=True)
        while True:
            line = reader.line_num + 1
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > line:
                    self._refuse(line, "a quotation mark is never closed.")

    def _refuse(self, line: int, problem: str) -> NoReturn:
        raise UsageError(f"{self.source}, line {line}: {problem}") from None


def _head(data: bytes) -> bytes:
    """The first lines, whole."""
    if len(data) <= _HEAD_BYTES:
        return data
    return data[: max(data.rfind(end, 0, _HEAD_BYTES) for end in (b"\n", b"\r")) + 1]


def _with_one_delimiter(data: bytes, separator: str) -> tuple[bytes, str]:
    if separator == "::" or (separator == "\t" and _has_bare_quotes(data)):
        return data.replace(separator.encode(), UNIT.encode()), UNIT
    runs = (b"  ", b" \n", b" \r", b"\n ", b"\t")
    if separator == " " and (b" " in (data[:1], data[-1:]) or any(run in data for run in runs)):
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]{2,}|\t", b" ", data))
    return data, separator


def _has_bare_quotes(data: bytes) -> bool:
    """Many writers of tabs never quote, so that a cell may begin with a quotation mark."""
    if data.startswith(b'"') or b'"' not in data:
        return False
    return not all(cell[1] for cell in _QUOTED_CELL.finditer(data))


def _reader(data: bytes, delimiter: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
    quoting: Any = csv.QUOTE_MINIMAL if quotes(delimiter) else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict)


def _records(data: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is not empty, with the line on which it starts. Slow."""
    reader, line = _reader(data, delimiter), 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a field longer than any line, which means an open quote
        yield line, ['"']
