"""AdaBoost.R2 as a scikit-learn regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from recbench import Array
from recbench_plugins.learners.regressor import Regressor
from recbench_plugins.learners.scikit import reseeded


@dataclass(eq=False, repr=False)
class AdaBoostR2(Regressor):
    estimator: Any = None
    rounds: int = 10
    shrinkage: float = 0.02
    random_state: int | None = None

    def learn(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        self.row_weights_ = weights / weights.sum(dtype=np.float64)
        self.members_: list[Any] = []
        says: list[float] = []
        for _ in range(self.rounds):
            member = self._member(X, y, rng)
            errors = np.abs(member.predict(X) - y)
            losses = errors / (errors.max() or 1)
            loss = float(np.clip(self.row_weights_ @ losses, 1e-12, 1))
            if loss >= 0.5 and says:
                break
            beta = min(loss, 0.499) / (1 - min(loss, 0.499))  # a poor first member must serve
            self.members_.append(member)
            says.append(np.log(1 / beta))
            self.row_weights_ *= beta ** ((1 - losses) * self.shrinkage)
            self.row_weights_ /= self.row_weights_.sum()
        self.member_weights_ = np.array(says) / sum(says)

    def apply(self, X: Array) -> Array:
        pairs = zip(self.member_weights_, self.members_, strict=True)
        return np.asarray(sum(weight * member.predict(X) for weight, member in pairs))

    def _member(self, X: Array, y: Array, rng: np.random.Generator) -> Any:
        member = reseeded(self.estimator, rng)
        if has_fit_parameter(member, "sample_weight"):
            return member.fit(X, y, sample_weight=self.row_weights_ * len(y))
        rows = rng.choice(len(y), len(y), p=self.row_weights_)
        return member.fit(X[rows], y[rows])
