"""Which column has which role: as asked, then by name or by position, then by its values."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa

from recbench.messages import UsageError
from recbench.reading import looks
from recbench.reading.asking import Choices, choices, spelled
from recbench.reading.names import is_incidental, is_other_date, meaning
from recbench.reading.numbers import cast_to_numbers
from recbench.reading.table import HEAD_ROWS, Table

_SHAPES = (
    " For a user and then their items on each row, pass --layout lists; "
    "for a column for each item, --layout matrix."
)
# The role, the kind of name that suggests it, and what its values must look like.
_BY_NAME: tuple[tuple[str, str, Callable[[looks.Sample], bool] | None], ...] = (
    ("user", "user", None),
    ("item", "item", None),
    ("item", "title", None),
    ("rating", "rating", None),
    ("rating", "verdict", looks.like_ratings),
    ("rating", "event", looks.like_opinions),
    ("count", "count", looks.like_numbers),
    ("event", "event", lambda sample: len(set(sample)) <= 30 and not looks.like_truths(sample)),
    ("time", "time", lambda sample: not looks.like_clock(sample)),
    ("title", "title", None),
)


def assign_roles(table: Table, asked: Sequence[str] = ()) -> dict[str, int]:
    """The index of each role's column."""
    return used(settle(table, choices(table, asked)))


def used(chosen: Choices) -> dict[str, int]:
    return {role: index for role, index in chosen.items() if index is not None}


def settle(table: Table, asked: Choices, *, strict: bool = True) -> Choices:
    """The roles that were left open, filled in.

    Without `strict`, a reading need not be plausible: pairs to predict may be few, and odd.
    """
    chosen = dict(asked)
    if table.names is None:
        _by_position(table, chosen, strict)
    else:
        by_name(table, chosen)
    for role in ("user", "item"):
        if chosen.get(role) is None:
            names = ", ".join(map(repr, (table.names or ())[:12]))
            problem = f"it is ambiguous which of {names} is the {role}"
            _refuse(table, chosen, problem if names else "it needs a user and an item column")
    if table.names or strict:
        _by_values(table, chosen, strict)
    return chosen


def by_name(table: Table, chosen: Choices) -> None:
    """Give each open role to the column with the surest name for it."""
    for role, word, fits in _BY_NAME:
        if (role not in chosen and (role, word) != ("item", "title")) or _titled(role, chosen):
            _choose(table, chosen, role, word, fits)
    if chosen.get("rating") is None and "count" not in chosen:  # beside a rating, it is another's
        _choose(table, chosen, "count", "amount", looks.like_numbers)


def _titled(role: str, chosen: Choices) -> bool:
    """Titles stand in for items only in a log, where there is a user."""
    return role == "item" and role not in chosen and "user" in chosen


