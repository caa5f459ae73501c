"""Bayesian probabilistic matrix factorisation."""

from typing import Self

import numpy as np

import recbench
from recbench import Array, param

DRAW_BYTES = 1 << 30
MIN_DRAWS = 8


class Bpmf(recbench.Model):
    """The posterior mean of μ + bᵤ + bᵢ + pᵤ·qᵢ, by Gibbs sampling. It needs no tuning.

    Salakhutdinov and Mnih 2008, with a learned precision for each dimension. Who rated what sets
    the prior means: a user's is the sum of a learned vector for each item that they rated, over
    √count, and an item's likewise. Each user and item also scales the noise. A cold user or item
    is the average one. The result is the same on any number of threads.
    """

    factors: int | None = param(
        None, ge=1, le=254, help="Length of each vector; by default 14 or 30."
    )
    sweeps: int = param(150, ge=1, help="Gibbs sweeps, of which the first eighth are discarded.")
    draws: int = param(
        64, ge=1, help="Evenly spaced sweeps to keep; fewer if they would pass 1 GiB."
    )

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.factorization.gibbs import Chain

        train, self.mean_, self.scale_ = train.standardised()
        rows = np.count_nonzero(train.user_counts) + np.count_nonzero(train.item_counts)
        # With the bias and the target beside them, these ranks fill whole vector registers.
        self.rank_ = self.factors or (30 if len(train) >= 50 * rows else 14)
        chain = Chain(train, self.rank_, rng)
        size = chain.users.vectors.nbytes + chain.items.vectors.nbytes
        draws = min(self.draws, max(MIN_DRAWS, DRAW_BYTES // size))
        recbench.require_memory(size * (draws + 6), "its draws")
        kept = np.unique(np.linspace(self.sweeps - 1, self.sweeps // 8, draws).round())
        self.posterior_ = chain.run(self.sweeps, kept.astype(int).tolist())

    def predict(self, pairs: recbench.Pairs) -> Array:
        return np.asarray(self.mean_ + self.scale_ * self.posterior_.moments(pairs)[0])

    def scores(self, users: Array) -> Array:
        return np.asarray(self.mean_ + self.scale_ * self.posterior_.scores(users))

    def deviation(self, pairs: recbench.Pairs) -> Array:
        variance = self.posterior_.moments(pairs)[1] + self.posterior_.noise(pairs)
        return np.asarray(self.scale_ * np.sqrt(variance))

    def features(self, pairs: recbench.Pairs) -> dict[str, Array]:
        doubt, noise = self.posterior_.moments(pairs)[1], self.posterior_.noise(pairs)
        return {"doubt": self.scale_ * np.sqrt(doubt), "noise": self.scale_ * np.sqrt(noise)}

    def settled(self) -> Self:
        return self.fresh({"factors": self.rank_})


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Bpmf]
