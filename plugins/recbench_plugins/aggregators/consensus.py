"""Rules that weigh every member's score."""

import numpy as np

import recbench
from recbench import Array, Scale, param


class Average(recbench.Aggregator):
    """The mean of the members' scores."""

    gives_rating = True

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        return np.asarray(scores.mean(axis=0))


class Multiplicative(recbench.Aggregator):
    """The product of the members' scores, shown as their geometric mean.

    A scale that starts below 0 is first shifted to start there.
    """

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        shift = min(scale[0], 0)
        logs = np.log(np.maximum(scores - shift, 1e-30)).mean(axis=0)
        return np.asarray(np.exp(logs.round(12)) + shift)  # rounded, so that equal products tie


class AverageWithoutMisery(recbench.Aggregator):
    """The mean, among items that no member scores below a threshold.

    The other items have no score. They come last, and only where the list would be too short.
    """

    threshold: float | None = param(None, help="By default a third of the way up the scale.")

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        low, high = scale
        threshold = low + (high - low) / 3 if self.threshold is None else self.threshold
        return np.where(scores.min(axis=0) >= threshold, scores.mean(axis=0), -np.inf)


@recbench.hookimpl
def recbench_aggregators() -> list[type[recbench.Aggregator]]:
    return [Average, Multiplicative, AverageWithoutMisery]
