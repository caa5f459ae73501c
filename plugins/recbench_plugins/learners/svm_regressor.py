"""The support-vector machine as a scikit-learn regressor."""

from dataclasses import dataclass

import numpy as np

from recbench import Array
from recbench_plugins.learners.regressor import Regressor

MAX_STEPS = 10
TOLERANCE = 0.005
"""Newton's method stops once a step moves the predictions by this share of y's deviation."""
CHUNK = 4096


@dataclass(eq=False, repr=False)
class SvmRegressor(Regressor):
    cost: float = 0.1
    epsilon: float = 0.1
    gamma: float | None = None
    landmarks: int = 96
    random_state: int | None = None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        self.gamma_ = self.gamma or 0.5 / X.shape[1]
        self.points_ = X[rng.choice(len(X), min(self.landmarks, len(X)), replace=False)]
        values, vectors = np.linalg.eigh(self._kernel(self.points_.astype(np.float64)))
        kept = values > 1e-5 * values[-1]
        self.map_ = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        self.coef_ = np.zeros(kept.sum())
        for _ in range(MAX_STEPS):
            hessian, gradient = self._derivatives(X, y, weights)
            step = np.linalg.solve(hessian, gradient)
            self.coef_ -= step
            if step @ hessian @ step <= 2 * self.cost * len(y) * TOLERANCE**2 * y.var():
                break

    def apply(self, X: Array) -> Array:
        dual = self.map_ @ self.coef_
        starts = range(0, len(X), CHUNK)
        return np.concatenate(
            [self._kernel(X[s : s + CHUNK].astype(np.float64)) @ dual for s in starts]
        )

    def _derivatives(self, X: Array, y: Array, weights: Array) -> tuple[Array, Array]:
        hessian, gradient = np.eye(len(self.coef_)), self.coef_.copy()
        for rows in (slice(start, start + CHUNK) for start in range(0, len(X), CHUNK)):
            mapped = self._kernel(X[rows]) @ self.map_
            errors = mapped @ self.coef_.astype(np.float32) - y[rows]
            excess = errors - np.clip(errors, -self.epsilon, self.epsilon)
            roots = np.sqrt(2 * self.cost * weights[rows] * (excess != 0))
            mapped *= roots[:, None]
            hessian += mapped.T @ mapped
            gradient += (roots * excess) @ mapped
        return hessian, gradient

    def _kernel(self, X: Array) -> Array:
        points = self.points_.astype(X.dtype)
        exponents = X @ (2 * self.gamma_ * points.T)
        exponents -= self.gamma_ * np.einsum("ij,ij->i", X, X)[:, None]
        exponents -= self.gamma_ * np.einsum("ij,ij->i", points, points)
        # The floor keeps products from becoming subnormal, which is slow.
        return np.asarray(np.exp(exponents.clip(-20, 0, out=exponents), out=exponents))
