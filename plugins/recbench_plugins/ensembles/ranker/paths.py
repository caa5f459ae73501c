"""The log as one path for each user, with an index from each item to its places."""

from typing import NamedTuple

import numpy as np

import recbench
from recbench import Array, kernel


class Paths(NamedTuple):
    starts: Array
    """Where each user's events start."""
    items: Array
    users: Array
    item_starts: Array
    places: Array
    """Each item's events, earliest first."""

    @classmethod
    def of(cls, events: recbench.Events) -> "Paths":
        order = np.argsort(events.users, kind="stable")
        places = np.empty(len(events), np.uint32)
        places[order] = np.arange(len(events))
        return cls(
            np.append(0, events.user_counts.cumsum()),
            events.items[order].astype(np.uint32),
            events.users[order].astype(np.uint32),
            np.append(0, events.item_counts.cumsum()),
            places[np.argsort(events.items, kind="stable")],
        )


@kernel
def mark(places: Array, candidates: Array, present: bool) -> None:
    """Note the place of each candidate, by its code; or clear it again, to −1."""
    for place, item in enumerate(candidates):
        if item >= 0:
            places[item] = place if present else -1


@kernel
def largest(values: Array, count: int) -> Array:
    """The places of the `count` largest values, in their own order. Of equals, the first."""
    if len(values) <= count:
        return np.arange(len(values))
    bar = np.partition(values, len(values) - count)[len(values) - count]
    ties = count
    for value in values:
        ties -= value > bar
    places, found = np.empty(count, np.int64), 0
    for place, value in enumerate(values):
        if value > bar or (value == bar and ties > 0):
            places[found] = place
            found, ties = found + 1, ties - (value == bar)
    return places
