"""The items that have a training row, which may be few of the codes."""

import numpy as np

import recbench
from recbench import Array


class WarmItems:
    def __init__(self, items: Array, train: recbench.Ratings) -> None:
        self.items = items
        self.places = np.full(train.n_items, -1, np.int32)
        """Each code's place in `items`, or -1."""
        self.places[items] = np.arange(len(items))

    def __len__(self) -> int:
        return len(self.items)

    def spread(self, scores: Array) -> Array:
        """A block over these items as one over all codes, with 0 for the others."""
        whole = np.zeros((len(scores), len(self.places)), np.float32)
        # A fold's warm items come first, and a slice is many times quicker to fill.
        in_front = np.array_equal(self.items, np.arange(len(self)))
        whole[:, slice(len(self)) if in_front else self.items] = scores
        return whole
