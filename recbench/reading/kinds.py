"""What kind of attribute a column holds: a number, a category, tags, text, a date or a vector."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbench.arrays import Array
from recbench.data.attributes import Attribute
from recbench.reading.cells import MISSING, encode, read_texts
from recbench.reading.layouts import as_lists, is_list
from recbench.reading.numbers import NUMBER, cast_to_numbers, normal
from recbench.reading.roles import looks
from recbench.reading.roles.names import plain, role_of
from recbench.reading.table import Table
from recbench.reading.times import read_times

_CURRENCY = r"(?:[$€£¥₹%]|usd|eur|gbp|chf|inr)?"
_AMOUNT = re.compile(
    rf"{_CURRENCY}\s*([-+]?(?:\d*[.,])?(?:\d{{2,3}}[.,])*\d+(?:e[-+]?\d+)?)\s*{_CURRENCY}"
)
_CODE_NAME = re.compile(
    r"(?:[\W_]|^)(?i:id|code|no|ean|upc|gtin|isbn)$|[a-z](?:Id|ID|Code)$|(?i:zip|post(al)?.?code)"
)
_CATEGORY_NAME = re.compile("category|brand|department|aisle|occupation|country|region|type|class")
_TAGS_NAME = re.compile("tags|genres|keywords|categories|labels|topics|interests|authors|actors")


def read_attribute(table: Table, index: int) -> Attribute | None:
    """None for a column that is empty, or that holds records."""
    column, name = table.columns[index], table.name(index)
    if is_list(column):
        return _from_lists(table, index, column)
    if pa.types.is_nested(column.type):
        return None
    sample = table.sample(index) or list(read_texts(table, index)[1][:-1][:100])
    sample = [cell for cell in sample if cell.lower() not in MISSING]
    if not sample:
        return None
    if role_of(name) == "title":
        return Attribute("text", _texts(table, index))
    dated = re.search("date|timestamp", plain(name)) and looks.like_times(sample)
    if dated or looks.like_dates(sample):
        return Attribute("date", read_times(table, index, strict=False))
    if _share(sample, _AMOUNT) >= 0.8:
        coded = _CODE_NAME.search(name) or _CATEGORY_NAME.fullmatch(plain(name))
        if coded or any(re.match(r"0\d", cell) for cell in sample):
            codes, ids = encode(column)
            return Attribute("category", np.array([*map(str, ids), ""], object)[codes])
        if not _TAGS_NAME.search(plain(name)):
            return Attribute("number", _numbers(table, index))
    if _are_lists(sample, name):
        spaces = _share(sample, re.compile(r"[-+\[\]\d.e\s]+")) > 0.9 or name.endswith("_seq")
        return _from_lists(table, index, as_lists(table, index, spaces=spaces))
    words = np.mean([len(cell.split()) for cell in sample])
    recurring = len(set(sample)) <= 0.7 * len(sample)
    is_text = words > 4 or (
        words > 1.5 and not recurring and not _CATEGORY_NAME.search(plain(name))
    )
    return Attribute("text" if is_text else "category", _texts(table, index))


def _share(sample: list[str], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(normal(cell))) for cell in sample) / len(sample)


def _are_lists(sample: list[str], name: str) -> bool:
    """In brackets, named as lists are, a row of numbers, or short parts that come again."""
    if _TAGS_NAME.search(plain(name)) or name.endswith("_seq"):
        return True
    if _share(sample, re.compile(rf"(?s)\[[^\]]*\]?|(?:(?>{NUMBER})[\s,;|]+){{2,}}\S*")) > 0.9:
        return True
    for mark in "|;,":
        parts = [part.strip() for cell in sample for part in cell.split(mark)]
        if sum(mark in cell for cell in sample) > len(sample) * (0.02 if mark == "|" else 0.2):
            short = np.mean([len(part.split()) for part in parts]) <= 2.5
            return bool(short and (mark == "|" or len(set(parts)) <= 0.7 * len(parts)))
    return False


def _from_lists(table: Table, index: int, lists: pa.ChunkedArray) -> Attribute | None:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    cells = pc.list_flatten(lists)
    while is_list(cells):  # such as several paths through a tree of categories
        inner = np.append(0, pc.list_value_length(cells).fill_null(0).to_numpy().cumsum())
        lengths, cells = np.diff(inner[np.append(0, lengths.cumsum())]), pc.list_flatten(cells)
    if not len(cells) or pa.types.is_nested(cells.type):
        return None
    numbers = cast_to_numbers(cells)
    widths = Counter(lengths[lengths > 0].tolist())
    width = widths.most_common(1)[0][0]
    if numbers is not None and _is_vector(numbers, width, len(widths) == 1):
        if len(widths) > 1:
            row = np.argmax((lengths > 0) & (lengths != width))
            problem = (
                f"{table.name(index)!r} has {lengths[row]} numbers, where others have {width}."
            )
            table.refuse(row, problem)
        vectors = np.full((len(lengths), width), np.nan, np.float32)
        vectors[lengths > 0] = np.where(np.abs(numbers) < 1e30, numbers, np.nan).reshape(-1, width)
        return Attribute("vector", vectors)
    codes, tags = encode(cells)
    texts = np.array([*map(str, tags), ""], object)[codes].tolist()
    ends = lengths.cumsum().tolist()
    own = (tuple(filter(None, texts[end - n : end])) for end, n in zip(ends, lengths, strict=True))
    if np.mean([len(text.split()) for text in texts[:1000]]) > 4:  # sentences, as in bullet points
        return Attribute("text", np.array(list(map(" ".join, own)), object))
    return Attribute("tags", np.fromiter(own, object))


def _is_vector(numbers: Array, width: int, even: bool) -> bool:
    """Fractions are coordinates, and so are whole numbers that a set of tags could not be."""
    if np.nan_to_num(numbers[:10_000] % 1).any():
        return True
    rows = numbers[: 100 * width * even].reshape(-1, width)
    return any(len(set(row)) < width or row.min() < 0 for row in rows)


def _texts(table: Table, index: int) -> Array:
    codes, texts = read_texts(table, index)
    blank = [len(text) < 5 and text.lower() in MISSING for text in texts]
    return np.asarray(np.where(blank, "", texts)[codes])


def _numbers(table: Table, index: int) -> Array:
    """NaN for whatever is no number. Currency signs and marks for thousands are dropped."""
    numbers = cast_to_numbers(table.columns[index])
    if numbers is None:
        codes, cells = read_texts(table, index)
        texts = [match[1] if (match := _AMOUNT.fullmatch(normal(cell))) else "" for cell in cells]
        decimal_comma = any(re.search(r",(\d\d?|\d{4,})$", text) for text in texts)
        texts = [t.replace(".", "") if decimal_comma and "," in t else t for t in texts]
        texts = [text.replace(",", "." if decimal_comma else "") for text in texts]
        numbers = np.array([float(t) if re.fullmatch(NUMBER, t) else np.nan for t in texts])[codes]
    return np.where(np.isfinite(numbers), numbers, np.nan)
