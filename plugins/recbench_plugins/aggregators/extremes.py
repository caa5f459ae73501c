"""Rules that let one member decide."""

import numpy as np

import recbench
from recbench import Array, Scale


class LeastMisery(recbench.Aggregator):
    """The lowest of the members' scores."""

    gives_rating = True

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        return np.asarray(scores.min(axis=0))


class MostPleasure(recbench.Aggregator):
    """The highest of the members' scores."""

    gives_rating = True

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        return np.asarray(scores.max(axis=0))


@recbench.hookimpl
def recbench_aggregators() -> list[type[recbench.Aggregator]]:
    return [LeastMisery, MostPleasure]
