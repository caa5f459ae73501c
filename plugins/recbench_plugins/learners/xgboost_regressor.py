"""xgboost with early stopping, as a scikit-learn regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

import recbench
from recbench import Array
from recbench_plugins.learners.regressor import Regressor

RATE = 0.05
PATIENCE = 25
"""Trees without a gain before it stops, at `RATE`; fewer at a higher rate."""
RIDGE_ROWS = 4000
"""A slope earns half trust from this many rows."""
COMMITTEE_ROWS = 100_000
"""The members together see no more rows than this, since only a small slice is unsure."""
BINS = 64
BINNED_ROWS = 20_000
"""The edges of the bins come from about this many rows."""


@dataclass(eq=False, repr=False)
class XgboostRegressor(Regressor):
    options: dict[str, Any] | None = None
    rounds: int = 500
    validation: float = 0.1
    linear: bool = False
    committee: int = 1
    random_state: int | None = None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        # The more rows, the surer each tree, and the longer a step that it can take.
        rate = float(np.clip(np.sqrt(len(y)) / 5000, RATE, 3 * RATE))
        options = {"eta": rate, "base_score": 0, "max_bin": BINS, **(self.options or {})}
        options["nthread"] = recbench.threads()
        # On one thread, since the bins' edges depend on how the rows are shared out.
        bins = xgboost.QuantileDMatrix(X[:: len(X) // BINNED_ROWS + 1], max_bin=BINS, nthread=1)
        places, size = rng.permutation(len(y)), int(self.validation * len(y))
        count = min(self.committee, COMMITTEE_ROWS // len(y), len(y) // max(size, 1))
        members = [
            _Member(
                *(X, y, weights, (n * size <= places) & (places < (n + 1) * size), bins),
                options | {"seed": recbench.draw_seed(rng)},
                self.linear,
            )
            for n in range(max(count, 1))
        ]
        rounds, self.trust_ = self._grow(members, options["eta"])
        self.boosters_ = [member.booster[:rounds] for member in members]
        self.slopes_ = np.mean([member.slopes for member in members], axis=0)

    def apply(self, X: Array) -> Array:
        trees = np.mean([booster.inplace_predict(X) for booster in self.boosters_], axis=0)
        return np.asarray(self.trust_ * (_line(X, self.slopes_) + trees))

    def _grow(self, members: list["_Member"], rate: float) -> tuple[int, float]:
        """Add trees to all the members in step. Gives the best number, and the trust in it."""
        patience = np.clip(PATIENCE * RATE / rate, 10, PATIENCE)
        rounds, best, trust = self.rounds, -np.inf, 1.0
        for done in range(self.rounds):
            gains = np.concatenate([member.grow(done) for member in members], dtype=np.float64)
            if not len(gains):
                continue
            if gains.mean() > best:
                rounds, best, trust = done + 1, gains.mean(), _trust(gains)
            elif done + 1 >= rounds + patience:
                break
        return rounds, trust


class _Member:
    """A line and trees, which are fitted on the rows that are not `held`."""

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array,
        held: Array,
        bins: xgboost.DMatrix,
        options: dict[str, Any],
        linear: bool,
    ) -> None:
        inputs, self.slopes = X[~held], np.zeros(X.shape[1], np.float32)
        if linear:
            self.slopes = _ridge(inputs, y[~held], weights[~held])
        left = y - _line(X, self.slopes)
        shared = {"max_bin": BINS, "ref": bins, "nthread": options["nthread"]}
        self.train = xgboost.QuantileDMatrix(inputs, left[~held], weight=weights[~held], **shared)
        self.check = xgboost.DMatrix(X[held], nthread=options["nthread"])
        self.held = y[held], left[held], weights[held]
        self.booster = xgboost.Booster(options, [self.train, self.check])

    def grow(self, done: int) -> Array:
        """Add a tree. Gives how far each held row's squared error is below that of predicting 0."""
        self.booster.update(self.train, done)
        y, left, weights = self.held
        errors = left - self.booster.predict(self.check) if len(y) else left
        return np.asarray(weights * (y**2 - errors**2))


def _line(X: Array, slopes: Array) -> Array:
    """Not through BLAS, whose sums depend on the number of threads."""
    return np.asarray(np.einsum("ij,j->i", X, slopes))


def _ridge(X: Array, y: Array, weights: Array) -> Array:
    """In float64, so that the order of BLAS's sums is lost in rounding the slopes."""
    sums = np.zeros((X.shape[1] + 1,) * 2)
    for block in recbench.blocks(len(y), 16 * X.shape[1]):
        rows = np.column_stack([X[block], y[block]]) * np.sqrt(weights[block, None], dtype=float)
        sums += rows.T @ rows
    gram = sums[:-1, :-1]
    penalty = np.diag(RIDGE_ROWS * gram.diagonal() / len(y) + 1e-9)
    return np.linalg.solve(gram + penalty, sums[:-1, -1]).astype(np.float32)


def _trust(gains: Array) -> float:
    """0 up to a gain of one standard error, which early stopping finds in noise; 1 from three."""
    errors = gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12)
    return float(np.clip((errors - 1) / 2, 0, 1))
