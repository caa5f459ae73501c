"""A folder of parts, as Spark writes it, as one table."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping
from itertools import accumulate
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa

from recbench.messages import UsageError, count
from recbench.reading.table import Table, end_to_end

_VERSIONED = {"Delta": {"_delta_log"}, "Hudi": {".hoodie"}, "Iceberg": {"metadata", "data"}}


def is_data(path: PurePath) -> bool:
    """Not hidden, no marker such as `_SUCCESS`, and no note for people."""
    hidden = any(part.startswith((".", "_")) for part in path.parts)
    return not hidden and not re.match(r"readme|licen[cs]e", path.name, re.IGNORECASE)


def refuse_table_formats(source: str, names: Collection[str]) -> None:
    """`names` are those directly in a folder."""
    for kind, markers in _VERSIONED.items():
        if markers <= set(names):
            raise UsageError(
                f"{source} is a table of {kind}, whose files also hold deleted rows. "
                "Export it as plain Parquet."
            )


def parts_of(folder: Path) -> list[Path]:
    """The files that hold rows, in order."""
    refuse_table_formats(folder.name, [path.name for path in folder.iterdir()])
    files = (path for path in folder.rglob("*") if is_data(path.relative_to(folder)))
    parts = [path for path in files if path.is_file() and path.stat().st_size]
    if not parts:
        raise UsageError(f"The folder {folder} holds no table.")
    return sorted(parts, key=part_order)


def part_order(path: Path | str) -> str:
    """A key that sorts `part-2` before `part-10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


def join_parts(folder: Path, parts: Mapping[Path, Table]) -> Table:
    """The parts end to end, with a column for each subfolder's `name=value`."""
    tables, keys = list(parts.values()), [_partition(p.relative_to(folder)) for p in parts]
    first, width = tables[0], len(tables[0].columns)
    # A test file beside its training file has the same columns, but is no part of it.
    shapes = [
        ("test" in path.name.lower(), table.names, len(table.columns), list(own))
        for (path, table), own in zip(parts.items(), keys, strict=True)
    ]
    for table, shape in zip(tables, shapes, strict=True):
        if shape != shapes[0]:
            both = f"{first.source} and {table.source}"
            raise UsageError(
                f"{folder.name} holds different tables, such as {both}. Name one file."
            )
    starts: list[int] = []

    def joined(pieces: list[Table], indices: list[int]) -> list[pa.ChunkedArray]:
        sizes = [len(piece.columns[indices[0] if indices[0] < width else 0]) for piece in pieces]
        starts[:] = accumulate(sizes, initial=0)
        cells = [
            [*piece.columns, *(pa.chunked_array([pa.repeat(key, size)]) for key in own.values())]
            for piece, own, size in zip(pieces, keys, sizes, strict=True)
        ]
        return [end_to_end([part[index] for part in cells]) for index in indices]

    def fetch(indices: list[int]) -> list[pa.ChunkedArray]:
        stored = [index for index in indices if index < width] or [0]
        return joined([table.whole(stored) for table in tables], indices)

    def place(row: int) -> str:
        part = bisect_right(starts, row) - 1
        return f"{tables[part].source}, {tables[part].place(row - starts[part])}"

    names = first.names and [*first.names, *keys[0]]
    head = joined(tables, list(range(width + len(keys[0]))))
    notes = (count(len(tables), "part"), *first.notes)
    return Table(folder.resolve().name, names, head, place, notes, fetch, first.textual)


def _partition(path: PurePath) -> dict[str, str]:
    pairs = (unquote(part).partition("=") for part in path.parts[:-1] if "=" in part)
    return {name: value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, _, value in pairs}
