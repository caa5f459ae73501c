"""Bayesian personalised ranking."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.factorization.factors import FactorModel, random_factors


class Bpr(FactorModel):
    """bᵢ + pᵤ·qᵢ, fitted so that an item the user has outscores a random one that they lack.

    Rendle et al. 2009. An epoch takes one step on −ln σ(x̂ᵤᵢ − x̂ᵤⱼ) for each training row, and skips
    a j that the user has. A cold user gets the item biases, which follow popularity.
    """

    output = "score"

    factors: int = param(64, ge=1, le=4096, search=(16, 256), help="Length of each vector.")
    epochs: int = param(100, ge=1, search=(30, 200), help="Passes over the rows.")
    learning_rate: float = param(0.03, gt=0, search=(0.005, 0.1), help="Size of a step.")
    regularization: float = param(
        0.01, ge=0, search=(0.001, 0.05), help="Penalty on every parameter."
    )

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.factorization.sgd_kernels import bpr_epoch, mark_known

        factors = random_factors(train, self.factors, 0.01, rng)
        matrix = train.matrix()
        order = rng.permutation(len(train))
        users = np.repeat(np.arange(train.n_users, dtype=np.int32), train.user_counts)[order]
        liked = matrix.indices[order]
        rates = np.array([self.learning_rate, self.regularization], np.float32)
        for _ in range(self.epochs):
            others = rng.integers(train.n_items, size=len(train), dtype=np.int32)
            mark_known(matrix.indptr, matrix.indices, others, train.n_items)
            bpr_epoch(
                factors.users, factors.items, factors.item_bias, users, liked, others[order], *rates
            )
        self.keep(factors)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Bpr]
