"""Rules from elections."""

import numpy as np

import recbench
from recbench import Array, Scale, param


class Borda(recbench.Aggregator):
    """Each member gives an item a point for every item below it, and half a point for a tie."""

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        return np.asarray(points(scores).sum(axis=0))


class Copeland(recbench.Aggregator):
    """The items that an item beats by majority, less those that beat it."""

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        places = (2 * points(scores)).astype(np.min_scalar_type(2 * scores.shape[1]))
        votes = np.zeros((scores.shape[1],) * 2, np.min_scalar_type(len(scores)))
        for member in places:
            votes += member[:, None] > member
        wins = votes > votes.T
        return np.asarray(wins.sum(axis=1) - wins.sum(axis=0))


class Approval(recbench.Aggregator):
    """The number of members who score the item above a threshold."""

    threshold: float | None = param(None, help="By default the middle of the scale.")

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        threshold = sum(scale) / 2 if self.threshold is None else self.threshold
        return np.asarray((scores > threshold).sum(axis=0))


def points(scores: Array) -> Array:
    """Each member's Borda points for each item."""
    return np.array(
        [
            (np.searchsorted(ordered, row, "left") + np.searchsorted(ordered, row, "right") - 1) / 2
            for row, ordered in zip(scores, np.sort(scores, axis=1), strict=True)
        ]
    )


@recbench.hookimpl
def recbench_aggregators() -> list[type[recbench.Aggregator]]:
    return [Borda, Copeland, Approval]
