"""Surprise's algorithms that use neither factors nor neighbours."""

from typing import Any, ClassVar

import numpy as np

import recbench
from recbench import param
from recbench_plugins.surprise.wrapper import SurpriseModel, pairs_within

_DRAWS = "it draws a new random number for each prediction"


class Random(SurpriseModel):
    """Surprise's NormalPredictor: a draw from a normal fit to the ratings."""

    name = "surprise-random"
    waives: ClassVar = {
        **SurpriseModel.waives,
        "batch_does_not_matter": _DRAWS,
        "pickles": _DRAWS,
        "scores_match_predict": _DRAWS,
    }

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        from surprise import NormalPredictor

        return NormalPredictor()


class WithBaselines(SurpriseModel):
    user_damping: float = param(15.0, ge=0, search=(1, 50), help="Surprise's reg_u.")
    item_damping: float = param(10.0, ge=0, search=(1, 50), help="Surprise's reg_i.")

    @property
    def baseline_options(self) -> dict[str, float]:
        return {"reg_u": self.user_damping, "reg_i": self.item_damping}


class Baseline(WithBaselines):
    """Surprise's BaselineOnly: the mean plus two biases."""

    name = "surprise-baseline"

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        from surprise import BaselineOnly

        return BaselineOnly(self.baseline_options, verbose=False)


class SlopeOne(SurpriseModel):
    """Surprise's SlopeOne: mean differences between items."""

    name = "surprise-slope-one"

    def cost(self, data: recbench.Ratings) -> float:
        return super().cost(data) + 5e-8 * pairs_within(data.user_counts)

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        import surprise

        recbench.require_memory(16 * int(np.count_nonzero(train.item_counts)) ** 2, "items × items")
        return surprise.SlopeOne()


class CoClustering(SurpriseModel):
    """Surprise's CoClustering: means of clusters of users and of items."""

    name = "surprise-co-clustering"

    user_clusters: int = param(3, ge=1, search=(1, 10), help="Surprise's n_cltr_u.")
    item_clusters: int = param(3, ge=1, search=(1, 10), help="Surprise's n_cltr_i.")
    epochs: int = param(20, ge=1, help="Surprise's n_epochs.")
    seed: int | None = param(None, ge=0, help="Surprise's random_state; by default the job's.")

    def cost(self, data: recbench.Ratings) -> float:
        return 1e-7 * len(data) * self.epochs * (self.user_clusters + self.item_clusters)

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        import surprise

        state = seed if self.seed is None else self.seed
        return surprise.CoClustering(self.user_clusters, self.item_clusters, self.epochs, state)


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [Random, Baseline, SlopeOne, CoClustering]
