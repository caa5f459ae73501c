"""A random share of the rows."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param


class AtRandom(recbench.Splitter):
    """Does not respect time, so a test pair's time says much about its neighbours in training."""

    times: bool = param(False, help="Tell the model each test pair's time.")

    @property
    def gives_times(self) -> bool:
        return self.times


class _Share(recbench.Splitter):
    test: float = param(0.2, gt=0, lt=1, help="Share of the rows to test on.")
    repeats: int = param(1, ge=1, le=1000, help="Independent splits to average over.")


class Holdout(AtRandom, _Share):
    """Tests on a random share of the rows."""

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        for _ in range(self.repeats):
            tested = np.arange(len(ratings)) < round(self.test * len(ratings))
            rng.shuffle(tested)
            yield ~tested, tested

    def resized(self, share: float, rows: recbench.Events) -> recbench.Splitter:
        return self.fresh({"test": share})


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [Holdout]
