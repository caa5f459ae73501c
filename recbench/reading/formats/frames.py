"""DataFrames, Arrow tables and plain Python objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from recbench.data.ids import id_text
from recbench.messages import UsageError
from recbench.reading.table import Hints, Table


def read_frame(source: Any, hints: Hints) -> Table:
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):
        table = pa.table(source)
        return Table("DataFrame", header_of(table.column_names), table.columns)
    import pandas as pd

    # Left to itself, pandas would round large whole numbers beside a missing one.
    exact = {"dtype": object} if isinstance(source, Mapping | list | tuple) else {}
    try:
        frame = (
            source.to_pandas() if hasattr(source, "to_pandas") else pd.DataFrame(source, **exact)
        )
    except (ValueError, TypeError) as error:
        raise UsageError(f"Expected a name, a path or a DataFrame, not {source!r:.60}.") from error
    names = header_of(list(frame.columns))
    labelled = any(frame.index.names) or frame.index.dtype.kind == "O"
    if hints.layout == "matrix":
        names, counted = (
            list(map(str, frame.columns)),
            frame.index.equals(pd.RangeIndex(len(frame))),
        )
        labelled = labelled or not counted or not isinstance(frame.columns[0], str)
    series = [frame.iloc[:, index] for index in range(frame.shape[1])]
    if labelled and frame.index.name not in frame:
        series[:0] = map(frame.index.get_level_values, range(frame.index.nlevels))
        names = names and [*(str(name or "") for name in frame.index.names), *names]
    return Table("DataFrame", names, [column_of(cells) for cells in series])


def header_of(labels: Sequence[object]) -> list[str] | None:
    """Columns that are merely numbered have no header."""
    names = list(map(str, labels))
    return None if all(map(str.isdigit, names)) else names


def column_of(cells: Any) -> pa.ChunkedArray:
    """Python's values as a column of their type, or as text where they have no one type."""
    try:
        column = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        import pandas as pd

        column = pa.array(
            [None if pd.isna(cell) is True else id_text(cell) for cell in cells], pa.string()
        )
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def read_records(records: Sequence[Mapping[str, Any]], source: str) -> Table:
    """A column for each key that any of the records has."""
    names = list({name: None for record in records for name in record})
    columns = [column_of([record.get(name) for record in records]) for name in names]
    return Table(source, list(map(str, names)), columns, lambda row: f"record {row + 1}")
