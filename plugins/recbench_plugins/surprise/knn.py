"""Surprise's nearest neighbours."""

from typing import Any, ClassVar, Literal

import numpy as np

import recbench
from recbench import param
from recbench_plugins.surprise.basic import WithBaselines
from recbench_plugins.surprise.wrapper import SurpriseModel, pairs_within


class Knn(SurpriseModel):
    """Surprise's KNNBasic: a weighted mean of the neighbours' ratings."""

    name = "surprise-knn"
    original: ClassVar[str] = "KNNBasic"

    neighbours: int = param(40, ge=1, search=(10, 100), help="Surprise's k.")
    similarity: Literal["msd", "cosine", "pearson", "pearson_baseline"] = param(
        "msd",
        search=["msd", "cosine", "pearson_baseline"],
        help="msd, cosine, pearson or pearson_baseline.",
    )
    user_based: bool = param(True, search=[True, False], help="Compare users, or else items.")

    def cost(self, data: recbench.Ratings) -> float:
        own, other = (data.user_counts, data.item_counts)[:: 1 if self.user_based else -1]
        return super().cost(data) + 1e-8 * (pairs_within(other) + int(np.count_nonzero(own)) ** 2)

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        import surprise

        rows = int(np.count_nonzero(train.user_counts if self.user_based else train.item_counts))
        recbench.require_memory(56 * rows**2, "its table of similarities")
        options = {"name": self.similarity, "user_based": self.user_based}
        return getattr(surprise, self.original)(self.neighbours, sim_options=options, verbose=False)


class KnnMeans(Knn):
    """Surprise's KNNWithMeans: neighbours' ratings, centred."""

    name = "surprise-knn-means"
    original = "KNNWithMeans"


class KnnZscore(Knn):
    """Surprise's KNNWithZScore: neighbours' ratings, standardised."""

    name = "surprise-knn-zscore"
    original = "KNNWithZScore"

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        if train.values.min() == train.values.max():
            raise recbench.Skip("divides by the ratings' deviation, which is 0 here")
        return super().algorithm(train, seed)


class KnnBaseline(WithBaselines, Knn):
    """Surprise's KNNBaseline: neighbours' residuals around the biases."""

    name = "surprise-knn-baseline"
    original = "KNNBaseline"

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        algorithm = super().algorithm(train, seed)
        algorithm.bsl_options = self.baseline_options
        return algorithm


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Knn, KnnMeans, KnnZscore, KnnBaseline]
