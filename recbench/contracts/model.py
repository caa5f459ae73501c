"""The contract of a recommender."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np

from recbench.arrays import Array, Sparse, order_of
from recbench.contracts.component import Component
from recbench.contracts.question import question
from recbench.data.histories import Histories
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs
from recbench.messages import Skip

BLOCK_CELLS = 1 << 22
_NEEDS: dict[str, tuple[Callable[[Ratings], object], str]] = {
    "ratings": (lambda data: not data.implicit, "--columns rating=NAME"),
    "times": (lambda data: data.timed, "--columns time=NAME"),
    "item attributes": (lambda data: data.item_side.described, "--items FILE"),
    "user attributes": (lambda data: data.user_side.described, "--users FILE"),
    "links": (lambda data: data.links, "--links FILE"),
}


class Model(Component):
    """Define `fit`, and one of `predict`, `scores` and `scores_for`. The rest is optional."""

    kind = "model"
    output: ClassVar[Literal["rating", "score"]] = "rating"
    """A score only orders items. A score model sees only likes, each with the value 1."""
    sees_dislikes: ClassVar[bool] = False
    """Whether a score model gets the rows as they are after all, dislikes and ratings included."""
    needs: ClassVar[tuple[str, ...]] = ()
    """Any of "ratings", "times", "item attributes", "user attributes" and "links"."""
    weighted: ClassVar[bool] = False
    """Whether `fit` honours `train.weights`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if unknown := set(cls.needs) - _NEEDS.keys():
            raise TypeError(f"{cls.name} needs {unknown.pop()!r}, which is not in {[*_NEEDS]}")
        if cls.can("fit") and not hasattr(cls.fit, "prepares"):  # it may come from a mixin
            cls.fit = _prepared(cls.fit)  # type: ignore[method-assign]

    def fit(self, train: Ratings, rng: np.random.Generator) -> None:
        """Learn from the training rows, drawing all randomness from `rng`."""
        raise NotImplementedError(f"{self.name} must define fit")

    def predict(self, pairs: Pairs) -> Array:
        """One number for each pair."""
        if not (self.can("scores") or self.can("scores_for")):
            raise NotImplementedError(f"{self.name} must define predict or scores")
        users, rows = np.unique(pairs.users, return_inverse=True)
        order = order_of(rows)
        sorted_rows = rows[order]
        predictions = np.empty(len(pairs))
        for block in blocks(len(users), self._n_items):
            chosen = order[slice(*np.searchsorted(sorted_rows, [block.start, block.stop]))]
            scores = np.asarray(self.scores(users[block]))
            predictions[chosen] = scores[rows[chosen] - block.start, pairs.items[chosen]]
        return predictions

    def scores(self, users: Array) -> Array:
        """A users × items block that covers the whole catalogue."""
        if self.can("scores_for") and not self.can("predict"):
            return self.scores_for(vars(self)["_histories"].take(users))
        items = np.arange(self._n_items, dtype=np.int32)
        pairs = Pairs(np.repeat(users, len(items)), np.tile(items, len(users)))
        return np.reshape(self.predict(pairs), (len(users), len(items)))

    def scores_for(self, histories: Histories) -> Array:
        """A histories × items block, for histories that it need not have been fitted on."""
        raise NotImplementedError

    def list_scores(self, users: Array) -> Array | Sparse:
        """What lists are ranked by, where that is cheaper than `scores`.

        It may be exact only near the top. If it is sparse, the fallback fills a list that runs out.
        """
        if self.can("list_scores_for") and "_histories" in vars(self):
            return self.list_scores_for(vars(self)["_histories"].take(users))
        return self.scores(users)

    def list_scores_for(self, histories: Histories) -> Array | Sparse:
        """As `list_scores`, for histories."""
        return self.scores_for(histories)

    def item_vectors(self) -> Array | None:
        """Where `scores` is `user_vectors(users) @ item_vectors().T`, the latter.

        Lists are then found without scoring every item. Codes past its last row score 0.
        """
        return None

    def user_vectors(self, users: Array) -> Array:
        raise NotImplementedError

    def history_vectors(self, histories: Histories) -> Array:
        raise NotImplementedError

    def covers(self, users: Array) -> Array:
        """Which of these users, who have no history, it can answer. The rest get the fallback."""
        return np.zeros(len(users), bool)

    def features(self, pairs: Pairs) -> dict[str, Array]:
        """Named columns, one value for each pair, that `stack` hands to its learner."""
        return {}

    def deviation(self, pairs: Pairs) -> Array:
        """The standard deviation of each rating around its prediction."""
        raise NotImplementedError

    def settled(self) -> Self:
        """An unfitted copy that keeps what this fit had to search for, such as its epochs."""
        return self.fresh()

    def fitted(self, train: Ratings, rng: np.random.Generator) -> Self:
        """A fresh copy, fitted."""
        twin = self.fresh()
        twin.fit(train, rng)
        return twin

    def answer(self, histories: Histories) -> Array:
        """The scores for some histories or, if it cannot take any, for their users."""
        if not self.can("scores_for"):
            return self.scores(histories.users)
        return self.scores_for(self.told(histories))

    def list_answer(self, histories: Histories) -> Array | Sparse:
        """As `answer`, by what lists are ranked by."""
        if not self.can("scores_for"):
            return self.list_scores(histories.users)
        return self.list_scores_for(self.told(histories))

    def lacks(self, data: Ratings) -> str | None:
        """What it needs and the data does not have, as the reason for a skip."""
        missing = next((need for need in self.needs if not _NEEDS[need][0](data)), None)
        return missing and f"needs {missing}; name them with {_NEEDS[missing][1]}"

    def cost(self, data: Ratings) -> float | None:
        """Roughly the seconds that a fit takes on one core, if it can tell. It orders the jobs."""
        return None

    @classmethod
    def likes_only(cls) -> bool:
        return cls.output == "score" and not cls.sees_dislikes

    @classmethod
    def told(cls, histories: Histories) -> Histories:
        """What it gets to see of some histories."""
        return histories.as_interactions() if cls.likes_only() else histories

    @classmethod
    def can(cls, method: str) -> bool:
        """Whether the model has its own version of a method."""
        return getattr(cls, method) is not getattr(Model, method)

    @property
    def _n_items(self) -> int:
        return int(vars(self)["_catalogue_size"])


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are few enough for rows × `width` numbers to stay small."""
    step = max(1, BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def runs(sizes: Array, room: int) -> list[Array]:
    """Runs of rows whose sizes add up to about `room`."""
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(sizes.cumsum() // room)) + 1)


def _prepared(fit: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(fit)
    def prepared(self: Model, train: Ratings, *args: Any, **kwargs: Any) -> None:
        if reason := self.lacks(train):
            raise Skip(reason)
        train = train.as_interactions() if self.likes_only() else train
        vars(self)["_catalogue_size"] = train.n_items
        if self.can("scores_for") and not (self.can("scores") or self.can("predict")):
            vars(self)["_histories"] = Histories.of(train.events, since=question().since(train))
        fit(self, train, *args, **kwargs)

    vars(prepared)["prepares"] = True
    return prepared
