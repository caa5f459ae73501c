"""Reading a column as numbers, or as ratings however they are spelled."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NoReturn, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbench.arrays import Array
from recbench.reading.cells import MISSING, read_texts
from recbench.reading.table import Table

NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}
OPINIONS = {
    **dict.fromkeys(
        ("like", "liked", "up", "thumbs up", "positive", "recommended", "good", "👍"), 1
    ),
    **dict.fromkeys(
        ("dislike", "disliked", "down", "thumbs down", "negative", "not recommended", "bad", "👎"),
        -1,
    ),
}
OUT_OF = re.compile(rf"({NUMBER})(?:\s*(?:/|out of|of)\s*(5|10|100)(?: stars)?|\s*stars?)")
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("_", " ").replace("−", "-")


def numbers_among(texts: Sequence[str]) -> Array | None:
    """The numbers in a sample of cells, if most of them are numbers."""
    filled = [text for text in map(normal, texts) if text not in MISSING]
    numbers = [float(text.replace(",", ".")) for text in filled if re.fullmatch(NUMBER, text)]
    return np.array(numbers) if len(numbers) > len(filled) / 2 else None


def cast_to_numbers(column: pa.ChunkedArray) -> Array | None:
    """The column as floats, if it is written in the plainest way."""
    numbers, end = np.empty(len(column)), 0
    try:
        for chunk in column.chunks:  # one at a time, so that the column is not held twice
            cast = chunk.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            numbers[end : (end := end + len(chunk))] = cast
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return numbers


def read_numbers(table: Table, index: int, what: str) -> Array:
    """Floats, with NaN for an empty cell. A decimal comma is read as a point."""
    numbers = cast_to_numbers(table.columns[index])
    if numbers is None:
        numbers = _read_untidy_numbers(table, index, what)
    if max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) > 1e30:
        row = np.argmax(np.abs(numbers) > 1e30)
        table.refuse(row, f"the {what} {numbers[row]} is not a usable number.")
    return numbers


def read_ratings_column(table: Table, index: int) -> Array:
    """True and false are 1 and 0, like and dislike are 1 and -1, and `4/5` is 4."""
    numbers = read_numbers(table, index, "rating")
    values = numbers.astype(np.float32)
    if (inexact := np.flatnonzero(values != numbers)).size:
        errors = np.nan_to_num(np.abs(values[inexact] - numbers[inexact]))
        row, worst = inexact[errors.argmax()], errors.max()
        if worst >= 1 or (worst and 0 < np.nanmax(numbers) - np.nanmin(numbers) < 1000 * worst):
            table.refuse(
                row,
                f"the rating {numbers[row]:.17g} cannot be told from its neighbours in 7 digits. "
                "Shift or rescale the ratings, or name another column in --columns.",
            )
    return values


def read_counts(table: Table, index: int) -> Array:
    """Among whole numbers, `1.575` may be more than a thousand."""
    column = table.columns[index]
    if column.type == pa.string():
        pointed = column.filter(pc.match_substring(column, "."))
        grouped = pc.match_substring_regex(pointed, r"^-?[1-9]\d{0,2}\.\d{3}$")
        if 0 < len(pointed) < len(column) and pc.all(grouped).as_py():
            _refuse_mark(table, pc.index(column, pointed[0]).as_py(), pointed[0].as_py())
    return read_numbers(table, index, "count")


def _refuse_mark(table: Table, row: SupportsInt, text: str) -> NoReturn:
    table.refuse(row, f"{text!r} may have a mark for thousands or decimals. Save it without one.")


def _read_untidy_numbers(table: Table, index: int, what: str) -> Array:
    if pa.types.is_nested(table.columns[index].type):
        table.refuse(0, f"{table.name(index)!r} holds lists or records, and no {what}.")
    codes, cells = read_texts(table, index)
    texts = [re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", normal(cell)) for cell in cells]
    if what == "rating":
        texts = _as_digits(texts)
    for code, text in enumerate(texts):
        if text not in MISSING and not re.fullmatch(NUMBER, text):
            table.refuse(np.argmax(codes == code), f"the {what} {cells[code]!r} is not a number.")
    with_comma = [text for text in texts if "," in text]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        _refuse_mark(table, np.argmax(codes == texts.index(with_comma[0])), with_comma[0])
    numbers = [np.nan if text in MISSING else float(text.replace(",", ".")) for text in texts]
    return np.asarray(np.array(numbers)[codes])


def _as_digits(texts: list[str]) -> list[str]:
    """Spelled ratings as numbers, provided that they are all spelled on one scale."""
    words: Mapping[str, int]
    for words in (TRUTHS | {"0": 0, "1": 1}, OPINIONS):
        if all(text in words or text in MISSING for text in texts):
            return [str(words.get(text, "")) for text in texts]
    matches = [OUT_OF.fullmatch(text) for text in texts]
    top = next((match[2] for match in matches if match and match[2]), None)
    return [
        match[1] if match and match[2] in (top, None) else text
        for match, text in zip(matches, texts, strict=True)
    ]
