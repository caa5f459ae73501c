"""Probabilistic matrix factorisation."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import param
from recbench_plugins.factorization.factors import Factors, random_factors
from recbench_plugins.factorization.sgd import SgdModel


class Pmf(SgdModel):
    """r̂ = μ + bᵤ + bᵢ + pᵤ·qᵢ, fitted by stochastic gradient descent.

    Mnih and Salakhutdinov 2007, as Zhang et al. 2023 train it (Eq. 1–3, with the sign of the error
    corrected). Each row's term is ½(r − r̂)² + ½λ(|pᵤ|² + |qᵢ|² + bᵤ² + bᵢ²). Unlike the paper, it
    trains on standardised ratings, so its settings suit any scale. A cold user or item has zeros.
    """

    weighted = True

    biases: bool = param(True, help="Without them, the model is the paper's Eq. 1.")
    tolerance: float = param(0.0, ge=0, help="Stop once the objective per row changes by less.")

    def descend(self, train: recbench.Ratings, rng: np.random.Generator) -> Iterator[Factors]:
        from recbench.lanes import WIDTH
        from recbench_plugins.factorization.sgd_kernels import pmf_epoch

        factors = random_factors(train, self.factors, self.initial_deviation, rng)
        weights = None if train.weights is None else train.weights / train.weights.mean()
        rate = np.float32(self.learning_rate)
        rates = rate, rate * self.biases, np.float32(self.regularization)
        rows = train.users, train.items, train.values, weights
        before, lanes = np.inf, (0,) * (factors.users.shape[1] // WIDTH)
        while True:
            squares = pmf_epoch(*factors, *rows, *rates, lanes)
            yield factors
            if self.tolerance:
                objective = (squares + self.regularization * _penalty(factors, train)) / (
                    2 * len(train)
                )
                if abs(before - objective) < self.tolerance:
                    return
                before = objective


def _penalty(factors: Factors, train: recbench.Ratings) -> float:
    users = (factors.users**2).sum(axis=1) + factors.user_bias**2
    items = (factors.items**2).sum(axis=1) + factors.item_bias**2
    return float(users @ train.user_counts + items @ train.item_counts)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Pmf]
