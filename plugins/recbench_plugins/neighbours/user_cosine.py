"""Lists from users who have the same items."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.neighbours.similarity import ProductModel, cosines


class UserCosine(ProductModel):
    """Scores i by the sum of the user's cosines with those of their nearest users who have i.

    The cosine is nᵤᵥ / (√(nᵤnᵥ) + shrinkage). A cold user or item scores 0.
    """

    neighbours: int = param(70)
    shrinkage: float = param(0.0, ge=0, search=(0, 50), help="Added to the cosine's denominator.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        matrix = train.matrix()
        self.keep(cosines(matrix, self.shrinkage, self.neighbours), matrix)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [UserCosine]
