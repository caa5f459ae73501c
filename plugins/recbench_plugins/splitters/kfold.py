"""Cross-validation."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.splitters.holdout import Holdout


class KFold(recbench.Splitter):
    """Tests every row once, in random folds of equal size."""

    name = "kfold"

    folds: int = param(5, ge=2, le=1000, help="Number of folds.")

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        folds = rng.permutation(len(ratings)) % self.folds
        return ((folds != fold, folds == fold) for fold in range(self.folds))

    def validation(self) -> recbench.Splitter:
        return Holdout(test=1 / self.folds)


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [KFold]
