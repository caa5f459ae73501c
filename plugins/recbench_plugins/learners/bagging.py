"""Bootstrap aggregation."""

from typing import Any

import numpy as np

import recbench
from recbench import param


class Bagging(recbench.Learner):
    """The mean of learners, each fitted to a bootstrap sample of the rows.

    Breiman 1996, from scikit-learn; Zhang et al. 2023, Eq. 11–13.
    """

    learner: recbench.Learner = param("bp", help="The member.")
    members: int = param(10, ge=1, le=1000, help="How many are averaged.")

    def build(self, rng: np.random.Generator) -> Any:
        from sklearn.ensemble import BaggingRegressor

        return BaggingRegressor(
            self.learner.build(rng), self.members, random_state=recbench.draw_seed(rng)
        )


@recbench.hookimpl
def recbench_learners() -> list[type[recbench.Learner]]:
    return [Bagging]
