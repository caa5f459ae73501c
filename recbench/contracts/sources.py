"""The contracts that produce data: datasets, splitters and groupings."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.component import Component
from recbench.data.ratings import Ratings


class Dataset(Component):
    """Ratings that have a name."""

    kind = "dataset"

    def load(self) -> Ratings:
        raise NotImplementedError(f"{self.name} must define load")


class Splitter(Component):
    """Divides ratings into folds."""

    kind = "splitter"

    def split(self, ratings: Ratings, rng: np.random.Generator) -> Iterable[tuple[Array, Array]]:
        """The training rows and the test rows of each fold, as masks or as indices."""
        raise NotImplementedError(f"{self.name} must define split")

    def validation(self) -> Splitter:
        """The splitter whose first fold tuning makes out of a fold's training rows."""
        return self


class Grouping(Component):
    """Puts users into groups, from training ratings alone."""

    kind = "grouping"

    def memberships(self, train: Ratings, rng: np.random.Generator) -> Sparse:
        """A users × groups matrix: 0 or 1, or fuzzy rows that sum to 1. A row may be empty."""
        raise NotImplementedError(f"{self.name} must define memberships")

    def tolerated_share(self) -> float:
        """The share of a large group's members who may already know an item on its list."""
        return 0.0
