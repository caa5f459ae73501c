"""From the user's own table to `Ratings`."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.data.attributes import Attribute, Attributes
from recbench.data.events import Events, Scale
from recbench.data.filters import compact
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count
from recbench.reading.cells import encode, read_numbers
from recbench.reading.columns import ROLES, assign_roles, split_columns
from recbench.reading.files import read_table
from recbench.reading.table import Table
from recbench.reading.times import read_times


def read_ratings(
    source: object, *, columns: str | Sequence[str] | None = None, scale: Scale | None = None
) -> Ratings:
    """Ratings from a file or a DataFrame, with one row for each pair."""
    asked = split_columns(columns)
    ratings = _interpret(read_table(source, asked), asked, scale)
    pa.default_memory_pool().release_unused()
    return compact(Ratings.of(ratings))


def _interpret(table: Table, asked: Sequence[str], scale: Scale | None) -> Events:
    if not table.columns or not len(table.columns[0]):
        raise UsageError(f"{table.source} has no rows.")
    roles = assign_roles(table, asked)
    users, user_ids = encode(table.columns[roles["user"]])
    items, item_ids = encode(table.columns[roles["item"]])
    rated = "rating" in roles
    values = np.ones(len(users), np.float32)
    if rated:
        values = read_numbers(table, roles["rating"], "rating").astype(np.float32)
    if rated and scale and (outside := outside_scale(values, scale)).any():
        row = outside.argmax()
        table.refuse(
            row, f"the rating {values[row]:g} is outside the scale {scale[0]:g} to {scale[1]:g}."
        )
    kept, dropped = _complete(table, users, items, values, rated)
    extra = {}
    if "count" in roles:
        counts = read_numbers(table, roles["count"], "count")
        whole = np.zeros(len(users), bool)
        whole[kept] = True
        kept = whole & (counts > 0)
        dropped.append(
            f"dropped {count(whole.sum() - kept.sum(), 'row')} with a count of zero or less"
        )
        extra["quantities"] = counts[kept]
    if "event" in roles:
        kinds, names = encode(table.columns[roles["event"]])
        extra |= {"kinds": kinds[kept], "kind_names": tuple(map(str, names))}
    times = read_times(table, roles["time"])[kept] if "time" in roles else None
    if times is not None and np.isnan(times).any():
        dropped.append(f"no time on {count(np.isnan(times).sum(), 'row')}")
    return Events(
        users[kept],
        items[kept],
        values[kept],
        user_ids,
        item_ids,
        times=times,
        declared_scale=scale if rated else None,
        implicit=not rated,
        item_tables=(_titles(table, roles["title"], items, item_ids),) if "title" in roles else (),
        name=PurePath(table.source).name,
        notes=(*_layout(table, roles), *dropped),
        **extra,
    )


def outside_scale(values: Array, scale: Scale) -> Array:
    return np.asarray((values < np.float32(scale[0])) | (values > np.float32(scale[1])))


def _layout(table: Table, roles: dict[str, int]) -> tuple[str, ...]:
    names = table.names or [f"column {index + 1}" for index in range(len(table.columns))]
    found = ", ".join(f"{role}={names[roles[role]].strip()}" for role in ROLES if role in roles)
    above = (
        [f"skipped {count(table.rows_above, 'row')} above the table"] if table.rows_above else []
    )
    return (found, *above)


def _titles(table: Table, index: int, items: Array, item_ids: Array) -> Attributes:
    codes, texts = encode(table.columns[index])
    chosen = np.full(len(item_ids), -1)
    known = (items >= 0) & (codes >= 0)
    chosen[items[known]] = codes[known]
    column = Attribute("text", np.array([*map(str, texts), ""], object)[chosen])
    return Attributes(item_ids, {"title": column}, title="title", listed=False)


def _complete(
    table: Table, users: Array, items: Array, values: Array, rated: bool
) -> tuple[Array | slice, list[str]]:
    no_user, no_item, no_value = users < 0, items < 0, np.isnan(values)
    blank = no_user & no_item & (no_value | (not rated))
    unnamed = no_user | no_item
    lacking = (unnamed & ~blank, "user or item"), (no_value & ~unnamed, "rating")
    notes = [f"dropped {count(r.sum(), 'row')} with no {lack}" for r, lack in lacking if r.any()]
    if (unnamed | no_value).all():
        raise UsageError(f"{table.source} has no complete row: {'; '.join(notes)}.")
    return (~(unnamed | no_value) if (unnamed | no_value).any() else slice(None)), notes
