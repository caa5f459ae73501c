"""A request's records as events. Their fields are named and typed, so nothing is left to guess."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from recbench.arrays import Array
from recbench.data.events import Events
from recbench.serving.http.schema import Event, Pair


def history_of(records: Sequence[Event | str | int]) -> Events:
    events = [each if isinstance(each, Event) else Event(item=each) for each in records]
    items, item_ids = _coded([event.item for event in events])
    kinds, kind_names = _coded([event.event or "" for event in events])
    return Events(
        np.zeros(len(events)),
        items,
        np.array([event.rating for event in events], float),
        np.zeros(1),
        item_ids,
        _seconds([event.time for event in events]),
        quantities=np.array([event.count for event in events]),
        kinds=kinds,
        kind_names=tuple(kind_names),
    )


def pairs_of(pairs: Sequence[Pair]) -> Events:
    users, user_ids = _coded([pair.user for pair in pairs])
    items, item_ids = _coded([pair.item for pair in pairs])
    times = _seconds([pair.time for pair in pairs])
    return Events(users, items, np.ones(len(pairs)), user_ids, item_ids, times)


def _coded(ids: Sequence[str | int]) -> tuple[Array, Array]:
    places: dict[str | int, int] = {}
    codes = [places.setdefault(each, len(places)) for each in ids]
    return np.array(codes, np.int32), np.array(list(places), object)


def _seconds(times: Sequence[datetime | None]) -> Array | None:
    if not any(times):
        return None
    return np.array([t and t.replace(tzinfo=t.tzinfo or UTC).timestamp() for t in times], float)
