"""Alternating least squares for interactions."""

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.factorization.factors import FactorModel, random_factors


class Als(FactorModel):
    """pᵤ·qᵢ, fitted to 1 where there is a training row and to 0 everywhere else.

    Hu, Koren and Volinsky 2008, with three conjugate-gradient steps for each vector (Takács et al.
    2011). A cold user or item scores 0.
    """

    output = "score"

    factors: int = param(64, ge=1, le=4096, search=(16, 192), help="Length of each vector.")
    epochs: int = param(15, ge=1, help="Rounds of alternation.")
    regularization: float | None = param(
        None, gt=0, search=(1, 200), help="Penalty on each vector; by default it follows the data."
    )
    confidence: float = param(4.0, ge=1, search=(1, 30), help="Weight of a 1, where a 0 weighs 1.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.factorization.als_kernels import improve

        # The penalty shrinks singular values, and those of mere noise grow like this.
        noise = sum(np.sqrt(c[c > 0].mean()) for c in (train.user_counts, train.item_counts))
        self.penalty_ = self.regularization or 0.6 * self.confidence * float(noise)
        factors = random_factors(train, self.factors, 0.01, rng)
        by_user = train.matrix()
        sides = (
            (by_user, factors.users, factors.items),
            (by_user.T.tocsr(), factors.items, factors.users),
        )
        for _ in range(self.epochs):
            for rows, own, other in sides:
                gram, weight = self._gram(other), np.float32(self.confidence)
                recbench.in_parallel(improve, own, other, gram, rows.indptr, rows.indices, weight)
        self.keep(factors)

    def history_scores(self, items: Array, values: Array) -> Array:
        everything = self.factors_.items
        known = everything[items]
        system = self._gram(everything) + (self.confidence - 1) * known.T @ known
        return np.asarray(everything @ np.linalg.solve(system, self.confidence * known.sum(axis=0)))

    def _gram(self, vectors: Array) -> Array:
        return np.asarray(
            vectors.T @ vectors + self.penalty_ * np.eye(vectors.shape[1]), np.float32
        )


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Als]
