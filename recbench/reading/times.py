"""Reading a column of times, as seconds since 1970."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.reading.cells import MISSING, encode, looks_numeric, read_numbers
from recbench.reading.table import Table

_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d.*[a-z]{3}.* \d{4}", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2,4}")
_SERIAL_EPOCH = 25_569
"""1 January 1970, as a spreadsheet counts days."""


def looks_like_times(column: pa.ChunkedArray) -> bool:
    """Dates, or numbers as large as timestamps are."""
    texts = [str(cell).strip() for cell in column[:100].to_pylist() if cell not in (None, "")]
    large = sum(bool(_DATE.match(text) or re.match(r"\d{8}", text)) for text in texts)
    return large > len(texts) / 2


def read_times(table: Table, index: int) -> Array:
    """NaN where a cell is empty. Times without a zone are taken as UTC."""
    column = table.columns[index]
    if looks_numeric(column):
        times = read_numbers(table, index, "time")
        latest = np.nanmax(times, initial=0)
        dated = "date" in (table.names[index].lower() if table.names else "")
        if dated and _SERIAL_EPOCH < np.nanmin(times, initial=np.inf) <= latest < 1e5:
            return np.asarray((times - _SERIAL_EPOCH) * 86_400)
        # 10¹¹ seconds is the year 5138, so anything larger counts in smaller units.
        return np.asarray(times / next(u for u in (1, 1e3, 1e6, 1e9, 1e20) if latest / u < 1e11))
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            stamps = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
            return np.asarray(stamps.to_numpy() / 1e6)
    return _read_spelled_dates(table, index)


def _read_spelled_dates(table: Table, index: int) -> Array:
    import pandas as pd

    codes, cells = encode(table.columns[index])
    texts = pd.Series([None if cell.lower() in MISSING else cell for cell in cells], dtype=object)
    day_first = _is_day_first(table, codes, cells)
    year_last = texts.str.match(_YEAR_LAST.pattern, na=False)
    seconds = np.full(len(cells) + 1, np.nan)
    for rows, flag in ((year_last, day_first), (~year_last, False)):
        # One format for all is fast. What it leaves over is read one cell at a time.
        for style in (None, "mixed"):
            left = (rows & np.isnan(seconds[:-1])).to_numpy()
            with warnings.catch_warnings(action="ignore"):
                read = pd.to_datetime(
                    texts[left], format=style, dayfirst=flag, utc=True, errors="coerce"
                )
            seconds[:-1][left] = (read - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if (bad := np.isnan(seconds[:-1]) & texts.notna().to_numpy()).any():
        table.refuse(
            np.argmax(codes == bad.argmax()), f"the time {cells[bad.argmax()]!r} is no date."
        )
    return np.asarray(seconds[codes])


def _is_day_first(table: Table, codes: Array, cells: Array) -> bool:
    dates = {code: match for code, cell in enumerate(cells) if (match := _YEAR_LAST.match(cell))}
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates.values())
    month_first = any(int(date[3]) > 12 for date in dates.values())
    unclear = [code for code, date in dates.items() if int(date[1]) != int(date[3])]
    if unclear and day_first == month_first:
        table.refuse(
            np.argmax(codes == unclear[0]),
            f"the dates, such as {cells[unclear[0]]!r}, may put the day or the month first. "
            "Write them as YYYY-MM-DD, or leave the time out of --columns.",
        )
    return day_first
