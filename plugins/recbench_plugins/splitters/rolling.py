"""Walking forward in time."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import DAY, Array, calendar, param
from recbench_plugins.splitters.in_time import InTime


class _Windows(recbench.Splitter):
    windows: int = param(3, ge=1, le=1000, help="Number of windows.")
    span: str | None = param(None, help='Length of each, as "28d" or "6h"; it follows the data.')


class Rolling(InTime, _Windows):
    """Tests on each of the log's last windows of time, after training on all that came before it.

    The default span is the longest round one up to four weeks and a tenth of the log, or longer if
    a window would hold under 1,000 events or 1% of them. Spans of days end at midnight, UTC.
    """

    fixed_test = True

    def __post_init__(self) -> None:
        if self.span is not None:
            calendar.read_span(self.span)

    def split(self, ratings: recbench.Events, rng: np.random.Generator) -> Iterator[recbench.Split]:
        times = self.times_to_cut(ratings)
        span = calendar.read_span(self.span or calendar.usual_span(times))
        end = end_of(times, span if span % DAY == 0 else 0)
        for back in range(self.windows, 0, -1):
            window = self.window(ratings, end - back * span, end - (back - 1) * span)
            if window.train.any() and window.test.mean() > 0.5 and _is_imported(times):
                self.refuse_crowded_day(ratings, window.test)
            yield window

    def settled(self, rows: recbench.Events) -> recbench.Splitter:
        span = self.span or calendar.usual_span(self.times_to_cut(rows))
        return self.fresh({"windows": self.windows, "span": span})

    def validation(self) -> recbench.Splitter:
        return self.fresh({"windows": 1})


def end_of(times: Array, span: float) -> float:
    """Just after the last event: at midnight, for a span of a day or more."""
    step = DAY if span >= DAY else 1
    return float((times.max() // step + 1) * step)


def _is_imported(times: Array) -> bool:
    """Whether one day of a long log holds most of it."""
    return bool(np.ptp(times) > 10 * DAY and np.mean(times // DAY == np.median(times) // DAY) > 0.5)


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [Rolling]
