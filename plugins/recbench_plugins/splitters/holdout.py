"""A random share of the rows."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param


class Holdout(recbench.Splitter):
    """Tests on a random share of the rows."""

    test: float = param(0.2, gt=0, lt=1, help="Share of the rows to test on.")
    repeats: int = param(1, ge=1, le=1000, help="Independent splits to average over.")

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        for _ in range(self.repeats):
            tested = np.arange(len(ratings)) < round(self.test * len(ratings))
            rng.shuffle(tested)
            yield ~tested, tested


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [Holdout]
