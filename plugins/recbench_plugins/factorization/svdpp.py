"""SVD++."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import param
from recbench_plugins.factorization.factors import Factors, random_factors, random_rows
from recbench_plugins.factorization.sgd import SgdModel


class Svdpp(SgdModel):
    """r̂ = μ + bᵤ + bᵢ + qᵢ·(pᵤ + Σ yⱼ / √nᵤ), summing over the items j that u rated.

    Koren 2008. It visits one user's rows together, so the steps that all their yⱼ share are applied
    once per user, with the same result. Ratings are standardised. A cold user or item has zeros.
    """

    factors: int = param(32)
    learning_rate: float = param(0.007)
    regularization: float = param(0.04, search=(0.01, 0.2))

    def descend(self, train: recbench.Ratings, rng: np.random.Generator) -> Iterator[Factors]:
        from recbench_plugins.factorization.sgd_kernels import svdpp_epoch, with_implicit

        factors = random_factors(train, self.factors, self.initial_deviation, rng)
        implicit = random_rows(train.item_counts, self.factors, self.initial_deviation, rng)
        # Each user's rows together, still in their shuffled order.
        order = np.sort(train.users.astype(np.int64) * len(train) + np.arange(len(train))) % len(
            train
        )
        starts = np.concatenate([[0], train.user_counts.cumsum()])
        items, values = train.items[order], train.values[order]
        rates = np.array([self.learning_rate, self.regularization], np.float32)
        whole = factors._replace(users=factors.users.copy())
        while True:
            svdpp_epoch(
                *factors, implicit, rng.permutation(train.n_users), starts, items, values, *rates
            )
            with_implicit(factors.users, implicit, starts, items, whole.users)
            yield whole


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Svdpp]
