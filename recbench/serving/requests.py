"""What can be asked of a model, in raw ids, files and tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from recbench.messages import notice
from recbench.serving import lists, predictions, similar
from recbench.serving.rules import Rules
from recbench.serving.served import Answer, Served
from recbench.serving.tables import Columns, Destination

T = TypeVar("T")


class Requests(Generic[T]):
    """Every list takes the rules `only` and `exclude`: items, or a file or table of them.

    With `out` an answer is also written to that file, and with just `format` it is printed.
    """

    def __init__(self, served: Served) -> None:
        self.served = served

    def predict(
        self,
        pairs: object,
        *,
        uncertainty: bool = False,
        out: object = None,
        format: str | None = None,
    ) -> T:
        """user, item, prediction and perhaps deviation, for the pairs of a file or DataFrame."""
        from recbench.reading import read_pairs

        to, asked = Destination.of(out, format), read_pairs(pairs, self.served.terms.columns)
        return self._given(to, predictions.predict, asked, uncertainty)

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        history: object = None,
        seen: str | None = None,
        only: object = None,
        exclude: object = None,
        unknown: str = "error",
        explain: bool = False,
        out: object = None,
        format: str | None = None,
    ) -> T:
        """user, rank, item, score, title: for some users, for all, or for a `history`.

        A history is a table, a mapping of item to rating, or a list of items. It is a newcomer's,
        or follows the events of the one user who is named. `explain` adds the column `because`.
        """
        to, rules = Destination.of(out, format), self._rules(n, seen, only, exclude)
        events = None
        if history is not None:
            from recbench.reading import read_history

            events = read_history(history, self.served.terms.columns)
        named = None if users is None else _as_list(users)
        return self._given(to, lists.recommend, named, rules, events, unknown, explain)

    def recommend_group(
        self,
        members: Iterable[object],
        aggregator: object = None,
        n: int = 10,
        *,
        seen: str | None = None,
        only: object = None,
        exclude: object = None,
        unknown: str = "error",
        out: object = None,
        format: str | None = None,
    ) -> T:
        """rank, item, score, title, and then each member's score under their id.

        The aggregator is by default that of the board's winner, or else `average`.
        """
        to, rules = Destination.of(out, format), self._rules(n, seen, only, exclude)
        return self._given(to, lists.recommend_group, _as_list(members), rules, aggregator, unknown)

    def similar(
        self,
        items: Any = None,
        n: int = 10,
        *,
        only: object = None,
        exclude: object = None,
        out: object = None,
        format: str | None = None,
    ) -> T:
        """item, rank, similar, score, title: for some items, or for all."""
        to, rules = Destination.of(out, format), self._rules(n, None, only, exclude)
        named = None if items is None else _as_list(items)
        return self._given(to, similar.similar, named, rules)

    def _rules(self, *rules: Any) -> Rules:
        return Rules.usual(self.served).narrowed(self.served, *rules)

    def _given(self, to: Destination, ask: Callable[..., Answer], *request: Any) -> T:
        with self.served.limited():
            answer = ask(self.served, *request)
        for note in answer.notes:
            notice(note)
        to.write(answer.columns)
        return self._returned(answer.columns)

    def _returned(self, columns: Columns) -> T:
        raise NotImplementedError


class PlainRequests(Requests[Columns]):
    """It returns the columns as they are, which spares the import of pandas."""

    def _returned(self, columns: Columns) -> Columns:
        return columns


def _as_list(ids: Any) -> list[Any]:
    """One id may stand for a list of them."""
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
