"""A fitted model, with all that turns its output into answers. It speaks in codes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.seeds import generator
from recbench.contracts.model import BLOCK_CELLS, Model
from recbench.data.events import Scale
from recbench.data.histories import Histories
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs
from recbench.ranking.fallback import trending
from recbench.ranking.outputs import checked, clipped
from recbench.ranking.products import Products
from recbench.ranking.ties import BARRED, LAST, OPEN, Ties

MANY_ITEMS = 8192
"""Below this many, it is as quick to score them all."""
_NARROWEST = 512


class Listing(NamedTuple):
    items: Array
    """Rows × ranks of codes, best first; -1 where a list has run out."""
    scores: Array
    fallback: Array
    """Which rows got the fallback."""

    @classmethod
    def empty(cls, rows: int, n: int) -> "Listing":
        return cls(np.full((rows, n), -1, np.int32), np.zeros((rows, n)), np.zeros(rows, bool))


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    train: Ratings
    """With codes of its own, and spares."""
    seed: int

    @property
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
    def products(self) -> Products | None:
        # A subclass that scores in its own way has left its parent's vectors behind.
        methods = {"item_vectors", "scores", "list_scores"}
        nearest = next(own for own in map(vars, type(self.model).__mro__) if methods & own.keys())
        vectors = self.model.item_vectors() if "item_vectors" in nearest else None
        return None if vectors is None or len(vectors) < MANY_ITEMS else Products.of(vectors)

    def standing_among(self, allowed: Array | None) -> Array:
        """With the items that are not `allowed` barred. None allows all."""
        return self.standing if allowed is None else self.standing * allowed

    def predict(self, pairs: Pairs) -> Array:
        """Unclipped."""
        output = self.model.predict(pairs) if len(pairs) else ()
        return np.asarray(checked(output, (len(pairs),)))

    def scores(self, users: Array) -> Array:
        """A dense block of what lists are ranked by."""
        scores = checked(self.model.list_scores(users.astype(np.int32)), self._shape(users))
        scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
        cold = self._cold(users, self.known[users])
        return np.where(cold[:, None], self.fallback, scores) if cold.any() else np.asarray(scores)

    def best(self, users: Array, n: int, barred: Sparse, allowed: Array | None = None) -> Listing:
        """Each user's best `n` items, of those `allowed` and not in their row of `barred`."""
        users = users.astype(np.int32)
        cold = self._cold(users, self.known[users])
        # Where few items are allowed, no search ends early.
        if self.products is None or (allowed is not None and allowed.mean() < 0.02):
            return self._by_scores(users, cold, n, barred, allowed)
        standing = self.standing_among(allowed)
        vectors = self.model.user_vectors(users)
        items, scores = self.products.best(vectors, self.ties, barred, users, n, standing)
        listing = Listing(items, clipped(scores, self.scale), cold)
        if len(rest := np.flatnonzero(cold | (items[:, -1] < 0))):
            filled = self._by_scores(users[rest], cold[rest], n, barred[rest], allowed)
            listing.items[rest], listing.scores[rest] = filled.items, filled.scores
        return listing

    def best_after(
        self, histories: Histories, n: int, barred: Sparse, allowed: Array | None = None
    ) -> Listing:
        """As `best`, for histories. A model that cannot take one is asked by user."""
        if not self.model.can("scores_for"):
            return self.best(histories.users, n, barred, allowed)
        told = histories.as_interactions() if self.model.likes_only() else histories
        cold = self._cold(told.users, told.lengths > 0)
        return self._listing(
            lambda rows: self.model.scores_for(told.take(rows)),
            told.users,
            cold,
            n,
            barred,
            allowed,
        )

    def _by_scores(
        self, users: Array, cold: Array, n: int, barred: Sparse, allowed: Array | None
    ) -> Listing:
        return self._listing(
            lambda rows: self.model.list_scores(users[rows]), users, cold, n, barred, allowed
        )

    def _cold(self, users: Array, known: Array) -> Array:
        cold = ~known
        if cold.any():
            cold[cold] = ~np.asarray(self.model.covers(users[cold]), bool)
        return cold

    def _shape(self, rows: Array) -> tuple[int, int]:
        return len(rows), self.train.n_items

    def _listing(
        self,
        score: Callable[[Array], Any],
        users: Array,
        cold: Array,
        n: int,
        barred: Sparse,
        allowed: Array | None,
    ) -> Listing:
        """Memory holds one block of scores."""
        standing = self.standing_among(allowed)
        listing = Listing.empty(len(users), min(n, len(standing)))._replace(fallback=cold)

        def fill(rows: Array, scores: Any, scale: Scale | None) -> None:
            rules = barred if len(rows) == len(users) else barred[rows], users[rows], n, standing
            if isinstance(scores, np.ndarray):
                items = self.ties.best(scores, *rules)
                values = np.take_along_axis(scores, items, axis=1)
            else:
                items = self.ties.best_sparse(scores, *rules, self.fallback_order)
                values = scores[np.arange(len(rows))[:, None], items].toarray()
            listing.items[rows, : items.shape[1]] = items
            listing.scores[rows, : items.shape[1]] = np.minimum.accumulate(
                clipped(values, scale), 1
            )

        warm, width = np.flatnonzero(~cold), len(standing)
        while len(warm):
            rows, warm = np.split(warm, [max(1, BLOCK_CELLS // width)])
            fill(rows, scores := checked(score(rows), self._shape(rows)), self.scale)
            # Sparse scores, or one row for all, leave room for more users in the next block.
            held = scores.size if getattr(scores, "strides", (1,))[0] else 0
            width = min(len(standing), max(held // len(rows), width // 8, _NARROWEST))
        if len(rows := np.flatnonzero(cold)):
            fill(rows, np.broadcast_to(self.fallback, self._shape(rows)), None)
        return listing
