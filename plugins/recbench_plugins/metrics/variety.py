"""How far lists reach beyond the best-known items."""

import numpy as np

import recbench
from recbench import Array, Lists


class Coverage(recbench.RankingMetric):
    """The share of the catalogue that is on some list. It has no interval."""

    def score(self, outcome: Lists) -> float:
        listed = np.bincount(outcome.items[outcome.items >= 0])
        return int(np.count_nonzero(listed)) / len(outcome.popularity)


class Novelty(recbench.RankingMetric):
    """The mean, over a list, of −log₂ of the share of training users who have the item."""

    def statistics(self, outcome: Lists) -> Array:
        listed = outcome.items >= 0
        surprise = -np.log2(outcome.popularity)[outcome.items] * listed
        return outcome.means(surprise.sum(axis=1) / np.maximum(listed.sum(axis=1), 1))


@recbench.hookimpl
def recbench_metrics() -> list[type[recbench.Metric]]:
    return [Coverage, Novelty]
