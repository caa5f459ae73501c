"""Columns as a file or a DataFrame gave them, before they have a meaning."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self, SupportsInt

import numpy as np
import pyarrow as pa

from recbench.messages import UsageError, printable

HEAD_ROWS = 1000
"""How many rows at the top of a file decide what its columns mean."""
_SAMPLED_CHARACTERS = 200


@dataclass(frozen=True)
class Hints:
    """What the user has said of a file, as far as it helps to find the table in it."""

    names: Sequence[str] = ()
    """Columns that were asked for, which identify a header."""
    layout: str | None = None
    """One of `--layout`, or `ids` for a file in which a space separates nothing."""
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    source: str
    names: Sequence[str] | None
    """The header, if there is one."""
    columns: Sequence[pa.ChunkedArray]
    """Only their first rows, while there is a `fetch`."""
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds a row."""
    notes: tuple[str, ...] = ()
    fetch: Callable[[list[int]], Sequence[pa.ChunkedArray]] | None = None
    """Reads some columns in full."""
    textual: bool = False
    """Whether the cells are text, even if held as integers, perhaps guarded by an apostrophe."""
    _samples: dict[int, list[str]] = field(default_factory=dict, init=False)

    def whole(self, indices: Iterable[int] | None = None) -> Self:
        """The table with all rows of these columns, or of all. The others are not to be used."""
        if self.fetch is None:
            return self
        wanted = sorted(set(range(len(self.columns)) if indices is None else indices))
        read = dict(zip(wanted, self.fetch(wanted), strict=True))
        columns = [read.get(index, head) for index, head in enumerate(self.columns)]
        return replace(self, columns=columns, fetch=None)

    def name(self, index: int) -> str:
        return (self.names[index].strip() if self.names else "") or f"column {index + 1}"

    def sample(self, index: int) -> list[str]:
        """Some cells from all over a column, as short text, less the empty ones."""
        if index not in self._samples:
            column = self.columns[index]
            size = min(len(column), HEAD_ROWS)
            rows = np.arange(size) * len(column) // max(size, 1)
            texts = (_short_text(column[row]) for row in rows.tolist())
            self._samples[index] = [text for text in texts if text]
        return self._samples[index]

    def first_row(self) -> str:
        """The first cells, for a message."""
        cells = [_short_text(column[0])[:30] for column in self.columns[:8] if len(column)]
        return printable(", ".join(cells)) + ", …" * (len(self.columns) > 8)

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def refuse(self, row: SupportsInt, problem: str) -> NoReturn:
        raise UsageError(f"{self.source}, {self.place(int(row))}: {problem}")


def text_column(cells: Iterable[str]) -> pa.ChunkedArray:
    return pa.chunked_array([list(cells)], pa.string())


def end_to_end(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    columns = [column for column in columns if len(column)] or columns[:1]
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    return pa.chunked_array([chunk for each in columns for chunk in each.chunks], columns[0].type)


def _short_text(cell: pa.Scalar) -> str:
    if pa.types.is_timestamp(cell.type):  # Python's own times have no nanoseconds
        cell = cell.cast(pa.string())
    value = cell.as_py()
    return "" if value is None else str(value)[:_SAMPLED_CHARACTERS].strip()
