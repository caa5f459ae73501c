"""Which column is the user, the item, the rating and the time."""

from collections.abc import Sequence
from typing import NoReturn

from recbench.messages import UsageError, suggestion
from recbench.reading.cells import looks_numeric
from recbench.reading.header import plain, role_of
from recbench.reading.table import Table
from recbench.reading.times import looks_like_times

ROLES = ("user", "item", "rating", "time")
_SKIPPED = ("", "-", "_")


def split_columns(columns: str | Sequence[str] | None) -> list[str]:
    """The value of `--columns` as a list."""
    names = columns.split(",") if isinstance(columns, str) else columns or ()
    return [str(name).strip() for name in names]


def assign_roles(table: Table, asked: Sequence[str] = (), *, rated: bool = True) -> dict[str, int]:
    """The index of each role's column. With `rated` false, nobody needs a rating."""
    if asked:
        roles = _as_asked(table, asked)
    elif table.names is None:
        roles = _by_position(table)
    else:
        roles = _by_name(table, table.names, rated)
    titles = [i for i, name in enumerate(table.names or ()) if role_of(name) == "title"]
    if len(titles) == 1 and titles[0] not in roles.values():
        roles["title"] = titles[0]
    return roles


def _refuse(table: Table, problem: str) -> NoReturn:
    raise UsageError(
        f"{table.source}: {problem}. Name the columns with --columns user,item,rating,time "
        "(the file's own names, or those roles in the file's order)."
    )


def _as_asked(table: Table, asked: Sequence[str]) -> dict[str, int]:
    header = {plain(name): index for index, name in enumerate(table.names or ())}
    words = [plain(word) for word in asked if word not in _SKIPPED]
    are_roles = set(words) <= set(ROLES)
    if len(set(words)) < len(words):
        _refuse(table, "a column is named twice")
    if are_roles and words == [role for role in ROLES if role in words and role in header]:
        roles = {role: header[role] for role in words}
    elif are_roles:
        if len(asked) > len(table.columns):
            _refuse(table, f"it has {len(table.columns)} columns, not {len(asked)}")
        roles = {plain(word): index for index, word in enumerate(asked) if word not in _SKIPPED}
    else:
        for word in asked:
            if word not in _SKIPPED and plain(word) not in header:
                known = table.names or ROLES
                hint = suggestion(word, known, f"--columns can name {', '.join(known)}.")
                raise UsageError(f"{table.source} has no column {word!r}.{hint}")
        if len(asked) > len(ROLES):
            _refuse(table, "--columns takes at most four of the file's names")
        order = ("user", "item", "time") if [*map(role_of, asked[2:])] == ["time"] else ROLES
        roles = {
            r: header[plain(w)] for r, w in zip(order, asked, strict=False) if w not in _SKIPPED
        }
    if not {"user", "item"} <= roles.keys():
        _refuse(table, "both a user and an item column are needed")
    return roles


def _by_position(table: Table) -> dict[str, int]:
    used = [
        i for i, column in enumerate(table.columns) if set(column[:1000].to_pylist()) - {"", None}
    ]
    timelike = [looks_like_times(table.columns[index]) for index in used[2:]]
    if len(used) < 2:
        _refuse(table, "it needs at least a user and an item column")
    if len(used) > len(ROLES) or (len(used) == len(ROLES) and timelike[0]):
        _refuse(table, f"its {len(used)} columns have no header, so their meaning is ambiguous")
    return dict(zip(("user", "item", "time") if timelike == [True] else ROLES, used, strict=False))


def _by_name(table: Table, names: Sequence[str], rated: bool) -> dict[str, int]:
    roles = {}
    for role in (*ROLES, "count", "event"):
        found = [index for index, name in enumerate(names) if role_of(name) == role]
        if len(found) > 1:
            surest = ("timestamp", "rating", f"{role}id", role)
            found = [index for index in found if plain(names[index]) in surest] or found
        if len(found) > 1:
            both = " and ".join(repr(names[index]) for index in found)
            _refuse(table, f"the {role} is ambiguous between {both}")
        if found:
            roles[role] = found[0]
        elif role in ("user", "item"):
            _refuse(table, f"it is ambiguous which of {', '.join(map(repr, names))} is the {role}")
    if rated and "rating" not in roles and "count" not in roles:
        for index, name in enumerate(names):
            unclaimed = index not in roles.values() and plain(name)
            if unclaimed and looks_numeric(table.columns[index]):
                _refuse(table, f"it is ambiguous whether {name!r} is a rating")
    return roles
