"""The small tables that come with ratings: pairs to predict, titles, histories and groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recbench.data.attributes import Attribute, Attributes, Links
from recbench.data.events import Events
from recbench.data.ids import id_text
from recbench.data.rows import Pairs
from recbench.messages import UsageError
from recbench.reading.cells import encode, looks_numeric, read_numbers
from recbench.reading.columns import assign_roles
from recbench.reading.files import read_table
from recbench.reading.header import plain, role_of
from recbench.reading.table import Table
from recbench.reading.times import read_times


def read_pairs(source: object, columns: Sequence[str] = ()) -> Events:
    """The pairs of a table, in its order, repeats included, with codes of their own.

    `columns` are those named for the training data, and apply as far as this table has them.
    """
    table = read_table(source, columns[:2])
    header = set(map(plain, table.names or ()))
    if table.names is None:
        asked = [] if "user" not in columns[: len(table.columns)] else columns[: len(table.columns)]
    else:
        asked = [name if plain(name) in header else "-" for name in columns]
    roles = assign_roles(table, [] if "-" in asked[:2] else asked, rated=False)
    users, user_ids = encode(table.columns[roles["user"]])
    items, item_ids = encode(table.columns[roles["item"]])
    if (half := (users < 0) != (items < 0)).any():
        table.refuse(half.argmax(), "a pair needs both a user and an item.")
    times = read_times(table, roles["time"]) if "time" in roles else None
    pairs = Pairs(users, items, times).take(users >= 0)
    return Events(pairs.users, pairs.items, np.ones(len(pairs)), user_ids, item_ids, pairs.times)


def read_titles(source: object) -> Attributes:
    """The items' titles, from a mapping or a table of item and title."""
    if isinstance(source, Mapping):
        items, titles = list(source), list(source.values())
    else:
        table = read_table(source)
        items, titles = (
            _cells(table, _find(table, "item", 0)),
            _cells(table, _find(table, "title", 1)),
        )
    named = {id_text(item): str(title) for item, title in zip(items, titles, strict=True)}
    column = Attribute("label", np.array(list(named.values()), object))
    return Attributes(np.array(list(named), object), {"title": column}, title="title", listed=False)


def read_history(source: Any) -> dict[str, float]:
    """A new user's items with their ratings, NaN for none, from a table, mapping or list."""
    if isinstance(source, Mapping):
        return {id_text(item): float(value) for item, value in source.items()}
    if isinstance(source, list | tuple | set):
        return read_history(dict(e if isinstance(e, tuple) else (e, np.nan) for e in source))
    table = read_table(source)
    width = len(table.columns)
    items = _cells(table, _find(table, "item", 1 if width > 2 else 0))
    rated = _find(table, "rating", min(2, width - 1))
    values = np.full(len(items), np.nan)
    named = table.names is None or role_of(table.names[rated]) == "rating"
    if width > 1 and named and (table.names or looks_numeric(table.columns[rated])):
        values = read_numbers(table, rated, "rating")
    return {id_text(item): value for item, value in zip(items, values, strict=True) if item != ""}


def read_groups(source: object) -> dict[str, list[str]]:
    """Each group's members, from a table of group and member."""
    table = read_table(source)
    groups: dict[str, list[str]] = {}
    names, members = _cells(table, _find(table, "group", 0)), _cells(table, _find(table, "user", 1))
    for name, member in zip(names, members, strict=True):
        if member != "":
            groups.setdefault(str(name), []).extend(str(member).split(","))
    return groups


def read_links(source: object) -> Links:
    """Links between users, from a table of source, target and perhaps a weight."""
    table = read_table(source)
    sources, targets = (np.array(_cells(table, index), object) for index in (0, 1))
    weights = read_numbers(table, 2, "weight") if len(table.columns) > 2 else np.ones(len(sources))
    return Links(sources, targets, weights.astype(np.float32), table.source)


def _find(table: Table, role: str, otherwise: int) -> int:
    index = next(
        (i for i, name in enumerate(table.names or ()) if role_of(name) == role), otherwise
    )
    if index >= len(table.columns):
        raise UsageError(f"{table.source} needs a {role} column.")
    return index


def _cells(table: Table, index: int) -> list[Any]:
    codes, distinct = encode(table.columns[index])
    return list(np.array([*distinct.tolist(), ""], object)[codes])
