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
BINS = 64
BINNED_ROWS = 20_000
"""The edges of the bins come from about this many rows."""


@dataclass(eq=False, repr=False)
class XgboostRegressor(Regressor):
    options: dict[str, Any] | None = None
    rounds: int = 500
    validation: float = 0.1
    random_state: int | None = None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        held = rng.permutation(len(y)) < int(self.validation * len(y))
        # The more rows, the surer each tree, and the longer a step that it can take.
        rate = float(np.clip(np.sqrt(len(y)) / 5000, RATE, 3 * RATE))
        options: dict[str, Any] = {
            "eta": rate,
            "base_score": 0,
            "max_bin": BINS,
            "seed": recbench.draw_seed(rng),
            **(self.options or {}),
        }
        options["nthread"] = recbench.threads()
        # On one thread, since the bins' edges depend on how the rows are shared out.
        bins = xgboost.QuantileDMatrix(X[:: len(X) // BINNED_ROWS + 1], max_bin=BINS, nthread=1)
        train = xgboost.QuantileDMatrix(
            X[~held],
            y[~held],
            weight=weights[~held],
            max_bin=BINS,
            ref=bins,
            nthread=recbench.threads(),
        )
        self.trust_ = 1.0
        if not weights[held].any():
            self.booster_ = xgboost.train(options, train, self.rounds)
            return
        check = xgboost.DMatrix(X[held], y[held], weight=weights[held])
        patience = int(np.clip(PATIENCE * RATE / options["eta"], 10, PATIENCE))
        stop = xgboost.callback.EarlyStopping(rounds=patience, save_best=True)
        self.booster_ = xgboost.train(
            options,
            train,
            self.rounds,
            evals=[(check, "held")],
            callbacks=[stop],
            verbose_eval=False,
        )
        gains = weights[held] * (y[held] ** 2 - (y[held] - self.apply(X[held])) ** 2)
        self.trust_ = _trust(gains.astype(np.float64))

    def apply(self, X: Array) -> Array:
        return np.asarray(self.trust_ * self.booster_.inplace_predict(X))


def _trust(gains: Array) -> float:
    """0 up to a gain of one standard error, which early stopping finds in noise; 1 from three."""
    errors = gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12)
    return float(np.clip((errors - 1) / 2, 0, 1))
