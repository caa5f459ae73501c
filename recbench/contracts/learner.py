"""The contract of a second-level learner."""

from typing import Any

import numpy as np

from recbench.contracts.component import Component


class Learner(Component):
    """Builds the regressor that `stack` fits on its features."""

    kind = "learner"

    def build(self, rng: np.random.Generator) -> Any:
        """A new scikit-learn regressor, seeded from `rng`."""
        raise NotImplementedError(f"{self.name} must define build")
