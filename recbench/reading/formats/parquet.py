"""Parquet, of which only the columns that are needed are unpacked."""

from collections import Counter
from typing import Any

import pyarrow as pa

from recbench.reading import limits
from recbench.reading.formats.frames import header_of
from recbench.reading.table import HEAD_ROWS, Table

_BYTES_PER_CELL = 8


def read_parquet(data: bytes, source: str, room: int) -> Table:
    from pyarrow.parquet import ParquetFile

    meta = ParquetFile(pa.BufferReader(data)).metadata
    limits.check_shape(source, 1, meta.num_columns)
    groups = map(meta.row_group, range(meta.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(meta.num_columns)]
    # As a dictionary, a text that is stored once is held once. Deltas cannot be read as one.
    deltas = {c.path_in_schema for c in chunks if any("DELTA" in each for each in c.encodings)}
    coded = list({chunk.path_in_schema for chunk in chunks} - deltas)
    file = ParquetFile(pa.BufferReader(data), read_dictionary=coded)
    fields = [field for field in file.schema_arrow if not _is_row_number(field)]
    names = [field.name for field in fields]
    sizes = _unpacked_sizes(chunks, set(names))

    def fetch(indices: list[int]) -> list[pa.ChunkedArray]:
        wanted = [names[index] for index in indices]
        limits.check_shape(source, meta.num_rows, len(wanted))
        size = sum(sizes[name] for name in wanted)
        limits.check_size(source, size, room)
        batches, size = [], 0
        for batch in file.iter_batches(1024 if deltas else 1 << 20, columns=wanted):
            limits.check_size(source, size := size + batch.nbytes * bool(deltas), room)
            batches.append(batch)
        return list(pa.Table.from_batches(batches).select(wanted).columns)

    if not meta.num_rows:
        return Table(source, names, [pa.chunked_array([], field.type) for field in fields])
    small = [name for name in names if sizes[name] <= room]
    head = next(file.iter_batches(HEAD_ROWS, columns=small), None) if small else None
    blank = pa.nulls(min(HEAD_ROWS, meta.num_rows))
    columns = [
        pa.chunked_array([head[name] if head and name in small else blank]) for name in names
    ]
    header = header_of(["" if name.startswith("__index_level") else name for name in names])
    return Table(source, header, columns, fetch=fetch)


def _is_row_number(field: pa.Field) -> bool:
    return bool(field.name.startswith("__index_level") and pa.types.is_integer(field.type))


def _unpacked_sizes(chunks: list[Any], names: set[str]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for chunk in chunks:
        path = chunk.path_in_schema
        name = path if path in names else path.partition(".")[0]
        sizes[name] += max(chunk.total_uncompressed_size, _BYTES_PER_CELL * chunk.num_values)
    return sizes
