"""A low-pass filter on the graph of users and items."""

from typing import ClassVar, Self

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.linear.catalogue import WarmItems
from recbench_plugins.linear.rehearsing import Trial, climb

ALPHA, ALPHAS = 0.3, (0.03, 0.1, 0.3, 1.0, 3.0)
BETA, BETAS = 0.4, (0.0, 0.2, 0.4, 0.6, 0.8)
CLEARLY = 1.05
MAX_RANK = 512
MAX_CELLS = 40_000_000
"""The default rank keeps rank × (users + items) below this."""


class GraphFilter(recbench.Model):
    """A history r scores r Dᵢ^−β (RᵀR + αVVᵀ) Dᵢ^β, where R = Dᵤ^−½ X Dᵢ^−½.

    GF-CF (Shen et al. 2021), with ChebyCF's power of the degrees (Kim et al. 2025). V is R's
    leading right singular vectors. RᵀR is applied as two steps through the users, so there is no
    table of items × items. α = 0.3 and β = 0.4, unless others gain 5% in a rehearsal. A cold user
    or item scores 0.
    """

    output = "score"
    shapes: ClassVar = {
        "by_user_": "holders -> warm",
        "by_item_": "warm -> holders",
        "vectors_": "warm rank",
        "warm_.items": "warm",
    }

    rank: int | None = param(
        None, ge=0, le=4096, search=(8, 512), help="Columns of V; by default it follows the data."
    )
    alpha: float | None = param(
        None, ge=0, search=(0.02, 3), help="Weight of the singular vectors; or rehearsed."
    )
    beta: float | None = param(
        None, ge=0, le=2, search=(0, 0.8), help="Power of an item's popularity; or rehearsed."
    )
    fading: float = recbench.Fading.param()

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.linear.graph import leading_vectors, rows_of

        vector_rng, trial_rng = rng.spawn(2)
        self.alpha_, self.beta_ = self._rehearsed(train, trial_rng)
        self.fading_ = recbench.Fading.of(train, self.fading)
        self.warm_ = WarmItems(np.flatnonzero(train.item_counts), train)
        self.degrees_ = train.item_counts[self.warm_.items].astype(np.float32)
        degrees = train.user_counts[train.users] * train.item_counts[train.items]
        graph = train.matrix(degrees**-0.5)[np.flatnonzero(train.user_counts)][:, self.warm_.items]
        self.by_user_, self.by_item_ = rows_of(graph), rows_of(graph.T.tocsr())
        rank = self._rank(train) if self.alpha_ else 0
        self.vectors_ = leading_vectors(self.by_user_, self.by_item_, rank, vector_rng)

    def scores_for(self, histories: recbench.Histories) -> Array:
        from recbench_plugins.linear.graph import add_two_steps, rows_of

        scales = self.degrees_ ** np.float32(self.beta_)
        signals = self.fading_.matrix(histories.ratings)[:, self.warm_.items]
        signals.data /= scales[signals.indices]
        scores = (np.float32(self.alpha_) * (signals @ self.vectors_)) @ self.vectors_.T
        recbench.in_parallel(add_two_steps, rows_of(signals), self.by_item_, self.by_user_, scores)
        scores *= scales
        return self.fading_.lifted(self.warm_.spread(scores))

    def settled(self) -> Self:
        return self.fresh({"alpha": self.alpha_, "beta": self.beta_})

    def cost(self, data: recbench.Ratings) -> float:
        return (
            1.5e-8 * len(data) * (self._rank(data) + 50) * (1 + (None in (self.alpha, self.beta)))
        )

    def _rank(self, train: recbench.Ratings) -> int:
        sizes = np.count_nonzero(train.user_counts), np.count_nonzero(train.item_counts)
        usual = min(min(sizes) // 16 + 1, MAX_RANK, MAX_CELLS // max(sum(sizes), 1))
        return int(usual if self.rank is None else self.rank)

    def _rehearsed(self, train: recbench.Ratings, rng: np.random.Generator) -> tuple[float, float]:
        alpha = ALPHA if self.alpha is None else self.alpha
        beta = BETA if self.beta is None else self.beta
        if None not in (self.alpha, self.beta) or not (trial := Trial.of(train, rng)):
            return alpha, beta
        model = self.fresh({"alpha": alpha, "beta": beta}).fitted(trial.train, rng)

        def mark(alpha: float, beta: float) -> Array:
            model.alpha_, model.beta_ = alpha, beta
            return trial.ndcgs(model)

        marks = usual = mark(alpha, beta)
        best_alpha, best_beta = alpha, beta
        if self.beta is None:
            best_beta, marks = climb(BETAS, beta, marks, lambda value: mark(alpha, value))
        if self.alpha is None:
            best_alpha, marks = climb(ALPHAS, alpha, marks, lambda value: mark(value, best_beta))
        return (best_alpha, best_beta) if marks.sum() > CLEARLY * usual.sum() else (alpha, beta)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [GraphFilter]
