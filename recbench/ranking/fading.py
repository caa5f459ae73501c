"""How a model that knows nothing of time can still favour what is recent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from recbench.arrays import Array, Sparse, order_of
from recbench.contracts.parameters import param
from recbench.contracts.question import question
from recbench.data.ratings import Ratings
from recbench.ranking.fallback import trending


@dataclass(frozen=True, eq=False)
class Fading:
    """Under a random split it changes nothing.

    Where a user's next events are asked for, an event with k after it weighs 1 / (1 + k). After a
    cut in time, an item's score is multiplied by the root of its trend: its recent share of the
    likes over its share of them all.
    """

    power: float = 0
    lifts: Array | None = None

    @staticmethod
    def param() -> Any:
        """The declaration of a model's `fading`, which is the `strength` to pass to `of`."""
        text = "How much recent events count where the future is asked for; 0 ignores time."
        return param(1.0, ge=0, le=4, help=text)

    @classmethod
    def of(cls, train: Ratings, strength: float = 1) -> Fading:
        """For the question at hand, so call it inside `fit`. `strength` multiplies both powers."""
        asked = question()
        cut = asked.respects_time and not asked.per_user and train.timed and len(train)
        return cls(
            strength if asked.sequential or asked.per_user else 0,
            _trends(train) ** np.float32(strength / 2) if cut and strength else None,
        )

    def matrix(self, likes: Ratings) -> Sparse:
        """Users × items, with the weight of what each has: training rows, or histories' ratings."""
        if not self.power:
            return likes.matrix()
        events = likes.events
        order, later = order_of(events.users), np.empty(len(events), np.float32)
        later[order] = events.user_counts.cumsum()[events.users[order]] - np.arange(len(events))
        return events.matrix(later**-self.power)

    def lifted(self, scores: Array) -> Array:
        """The same block of scores, changed in place."""
        if self.lifts is not None:
            scores *= self.lifts
        return scores


def _trends(train: Ratings) -> Array:
    """Each is shrunk towards 1, and all the way where items differ no more than by chance."""
    recent = trending(train).astype(np.float64)
    expected = train.item_counts * recent.sum() / len(train)
    # By chance alone, a sum of weights that halve with age has a variance of half its mean.
    spread = ((recent - expected) ** 2 - expected / 2).sum() / (expected**2).sum()
    prior = 0.5 / max(spread, 1e-6)
    return np.asarray((recent + prior) / (expected + prior), np.float32)
