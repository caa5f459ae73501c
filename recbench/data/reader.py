"""From the user's own table to `Ratings`."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from recbench.arrays import Array
from recbench.data.cells import encode, read_numbers
from recbench.data.columns import ROLES, assign_roles, split_columns
from recbench.data.files import read_table
from recbench.data.filters import compact, drop_repeats
from recbench.data.ratings import Ratings, Scale
from recbench.data.table import Table
from recbench.data.times import read_times
from recbench.messages import UsageError, count


def read_ratings(
    source: object, *, columns: str | Sequence[str] | None = None, scale: Scale | None = None
) -> Ratings:
    """Ratings from a file or a DataFrame, with one row for each pair."""
    asked = split_columns(columns)
    ratings = _interpret(read_table(source, asked), asked, scale)
    pa.default_memory_pool().release_unused()
    return compact(drop_repeats(ratings))


def _interpret(table: Table, asked: Sequence[str], scale: Scale | None) -> Ratings:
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
    ratings = Ratings(
        users,
        items,
        values,
        user_ids,
        item_ids,
        times=read_times(table, roles["time"]) if "time" in roles else None,
        declared_scale=scale if rated else None,
        implicit=not rated,
        titles=_titles(table, roles["title"], items, len(item_ids)) if "title" in roles else None,
        name=PurePath(table.source).name,
        notes=_layout(table, roles),
    )
    return _without_gaps(ratings)


def outside_scale(values: Array, scale: Scale) -> Array:
    return np.asarray((values < np.float32(scale[0])) | (values > np.float32(scale[1])))


def _layout(table: Table, roles: dict[str, int]) -> tuple[str, ...]:
    names = table.names or [f"column {index + 1}" for index in range(len(table.columns))]
    found = ", ".join(f"{role}={names[roles[role]].strip()}" for role in ROLES if role in roles)
    above = (
        [f"skipped {count(table.rows_above, 'row')} above the table"] if table.rows_above else []
    )
    return (found, *above)


def _titles(table: Table, index: int, items: Array, n_items: int) -> Array:
    codes, texts = encode(table.columns[index])
    chosen = np.full(n_items, -1)
    known = (items >= 0) & (codes >= 0)
    chosen[items[known]] = codes[known]
    return np.asarray(np.array([*map(str, texts), ""], object)[chosen])


def _without_gaps(ratings: Ratings) -> Ratings:
    no_user, no_item, no_value = ratings.users < 0, ratings.items < 0, np.isnan(ratings.values)
    blank = no_user & no_item & (no_value | ratings.implicit)
    unnamed = no_user | no_item
    for rows, lack in ((unnamed & ~blank, "user or item"), (no_value & ~unnamed, "rating")):
        if rows.any():
            ratings = ratings.noting(f"dropped {count(rows.sum(), 'row')} with no {lack}")
    if (unnamed | no_value).all():
        raise UsageError(f"{ratings.name} has no complete row: {'; '.join(ratings.notes)}.")
    if (unnamed | no_value).any():
        ratings = ratings.take(~(unnamed | no_value))
    if ratings.times is not None and not ratings.timed:
        ratings = ratings.noting(f"no time on {count(np.isnan(ratings.times).sum(), 'row')}")
    return ratings
