"""A fitted model that speaks in raw ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking.fitted import Fitted
from recbench.tasks.setting import Setting

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """Made by `recbench.fit`. Its methods return DataFrames."""

    def __init__(
        self,
        model: Model,
        train: Ratings,
        setting: Setting,
        fit: Callable[[Ratings], Fitted],
        plugins: Sequence[object] = (),
    ) -> None:
        self.train, self._setting, self._fit = train, setting, fit

    @cached_property
    def fitted(self) -> Fitted:
        return self._fit(self.train)

    @property
    def model(self) -> Model:
        return self.fitted.model

    def recommend(self, users: Any = None, n: int = 10, unknown: str = "error") -> pd.DataFrame:
        import pandas as pd

        side = self.train.user_side
        names = side.named if users is None else np.array(users, object).ravel()
        codes = side.codes(names)
        if unknown == "error" and (codes < 0).any():
            raise UsageError(f"{self.train.name} has no user {names[codes.argmin()]!r}.")
        codes %= len(side)
        barred = self.train.pattern()[codes] * (not self._setting.task.allows_seen)
        barred.eliminate_zeros()
        listing = self.fitted.best(codes, n, barred)
        rows, ranks = np.nonzero(listing.items >= 0)
        items = self.train.item_ids[listing.items[rows, ranks]]
        columns = {"user": names[rows], "rank": ranks + 1, "item": items}
        return pd.DataFrame({**columns, "score": listing.scores[rows, ranks]})
