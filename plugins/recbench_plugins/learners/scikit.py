"""Any scikit-learn regressor as a learner."""

from typing import Any

import numpy as np

import recbench
from recbench import param


class Scikit(recbench.Learner):
    """A regressor that the user built."""

    regressor: Any = param(help="It is cloned and seeded for each fit.")

    def build(self, rng: np.random.Generator) -> Any:
        return reseeded(self.regressor, rng)


def reseeded(regressor: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy in which every `random_state` comes from `rng`."""
    from sklearn.base import clone

    seeded = [name for name in regressor.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(regressor).set_params(**{name: recbench.draw_seed(rng) for name in seeded})


@recbench.hookimpl
def recbench_adapt(value: object) -> recbench.Learner | None:
    fits = all(hasattr(value, method) for method in ("get_params", "fit", "predict"))
    return Scikit(regressor=value) if fits else None
