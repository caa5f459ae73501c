"""Lists from short random walks."""

import numpy as np

import recbench
from recbench import param
from recbench_plugins.neighbours.similarity import ItemProductModel, nearest


class Rp3beta(ItemProductModel):
    """The chance of walking user → item → user → item, divided by the end's popularity to a power.

    Paudel et al. 2016. Each step's chance is raised to `alpha`, and each target item keeps its
    nearest sources. A cold user or item scores 0.
    """

    name = "rp3beta"

    neighbours: int = param(200)
    alpha: float = param(0.6, ge=0, le=5, search=(0.3, 1.5), help="Power of each step's chance.")
    beta: float = param(0.55, ge=0, le=5, search=(0, 1), help="Power of the target's popularity.")

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        matrix, counts = train.matrix(), np.maximum(train.item_counts, 1)
        arrivals = train.matrix(train.user_counts[train.users] ** -self.alpha).T.tocsr()
        norms = counts**self.beta, counts**self.alpha
        self.keep(matrix, nearest(arrivals, matrix, norms, 0, self.neighbours).T)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Rp3beta]
