"""The contract of a recommender."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, Self

import numpy as np

from recbench.arrays import Array
from recbench.contracts.component import Component
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs

BLOCK_CELLS = 1 << 22


class Model(Component):
    """Define `fit`, and `predict`, `scores` or both. The other methods are optional abilities."""

    kind = "model"
    output: ClassVar[Literal["rating", "score"]] = "rating"
    """A score only orders items. A score model sees every training row with the value 1."""
    weighted: ClassVar[bool] = False
    """Whether `fit` honours `train.weights`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "fit" in vars(cls):
            cls.fit = _prepared(cls.fit)  # type: ignore[method-assign]

    def fit(self, train: Ratings, rng: np.random.Generator) -> None:
        """Learn from the training rows, drawing all randomness from `rng`."""
        raise NotImplementedError(f"{self.name} must define fit")

    def predict(self, pairs: Pairs) -> Array:
        """One number for each pair."""
        if not self.can("scores"):
            raise NotImplementedError(f"{self.name} must define predict or scores")
        users, rows = np.unique(pairs.users, return_inverse=True)
        order = np.argsort(rows, kind="stable")
        sorted_rows = rows[order]
        predictions = np.empty(len(pairs))
        for block in blocks(len(users), self._n_items):
            chosen = order[slice(*np.searchsorted(sorted_rows, [block.start, block.stop]))]
            scores = np.asarray(self.scores(users[block]))
            predictions[chosen] = scores[rows[chosen] - block.start, pairs.items[chosen]]
        return predictions

    def scores(self, users: Array) -> Array:
        """A users × items block that covers the whole catalogue."""
        items = np.arange(self._n_items, dtype=np.int32)
        pairs = Pairs(np.repeat(users, len(items)), np.tile(items, len(users)))
        return np.reshape(self.predict(pairs), (len(users), len(items)))

    def features(self, pairs: Pairs) -> dict[str, Array]:
        """Named columns, one value for each pair, that `stack` hands to its learner."""
        return {}

    def deviation(self, pairs: Pairs) -> Array:
        """The standard deviation of each rating around its prediction."""
        raise NotImplementedError

    def history_scores(self, items: Array, values: Array) -> Array:
        """Every item's score for a new user who gave `items` these `values`, with no refit."""
        raise NotImplementedError

    def settled(self) -> Self:
        """An unfitted copy that keeps what this fit had to search for, such as its epochs."""
        return self.fresh()

    def fitted(self, train: Ratings, rng: np.random.Generator) -> Self:
        """A fresh copy, fitted."""
        twin = self.fresh()
        twin.fit(train, rng)
        return twin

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


def _prepared(fit: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(fit)
    def prepared(self: Model, train: Ratings, *args: Any, **kwargs: Any) -> None:
        vars(self)["_catalogue_size"] = train.n_items
        fit(self, train.as_interactions() if self.output == "score" else train, *args, **kwargs)

    return prepared
