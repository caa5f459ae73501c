"""Moments and spans of time, which are seconds everywhere but in what the user reads and types."""

import re
from datetime import UTC, datetime, timedelta

from recbench.arrays import Array

DAY = 86_400
_UNITS = {"y": 365 * DAY, "w": 7 * DAY, "d": DAY, "h": 3600, "min": 60, "s": 1}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPANS = (
    "1s",
    "10s",
    "1min",
    "10min",
    "1h",
    "6h",
    "1d",
    "3d",
    "7d",
    "14d",
    "28d",
    "91d",
    "182d",
    "365d",
)
_LONGEST_USUAL = 28 * DAY
_ENOUGH_EVENTS = 1000


def day(seconds: float) -> str:
    return str((_EPOCH + timedelta(seconds=float(seconds))).date())


def moment(seconds: float) -> str:
    """The date, and the time of day unless it is midnight."""
    return f"{_EPOCH + timedelta(seconds=float(seconds)):%Y-%m-%d %H:%M:%S}".removesuffix(
        " 00:00:00"
    )


def read_moment(text: str) -> float:
    """An ISO date or time, in UTC unless it has a zone."""
    try:
        read = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError('should be a date in quotes, such as "2011-11-11"') from None
    return read.replace(tzinfo=read.tzinfo or UTC).timestamp()


def read_span(text: str) -> float:
    match = re.fullmatch(rf"(\d{{1,12}}(?:\.\d+)?) ?({'|'.join(_UNITS)})", text.strip().lower())
    if not match or not float(match[1]):
        raise ValueError(f'should be a span such as "28d", in one of {", ".join(_UNITS)}')
    return float(match[1]) * _UNITS[match[2]]


def usual_span(times: Array) -> str:
    """The span of a window that suits a log.

    It is the longest round one up to four weeks and a tenth of the log, or a longer one where that
    would hold too few events to judge by.
    """
    end = times.max()
    spans = _SPANS if (times[:1000] % DAY).any() else _SPANS[_SPANS.index("1d") :]  # dates alone
    fitting = [s for s in spans if read_span(s) <= (end - times.min()) / 10] or [spans[0]]
    usual = [s for s in fitting if read_span(s) <= _LONGEST_USUAL][-1]
    enough = min(max(_ENOUGH_EVENTS, len(times) / 100), len(times) / 20)
    longer = fitting[fitting.index(usual) :]
    return next(
        (s for s in longer if (times > end - 3 * read_span(s)).sum() >= 3 * enough), longer[-1]
    )
