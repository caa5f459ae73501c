"""How alike items are by their attributes, and whether attributes say anything at all."""

from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, Sparse, kernel
from recbench_plugins.ensembles.ranker.asking import Batch, Features

PAIRS = 5000
SHUFFLES = 20
DEVIATIONS = 4


def informative(features: Sparse, groups: Array, members: Array, rng: np.random.Generator) -> bool:
    """Whether members of a group, such as a user's items, are more alike than if shuffled."""
    order = np.lexsort((rng.random(len(groups)), groups))
    chosen = rng.permutation(np.flatnonzero(np.diff(groups[order]) == 0))[:PAIRS]
    codes, pairs = np.unique(members[order[np.stack([chosen, chosen + 1])]], return_inverse=True)
    rows = features[codes]

    def likeness(places: Array) -> float:
        return float((rows[places[pairs[0]]] * rows[places[pairs[1]]]).sum())

    chance = [likeness(rng.permutation(len(codes))) for _ in range(SHUFFLES)]
    return bool(
        likeness(np.arange(len(codes))) > np.mean(chance) + DEVIATIONS * np.std(chance) + 1e-3
    )


class Likeness:
    """Cosines between a candidate's attributes and those of the history's items."""

    shapes: ClassVar = {"rows": "items width"}

    def __init__(self, train: recbench.Ratings) -> None:
        self.rows = rows = train.item_side.features.copy()
        lengths = np.sqrt((rows * rows).sum(axis=1))
        rows.data /= np.maximum(lengths, 1e-12).repeat(np.diff(rows.indptr))

    def features(self, batch: Batch) -> Features:
        found = np.zeros((*batch.candidates.shape, len(batch.weights) + 1), np.float32)
        rows, width = (self.rows.indptr, self.rows.indices, self.rows.data), self.rows.shape[1]
        recbench.in_parallel(_cosines, rows, width, batch.weighed(), batch.candidates, found)
        names = [*batch.weights, "any"]
        return {f"like {way}": found[..., n] for n, way in enumerate(names)}


@kernel
def _cosines(
    first: int,
    step: int,
    rows: tuple[Array, Array, Array],
    width: int,
    history: tuple[Array, Array, Array],
    candidates: Array,
    found: Array,
) -> None:
    """With each weighted mean of the history; then the share of the candidate that any item has."""
    (starts, columns, values), (history_starts, items, weights) = rows, history
    ways = weights.shape[1]
    profile = np.zeros((width, ways), np.float32)
    for row in range(first, len(candidates), step):
        events = range(history_starts[row], history_starts[row + 1])
        for event in events:
            for n in range(starts[items[event]], starts[items[event] + 1]):
                for way in range(ways):
                    profile[columns[n], way] += weights[event, way] * values[n]
        for place, item in enumerate(candidates[row]):
            for n in range(starts[max(item, 0)], starts[item + 1]):
                for way in range(ways):
                    found[row, place, way] += profile[columns[n], way] * values[n]
                found[row, place, ways] += (profile[columns[n], 0] != 0) * values[n] ** 2
        for event in events:
            for n in range(starts[items[event]], starts[items[event] + 1]):
                for way in range(ways):
                    profile[columns[n], way] = 0
