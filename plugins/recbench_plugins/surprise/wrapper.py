"""Running any Surprise algorithm as a model."""

import copy
import sys
from collections import defaultdict
from typing import Any, ClassVar

import numpy as np

import recbench
from recbench import Array, param


class SurpriseModel(recbench.Model):
    requires: ClassVar = {"surprise": "pip install scikit-surprise"}

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        """A new `surprise.AlgoBase`."""
        raise NotImplementedError

    def fit(self, train: recbench.Ratings, rng: np.random.Generator) -> None:
        seed = recbench.draw_seed(rng)
        self.algorithm_ = self.algorithm(train, seed)
        np.random.seed(seed)  # noqa: NPY002 - Surprise draws from numpy's global generator
        self.algorithm_.fit(_trainset(train))

    def predict(self, pairs: recbench.Pairs) -> Array:
        # Unclipped, since Surprise's own clipping turns NaN into the best rating.
        predict = self.algorithm_.predict
        both = zip(pairs.users.tolist(), pairs.items.tolist(), strict=True)
        return np.fromiter((predict(user, item, clip=False).est for user, item in both), np.float64)


class Instance(SurpriseModel):
    """An algorithm that the user built."""

    name = "surprise"

    instance: Any = param(help="A `surprise.AlgoBase`, which is copied before each fit.")

    def algorithm(self, train: recbench.Ratings, seed: int) -> Any:
        return copy.deepcopy(self.instance)

    def spec(self, *, full: bool = False) -> recbench.Spec:
        plain = (int, float, str, dict)
        settings = {k: v for k, v in vars(self.instance).items() if full and isinstance(v, plain)}
        return recbench.Spec(f"surprise.{type(self.instance).__name__}", settings)


def _trainset(train: recbench.Ratings) -> Any:
    """What Surprise builds from the same rows, with codes for raw ids."""
    from surprise import Trainset

    users: dict[int, int] = {}
    items: dict[int, int] = {}
    by_user, by_item = defaultdict(list), defaultdict(list)
    columns = train.users.tolist(), train.items.tolist(), train.values.tolist()
    for raw_user, raw_item, value in zip(*columns, strict=True):
        user, item = users.setdefault(raw_user, len(users)), items.setdefault(raw_item, len(items))
        by_user[user].append((item, value))
        by_item[item].append((user, value))
    return Trainset(by_user, by_item, len(users), len(items), len(train), train.scale, users, items)


@recbench.hookimpl
def recbench_adapt(value: object) -> recbench.Model | None:
    surprise = sys.modules.get("surprise")
    return Instance(instance=value) if surprise and isinstance(value, surprise.AlgoBase) else None
