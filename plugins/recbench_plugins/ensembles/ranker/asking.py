"""What the features are made from: the kind of question, and a batch with its candidates."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np

import recbench
from recbench import Array, Histories

Features: TypeAlias = dict[str, Array]
"""Named columns, each questions × candidates or questions × 1."""

MAX_KINDS = 5
WIDE = 8192
LATEST, LATEST_FOR_NEXT = 200, 40
"""The events of a history that are compared with the candidates."""


@dataclass(frozen=True)
class Terms:
    """What is fixed before any rehearsal, so that a feature means the same in all of them."""

    sequential: bool
    allows_seen: bool
    respects_time: bool
    per_user: bool
    rated: bool
    span: float
    """Seconds in which most events lie, or 0 without times. Scales of time are shares of it."""
    kinds: tuple[str, ...]
    """The commonest kinds of event, by name, since a rehearsal has codes of its own."""
    wide: bool = False
    """Whether there are so many items that sparse scores are worth having."""
    item_attributes: bool = False
    user_attributes: bool = False

    @classmethod
    def of(cls, train: recbench.Ratings, items: bool = False, users: bool = False) -> Terms:
        asked, events = recbench.question(), train.events
        span = 0.0
        if events.times is not None and events.timed and len(events):
            span = float(np.ptp(np.quantile(events.times, [0.05, 0.95])) or np.ptp(events.times))
        usage = np.bincount(events.kinds) if events.kinds is not None else np.zeros(0)
        kinds = tuple(events.kind_names[k] for k in np.argsort(-usage, stable=True)[:MAX_KINDS])
        flags = asked.sequential, asked.allows_seen, asked.respects_time, asked.per_user
        return cls(*flags, not train.implicit, span, kinds, train.n_items > WIDE, items, users)

    def kinds_of(self, events: recbench.Events) -> Array:
        """Each event's place in `kinds`, or -1."""
        if events.kinds is None:
            return np.full(len(events), -1)
        places = [self.kinds.index(k) if k in self.kinds else -1 for k in events.kind_names]
        return np.asarray(np.array(places, int)[events.kinds])

    def ages(self, histories: Histories) -> Array:
        """For each event, the share of the span from it to the time of asking; or 0."""
        events = histories.events
        if not self.span or events.times is None:
            return np.zeros(len(events))
        return np.asarray(np.fmax(histories.now[events.users] - events.times, 0) / self.span)

    @property
    def cut(self) -> bool:
        """Whether time is cut at one point for all users."""
        return self.respects_time and not self.per_user and bool(self.span)

    @property
    def ordered(self) -> bool:
        """Without times, rows are often sorted by id. Order then counts if the split says so."""
        return bool(self.span) or self.respects_time

    @property
    def recent(self) -> bool:
        """Whether what is asked for comes just after a history's last event."""
        return self.sequential or self.per_user


@dataclass(frozen=True, eq=False)
class Batch:
    whole: Histories
    histories: Histories
    """Just the latest events of each, which bounds the work for a heavy user."""
    candidates: Array
    """Questions × places of item codes; -1 is an empty place."""
    terms: Terms

    @classmethod
    def of(cls, whole: Histories, candidates: Array, terms: Terms) -> Batch:
        kept = whole.back < (LATEST_FOR_NEXT if terms.recent else LATEST)
        return cls(whole, replace(whole, events=whole.events.take(kept)), candidates, terms)

    @cached_property
    def back(self) -> Array:
        return self.histories.back

    @cached_property
    def ages(self) -> Array:
        return self.terms.ages(self.histories)

    @cached_property
    def weights(self) -> Features:
        """Ways to weigh the events. Each sums to 1 over a history, or else to 0."""
        events, back = self.histories.events, self.back
        ways = {"all": np.ones(len(back))}
        if self.terms.recent:
            ways |= {"last": back == 0, "second": back == 1, "near": np.exp(-back / 3)}
        elif self.terms.cut:
            ways["lately"] = 1 / (self.ages + 0.01) ** 2
        if self.terms.rated and not self.terms.recent:
            ways["liked"] = np.maximum(events.values - events.bar, 0) + 1e-3 * events.liked
        return {
            name: (way / np.maximum(self.total(way), 1e-30)[events.users, 0]).astype(np.float32)
            for name, way in ways.items()
        }

    def weighed(self) -> tuple[Array, Array, Array]:
        """For a kernel: where each history starts, each event's item, and its `weights`."""
        weights = np.column_stack(list(self.weights.values()))
        return self.histories.starts, self.histories.events.items, weights

    def total(self, values: Array) -> Array:
        """Questions × 1: the sum of some value of each event."""
        return np.bincount(self.histories.events.users, values, len(self.histories))[:, None]

    def last(self, values: Array, back: int = 0) -> Array:
        """Questions × 1: some value of the event that is `back` from the end, or 0."""
        return self.total(np.where(self.back == back, values, 0))


class Witness(Protocol):
    def features(self, batch: Batch) -> Features: ...
