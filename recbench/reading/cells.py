"""Reading a column as ids, ratings or times."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbench.arrays import Array
from recbench.data.ids import id_text
from recbench.reading.table import Table

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"})
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")


def encode(column: pa.ChunkedArray) -> tuple[Array, Array]:
    """Each row's code (-1 where it is empty), and the distinct values in order of appearance."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):  # whole numbers turn into these beside a missing value
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    whole = pa.types.is_integer(column.type)
    encoded = pc.dictionary_encode(column if whole else column.cast(pa.string())).combine_chunks()
    codes = encoded.indices.fill_null(-1).to_numpy()
    if whole:
        return codes, encoded.dictionary.to_numpy()
    distinct = {"": -1}
    texts = [id_text(v) for v in encoded.dictionary.to_pylist()]
    if all(re.fullmatch(r"\d*(\.0)?", text) for text in texts):
        texts = [text.removesuffix(".0") for text in texts]
    merged = [distinct.setdefault(text, len(distinct) - 1) for text in texts]
    return np.array([*merged, -1], np.int32)[codes], np.array(list(distinct)[1:], object)


def cast_to_numbers(column: pa.ChunkedArray) -> Array | None:
    """The column as floats, if it is written in the plainest way."""
    try:
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def looks_numeric(column: pa.ChunkedArray) -> bool:
    texts = [str(cell).strip().lower() for cell in column[:100].to_pylist()]
    filled = [text for text in texts if text not in MISSING]
    return sum(bool(_NUMBER.fullmatch(text)) for text in filled) > len(filled) / 2


def read_numbers(table: Table, index: int, what: str) -> Array:
    """Floats, with NaN for an empty cell. A decimal comma is read as a point."""
    numbers = cast_to_numbers(table.columns[index])
    if numbers is None:
        numbers = _read_untidy_numbers(table, index, what)
    if (huge := np.abs(numbers) > 1e30).any():
        table.refuse(huge.argmax(), f"the {what} {numbers[huge.argmax()]} is not a usable number.")
    return numbers


def _read_untidy_numbers(table: Table, index: int, what: str) -> Array:
    codes, cells = encode(table.columns[index])
    texts = [unicodedata.normalize("NFKC", str(cell)).lower() for cell in cells]
    for code, text in enumerate(texts):
        if text not in MISSING and not _NUMBER.fullmatch(text):
            table.refuse(np.argmax(codes == code), f"the {what} {cells[code]!r} is not a number.")
    with_comma = [text for text in texts if "," in text]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        table.refuse(
            np.argmax(codes == texts.index(with_comma[0])),
            f"the comma in {with_comma[0]!r} may mark thousands or decimals. Save it without one.",
        )
    numbers = [np.nan if text in MISSING else float(text.replace(",", ".")) for text in texts]
    return np.asarray(np.array([*numbers, np.nan])[codes])
