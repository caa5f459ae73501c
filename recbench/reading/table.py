"""Columns as a file or a DataFrame gave them, before they have a meaning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn, SupportsInt

import pyarrow as pa

from recbench.messages import UsageError


@dataclass(frozen=True)
class Table:
    source: str
    names: Sequence[str] | None
    """The header, if there is one."""
    columns: Sequence[pa.ChunkedArray]
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where the user finds a row."""
    rows_above: int = 0
    """Rows with text in them that came before the table."""

    def refuse(self, row: SupportsInt, problem: str) -> NoReturn:
        raise UsageError(f"{self.source}, {self.place(int(row))}: {problem}")
