"""What a sample of a column's cells looks like."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from recbench.reading.cells import MISSING
from recbench.reading.numbers import OPINIONS, OUT_OF, TRUTHS, normal, numbers_among
from recbench.reading.table import HEAD_ROWS

Sample: TypeAlias = Sequence[str]
ENOUGH = 20
"""Fewer cells than this can look like anything."""
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?:\d{4}([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:\d{4}|\d\d)|"
    rf"(?:[a-z]+,? )?(?:\d\d?[- ]{_MONTH}[-,. ]+|{_MONTH}\.? \d\d?,? (?:[\d:+ ]+ )?)\d\d(?:\d\d)?)"
    r"(?:$|[t ,]+\d\d?:)"
)
_STAMP = re.compile(
    r"(?:(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?|(?:[1-9]|1\d|2[01])\d{8}(?:\d{3}){0,3})"
    r"(?:\.\d+)?|\d(?:\.\d+)?e\+?(?:0?9|1\d)"
)
_KIND = re.compile(
    r"(?:page|product|item|detail)? ?view|pv|click|impression|cart|add ?to ?\w+|wishlist|fav\w*|"
    r"buy|purchase|order|transaction|checkout|play|skip|share|bookmark|download"
)


def is_sparse(sample: Sample, rows: int) -> bool:
    """Whether most of the rows that were sampled have no value."""
    return 2 * sum(cell.lower() not in MISSING for cell in sample) < min(rows, HEAD_ROWS)


def _mostly(sample: Sample, fits: Callable[[str], object], share: float = 0.5) -> bool:
    filled = [text for text in map(normal, sample) if text not in MISSING]
    return sum(bool(fits(text)) for text in filled) > share * len(filled)


def like_numbers(sample: Sample) -> bool:
    return numbers_among(sample) is not None


def like_dates(sample: Sample) -> bool:
    return _mostly(sample, _DATE.match)


def like_times(sample: Sample) -> bool:
    """Dates, numbers such as 20200913, or seconds or finer from 1973 to 2039."""
    return like_dates(sample) or _mostly(sample, _STAMP.fullmatch)


def like_recent_stamps(sample: Sample) -> bool:
    """Seconds or milliseconds that all lie between 1995 and 2039, as ids seldom do."""
    numbers = numbers_among(sample)
    return numbers is not None and any(
        8e8 * unit < numbers.min() < numbers.max() < 2.2e9 * unit for unit in (1, 1000)
    )


def like_clock(sample: Sample) -> bool:
    return _mostly(sample, re.compile(r"\d\d?:\d\d").match)


def like_opinions(sample: Sample) -> bool:
    """Like and dislike, or `4/5`: nothing but a rating."""
    return _mostly(sample, lambda text: text in OPINIONS or OUT_OF.fullmatch(text), 0.9)


def like_truths(sample: Sample) -> bool:
    return _mostly(sample, TRUTHS.__contains__, 0.9)


def like_ratings(sample: Sample) -> bool:
    return like_numbers(sample) or like_opinions(sample) or like_truths(sample)


def like_kinds(sample: Sample) -> bool:
    return len(set(sample)) <= 30 and _mostly(sample, _KIND.fullmatch)


def like_stars(sample: Sample) -> bool:
    """Whole or half numbers from -1 to 10."""
    numbers = numbers_among(sample)
    return numbers is not None and bool(np.isin(numbers * 2, np.arange(-2, 21)).all())


def like_five_stars(sample: Sample) -> bool:
    """Stars, and enough values of them that they are no flag or quantity."""
    return like_stars(sample) and len(set(sample)) >= 4


def like_fractions(sample: Sample) -> bool:
    """The point in `12.001` may mark thousands."""
    return _mostly(sample, re.compile(r"-?\d+\.(?!\d{3}$)\d*[1-9]0*").fullmatch)


def like_lists(sample: Sample) -> bool:
    """Several ids in a cell."""
    ids = re.compile(r"\[.*\]|[^\s,;|\d]*\d[^\s,;|]*(?:[\s,;|]+[^\s,;|\d]*\d[^\s,;|]*)+")
    return _mostly(sample, ids.fullmatch)


def size_of_numbers(sample: Sample) -> str | None:
    """Whether numbers are on a scale (`rating`) or long-tailed (`count`). None if like ids."""
    numbers = numbers_among(sample)
    if numbers is None:
        return "rating" if like_ratings(sample) else None
    top, middle = np.abs(numbers).max(), max(np.median(numbers), 1)
    if (numbers % 1).any():
        return "rating" if top <= 100 else "count" if top > 10 * middle else None
    if top > 10 * middle and len(np.unique(numbers[numbers > 10])) >= 3:
        return "count" if top >= 1000 or np.mean(numbers == 1) > 1 / 3 else None
    # Ids and positions spread evenly or thin out, where marks out of 20 or 100 crowd at the top.
    marks = top <= 10 or len(np.unique(numbers)) <= 11 or middle >= 0.6 * top
    return "rating" if top <= 100 and marks else None
