"""The same list for everyone."""

import numpy as np

import recbench
from recbench import Array


class Popular(recbench.Model):
    """Scores an item by its number of training rows, for any user."""

    output = "score"

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        self.counts_ = train.item_counts.astype(np.float32)

    def predict(self, pairs: recbench.Pairs) -> Array:
        return np.asarray(self.counts_[pairs.items])

    def scores(self, users: Array) -> Array:
        return np.tile(self.counts_, (len(users), 1))

    def history_scores(self, items: Array, values: Array) -> Array:
        return self.counts_


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Popular]
