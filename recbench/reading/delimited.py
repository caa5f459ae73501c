"""Text files with one row on each line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NoReturn

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbench.messages import UsageError
from recbench.reading.header import HEAD_ROWS, find_start
from recbench.reading.table import Table

SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_HEAD_BYTES = 1 << 20
_UNIT = "\x1f"  # stands in for `::`, since parsers want one character


def read_delimited(load: Callable[[], bytes], source: str, names: Sequence[str]) -> Table:
    """Every column as text. `load` is called again only to find the line of a bad value."""
    data = _as_utf8(load(), source)
    separator = find_separator(data[:_HEAD_BYTES], source)
    data, delimiter = _with_one_delimiter(data, separator)
    head = list(islice(_records(data, delimiter), HEAD_ROWS))
    start, has_header = find_start([cells for _, cells in head], names)
    width = len(head[start][1])
    if start + has_header == len(head):
        raise UsageError(f"{source} has a header but no rows.")
    first_line = head[start + has_header][0]

    def body() -> Iterator[tuple[int, list[str]]]:
        again, _ = _with_one_delimiter(_as_utf8(load(), source), separator)
        return (record for record in _records(again, delimiter) if record[0] >= first_line)

    def refuse_uneven_row(problem: object) -> NoReturn:
        for line, cells in body():
            if len(cells) != width and not _is_filler("".join(cells)):
                raise UsageError(
                    f"{source}, line {line}: {len(cells)} fields where the table has {width}. "
                    f"Look for a stray or missing {separator!r}."
                )
        raise UsageError(f"{source} cannot be read as a table: {problem}")

    try:
        columns = _parse(data, delimiter, width, first_line)
    except pa.ArrowInvalid as error:
        refuse_uneven_row(error)
    if b'"' in data and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in columns):
        _refuse_open_quote(data, delimiter, source)

    def place(row: int) -> str:
        lines = (line for line, cells in body() if len(cells) == width)
        return f"line {next(islice(lines, row, None))}"

    above = sum(not _is_filler("".join(cells)) for _, cells in head[:start])
    return Table(source, head[start][1] if has_header else None, columns, place, above)


def find_separator(head: bytes, source: str) -> str:
    """The first of `SEPARATORS` that gives most of the first lines the same two or more fields."""
    tallies = {}
    for separator in SEPARATORS:
        records = islice(_records(*_with_one_delimiter(head, separator)), HEAD_ROWS)
        widths = Counter(len(cells) for _, cells in records if not _is_filler("".join(cells)))
        if not widths:
            raise UsageError(f"{source} is empty.")
        tallies[separator] = max((n for width, n in widths.items() if width >= 2), default=0)
        if tallies[separator] > widths.total() / 2:
            return separator
    return max(SEPARATORS[1:-1], key=tallies.__getitem__)


def _as_utf8(data: bytes, source: str) -> bytes:
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    utf8 = b"\0" if match is None else str(match).encode()
    if b"\0" in utf8:
        raise UsageError(f"{source} is binary (or holds a NUL character), not a table of text.")
    return utf8


def _with_one_delimiter(data: bytes, separator: str) -> tuple[bytes, str]:
    if separator == "::":
        return data.replace(b"::", _UNIT.encode()), _UNIT
    if separator == " " and any(run in data for run in (b"  ", b" \n", b" \r", b"\n ", b"\t")):
        data = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]{2,}|\t", b" ", data))
    return data, separator


def _quotes(delimiter: str) -> bool:
    """MovieLens's `::` files do not quote: a title may begin with a quotation mark."""
    return delimiter != _UNIT


def _reader(data: bytes, delimiter: str, *, strict: bool = False) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
    quoting: Any = csv.QUOTE_MINIMAL if _quotes(delimiter) else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict)


def _records(data: bytes, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that is not empty, with the line on which it starts. Slow."""
    reader, line = _reader(data, delimiter), 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a field of 128 kB, which means an open quote
        yield line, ['"']


def _refuse_open_quote(data: bytes, delimiter: str, source: str) -> None:
    """A quote that never closes would swallow the rows after it."""
    reader, line = _reader(data, delimiter, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise UsageError(f"{source}, line {line}: a quotation mark is never closed.") from None


def _is_filler(text: str) -> bool:
    return re.fullmatch(rf"[\s,;|{_UNIT}]*|```\w*", text) is not None


def _parse(data: bytes, delimiter: str, width: int, first_line: int) -> list[pa.ChunkedArray]:
    ends = [match.end() for match in islice(re.finditer(rb"\r\n|\r|\n", data), first_line - 1)]
    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[ends[-1] if ends else 0 :]),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if _quotes(delimiter) else False,
            newlines_in_values=b'"' in data,
            invalid_row_handler=lambda row: "skip" if _is_filler(row.text) else "error",
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return list(table.columns)
