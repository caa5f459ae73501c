"""From the user's own table to events."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.data.attributes import Attribute, Attributes
from recbench.data.events import Events, Scale
from recbench.data.filters import compact
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count
from recbench.reading.asking import (
    Choices,
    Columns,
    carried,
    choices,
    names_in,
    spelled,
    split_columns,
)
from recbench.reading.cells import read_ids_column, read_texts
from recbench.reading.checks import checked, outside_scale, understood
from recbench.reading.columns import by_name, settle, used
from recbench.reading.files import read_table
from recbench.reading.layouts import LAYOUTS, holds_lists, is_list, unfold_lists, unfold_matrix
from recbench.reading.names import ROLES
from recbench.reading.numbers import read_numbers, read_ratings_column
from recbench.reading.table import Hints, Table
from recbench.reading.times import read_times

_NARROW = 8
_MAX_KINDS = 100
_THREADED_ROWS = 500_000


@dataclass(frozen=True)
class Reading:
    """How to read a log."""

    columns: Columns = None
    layout: str | None = None
    sheet: str | None = None
    scale: Scale | None = None
    min_rating: float | None = None
    """Ratings below it need not be on the scale."""
    following: bool = False
    """Whether `columns` were settled on the training data, and this table may have fewer."""

    def __call__(self, source: object) -> tuple[Events, "Reading"]:
        """The events as they stand, repeats included, and how to read a test in the same way."""
        table, chosen = self._table(source)
        roles = used(chosen)
        whole = table.whole(roles.values())
        if not len(whole.columns[roles["user"]]):
            raise UsageError(f"{table.source} has no rows.")
        cells = read_roles(whole, roles)
        notes = [*self._described(whole, chosen), *table.notes]
        kept = self._usable(whole, cells, notes)
        events = as_events(whole, cells, kept, notes)
        if not isinstance(kept, slice):
            events = compact(events)
        columns = self.columns if self.layout in LAYOUTS[1:] else spelled(table, chosen)
        return events, replace(self, columns=columns, sheet=None, following=True)

    def _table(self, source: object) -> tuple[Table, Choices]:
        if self.layout not in (None, *LAYOUTS):
            raise UsageError(f"--layout is one of {', '.join(LAYOUTS)}, not {self.layout!r}.")
        asked = split_columns(self.columns)
        table = read_table(source, Hints(names_in(asked), self.layout, self.sheet))
        if not table.columns or not len(table.columns[0]):
            raise UsageError(f"{table.source} has {'a header but ' * bool(table.names)}no rows.")
        if table.names is None and len(table.columns) <= _NARROW:
            table = table.whole()  # the first rows of a sorted file would mislead
        chosen = (carried if self.following else choices)(table, asked)
        if self.layout == "matrix":
            return unfold_matrix(table), {"user": 0, "item": 1, "rating": 2}
        if self.layout == "lists":
            by_name(table, chosen)
        else:
            chosen = settle(table, chosen, strict=not self.following)
        user, item = chosen.get("user") or 0, chosen.get("item")
        if self.layout == "lists" or (item is not None and is_list(table.columns[item])):
            return unfold_lists(table, user, item), {"user": 0, "item": 1}
        if self.layout is None and item is not None and holds_lists(table, user, item):
            raise UsageError(
                f"{table.source}: each user has one row, and {table.sample(item)[0][:40]!r} looks "
                "like a list of items. Pass --layout lists if it is one, or --layout rows."
            )
        return table, chosen

    def _described(self, table: Table, chosen: Choices) -> list[str]:
        """The columns as `--columns` takes them, a value from each, and those left over."""
        roles = used(chosen)
        values = [(role, table.sample(roles[role])[:1]) for role in ROLES if role in roles]
        shown = ", ".join(f"{role} {value[0][:40]!r}" for role, value in values if value)
        left = [i for i in range(len(table.columns)) if i not in roles.values() and table.sample(i)]
        how = spelled(table, chosen if left else roles)
        notes = [f"layout {self.layout}" if self.layout in LAYOUTS[1:] else how, f"such as {shown}"]
        if left:
            more = f" and {len(left) - 20} more" * (len(left) > 20)
            notes.append(
                f"ignored {', '.join(table.name(index)[:40] for index in left[:20])}{more}"
            )
        return notes

    def _usable(self, table: Table, cells: Mapping[str, Any], notes: list[str]) -> Array | slice:
        no_user, no_item = cells["user"][0] < 0, cells["item"][0] < 0
        faults = {"no user or item": no_user | no_item}
        blank = no_user & no_item
        if "rating" in cells:
            faults["no rating"] = np.isnan(values := cells["rating"])
            blank &= faults["no rating"]
            outside = outside_scale(values, self.scale, self.min_rating)
            if self.scale and (outside := outside & ~faults["no user or item"]).any():
                scale = "{:g} to {:g}".format(*self.scale)
                row = outside.argmax()
                table.refuse(row, f"the rating {values[row]:g} is outside the scale {scale}.")
        if "count" in cells:
            faults["a count of zero or less"] = cells["count"] <= 0
        kept, dropped = ~blank, []
        for fault, rows in faults.items():
            if number := np.count_nonzero(rows & kept):
                dropped.append(f"dropped {count(number, 'row')} with {fault}")
                kept &= ~rows
        if not kept.any():
            raise UsageError(f"{table.source} has no complete row: {'; '.join(dropped)}.")
        notes += dropped
        return slice(None) if kept.all() else kept


def read_ratings(
    source: object,
    *,
    columns: Columns = None,
    layout: str | None = None,
    sheet: str | None = None,
    scale: Scale | None = None,
) -> Ratings:
    """Ratings from a file, a folder or a DataFrame, with one row for each pair."""
    events, _ = Reading(columns, layout, sheet, scale)(source)
    return pairs_of(understood(checked(events, scale)))


def read_events(source: object, *, columns: Columns = None) -> Events:
    """The rows of a table as they stand, with no judgement of their values as a whole."""
    return Reading(columns)(source)[0]


def pairs_of(events: Events) -> Ratings:
    """A row for each pair. Ratings that have that already stay as they are."""
    pa.default_memory_pool().release_unused()
    ratings = Ratings.of(events)
    if isinstance(events, Ratings):
        return events if len(ratings) == len(events) else ratings
    return compact(ratings) if ratings.log and not events.spares else ratings


def read_roles(table: Table, roles: Mapping[str, int]) -> dict[str, Any]:
    """Each role's column, read in the way of that role."""
    readers: dict[str, Callable[[Table, int], Any]] = {
        "user": read_ids_column,
        "item": read_ids_column,
        "rating": read_ratings_column,
        "count": partial(read_numbers, what="count"),
        "event": _read_kinds,
        "time": read_times,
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
            if empty := np.count_nonzero(np.isnan(fields[field])):
                notes.append(
                    f"no {role} on {count(empty, 'row')}" + ", taken as 1" * (role == "count")
                )
    if "count" in cells:
        fields["quantities"] = np.nan_to_num(fields["quantities"], nan=1)
    if "event" in cells:
        present, fields["kinds"] = np.unique(cells["event"][0][kept], return_inverse=True)
        fields["kind_names"] = tuple(cells["event"][1][present])
    events = Events(
        **fields, user_ids=user_ids, item_ids=item_ids, implicit=not rated, name=table.source
    )
    if "title" in cells:
        tables = _descriptions(events, cells["title"][0][kept], cells["title"][1])
        events = events.replace(item_tables=tables)
        notes.append(
            "titles are read as text" if tables else "ignored titles that differ within an item"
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
