"""A bias for each user and each item."""

import numpy as np

import recbench
from recbench import Array, param


class Bias(recbench.Model):
    """r̂ = μ + bᵤ + bᵢ, with biases shrunk towards 0.

    Koren 2010, fitted by alternating least squares. A cold user or item has no bias. By default
    each side's damping is estimated from the data, as noise variance over bias variance.
    """

    weighted = True

    damping: float | None = param(
        None, gt=0, search=(0.5, 50), help="Ratings that earn half trust."
    )
    epochs: int = param(10, ge=1, help="Rounds of alternation.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        weights = np.ones(len(train)) if train.weights is None else train.weights
        self.mean_ = np.average(train.values.astype(np.float64), weights=weights)
        residuals = train.values - self.mean_
        sides = train.items.astype(np.intp), train.users.astype(np.intp)
        self.item_bias_, self.user_bias_ = biases = np.zeros(train.n_items), np.zeros(train.n_users)
        counts = [
            np.bincount(codes, weights, len(b)) for codes, b in zip(sides, biases, strict=True)
        ]
        for _ in range(self.epochs):
            for codes, bias, count in zip(sides, biases, counts, strict=True):
                residuals += bias[codes]
                totals = np.bincount(codes, weights * residuals, len(bias))
                damping = self.damping or _damping(totals, count, (weights * residuals**2).sum())
                bias[:] = totals / (count + damping)
                residuals -= bias[codes]

    def predict(self, pairs: recbench.Pairs) -> Array:
        return np.asarray(self.mean_ + self.user_bias_[pairs.users] + self.item_bias_[pairs.items])

    def cost(self, data: recbench.Ratings) -> float:
        return len(data) * self.epochs * 1e-8

    def features(self, pairs: recbench.Pairs) -> dict[str, Array]:
        return {
            "user bias": self.user_bias_[pairs.users],
            "item bias": self.item_bias_[pairs.items],
        }


def _damping(totals: Array, counts: Array, squares: float) -> float:
    """The estimate of a one-way analysis of variance."""
    totals, counts = totals[counts > 0], counts[counts > 0]
    between = (totals**2 / counts).sum()
    noise = (squares - between) / max(counts.sum() - len(counts), 1)
    signal = (between - len(counts) * noise) / counts.sum()
    return max(float(noise / signal), 1.0) if signal > 0 else np.inf


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Bias]
