"""Lists from users who have the same items."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.neighbours.similarity import CosineModel


class UserCosine(CosineModel):
    """Scores i by the sum of the user's cosines with those of their nearest users who have i.

    The cosine is nᵤᵥ / (√(nᵤnᵥ) + shrinkage). A cold user or item scores 0.
    """

    neighbours: int = param(70)
    shrinkage: float = param(0.0)

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        matrix = train.matrix()
        self.keep(self.cosines(matrix), matrix)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [UserCosine]
