"""Picking the best few of many scores."""

import numpy as np

from recbench.arrays import Array
from recbench.compute.compiling import kernel


@kernel
def select_best(
    first: int,
    step: int,
    scores: Array,
    starts: Array,
    excluded: Array,
    keys: Array,
    salts: Array,
    best: Array,
) -> None:
    """Fill each row of `best` with its best columns, by score and then by `keys * salt`."""
    n = best.shape[1]
    barred = np.full(scores.shape[1], -1, np.int32)
    # A heap whose root is the worst item kept so far.
    values, ties, items = np.empty(n), np.empty(n, np.uint32), np.empty(n, np.int32)
    for row in range(first, len(scores), step):
        for position in range(starts[row], starts[row + 1]):
            barred[excluded[position]] = row
        values[:], ties[:], items[:] = -np.inf, 0, -1
        floor = -np.inf
        for item in range(scores.shape[1]):
            value = scores[row, item]
            if value >= floor and barred[item] != row:
                tie = np.uint32(keys[item] * salts[row])
                if value > floor or tie > ties[0]:
                    _replace_root(values, ties, items, n, np.float64(value), tie, np.int32(item))
                    floor = values[0]
        for last in range(n - 1, -1, -1):
            best[row, last] = items[0]
            _replace_root(values, ties, items, last, values[last], ties[last], items[last])


@kernel
def _replace_root(
    values: Array,
    ties: Array,
    items: Array,
    size: int,
    value: float,
    tie: np.uint32,
    item: np.int32,
) -> None:
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        other = min(child + 1, size - 1)
        if values[other] < values[child] or (
            values[other] == values[child] and ties[other] < ties[child]
        ):
            child = other
        if value < values[child] or (value == values[child] and tie <= ties[child]):
            break
        values[hole], ties[hole], items[hole] = values[child], ties[child], items[child]
        hole = child
    values[hole], ties[hole], items[hole] = value, tie, item
