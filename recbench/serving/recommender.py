"""A fitted model that speaks in raw ids."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from recbench.contracts.model import Model
from recbench.data.events import Events
from recbench.data.ratings import Ratings
from recbench.messages import notice
from recbench.serving import lists, predictions
from recbench.serving.rules import Rules
from recbench.serving.served import Answer, Served, as_list

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """Made by `recbench.fit`. It pickles, and its methods return DataFrames."""

    def __init__(self, served: Served) -> None:
        self.served = served

    @property
    def model(self) -> Model:
        return self.served.fitted.model

    @property
    def ratings(self) -> Ratings:
        """The training rows, with the model's codes."""
        train = self.served.train
        named = {"user_ids": train.user_side.named, "item_ids": train.item_side.named}
        return train.replace(**named, spares=False)

    def __repr__(self) -> str:
        return f"<Recommender: {self.served.chosen} on {self.served.train.name}>"

    def predict(self, pairs: object, *, uncertainty: bool = False) -> pd.DataFrame:
        """user, item, prediction and perhaps deviation, for the pairs of a file or DataFrame."""
        from recbench.reading.side_tables import read_pairs

        asked = read_pairs(pairs, self.served.terms.columns)
        return _frame(predictions.predict(self.served, asked, uncertainty=uncertainty))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: object = None,
        unknown: str = "error",
        **rules: Any,
    ) -> pd.DataFrame:
        """user, rank, item, score, title: for some users, for all, or for a `history`."""
        served = self.served
        kept = Rules.usual(served).narrowed(served, n, **rules)
        events = None if history is None else _history(history)
        named = None if users is None else as_list(users)
        return _frame(lists.recommend(served, named, kept, events, unknown))

    def recommend_group(
        self,
        members: Iterable[object],
        aggregator: object = None,
        n: int = 10,
        *,
        unknown: str = "error",
        **rules: Any,
    ) -> pd.DataFrame:
        """rank, item, score, title, and then each member's score under their id."""
        served = self.served
        kept = Rules.usual(served).narrowed(served, n, **rules)
        return _frame(lists.recommend_group(served, as_list(members), kept, aggregator, unknown))


def _history(source: object) -> Events:
    from recbench.reading.side_tables import read_history

    read: Any = read_history(source)
    if isinstance(read, Events):
        return read
    rows = np.arange(len(read))
    return Events(
        0 * rows, rows, np.array([*read.values()]), np.zeros(1), np.array([*read], object)
    )


def _frame(answer: Answer) -> pd.DataFrame:
    import pandas as pd

    for note in answer.notes:
        notice(note)
    return pd.DataFrame(answer.columns)
