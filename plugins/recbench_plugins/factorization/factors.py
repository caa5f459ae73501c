"""Predicting from fitted factors."""

from typing import ClassVar, NamedTuple

import numpy as np

import recbench
from recbench import Array


class Factors(NamedTuple):
    """A pair's output is `user_bias + item_bias + users · items`. Rows are padded to lanes."""

    users: Array
    items: Array
    user_bias: Array
    item_bias: Array

    def predict(self, pairs: recbench.Pairs | recbench.Ratings) -> Array:
        from recbench_plugins.factorization.sgd_kernels import predict

        return predict(*self, pairs.users, pairs.items)


def random_factors(
    train: recbench.Ratings, rank: int, deviation: float, rng: np.random.Generator
) -> Factors:
    """A starting point. Cold rows are zero, and no training moves them."""
    recbench.require_memory(16 * rank * (train.n_users + train.n_items), "its factors")
    users, items = (
        random_rows(c, rank, deviation, rng) for c in (train.user_counts, train.item_counts)
    )
    return Factors(users, items, np.zeros(len(users), np.float32), np.zeros(len(items), np.float32))


def random_rows(counts: Array, rank: int, deviation: float, rng: np.random.Generator) -> Array:
    from recbench.lanes import padded

    rows, warm = padded(np.zeros((len(counts), rank), np.float32)), np.flatnonzero(counts)
    rows[warm, :rank] = np.float32(deviation) * rng.standard_normal((len(warm), rank), np.float32)
    return rows


class FactorModel(recbench.Model):
    """A subclass's `fit` sets `factors_`."""

    shapes: ClassVar = {
        "factors_.users": "users width%16",
        "factors_.items": "items width",
        "factors_.user_bias": "users",
        "factors_.item_bias": "items",
    }

    def keep(self, factors: Factors, mean: float = 0, deviation: float = 1) -> None:
        """Keep factors that were fitted to standardised values, in the units of the originals."""
        users, _, user_bias, item_bias = factors
        for part in (users, user_bias, item_bias):
            part *= deviation
        self.factors_, self.mean_ = factors, mean

    def predict(self, pairs: recbench.Pairs) -> Array:
        return np.asarray(self.factors_.predict(pairs) + np.float32(self.mean_))

    def scores(self, users: Array) -> Array:
        vectors, items, user_bias, item_bias = self.factors_
        scores: Array = vectors[users] @ items.T
        if item_bias.any():
            scores += item_bias
        if self.mean_ or user_bias.any():
            scores += (user_bias[users] + np.float32(self.mean_))[:, None]
        return scores
