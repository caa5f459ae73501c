"""Groups by chance: the control for any other grouping."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.groupings.tastes import Detected, hard


class _Sized(recbench.Grouping):
    size: int | None = param(
        None, ge=1, help="Members in each group; 5 unless `clusters` is given."
    )
    clusters: int | None = param(None, ge=1, help="Number of groups.")


class Random(Detected, _Sized):
    """Random groups: of one size, leaving out the few users who remain, or of one number."""

    def __post_init__(self) -> None:
        if self.size and self.clusters:
            raise ValueError("takes size or clusters, not both")

    def memberships(self, train: recbench.Ratings, rng: np.random.Generator) -> recbench.Sparse:
        users = rng.permutation(np.flatnonzero(train.user_counts))
        if self.clusters:
            return hard(users, np.arange(len(users)) % self.clusters, train.n_users)
        size = self.size or 5
        users = users[: len(users) - len(users) % size]
        return hard(users, np.arange(len(users)) // size, train.n_users)

    def tolerated_share(self) -> float:
        return self.seen_share if self.clusters else 0


@recbench.hookimpl
def recbench_groupings() -> list[type[recbench.Grouping]]:
    return [Random]
