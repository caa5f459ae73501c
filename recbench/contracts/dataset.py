"""The contract of data that has a name."""

from recbench.contracts.component import Component
from recbench.data.ratings import Ratings


class Dataset(Component):
    """Ratings, or a log of events, that have a name."""

    kind = "dataset"

    def load(self) -> Ratings:
        raise NotImplementedError(f"{self.name} must define load")
