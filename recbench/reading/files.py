"""Any file or DataFrame as a `Table`."""

import gzip
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from recbench.messages import UsageError, explain
from recbench.reading.delimited import read_delimited
from recbench.reading.header import HEAD_ROWS, find_start
from recbench.reading.table import Table

MAX_BYTES = 4 << 30
MAX_EXPANSION = 200
"""Beyond 64 MiB, a packed file may grow this many times. Real ratings grow 3 to 10 times."""


def read_table(source: object, names: Sequence[str] = ()) -> Table:
    """`names` are the columns that the user asked for, which help to find a header."""
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    path = Path(source).expanduser()
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            magic = file.read(4)
        if magic == b"PAR1":
            return _read_parquet(path)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return _read_spreadsheet(path, names)
        load = (lambda: _gunzip(path)) if magic[:2] == b"\x1f\x8b" else path.read_bytes
        return read_delimited(load, path.name, names)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or explain(error)
        raise UsageError(f"Cannot read {path}: {reason}.") from error


def _size_limit(path: Path) -> int:
    return min(MAX_BYTES, max(64 << 20, MAX_EXPANSION * path.stat().st_size))


def _check_size(path: Path, unpacked: int) -> None:
    if unpacked > _size_limit(path):
        raise UsageError(
            f"{path.name} unpacks past the limit of {MAX_BYTES >> 30} GiB, or of {MAX_EXPANSION} "
            "times its size. For ratings too large for one machine, see `recbench spark`."
        )


def _gunzip(path: Path) -> bytes:
    pieces, size = [], 0
    with gzip.open(path) as file:
        while piece := file.read(1 << 24):
            pieces.append(piece)
            _check_size(path, size := size + len(piece))
    return b"".join(pieces)


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        meta = file.metadata
        stored = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        _check_size(path, max(stored, meta.num_rows))
        table = file.read()
    kept = [i for i, name in enumerate(table.column_names) if not name.startswith("__index_level")]
    return Table(path.name, table.select(kept).column_names, table.select(kept).columns)


def _read_spreadsheet(path: Path, names: Sequence[str]) -> Table:
    """The first sheet that has anything on it."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        sheet = next((sheet for sheet in sheets if sheet.height), None)
    except CalamineError as error:
        raise UsageError(
            f"{path.name} is no spreadsheet; unpack it if it is an archive."
        ) from error
    if sheet is None or sheet.start is None:
        raise UsageError(f"{path.name} is empty.")
    rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python()]
    start, has_header = find_start(rows[:HEAD_ROWS], names)
    body = rows[start + has_header :]
    columns = [
        pa.chunked_array([[row[i] for row in body]], pa.string()) for i in range(len(rows[0]))
    ]
    first = sheet.start[0] + start + has_header + 1
    header = rows[start] if has_header else None
    above = sum(map(any, rows[:start]))
    return Table(path.name, header, columns, lambda row: f"row {first + row}", above)


def _cell_text(cell: object) -> str:
    """A spreadsheet keeps the id 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _from_frame(source: Any) -> Table:
    import pandas as pd

    try:
        frame = source.to_pandas() if hasattr(source, "to_pandas") else pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise UsageError(f"Expected a name, a path or a DataFrame, not {source!r:.60}.") from error
    frame = frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame)
    columns = []
    for column in (frame.iloc[:, index] for index in range(frame.shape[1])):
        typed = column.astype("string") if column.dtype == object else column
        columns.append(pa.chunked_array([pa.array(typed, from_pandas=True)]))
    named = any(isinstance(name, str) for name in frame.columns)
    return Table("DataFrame", list(map(str, frame.columns)) if named else None, columns)
