"""A learner's estimate of a base model's error."""

import numpy as np

import recbench
from recbench import Array

MAX_INPUT = 6
SAMPLE = 100_000
"""Rows that are enough for a mean and a deviation."""


class Correction:
    """Fits on standardised features and residuals, so that a learner's settings suit any scale."""

    def __init__(
        self, learner: recbench.Learner, features: Array, residuals: Array, rng: np.random.Generator
    ) -> None:
        sample = features[:: len(features) // SAMPLE + 1]
        self.centres = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        spreads = sample.std(axis=0, dtype=np.float64).astype(np.float32)
        self.spreads = np.where(spreads > 0, spreads, np.float32(1))
        self.scale = float(residuals.std(dtype=np.float64))
        self.regressor = learner.build(rng)
        self.regressor.fit(self._inputs(features), residuals / (self.scale or 1))

    def predict(self, features: Array) -> Array:
        return np.asarray(self.scale * self.regressor.predict(self._inputs(features)))

    def _inputs(self, features: Array) -> Array:
        """Columns past those that it was fitted on are ignored."""
        inputs = features[:, : len(self.centres)] - self.centres
        inputs /= self.spreads
        return np.asarray(inputs.clip(-MAX_INPUT, MAX_INPUT, out=inputs))
