"""Lists from items that go together."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.neighbours.similarity import ItemProductModel, cosines


class ItemCosine(ItemProductModel):
    """Scores i by the sum of its cosines with those of its nearest items that the user has.

    Deshpande and Karypis 2004. The cosine is nᵢⱼ / (√(nᵢnⱼ) + shrinkage). A cold user or item
    scores 0.
    """

    shrinkage: float = param(5.0, ge=0, search=(1, 300), help="Added to the cosine's denominator.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        matrix = train.matrix()
        self.keep(matrix, cosines(matrix.T.tocsr(), self.shrinkage, self.neighbours).T)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [ItemCosine]
