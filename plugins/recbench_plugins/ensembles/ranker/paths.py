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
        order = recbench.order_of(events.users)
        places = np.empty(len(events), np.uint32)
        places[order] = np.arange(len(events))
        return cls(
            np.append(0, events.user_counts.cumsum()),
            events.items[order].astype(np.uint32),
            events.users[order].astype(np.uint32),
            np.append(0, events.item_counts.cumsum()),
            places[recbench.order_of(events.items)],
        )


def shapes_of(name: str) -> dict[str, str]:
    """The rules by which a model file's paths are checked, for the attribute that holds them."""
    return {
        f"{name}.starts": f"users+1 <= {name}",
        f"{name}.items": f"{name} < items",
        f"{name}.users": f"{name} < users",
        f"{name}.item_starts": f"items+1 <= {name}",
        f"{name}.places": f"{name} < {name}",
    }


@kernel
def mark(places: Array, candidates: Array, present: bool) -> None:
    """Note the place of each candidate, by its code; or clear it again, to −1."""
    for place in range(len(candidates)):
        if candidates[place] >= 0:
            places[candidates[place]] = place if present else -1
