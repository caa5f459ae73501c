"""Delimited text into columns, on all cores."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbench.reading import limits
from recbench.reading.table import end_to_end

UNIT = "\x1f"
"""Stands in for a separator that goes with no quoting, such as `::`."""
PIECE_BYTES = 4 * limits.MAX_LINE


def parse(
    data: bytes, start: int, delimiter: str, width: int, indices: list[int]
) -> list[pa.ChunkedArray]:
    """Some columns of the rows from byte `start` on, as text or as the integers that it spells."""
    names, quoted = list(map(str, range(width))), quotes(delimiter) and data.find(b'"', start) >= 0

    def read(begin: int, end: int) -> list[pa.ChunkedArray]:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[begin:end]),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=size + limits.MAX_LINE, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=_skip_filler,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[index] for index in indices],
            ),
        )
        return list(map(_narrowed, table.columns) if len(cuts) > 2 else table.columns)

    size = PIECE_BYTES * (1 + width // 1000)
    # A line end may lie within quotes, so only a parse from the start can tell where rows end.
    marks = () if quoted else range(start + size, len(data), size)
    cuts = [start, *sorted({len(data), *(data.find(b"\n", at) + 1 for at in marks)} - {0})]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        pieces = list(pool.map(read, cuts, cuts[1:]))
    return [end_to_end(list(column)) for column in zip(*pieces, strict=True)]


def _narrowed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers take a fraction of the memory, and serve where they give the same text back."""
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.uint32())  # a failure on the whole is slow
        numbers = cells.cast(pa.uint32())
        padded = cells.filter(pc.starts_with(cells, "0"))
        if not pc.any(pc.not_equal(padded, "0")).as_py():
            return numbers
    return cells


def quotes(delimiter: str) -> bool:
    """MovieLens's `::` files do not quote: a title may begin with a quotation mark."""
    return delimiter != UNIT


def is_filler(text: str) -> bool:
    return re.fullmatch(rf"[\s,;|{UNIT}]*|```\w*", text) is not None


def _skip_filler(row: Any) -> str:
    return "skip" if is_filler(row.text) else "error"