def _choose(
    table: Table, chosen: Choices, role: str, word: str, fits: Callable[..., bool] | None
) -> None:
    ranks = {}
    for index in _open(table, chosen):
        own, rank = meaning(table.name(index))
        if own == word and (fits is None or fits(table.sample(index))):
            ranks[index] = rank
    if role == "event":  # a flag for the genre Action is no column of kinds
        ranks = {i: r for i, r in ranks.items() if not (r and looks.like_numbers(table.sample(i)))}
    best = [index for index, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1 and role != "title":
        both = " and ".join(repr(table.name(index)) for index in best)
        _refuse(table, chosen | {role: best[0]}, f"the {role} is ambiguous between {both}")
    if best:
        chosen[role] = best[0]


def _by_values(table: Table, chosen: Choices, strict: bool) -> None:
    """Of unclaimed columns, use what can only be one thing, and pass over no verdict."""
    for role, fits in (
        ("rating", looks.like_opinions),
        ("event", looks.like_kinds),
        ("time", looks.like_dates),
    ):
        if role not in chosen and not (role == "event" and chosen.get("rating") is not None):
            found = [i for i in _open(table, chosen) if fits(table.sample(i))]
            found = [index for index in found if not is_other_date(table.name(index))]
            if len(found) == 1:
                chosen[role] = found[0]
    if "rating" in chosen or not strict:
        return
    # With counts, kinds or named ids among many columns, other numbers are to be expected.
    explained = {"count", "event"} & used(chosen).keys() or table.names is None
    fits = looks.like_stars if explained else looks.like_numbers
    suspects = [
        index
        for index in _open(table, chosen)
        if any(like(table.sample(index)) for like in (fits, looks.like_truths, looks.like_opinions))
        and not (table.names and is_incidental(table.names[index]))
    ]
    whole = table.whole(suspects) if suspects else table
    for index in suspects:
        if len(set(whole.sample(index))) > 1 or len(whole.columns[index]) == 1:
            word = spelled(table, {"rating": index}).partition("=")[2]
            raise UsageError(
                f"{table.source}: it is ambiguous whether {table.name(index)!r}, with values such "
                f"as {whole.sample(index)[0]!r}, is a rating. Add rating={word} to --columns if it "
                f"is, count={word} if it says how often, or rating=- to do without."
            )


def _by_position(table: Table, chosen: Choices, strict: bool) -> None:
    """User, item, rating, time, as far as the values bear that out."""
    left = [index for index in _open(table, chosen) if table.sample(index)]
    named = {"user", "item"} <= chosen.keys()
    for role in ("user", "item"):
        if role not in chosen and left:
            chosen[role] = left.pop(0)
    if len(left) > 1 or len(table.columns[0]) >= looks.ENOUGH:  # a constant column says nothing
        left = [i for i in left if len(set(table.sample(i))) > 1 or _is_rating(table, i, left)]
    doubt = _doubt_of_ids(table, chosen, left) if strict and not named else None
    if len(left) > 2:
        doubt, left = f"its {len(table.columns)} columns are ambiguous", []
    for index in left:
        sample = table.sample(index)
        role = "time" if looks.like_times(sample) else looks.size_of_numbers(sample)
        role = "event" if role is None and looks.like_kinds(sample) else role
        if role is None and looks.like_numbers(sample) and len(sample) < looks.ENOUGH:
            role = "rating"
        if role and role not in chosen and (role == "time" or index == left[0]):
            chosen[role] = index
        elif not doubt:
            doubt = f"column {index + 1} is ambiguous, being no plausible rating, count or time"
    if doubt and strict and not named:
        _refuse(table, _likelier(table), f"it has no header, and {doubt}")


def _is_rating(table: Table, index: int, left: list[int]) -> bool:
    """A rating that happens to be constant keeps its place, and is judged with the others."""
    return (
        index == left[0]
        and len(left) <= 2
        and (
            looks.like_stars(table.sample(index))
            and all(looks.like_times(table.sample(other)) for other in left[1:])
        )
    )


def _doubt_of_ids(table: Table, chosen: Choices, left: list[int]) -> str | None:
    user, item = chosen.get("user"), chosen.get("item")
    if user is None or item is None:
        return None
    for role, index in (("user", user), ("item", item)):
        if looks.like_dates(table.sample(index)):
            return f"column {index + 1} holds dates, which are no {role}s"
    if len(table.columns[user]) < looks.ENOUGH:
        return None
    if _counts_rows(table.columns[user]):
        return f"column {user + 1} numbers the rows, which makes it no user"
    if len(set(table.sample(item))) == 1:
        return f"column {item + 1} is constant, which makes it no item"
    rated = left and looks.like_stars(table.sample(left[0]))
    if looks.like_stars(table.sample(item)) and not rated:
        return f"column {item + 1} looks like stars, which are no items"
    return None


def _counts_rows(column: pa.ChunkedArray) -> bool:
    numbers = cast_to_numbers(column[:HEAD_ROWS])
    return numbers is not None and bool((np.diff(numbers) == 1).all())


def _likelier(table: Table) -> Choices:
    """The reading to offer in place of one that was refused."""
    offer: Choices = {}
    for index in range(min(len(table.columns), 8)):
        sample = table.sample(index)
        if len(set(sample)) < 2 or _counts_rows(table.columns[index]):
            continue
        if looks.like_times(sample) and (looks.like_dates(sample) or "item" in offer):
            offer.setdefault("time", index)
        elif "user" in offer and looks.like_stars(sample):
            offer.setdefault("rating", index)
        else:
            offer.setdefault("item" if "user" in offer else "user", index)
    return offer if "item" in offer else {"user": 0, "item": 1}


def _open(table: Table, chosen: Choices) -> list[int]:
    return [index for index in range(len(table.columns)) if index not in chosen.values()]


def _refuse(table: Table, offer: Choices, problem: str) -> NoReturn:
    flag = spelled(table, used(offer))
    open_roles = [f"{role}=NAME" for role in ("user", "item") if offer.get(role) is None]
    shapes = _SHAPES * (len(table.columns) > (4 if table.names else 2))
    raise UsageError(
        f"{table.source}: {problem}. Its first row is: {table.first_row()}. Say what each column "
        f"is, as in --columns {','.join(filter(None, [*open_roles, flag]))}.{shapes}"
    )
