"""A fitted model that speaks in raw ids."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.phases import watch_phases
from recbench.compute.resources import using_threads
from recbench.compute.seeds import generator
from recbench.contracts.aggregator import Aggregator
from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs
from recbench.data.summary import summary
from recbench.messages import Skip, UsageError, count, notice, say_compiling, suggestion
from recbench.ranking import outputs
from recbench.ranking.pools import known_items, pools, speakers
from recbench.ranking.ties import Ties, best_items
from recbench.registry.registry import Registry
from recbench.tasks.top_n import pattern

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """Made by `recbench.fit`. It pickles, and its methods return DataFrames."""

    def __init__(
        self,
        model: Model,
        ratings: Ratings,
        seed: int = 0,
        columns: Sequence[str] = (),
        plugins: Sequence[object] = (),
        threads: int | None = None,
    ) -> None:
        self.ratings, self._unfitted, self._threads = ratings, model, threads
        self._seed, self._columns, self._plugins = seed, columns, plugins
        # The last code on each side is a spare without rows, which stands for any unknown id.
        self._train = ratings.replace(
            user_ids=np.append(ratings.user_ids.astype(object), ""),
            item_ids=np.append(ratings.item_ids.astype(object), ""),
            folds=None,
        )
        self._scale = outputs.rating_scale(model, ratings)
        self._ties = Ties.draw(self._train.n_users, self._train.n_items, generator(seed, "ties"))
        self._seen = pattern(self._train)

    @cached_property
    def model(self) -> Model:
        """Fitted on first use, so that a mistake in a request is told before the wait."""
        return self._fitted(self._train)

    def _fitted(self, train: Ratings) -> Model:
        notice(summary(self.ratings))
        with using_threads(self._threads), watch_phases(say_compiling()):
            try:
                return self._unfitted.fitted(train, generator(self._seed, "fit"))
            except Skip as skip:
                raise UsageError(f"{self._unfitted} {skip}.") from None

    def __repr__(self) -> str:
        return f"<Recommender: {self._unfitted} on {self.ratings.name}>"

    def predict(self, pairs: object, *, uncertainty: bool = False) -> pd.DataFrame:
        """user, item, prediction and perhaps deviation, for the pairs of a file or DataFrame."""
        import pandas as pd

        from recbench.reading.side_tables import read_pairs

        if uncertainty and not self._unfitted.can("deviation"):
            raise UsageError(f"{self._unfitted.name} gives no uncertainty. Use bpmf, which does.")
        asked = read_pairs(pairs, self._columns)
        users = self._codes_or_spare(asked.user_ids, self.ratings.user_ids, "user")
        items = self._codes_or_spare(asked.item_ids, self.ratings.item_ids, "item")
        coded = Pairs(users[asked.users], items[asked.items], asked.times)
        frame = pd.DataFrame(
            {"user": asked.user_ids[asked.users], "item": asked.item_ids[asked.items]}
        )
        frame["prediction"] = outputs.clipped(outputs.predictions(self.model, coded), self._scale)
        if uncertainty:
            frame["deviation"] = outputs.checked(self.model.deviation(coded), (len(coded),))
        return frame

    def recommend(self, users: Any = None, n: int = 10, *, history: object = None) -> pd.DataFrame:
        """user, rank, item, score, title: for some users, for all, or for a newcomer's `history`.

        A history is a table of item and rating, a mapping of item to rating, or a list of items.
        """
        _check_length(n)
        if history is not None:
            if users is not None:
                raise UsageError("Give either users or a history, not both.")
            names, (items, scores) = np.array(["new"], object), self._for_newcomer(history, n)
        else:
            codes = np.arange(self.ratings.n_users) if users is None else self._user_codes(users)
            names = self.ratings.user_ids[codes]
            # One more than is asked for, in case the spare item is among them.
            items, scores = best_items(self.model, codes, self._seen, self._ties, n + 1)
        real = (items >= 0) & (items < self.ratings.n_items)
        ranks = real.cumsum(axis=1)
        kept = real & (ranks <= n)
        frame = self._listing(ranks[kept], items[kept], outputs.clipped(scores[kept], self._scale))
        frame.insert(0, "user", names[np.nonzero(kept)[0]])
        return frame

    def recommend_group(
        self, members: Iterable[object], aggregator: object = "average", n: int = 10
    ) -> pd.DataFrame:
        """rank, item, score, title, and then each member's score under their id."""
        _check_length(n)
        rule = Registry(self._plugins).build(Aggregator, aggregator)
        codes = np.unique(self._user_codes(members))
        if not len(codes):
            raise UsageError("A group needs at least one member.")
        group = _one_row(codes, self._train.n_users)
        known = known_items(group, self._seen, 0) + _one_row(
            [self.ratings.n_items], self._train.n_items
        )
        voices = speakers(group, generator(self._seed, "groups"))
        [pool] = pools(self.model, voices, known, self._scale, self._ties, n)
        columns, scores = pool.choose(rule, n)
        scores = np.where(np.isfinite(scores), scores, np.nan)
        frame = self._listing(np.arange(len(columns)) + 1, pool.items[columns], scores)
        for member, row in zip(self.ratings.user_ids[voices[0]].tolist(), pool.scores, strict=True):
            frame.insert(frame.shape[1], member, row[columns], allow_duplicates=True)
        return frame

    def _listing(self, ranks: Array, items: Array, scores: Array) -> pd.DataFrame:
        import pandas as pd

        titles = (
            "" if self.ratings.item_side.titles is None else self.ratings.item_side.titles[items]
        )
        columns = {"rank": ranks, "item": self.ratings.item_ids[items], "score": scores}
        return pd.DataFrame({**columns, "title": titles})

    def _for_newcomer(self, history: object, n: int) -> tuple[Array, Array]:
        items, values = self._read_history(history)
        train, spare = self._train, np.array([self.ratings.n_users])
        if self._unfitted.can("history_scores"):
            values = values if self._unfitted.output == "rating" else np.ones_like(values)
            scores = outputs.checked(self.model.history_scores(items, values), (train.n_items,))[
                None
            ]
        else:
            now = None if train.times is None else np.full(len(items), train.times.max())
            joined = train.replace(
                users=np.append(train.users, np.repeat(spare, len(items))),
                items=np.append(train.items, items),
                values=np.append(train.values, values),
                times=None if train.times is None or now is None else np.append(train.times, now),
            )
            scores = outputs.scores(self._fitted(joined), spare, train.n_items)
        best = self._ties.best(scores, _one_row(items, train.n_items), spare, n + 1)
        return best, np.take_along_axis(scores, best, axis=1)

    def _read_history(self, history: object) -> tuple[Array, Array]:
        """An item without a rating counts as having the best one."""
        from recbench.data.ids import codes_of
        from recbench.reading.side_tables import read_history

        rated = read_history(history)
        items, values = codes_of(rated, self.ratings.item_ids), np.array(list(rated.values()))
        unknown = [item for item, code in zip(rated, items, strict=True) if code < 0]
        if len(unknown) == len(rated):
            example = f", such as {unknown[0]!r}" if unknown else ""
            raise UsageError(f"{self.ratings.name} has none of the history's items{example}.")
        if unknown:
            notice(
                f"The history has {count(len(unknown), 'unknown item')}, such as {unknown[0]!r}."
            )
        values = np.nan_to_num(values[items >= 0], nan=self.ratings.scale[1])
        if (clipped := outputs.clipped(values, self._scale)).tolist() != values.tolist():
            notice(
                "Clipped the history's ratings to the scale, {:g} to {:g}.".format(
                    *self.ratings.scale
                )
            )
        return items[items >= 0], clipped.astype(np.float32)

    def _user_codes(self, users: Any) -> Array:
        from recbench.data.ids import codes_of

        users = [users] if np.isscalar(users) else list(users)
        codes = codes_of(users, self.ratings.user_ids)
        if (codes < 0).any():
            unknown = str(users[codes.argmin()])
            hint = suggestion(unknown, map(str, self.ratings.user_ids[:100_000]))
            raise UsageError(f"{self.ratings.name} has no user {unknown!r}.{hint}")
        return codes

    def _codes_or_spare(self, asked: Array, ids: Array, noun: str) -> Array:
        from recbench.data.ids import codes_of

        codes = codes_of(asked.tolist(), ids)
        if len(unknown := asked[codes < 0]):
            notice(
                f"{self.ratings.name} lacks {count(len(unknown), noun)} of the pairs, such as "
                f"{str(unknown[0])!r}. Those pairs get the model's prediction for a new {noun}."
            )
        return np.where(codes < 0, len(ids), codes)


def _check_length(n: int) -> None:
    if n < 1:
        raise UsageError(f"A list needs at least 1 item, not {n}.")


def _one_row(columns: Sequence[int] | Array, width: int) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(columns), np.float32), columns, [0, len(columns)]), (1, width))
