"""The small tables that come with a log: pairs to predict, histories, ids and groups."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recbench.data.events import Events
from recbench.data.ids import id_text
from recbench.messages import UsageError
from recbench.reading.cells import id_cells, read_ids_column
from recbench.reading.events import as_events, read_roles
from recbench.reading.files import read_table
from recbench.reading.formats.frames import read_records
from recbench.reading.layouts import is_list, unfold_lists
from recbench.reading.roles import looks
from recbench.reading.roles.asking import (
    Choices,
    Columns,
    carried,
    names_in,
    split_columns,
    unclaimed,
    used,
)
from recbench.reading.roles.columns import by_name, settle
from recbench.reading.roles.names import ROLES, is_column_name, named, plain
from recbench.reading.table import Hints, Table

_OF_PAIRS = ("user", "item", "time", "clock")


def read_pairs(source: object, columns: Columns = None) -> Events:
    """The pairs of a table, in its order, repeats included, with codes of their own.

    `columns` are those named for the training data, and apply as far as this table has them.
    """
    asked = split_columns(columns)
    table = read_table(source, Hints(names_in(asked)[:2]))
    chosen = used(settle(table, carried(table, asked), strict=False))
    roles = {role: index for role, index in chosen.items() if role in _OF_PAIRS}
    table = table.whole(roles.values())
    cells = read_roles(table, roles)
    users, items = cells["user"][0], cells["item"][0]
    if (half := (users < 0) != (items < 0)).any():
        table.refuse(half.argmax(), "a pair needs both a user and an item.")
    return as_events(table, cells, users >= 0, [])


def read_history(source: object, columns: Columns = None) -> Events:
    """One user's events, in the order given. The value of an event with no rating is NaN.

    The source is a table, a mapping of item to rating, or a list of items, of (item, rating) or of
    records. A table has an item, and perhaps a rating, a count, a kind of event and a time.
    """
    table = _history_table(source)
    roles = _history_roles(table, columns)
    table = table.whole(roles.values())
    cells = read_roles(table, roles)
    if "user" in cells and len(cells["user"][1]) > 1:
        raise UsageError(f"{table.source} has {len(cells['user'][1]):,} users; a history has one.")
    items = cells["item"][0]
    cells["user"] = np.zeros(len(items), np.int32), np.array([""], object)
    cells.setdefault("rating", np.full(len(items), np.nan))
    kept = (items >= 0) & ~(cells.get("count", np.ones(len(items))) <= 0)
    return as_events(table, cells, kept, [])


def read_ids(source: object, role: str = "item") -> list[Any]:
    """The distinct ids in a list, in a file with one on each line, or in a table's column."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_file() and path.stat().st_size < 10 and not path.read_bytes().strip():
            return []
    elif isinstance(source, Iterable) and not hasattr(source, "columns"):
        return list(dict.fromkeys(map(id_text, source)))
    table = read_table(source, Hints(layout="ids"))
    chosen: Choices = {}
    by_name(table, chosen)
    if role == "item" and {"user", "item"} <= chosen.keys():
        raise UsageError(f"{table.source} has pairs of user and item, where only items are wanted.")
    first = next((i for i, name in enumerate(table.names or ()) if name.strip()), 0)
    index = used(chosen).get(role, first)
    return list(read_ids_column(table.whole([index]), index)[1].tolist()) if table.columns else []


def read_groups(source: object) -> dict[str, list[str]]:
    """Each group's members, from a row for each member, or a row for each group with its list."""
    table = read_table(source, Hints(layout="lists")).whole()
    group, member = _group_and_member(table)
    names = [name for name in id_cells(table, group) if name != ""]
    if len(set(names)) == len(names) or is_list(table.columns[member]):
        lists = unfold_lists(table, group, member if named(table.names, "user") else None)
        table = replace(lists, names=None)
    elif table.names is None:
        table = read_table(source).whole()
    group, member = _group_and_member(table)
    groups: dict[str, list[str]] = {}
    for name, one in zip(id_cells(table, group), id_cells(table, member), strict=True):
        if name != "" and one != "":
            groups.setdefault(str(name), []).append(str(one))
    return groups


def _history_table(source: Any) -> Table:
    if isinstance(source, Mapping) and not any(np.ndim(value) for value in source.values()):
        source = list(source.items())
    elif getattr(source, "ndim", 2) == 1 and not hasattr(source, "columns"):
        source = source.tolist()
    if isinstance(source, list | tuple | set | frozenset):
        table = read_records([_record(entry) for entry in source], "The history")
        return table if source else read_records([{"item": None}], "The history")
    table = read_table(source, Hints(layout="ids"))
    if len(table.columns) == 1 and isinstance(source, str | os.PathLike):
        # Spaces separate in `film1 5`, but not in `Toy Story`.
        words = [cell.split() for cell in table.sample(0)]
        words = words[1:] if words and all(map(is_column_name, words[0])) else words
        even = len(set(map(len, words))) == 1 and len(words[0]) > 1
        if even and not table.names and looks.like_numbers([own[-1] for own in words]):
            return read_table(source)
    return table


def _record(entry: object) -> Mapping[str, Any]:
    if isinstance(entry, Mapping):
        return entry
    own = entry if isinstance(entry, tuple | list) else [entry]
    return dict(zip(("item", "rating", "time"), own, strict=False))


def _history_roles(table: Table, columns: Columns) -> dict[str, int]:
    chosen: Choices = {"title": None}
    width = len(table.columns)
    if table.names:
        wanted = set(map(plain, names_in(split_columns(columns)))) - set(ROLES)
        trained = used(carried(table, split_columns(columns), paired=False))
        chosen |= {
            role: index for role, index in trained.items() if plain(table.name(index)) in wanted
        }
        by_name(table, chosen)
        left = unclaimed(table, chosen)
        if "item" not in chosen and not left:
            raise UsageError(f"{table.source} needs an item column.")
        return used({"item": left[0] if left else None} | chosen)
    if timed := width > 1 and looks.like_times(table.sample(width - 1)):
        chosen["time"] = width = width - 1
    rated = width > 1 and looks.like_ratings(table.sample(width - 1))
    if rated and not (timed and looks.size_of_numbers(table.sample(width - 1)) is None):
        chosen["rating"] = width = width - 1
    of_one_user = width > 1 and len(set(table.sample(0))) == 1 < len(set(table.sample(1)))
    return used(
        chosen | ({"user": 0, "item": 1} if of_one_user or (width > 1 and rated) else {"item": 0})
    )


def _group_and_member(table: Table) -> tuple[int, int]:
    if len(table.columns) < 2:
        raise UsageError(f"{table.source} needs a group and a user column.")
    return [*named(table.names, "group"), 0][0], [*named(table.names, "user"), 1][0]
