"""The contract of a rule that turns members' scores into a group's list."""

from typing import ClassVar

import numpy as np

from recbench.arrays import Array
from recbench.contracts.component import Component
from recbench.data.events import Scale


class Aggregator(Component):
    """Define `aggregate`, or `select` if the list is built one item at a time.

    Both get members × items scores that lie on `scale`. The items come in the order that breaks
    ties, so among equals the first one wins.
    """

    kind = "aggregator"
    gives_rating: ClassVar[bool] = False
    """Whether `aggregate` turns ratings into a rating, which `rmse` and `mae` can score."""

    def aggregate(self, scores: Array, scale: Scale) -> Array:
        """The group's score for each item."""
        raise NotImplementedError(f"{self.name} must define aggregate or select")

    def select(self, scores: Array, scale: Scale, n: int) -> tuple[Array, Array]:
        """The columns of the group's best `n` items, in order, and the group's scores for them."""
        merged = np.asarray(self.aggregate(scores, scale), np.float64)
        columns = np.argsort(-merged, kind="stable")[:n]
        return columns, merged[columns]
