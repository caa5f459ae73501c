"""One cut in time."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param


class Temporal(recbench.Splitter):
    """Cuts time once for everyone, and tests on what comes after.

    Rows with the same time stay on one side, so the share may differ a little from `test`.
    """

    test: float = param(0.2, gt=0, lt=1, help="Share of the rows to test on.")

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        times = times_of(ratings, self)
        position = min(round((1 - self.test) * len(times)), len(times) - 1)
        cut = np.partition(times, position)[position]
        tested = times >= cut if cut > times.min() else times > cut
        if not tested.any():
            raise recbench.UsageError(f"{self} cannot cut {ratings.name}: all its times are equal.")
        yield ~tested, tested


def times_of(ratings: recbench.Ratings, splitter: recbench.Splitter) -> Array:
    if ratings.times is None or not ratings.timed:
        lack = "no times" if ratings.times is None else "rows without a time"
        raise recbench.UsageError(
            f"The {splitter.name} split needs times, but {ratings.name} has {lack}. "
            "Name a time column with --columns, or use --split holdout."
        )
    return ratings.times


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [Temporal]
