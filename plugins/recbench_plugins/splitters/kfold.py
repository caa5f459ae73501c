"""Cross-validation."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, param
from recbench_plugins.splitters.holdout import AtRandom, Holdout


class _Folds(recbench.Splitter):
    folds: int = param(5, ge=2, le=1000, help="Number of folds.")


class KFold(AtRandom, _Folds):
    """Tests every row once, in random folds of equal size."""

    name = "kfold"

    def split(
        self, ratings: recbench.Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        folds = rng.permutation(len(ratings)) % self.folds
        return ((folds != fold, folds == fold) for fold in range(self.folds))

    def validation(self) -> recbench.Splitter:
        return Holdout(test=1 / self.folds, times=self.times)


@recbench.hookimpl
def recbench_splitters() -> list[type[recbench.Splitter]]:
    return [KFold]
