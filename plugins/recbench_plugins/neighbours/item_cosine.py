"""Lists from items that go together."""

import numpy as np

import recbench
from recbench_plugins.neighbours.similarity import CosineModel, ItemProductModel


class ItemCosine(ItemProductModel, CosineModel):
    """Scores i by the sum of its cosines with those of its nearest items that the user has.

    Deshpande and Karypis 2004. The cosine is nᵢⱼ / (√(nᵢnⱼ) + shrinkage). A cold user or item
    scores 0.
    """

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        matrix = train.matrix()
        self.keep(matrix, self.cosines(matrix.T.tocsr()).T)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [ItemCosine]
