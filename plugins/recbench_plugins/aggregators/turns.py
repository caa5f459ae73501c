"""Rules that build the list one item at a time, so that no member goes without."""

from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, Scale, param


class Fairness(recbench.Aggregator):
    """The members take turns to add their best item left. The score shown is their mean."""

    def select(self, scores: Array, scale: Scale, n: int) -> tuple[Array, Array]:
        left, chosen = scores.astype(np.float64), np.empty(n, int)
        for turn in range(n):
            chosen[turn] = left[turn % len(left)].argmax()
            left[:, chosen[turn]] = -np.inf
        return chosen, scores[:, chosen].mean(axis=0)


class Gfar(recbench.Aggregator):
    """Adds the item that most raises the members' chances of liking a listed item.

    Kaya, Bridge and Tintarev 2020. A member's chance p of liking an item is its Borda score within
    their own best `depth`, normalised to sum to 1. An item gains Σ p · Π(1 − p of those chosen).
    """

    waives: ClassVar = {"follows_unanimity": "an item outside everyone's best has no chance"}

    depth: int = param(20, ge=2, help="How many items each member may like.")

    def select(self, scores: Array, scale: Scale, n: int) -> tuple[Array, Array]:
        places = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        borda = np.maximum(min(self.depth, scores.shape[1]) - 1 - places, 0)
        chances = borda / np.maximum(borda.sum(axis=1, keepdims=True), 1)
        unserved, chosen, gains = np.ones(len(scores)), np.empty(n, int), np.empty(n)
        for step in range(n):
            offers = (unserved @ chances).round(12)
            offers[chosen[:step]] = -1
            chosen[step], gains[step] = offers.argmax(), offers.max()
            unserved *= 1 - chances[:, chosen[step]]
        return chosen, gains


@recbench.hookimpl
def recbench_aggregators() -> list[type[recbench.Aggregator]]:
    return [Fairness, Gfar]
