"""A fitted model, with all that turns its output into answers. It speaks in codes."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.seeds import generator
from recbench.contracts.model import Model
from recbench.data.events import Scale
from recbench.data.histories import Histories
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs
from recbench.ranking.fallback import trending
from recbench.ranking.listing import Askers, Listing, lists_for
from recbench.ranking.outputs import checked
from recbench.ranking.products import Products
from recbench.ranking.ties import BARRED, LAST, OPEN, Ties

MANY_ITEMS = 8192
"""Below this many, it is as quick to score them all."""


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    train: Ratings
    """With codes of its own, and spares."""
    seed: int

    @cached_property
    def scale(self) -> Scale | None:
        """The scale to clip to, or None where the model's output is no rating."""
        rates = self.model.output == "rating" and not self.train.implicit
        return self.train.scale if rates else None

    @cached_property
    def ties(self) -> Ties:
        return Ties.draw(self.train.n_users, self.train.n_items, generator(self.seed, "ties"))

    @cached_property
    def fallback(self) -> Array:
        return trending(self.train)

    @cached_property
    def fallback_order(self) -> Array:
        return np.lexsort((self.ties.keys, self.fallback, self.standing))[::-1].astype(np.int32)

    @cached_property
    def standing(self) -> Array:
        """The spare is never listed. An item that all its users dislike comes last."""
        standing = np.full(self.train.n_items, OPEN, np.int8)
        if self.model.output == "score":
            liked = np.bincount(self.train.items[self.train.liked], minlength=len(standing))
            standing[(self.train.item_counts > 0) & (liked == 0)] = LAST
        standing[-1] = BARRED
        return standing

    @cached_property
    def known(self) -> Array:
        """Which users the model has been told anything about."""
        told = self.train.liked if self.model.likes_only() else slice(None)
        return np.bincount(self.train.users[told], minlength=self.train.n_users) > 0

    @cached_property
    def item_vectors(self) -> Array | None:
        return self._vectors()

    @cached_property
    def products(self) -> Products | None:
        vectors = self._vectors()
        return None if vectors is None or len(vectors) < MANY_ITEMS else Products.of(vectors)

    def standing_among(self, allowed: Array | None) -> Array:
        """With the items that are not `allowed` barred. None allows all."""
        return self.standing if allowed is None else self.standing * allowed

    def predict(self, pairs: Pairs) -> Array:
        """Unclipped."""
        output = self.model.predict(pairs) if len(pairs) else ()
        return np.asarray(checked(output, (len(pairs),)))

    def best(self, users: Array, n: int, barred: Sparse, allowed: Array | None = None) -> Listing:
        """Each user's best `n` items, of those `allowed` and not in their row of `barred`."""
        return lists_for(self, self.by_user(users), n, barred, allowed)

    def best_after(
        self, histories: Histories, n: int, barred: Sparse, allowed: Array | None = None
    ) -> Listing:
        """As `best`, for histories. A model that cannot take one is asked by user."""
        if not self.model.can("scores_for"):
            return self.best(histories.users, n, barred, allowed)
        return lists_for(self, self.by_history(histories), n, barred, allowed)

    def by_user(self, users: Array) -> Askers:
        model, users = self.model, users.astype(np.int32)
        return Askers(
            users,
            self._cold(users, self.known[users]),
            lambda rows: model.list_scores(users[rows]),
            lambda: model.user_vectors(users),
        )

    def by_history(self, histories: Histories) -> Askers:
        model, told = self.model, self.model.told(histories)
        return Askers(
            told.users,
            self._cold(told.users, told.lengths > 0),
            lambda rows: model.list_scores_for(told.take(rows)),
            (lambda: model.history_vectors(told)) if model.can("history_vectors") else None,
        )

    def having(self, **parts: object) -> Self:
        """A twin with other `ties`, another `scale` or the like."""
        twin = copy.copy(self)
        vars(twin).update(parts)
        return twin

    def _cold(self, users: Array, known: Array) -> Array:
        cold = ~known
        if cold.any():
            cold[cold] = ~np.asarray(self.model.covers(users[cold]), bool)
        return cold

    def _vectors(self) -> Array | None:
        # A subclass that scores in its own way has left its parent's vectors behind.
        methods = {"item_vectors", "scores", "list_scores", "scores_for", "list_scores_for"}
        nearest = next(own for own in map(vars, type(self.model).__mro__) if methods & own.keys())
        return self.model.item_vectors() if "item_vectors" in nearest else None
