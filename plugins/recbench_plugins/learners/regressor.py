"""What our scikit-learn regressors share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from recbench import Array


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass is a dataclass of its settings, with `learn` and `apply`."""

    random_state: int | None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        """All arrays are float32, and the weights have the mean 1."""
        raise NotImplementedError

    def apply(self, X: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(
            self, X, y, dtype=np.float32, order="C", y_numeric=True, force_writeable=True
        )
        weights = (
            np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        )
        weights = (weights / weights.mean()).astype(np.float32)
        self.learn(X, y.astype(np.float32), weights, np.random.default_rng(self.random_state))
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False, force_writeable=True)
        return np.asarray(self.apply(X), np.float64)
