"""The global mean."""

import numpy as np

import recbench


class Mean(recbench.Model):
    """r̂ = μ, the mean of the training ratings, for every pair."""

    weighted = True

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        self.mean_ = np.average(train.values.astype(np.float64), weights=train.weights)

    def predict(self, pairs: recbench.Pairs) -> recbench.Array:
        return np.full(len(pairs), self.mean_)

    def cost(self, data: recbench.Ratings) -> float:
        return 0


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Mean]
