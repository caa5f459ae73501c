"""The contract of a way to put users into groups."""

import numpy as np

from recbench.arrays import Sparse
from recbench.contracts.component import Component
from recbench.data.ratings import Ratings


class Grouping(Component):
    """Puts users into groups, from training ratings alone."""

    kind = "grouping"

    def memberships(self, train: Ratings, rng: np.random.Generator) -> Sparse:
        """A users × groups matrix: 0 or 1, or fuzzy rows that sum to 1. A row may be empty."""
        raise NotImplementedError(f"{self.name} must define memberships")

    def tolerated_share(self) -> float:
        """The share of a large group's members who may already know an item on its list."""
        return 0.0
