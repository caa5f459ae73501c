"""Reading a column of times, as seconds since 1970."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.reading.cells import MISSING, read_texts
from recbench.reading.numbers import numbers_among, read_numbers
from recbench.reading.table import Table

_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2,4}")
_SERIAL_EPOCH, _SERIAL_END = 25_569, 73_051
"""The years 1970 and 2100, as a spreadsheet counts days."""
_DIGITS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def read_times(table: Table, index: int, *, strict: bool = True) -> Array:
    """NaN where a cell is empty or, unless `strict`, no date. Without a zone, a time is UTC."""
    column = table.columns[index]
    if numbers_among(table.sample(index)) is not None:
        return _from_numbers(read_numbers(table, index, "time"))
    if pa.types.is_nested(column.type):
        table.refuse(0, f"{table.name(index)!r} holds lists or records, and no time.")
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            stamps = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
            return np.asarray(stamps.to_numpy() / 1e6)
    return _read_spelled_dates(table, index, strict)


def read_clock(table: Table, index: int) -> Array:
    """Times of day as seconds since midnight, with 0 for a cell that is none."""
    codes, cells = read_texts(table, index)
    return np.asarray(np.nan_to_num(_parsed("1970-01-01 " + cells, "mixed"))[codes])


def _from_numbers(times: Array) -> Array:
    first, last = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=0)
    if _SERIAL_EPOCH < first <= last < _SERIAL_END:
        return np.asarray(np.round((times - _SERIAL_EPOCH) * 86_400, 3))
    for digits, style in _DIGITS.items():
        if 1900 <= first / 10 ** (digits - 4) <= last / 10 ** (digits - 4) < 2100:
            distinct, codes = np.unique(times, return_inverse=True)
            seconds = _parsed([f"{time:.15g}" for time in distinct], style)
            if (np.isnan(seconds) == np.isnan(distinct)).all():
                return np.asarray(seconds[codes])
    # 10¹¹ seconds is the year 5138, so anything larger counts in smaller units.
    if last < 1e11:
        return times
    own = times if first >= 1e8 else last  # files that were joined may differ in their unit
    return np.asarray(times / 1000.0 ** ((np.log10(own) - 8) // 3))


def _read_spelled_dates(table: Table, index: int, strict: bool) -> Array:
    codes, cells = read_texts(table, index)
    dates = {code: match for code, cell in enumerate(cells) if (match := _YEAR_LAST.match(cell))}
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates.values())
    month_first = any(int(date[3]) > 12 for date in dates.values())
    unclear = [code for code, date in dates.items() if int(date[1]) != int(date[3])]
    if unclear and day_first == month_first:
        table.refuse(
            np.argmax(codes == unclear[0]),
            f"the dates, such as {cells[unclear[0]]!r}, may put the day or the month first. "
            f"Write them as YYYY-MM-DD{', or pass --columns time=- to do without' * strict}.",
        )
    filled = np.array([cell.lower() not in MISSING for cell in cells])
    # pandas would read `12:30` and `now` by today's date.
    dated = np.array([bool(re.search(r"\d{4}|\d[-/. ]\w+[-/. ]\d", cell)) for cell in cells])
    year_last, seconds = np.isin(np.arange(len(cells)), list(dates)), np.full(len(cells), np.nan)
    for rows, flag in ((year_last, day_first), (dated & ~year_last, False)):
        # One format for all is fast. What it leaves over is read one cell at a time.
        for style in (None, "mixed"):
            left = rows & np.isnan(seconds)
            seconds[left] = _parsed(cells[left], style, flag)
    if strict and (bad := np.isnan(seconds) & filled).any():
        table.refuse(
            np.argmax(codes == bad.argmax()), f"the time {cells[bad.argmax()]!r} is no date."
        )
    return np.asarray(seconds[codes])


def _parsed(texts: object, style: str | None, day_first: bool = False) -> Array:
    import pandas as pd

    texts = pd.Series(texts, dtype=object)
    with warnings.catch_warnings(action="ignore"):
        read = pd.to_datetime(texts, format=style, dayfirst=day_first, utc=True, errors="coerce")
    return np.asarray((read - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), float)
