"""The same list for everyone."""

import numpy as np

import recbench
from recbench import Array, param


class SameForAll(recbench.Model):
    """A subclass's `fit` hands the scores to `keep`."""

    output = "score"

    def predict(self, pairs: recbench.Pairs) -> Array:
        return np.asarray(self.row_[pairs.items])

    def scores(self, users: Array) -> Array:
        return np.tile(self.row_, (len(users), 1))

    def list_scores(self, users: Array) -> Array:
        return np.broadcast_to(self.row_, (len(users), len(self.row_)))

    def scores_for(self, histories: recbench.Histories) -> Array:
        return self.list_scores(histories.users)

    def covers(self, users: Array) -> Array:
        return np.ones(len(users), bool)

    def cost(self, data: recbench.Ratings) -> float:
        return 0

    def keep(self, row: Array) -> None:
        self.row_ = row.astype(np.float32)


class Popular(SameForAll):
    """Scores an item by how many users like it in training, for any user."""

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        self.keep(train.item_counts)


class Trending(SameForAll):
    """As `popular`, with a like's weight halved for each half-life of its age.

    By default the half-life is the one that best foretells the last weeks of training. This is the
    list that any model gives to a user of whom it knows nothing.
    """

    needs = ("times",)

    half_life: float | None = param(None, gt=0, search=(0.5, 365), help="In days.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        self.keep(recbench.trending(train, self.half_life and self.half_life * recbench.DAY))


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Popular, Trending]
