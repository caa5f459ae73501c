"""The value of `--columns`: reading it, and writing it so that it can be pasted back."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from recbench.messages import UsageError, suggestion
from recbench.reading.roles.names import ROLES, plain, role_of
from recbench.reading.table import Table

Columns: TypeAlias = str | Sequence[str] | Mapping[str, object] | None
Choices: TypeAlias = dict[str, int | None]
"""The column of each role that is settled. None says that no column has it."""
_SKIPPED = ("", "-", "_")
_IN_ORDER = ("user", "item", "rating", "time")


def split_columns(columns: Columns) -> list[str]:
    """The value of `--columns` as a list."""
    if isinstance(columns, Mapping):
        return [f"{role}={'-' if name is None else name}" for role, name in columns.items()]
    names = columns.split(",") if isinstance(columns, str) else columns or ()
    return [str(name).strip() for name in names]


def names_in(asked: Sequence[str]) -> list[str]:
    return [word.partition("=")[2] or word for word in asked]


def choices(table: Table, asked: Sequence[str]) -> Choices:
    """What the user has settled. A plain list settles every role, and `role=NAME` only its own."""
    if any("=" in word for word in asked):
        chosen = _by_role(table, asked)
    else:
        chosen = dict.fromkeys(ROLES) | _by_order(table, asked) if asked else {}
    taken = [index for index in chosen.values() if index is not None]
    if len(set(taken)) < len(taken):
        raise UsageError(f"{table.source}: --columns gives one column two roles.")
    return chosen


def carried(table: Table, asked: Sequence[str], *, paired: bool = True) -> Choices:
    """The choices made for the training data, as far as another table has those columns."""
    has_own = {"user", "item"} <= set(map(role_of, table.names or ()))
    if any("=" in word for word in asked):
        usable = [w for w in asked if not (has_own and w.partition("=")[2].strip().isdigit())]
        attempts = [[word] for word in usable]
    elif table.names and set(asked) - {*ROLES, *_SKIPPED}:
        header = set(map(plain, table.names))
        attempts = [[name if plain(name) in header else "-" for name in asked]]
    else:
        attempts = [] if has_own else [list(asked[: len(table.columns)])]
    chosen: Choices = {}
    for attempt in attempts:
        try:
            chosen |= choices(table, attempt)
        except UsageError:
            if attempt[0].startswith(("user=", "item=")) and not table.names:
                return {}
    return {} if paired and None in (chosen.get("user", 0), chosen.get("item", 0)) else chosen


def used(chosen: Choices) -> dict[str, int]:
    return {role: index for role, index in chosen.items() if index is not None}


def unclaimed(table: Table, chosen: Choices) -> list[int]:
    return [index for index in range(len(table.columns)) if index not in chosen.values()]


def spelled(table: Table, chosen: Mapping[str, int | None]) -> str:
    return ",".join(f"{role}={_word(table, chosen[role])}" for role in ROLES if role in chosen)


def _word(table: Table, index: int | None) -> str:
    if index is None:
        return "-"
    name = table.names[index].strip() if table.names else ""
    usable = plain(name) and not re.search("[,;]", name) and _find(table, name) == index
    return name if usable else str(index + 1)


def _by_role(table: Table, asked: Sequence[str]) -> Choices:
    chosen: Choices = {}
    for word in filter(None, asked):
        role, equals, name = (part.strip() for part in word.partition("="))
        if not equals or (role := role.lower()) not in ROLES:
            hint = suggestion(role if equals else "", ROLES, f"The roles are {', '.join(ROLES)}.")
            raise UsageError(f"--columns takes role=NAME, which {word!r} is not.{hint}")
        if role in chosen:
            raise UsageError(f"--columns names the {role} twice.")
        chosen[role] = None if name in _SKIPPED else _find(table, name)
    return chosen


def _find(table: Table, name: str) -> int:
    """By its name, exactly or nearly, or else by its position from 1."""
    header = [own.strip() for own in table.names or ()]
    for names, wanted in ((header, name), (list(map(plain, header)), plain(name))):
        if wanted in names:
            return names.index(wanted)
    position = re.fullmatch(r"(?:column ?)?(\d{1,9})", name)
    if position and 1 <= int(position[1]) <= len(table.columns):
        return int(position[1]) - 1
    known = f"{', '.join(header[:20])}, or " * bool(header)
    hint = suggestion(name, header, f"--columns can name {known}1 to {len(table.columns)}.")
    raise UsageError(f"{table.source} has no column {name!r}.{hint}")


def _by_order(table: Table, asked: Sequence[str]) -> Choices:
    """Either the roles in the file's order, or the names of user, item, rating and time."""
    header = {plain(name): index for index, name in enumerate(table.names or ())}
    words = [plain(word) for word in asked if word not in _SKIPPED]
    if len(set(words)) < len(words):
        raise UsageError(f"{table.source}: --columns names a column twice.")
    if not set(words) <= set(ROLES):
        if len(asked) > len(_IN_ORDER):
            raise UsageError("--columns takes at most four bare names. Write role=NAME.")
        order = ("user", "item", "time") if [*map(role_of, asked[2:])] == ["time"] else _IN_ORDER
        named = zip(order, asked, strict=False)
        return {role: _find(table, word) for role, word in named if word not in _SKIPPED}
    if words == [role for role in ROLES if role in words and role in header]:
        return {role: header[role] for role in words}
    if len(asked) > len(table.columns):
        raise UsageError(f"{table.source} has {len(table.columns)} columns, not {len(asked)}.")
    return {plain(word): index for index, word in enumerate(asked) if word not in _SKIPPED}
