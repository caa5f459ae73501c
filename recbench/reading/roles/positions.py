"""The roles of columns that have no names. A reading must be plausible."""

import numpy as np
import pyarrow as pa

from recbench.reading.numbers import cast_to_numbers
from recbench.reading.roles import looks
from recbench.reading.roles.asking import Choices, unclaimed
from recbench.reading.table import HEAD_ROWS, Table

_WIDEST = 50
"""More columns than this are refused whatever they hold."""


def by_position(table: Table, chosen: Choices) -> str | None:
    """User, item, rating, time, as far as the values bear that out. Returns any doubt."""
    left = [index for index in unclaimed(table, chosen)[:_WIDEST] if table.sample(index)]
    named = {"user", "item"} <= chosen.keys()
    for role in ("user", "item"):
        if role not in chosen and left:
            chosen[role] = left.pop(0)
    if len(left) > 1 or len(table.columns[0]) >= looks.ENOUGH:  # a constant column says nothing
        left = [i for i in left if len(set(table.sample(i))) > 1 or _is_rating(table, i, left)]
    doubt = _doubt_of_ids(table, chosen, left)
    if len(left) > 2:
        doubt, left = f"its {len(table.columns)} columns are ambiguous", []
    for index in left:
        guess = _guess(table.sample(index))
        if guess and guess not in chosen and (guess == "time" or index == left[0]):
            chosen[guess] = index
        elif not doubt:
            doubt = (
                f"column {index + 1} is ambiguous: there, it is no plausible rating, count or time "
                f"(if it is one, say so, as with rating={index + 1})"
            )
    return None if named else doubt


def _guess(sample: looks.Sample) -> str | None:
    """The role of a column after the user and the item."""
    if looks.like_times(sample):
        return "time"
    if looks.like_kinds(sample):
        return "event"
    few = looks.like_numbers(sample) and len(sample) < looks.ENOUGH
    return looks.size_of_numbers(sample) or ("rating" if few else None)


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
    if looks.like_recent_stamps(table.sample(item)):
        return f"column {item + 1} looks like times, which are no items"
    if len(set(table.sample(item))) == 1:
        return f"column {item + 1} is constant, which makes it no item"
    rated = left and looks.like_stars(table.sample(left[0]))
    if looks.like_stars(table.sample(item)) and not rated:
        return f"column {item + 1} looks like stars, which are no items"
    return None


def _counts_rows(column: pa.ChunkedArray) -> bool:
    numbers = cast_to_numbers(column[:HEAD_ROWS])
    return numbers is not None and bool((np.diff(numbers) == 1).all())


def likelier(table: Table) -> Choices:
    """The reading to offer in place of one that was refused."""
    offer: Choices = {}
    for index in range(min(len(table.columns), 8)):
        sample = table.sample(index)
        if len(set(sample)) < 2 or _counts_rows(table.columns[index]):
            continue
        sure = looks.like_dates(sample) or ("user" in offer and looks.like_recent_stamps(sample))
        if sure or ("item" in offer and looks.like_times(sample)):
            offer.setdefault("time", index)
        elif "user" in offer and looks.like_stars(sample):
            offer.setdefault("rating", index)
        elif "item" in offer and (guess := _guess(sample)) in ("count", "event"):
            offer.setdefault(str(guess), index)
        else:
            offer.setdefault("item" if "user" in offer else "user", index)
    return offer if "item" in offer else {"user": 0, "item": 1}
