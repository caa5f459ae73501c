"""All that answers are made from."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar, cast

import numpy as np

from recbench.arrays import Array
from recbench.compute.resources import using_threads
from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, suggestion
from recbench.ranking.fitted import Fitted
from recbench.registry.registry import Registry
from recbench.serving.pasts import Pasts

T = TypeVar("T")


@dataclass(frozen=True)
class Terms:
    """What the question that a model was fitted for means for a request."""

    task: str
    split: str
    seed: int
    allows_seen: bool
    sequential: bool
    """A known user is answered from their events, as any history is."""
    since: float | None
    """The earliest time at which a history is asked about."""
    aggregator: Any = "average"
    columns: Any = None
    """Those that were named for the data. They apply to pairs and histories too."""


class Trainer(Protocol):
    @property
    def tunes(self) -> bool: ...

    def first(self, model: Model, train: Ratings) -> Fitted:
        """The fit that is kept, after any tuning."""

    def again(self, model: Model, train: Ratings) -> Fitted:
        """A fit with the model's settings as they are."""


@dataclass(eq=False)
class Served:
    chosen: Model
    """It may not be fitted, or tuned, yet."""
    train: Ratings
    terms: Terms
    trainer: Trainer | None = None
    """Without one, nothing is ever fitted."""
    plugins: Sequence[object] = ()
    threads: int | None = None
    _kept: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def fitted(self) -> Fitted:
        """Made on first use, so that a mistake in a request is told before the wait."""
        assert self.trainer
        return self.trainer.first(self.chosen, self.train)

    @cached_property
    def pasts(self) -> Pasts:
        return Pasts.of(self.train)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.plugins)

    def limited(self) -> AbstractContextManager[None]:
        """Without a number of threads of its own, it leaves the caller's limit as it is."""
        return using_threads(self.threads) if self.threads else nullcontext()

    def settled(self) -> Model:
        """The model with its final settings. Only tuning has to fit to know them."""
        return self.fitted.model if self.trainer and self.trainer.tunes else self.chosen

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k != "registry"} | {"_kept": {}}

    def __copy__(self) -> Served:
        twin = object.__new__(Served)
        vars(twin).update(vars(self), _kept={})
        return twin

    def kept(self, make: Callable[[Served], T]) -> T:
        """What `make` makes of it, made once."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return cast(T, self._kept[make])

    def frozen(self) -> Served:
        """The same, fitted now and never again."""
        twin = copy.copy(self)
        vars(twin).update(fitted=self.fitted, chosen=self.fitted.model, trainer=None)
        return twin

    def describe(self, titles: object = None, columns: object = None) -> None:
        """Show other titles, or read requests by other columns. The model knows of neither."""
        if titles is not None:
            from recbench.reading import read_titles

            tables = read_titles(titles), *self.train.item_tables
            self.train = self.train.replace(item_tables=tables)
        self.terms = replace(self.terms, columns=columns or self.terms.columns)

    def codes(self, noun: Literal["user", "item"], ids: Sequence[object]) -> Array:
        """An unknown id is an error."""
        side = self.train.user_side if noun == "user" else self.train.item_side
        if ((codes := side.codes(ids)) < 0).any():
            raise Unknown(self.train.name, noun, str(ids[int(codes.argmin())]), side.named)
        return codes

    def listed(self, items: Array, scores: Array, name: str = "item") -> dict[Any, Array]:
        """The columns that every list ends with."""
        titles = self.train.item_side.titles
        shown = np.full(len(items), "", object) if titles is None else titles[items]
        return {name: self.train.item_ids[items], "score": scores, "title": shown}


class Unknown(UsageError):
    """An id that the model lacks. The search for a near one is slow, so it waits to be shown."""

    def __init__(self, data: str, noun: str, wanted: str, known: Array) -> None:
        super().__init__(data, noun, wanted, known[:100_000])
        self.cause = f"{data} has no {noun} {wanted!r}."

    def __str__(self) -> str:
        return self.cause + suggestion(self.args[2], map(str, self.args[3]))


@dataclass
class Answer:
    columns: dict[Any, Array]
    notes: list[str] = field(default_factory=list)
    """What whoever asked should be told."""
    fallback: bool = False
    """Whether any list in it is the fallback."""
