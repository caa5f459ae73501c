"""Putting re-scored candidates above the rest of a row."""

import numpy as np

from recbench import Array


def reranked(scores: Array, candidates: Array, rescored: Array) -> Array:
    """`scores`, in which each row's `candidates` now have their `rescored` values.

    The other items keep their order, and are lowered as far as it takes to lie below every
    candidate. `candidates` and `rescored` are rows × n; a candidate of −1 is an empty place.
    A float32 `scores` is changed in place.
    """
    scores = np.asarray(scores, np.float32)
    filled = candidates >= 0
    cells = np.nonzero(filled)[0], candidates[filled]
    scores[cells] = -np.inf
    lowest = np.min(rescored, axis=1, where=filled, initial=np.inf).astype(np.float32)
    highest = scores.max(axis=1)
    over = np.flatnonzero(highest >= lowest)
    # A few units in the last place, so that rounding leaves no tie with a candidate.
    margin = 4 * np.spacing(np.abs(highest[over]) + np.abs(lowest[over]))
    drop = np.zeros(len(scores), np.float32)
    drop[over] = highest[over] - lowest[over] + margin
    scores -= drop[:, None]
    scores[cells] = rescored[filled]
    return scores
