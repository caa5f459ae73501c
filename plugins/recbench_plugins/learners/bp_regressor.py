"""The network as a scikit-learn regressor."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from recbench import Array
from recbench.lanes import padded
from recbench_plugins.learners import bp_kernels as kernels
from recbench_plugins.learners.regressor import Regressor


@dataclass(eq=False, repr=False)
class BpRegressor(Regressor):
    shapes: ClassVar = {"layers_": "inputs hidden%16"}

    hidden: int = 100
    activation: str = "tanh"
    epochs: int = 12
    learning_rate: float = 0.003
    regularization: float = 1e-5
    batch: int = 200
    random_state: int | None = None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        inputs = X.shape[1]
        # The output layer starts at 0, so that too few rows leave the prediction near 0.
        layers = np.zeros((inputs + 3, self.hidden))
        layers[: inputs + 1] = rng.normal(0, 1 / np.sqrt(2 * inputs), (inputs + 1, self.hidden))
        self.layers_ = padded(layers)
        moments = np.zeros((2, *self.layers_.shape), np.float32)
        steps = -(-len(y) // self.batch)
        rates = np.linspace(self.learning_rate, 0, self.epochs * steps, endpoint=False)
        for epoch in range(self.epochs):
            rows = X, y, weights, rng.permutation(len(y)), self.batch
            adam = moments, rates, epoch * steps, np.float32(self.regularization)
            kernels.train(self.layers_, self.hidden, self._logistic, *rows, *adam)

    def apply(self, X: Array) -> Array:
        return kernels.predict(self.layers_, self._logistic, X)

    @property
    def _logistic(self) -> bool:
        return self.activation == "logistic"
