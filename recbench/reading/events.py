"""Columns whose roles are known, as events."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.data.attributes import Attribute, Attributes
from recbench.data.calendar import DAY
from recbench.data.events import Events
from recbench.messages import UsageError, count
from recbench.reading.cells import read_ids_column, read_texts
from recbench.reading.numbers import OPINIONS, normal, read_counts, read_ratings_column
from recbench.reading.table import Table
from recbench.reading.times import read_clock, read_times

_MAX_KINDS = 100
_THREADED_ROWS = 500_000


def read_roles(table: Table, roles: Mapping[str, int]) -> dict[str, Any]:
    """Each role's column, read in the way of that role."""
    readers: dict[str, Callable[[Table, int], Any]] = {
        "user": read_ids_column,
        "item": read_ids_column,
        "rating": read_ratings_column,
        "count": read_counts,
        "event": _read_kinds,
        "time": read_times,
        "clock": read_clock,
        "title": _read_titles,
    }

    def read(role: str) -> Any:
        return readers[role](table, roles[role])

    if len(table.columns[roles["item"]]) < _THREADED_ROWS:
        return {role: read(role) for role in roles}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(roles, pool.map(read, roles), strict=True))


def as_events(
    table: Table, cells: Mapping[str, Any], kept: Array | slice, notes: list[str]
) -> Events:
    """The rows that are kept, from the columns that `read_roles` gave."""
    (users, user_ids), (items, item_ids) = cells["user"], cells["item"]
    fields: dict[str, Any] = {"users": users[kept], "items": items[kept]}
    rated = "rating" in cells
    fields["values"] = cells["rating"][kept] if rated else np.ones(len(items), np.float32)[kept]
    for role, field in (("time", "times"), ("count", "quantities")):
        if role in cells:
            fields[field] = cells[role][kept]
            if empty := int(np.isnan(fields[field]).sum()):
                notes.append(
                    f"no {role} on {count(empty, 'row')}" + ", taken as 1" * (role == "count")
                )
    if "clock" in cells and not np.nan_to_num(fields["times"] % DAY).any():
        fields["times"] = fields["times"] + cells["clock"][kept]
        notes.append("with the time of day from its own column")
    if "count" in cells:
        fields["quantities"] = np.nan_to_num(fields["quantities"], nan=1)
    if "event" in cells:
        present, fields["kinds"] = np.unique(cells["event"][0][kept], return_inverse=True)
        fields["kind_names"] = tuple(cells["event"][1][present])
        signs = np.array([OPINIONS.get(normal(kind), 1) for kind in fields["kind_names"]])
        if not rated and (signs < 0).any():  # a kind such as `dislike` must be no hit
            fields["values"], rated = signs[fields["kinds"]], True
    events = Events(
        **fields, user_ids=user_ids, item_ids=item_ids, implicit=not rated, name=table.source
    )
    if "title" in cells:
        tables = _descriptions(events, cells["title"][0][kept], cells["title"][1])
        events = events.replace(item_tables=tables)
        notes.append(
            "with each item's first title" if tables else "ignored titles that vary within items"
        )
    return events.replace(notes=tuple(notes))


def _read_titles(table: Table, index: int) -> tuple[Array, Array]:
    if pa.types.is_nested(table.columns[index].type):
        return np.full(len(table.columns[index]), -1), np.array([""], object)
    return read_texts(table, index)


def _read_kinds(table: Table, index: int) -> tuple[Array, Array]:
    codes, kinds = read_ids_column(table, index)
    if len(kinds) > _MAX_KINDS:
        raise UsageError(
            f"{table.source}: {table.name(index)!r} has {len(kinds):,} values, too many for kinds "
            f"of event (the limit is {_MAX_KINDS}). Pass --columns event=- to do without."
        )
    names = list(map(str, kinds))
    names += ["other"] * ("other" not in names)
    return np.where(codes < 0, names.index("other"), codes), np.array(names, object)


def _descriptions(events: Events, codes: Array, texts: Array) -> tuple[Attributes, ...]:
    """Each item's earliest text, unless it describes the event, as a review's title does."""
    rows = np.flatnonzero((texts != "")[codes])
    if events.times is not None:
        rows = rows[np.argsort(np.nan_to_num(events.times[rows], nan=-np.inf), kind="stable")]
    items, first = np.unique(events.items[rows], return_index=True)
    chosen = np.full(events.n_items, -1)
    chosen[items] = codes[rows[first]]
    differing = np.count_nonzero(chosen[events.items[rows]] != codes[rows])
    if not len(rows) or differing > max(10, (len(rows) - len(items)) / 2):
        return ()
    column = Attribute("text", texts[chosen[items]])
    return (Attributes(events.item_ids[items], {"title": column}, events.name, "title", False),)
