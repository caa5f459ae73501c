"""Whole items, held out."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import param


class ColdItems(recbench.Splitter):
    """Tests on all the rows of a random share of the items. Lists rank those among themselves."""

    test: float = param(0.2, gt=0, lt=1, help="Share of the items to hold out.")

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[recbench.Split]:
        items = np.flatnonzero(ratings.item_counts)
        held = rng.permutation(items)[: round(self.test * len(items))]
        tested = np.isin(ratings.items, held)
        yield recbench.Split(~tested, tested, candidates=held)

    def resized(self, share: float, rows: recbench.Events) -> recbench.Splitter:
        return self.fresh({"test": share})


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [ColdItems]
