"""Any file, folder or DataFrame as a `Table`. A file is known by its content, not by its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from recbench.messages import UsageError, explain
from recbench.reading import limits
from recbench.reading.folders import is_data, join_parts, parts_of
from recbench.reading.formats.delimited import read_rows
from recbench.reading.formats.frames import read_frame
from recbench.reading.formats.lists import read_lists
from recbench.reading.formats.parquet import read_parquet
from recbench.reading.formats.records import is_json, read_json
from recbench.reading.formats.workbooks import is_workbook, read_workbook
from recbench.reading.roles.asking import names_in
from recbench.reading.table import Hints, Table

_PACKED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def read_table(source: object, hints: Hints | None = None) -> Table:
    """The table's header and first rows. `whole` then reads the columns that are needed."""
    hints = hints or Hints()
    if not isinstance(source, str | os.PathLike):
        return read_frame(source, hints)
    path = Path(source).expanduser()
    with _readable(path):
        table = _read_folder(path, hints) if path.is_dir() else _read_file(path, hints)
    return replace(table, fetch=table.fetch and _readable(path)(table.fetch))


def read_delimited(data: bytes, source: str, columns: Sequence[str] = ()) -> Table:
    """All of some delimited text. `columns` are those that the user asked for."""
    return read_rows(_as_utf8(data, source), source, Hints(names_in(columns))).whole()


def _as_utf8(data: bytes, source: str) -> bytes:
    if not data.isascii():
        from bs4 import UnicodeDammit

        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        data = (text or "").encode()
    if b"\0" in data:
        raise UsageError(f"{source} is binary (or holds a NUL character), not a table of text.")
    return data


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # pyarrow's own is among the next
        raise
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or explain(error)
        raise UsageError(f"Cannot read {path}: {reason.rstrip('.')}.") from error


def _read_folder(folder: Path, hints: Hints) -> Table:
    parts = parts_of(folder)
    limits.check_size(folder.name, sum(part.stat().st_size for part in parts), limits.MAX_BYTES)
    return join_parts(folder, {part: _read_file(part, hints, 1 / len(parts)) for part in parts})


def _read_file(path: Path, hints: Hints, share: float = 1) -> Table:
    """The parts of a folder share one allowance for growing beyond the usual."""
    limits.check_size(path.name, path.stat().st_size, limits.MAX_BYTES)
    if path.is_file():
        data = path.read_bytes()
    else:
        with path.open("rb") as pipe:
            data = _drained(pipe, path.name, limits.MAX_BYTES)
    room = limits.room(len(data), share)
    if opener := next((o for magic, o in _PACKED.items() if re.match(magic, data)), None):
        data = _drained(opener(io.BytesIO(data)), path.name, room)
    if data.startswith(_ZIP) and not is_workbook(archive := _zip(data, path.name, room)):
        data = _only_member(archive, path.name)
        if data.startswith(_ZIP):
            _zip(data, path.name, room)
    return _read_content(data, path.name, hints, room)


def _read_content(data: bytes, source: str, hints: Hints, room: int) -> Table:
    if data.startswith((_ZIP, _OLD_WORKBOOK)):
        return read_workbook(data, source, hints, room)
    if hints.sheet is not None:
        raise UsageError(f"--sheet needs a workbook, and {source} is none.")
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(data, source, room)
    data = _as_utf8(data, source)
    if is_json(data):
        return read_json(data, source)
    limits.check_lines(source, data)
    lists = read_lists(data, source) if hints.layout == "lists" else None
    return lists or read_rows(data, source, hints)


def _drained(stream: Any, source: str, room: int) -> bytes:
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(1 << 24)):
        limits.check_size(source, unpacked.tell(), room)
    return unpacked.getvalue()


def _zip(data: bytes, source: str, room: int) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_size(source, sum(member.file_size for member in archive.infolist()), room)
    return archive


def _only_member(archive: zipfile.ZipFile, source: str) -> bytes:
    members = [m for m in archive.infolist() if m.file_size and is_data(PurePosixPath(m.filename))]
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:6]) or "none"
        raise UsageError(
            f"{source} should hold one table, but has {names}. Unpack it, and name one."
        )
    try:
        with archive.open(members[0]) as member:
            return member.read(members[0].file_size)
    except (RuntimeError, ValueError) as error:  # a password, a rare method, or damage
        raise UsageError(f"{source} cannot be unpacked here: {error}. Unpack it first.") from error
