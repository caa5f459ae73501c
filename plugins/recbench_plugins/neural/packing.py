"""Sequences of any length, laid out in rows of one width."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recbench import Array


class Sequences(NamedTuple):
    """One sequence after another. An item is its row in the network's table."""

    items: Array
    lengths: Array

    def packed(self, width: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Every step from an item to the next: the item, its position and the next, in rows.

        The sequences are shuffled, joined end to end and cut every `width` steps, so nothing is
        padded and the cuts fall elsewhere in each epoch. Positions start again at each sequence
        and each cut. The last row is filled up from the first.
        """
        order = rng.permutation(len(self.lengths))
        steps = np.maximum(self.lengths - 1, 0)[order]
        taken = np.arange(steps.sum()) - np.repeat(steps.cumsum() - steps, steps)
        places = np.repeat((self.lengths.cumsum() - self.lengths)[order], steps) + taken
        rows = rng.permutation(-(-len(taken) // width))
        cells = (rows[:, None] * width + np.arange(width)) % max(len(taken), 1)
        positions = np.minimum(taken[cells], np.arange(width))
        return self.items[places[cells]], positions, self.items[places[cells] + 1]

    def endings(self, width: int, size: int) -> Iterator[tuple[Array, Array, Array]]:
        """Batches of about `size` cells: which sequences, their last items, and the positions.

        Sequences of like length go together, and end in the last column. The few cells before a
        shorter one are at position 0, which hides them from it. Empty sequences are left out.
        """
        ends, kept = self.lengths.cumsum(), np.minimum(self.lengths, width)
        waiting = np.argsort(-kept, kind="stable")[: np.count_nonzero(kept)]
        while len(waiting):
            longest = kept[waiting[0]]
            rows, waiting = np.split(waiting, [max(size // longest, 1)])
            positions = np.maximum(np.arange(longest) - longest + kept[rows, None], 0)
            yield rows, self.items[(ends - kept)[rows, None] + positions], positions


def so_far(values: Array, positions: Array) -> Array:
    """Cells × width: for each cell of some rows, its sequence's values up to it, and zeros."""
    columns = np.arange(values.shape[1], dtype=np.int16)
    since = (columns - positions).astype(np.int16)[:, :, None]
    within = (since <= columns) & (columns <= columns[:, None])
    return np.asarray(values[:, None] * within).reshape(-1, len(columns))
