"""The roles of columns that have no names. A reading must be plausible."""

import numpy as np
import pyarrow as pa

from recbench.reading.numbers import cast_to_numbers
from recbench.reading.roles import looks
from recbench.reading.roles.asking import Choices, unclaimed
from recbench.reading.table import HEAD_ROWS, Table

_WIDEST = 20
"""No reading is offered for more columns than this."""


def by_position(table: Table, chosen: Choices, *, strict: bool) -> tuple[Choices, str | None]:
    """Choose user, item, rating and time, as far as the values bear that order out.

    Returns the likeliest reading, which may have more roles, and any doubt of it.
    """
    if strict and len(table.columns) > _WIDEST:
        return chosen, f"its {len(table.columns)} columns are ambiguous"
    doubts: list[str] = []
    ahead = iter(_left(table, chosen))
    for role in ("user", "item"):
        for index in ahead if role not in chosen else ():
            if not (strict and (fault := _why_no_id(table, index, role))):
                chosen[role] = index
                break
            doubts.append(f"column {index + 1} {fault}")
    # A constant says nothing, but in the rating's place it is judged as ratings are.
    left = [
        index
        for index in _left(table, chosen)
        if len(set(table.sample(index))) > 1
        or (index == 2 and looks.like_stars(table.sample(index)))
        or len(table.columns[index]) == 1
    ]
    doubts += [f"its {len(table.columns)} columns are ambiguous"] * (len(left) > 2)
    guesses = {index: _guess(table.sample(index)) for index in left}
    for index, guess in guesses.items():
        if guess in ("time", "event") and guess not in chosen:
            chosen[guess] = index
    left = [index for index in left if index not in chosen.values()]
    fitting = {i: guess for i in left if (guess := guesses[i]) and guess not in chosen}
    if len(fitting) > 1:  # such as a latitude and a longitude
        fitting = {i: "rating" for i in fitting if looks.like_five_stars(table.sample(i))}
    offer = {role: index for index, role in reversed(fitting.items())} | chosen
    if len(left) == 1 and fitting and _follows_the_ids(table, chosen, left[0]):
        chosen |= offer
    elif left:
        place = next((i for i in left if i not in offer.values()), left[0]) + 1
        doubts.append(
            f"column {place} is ambiguous: there, it is no plausible rating, count or time (if it "
            f"is one, say so, as with rating={place} or count={place})"
        )
    return offer, next(iter(doubts), None)


def _left(table: Table, chosen: Choices) -> list[int]:
    return [index for index in unclaimed(table, chosen)[:_WIDEST] if table.sample(index)]


def _follows_the_ids(table: Table, chosen: Choices, index: int) -> bool:
    ids = chosen.get("user"), chosen.get("item")
    return all(other in ids or len(set(table.sample(other))) < 2 for other in range(index))


def _guess(sample: looks.Sample) -> str | None:
    """The role of a column that holds no ids."""
    if looks.like_times(sample):
        return "time"
    if looks.like_kinds(sample):
        return "event"
    few = looks.like_numbers(sample) and len(sample) < looks.ENOUGH
    return looks.size_of_numbers(sample) or ("rating" if few else None)


def _why_no_id(table: Table, index: int, role: str) -> str | None:
    sample = table.sample(index)
    if looks.like_dates(sample):
        return f"holds dates, which are no {role}s"
    if len(table.columns[index]) < looks.ENOUGH:
        return None
    if looks.like_fractions(sample):
        return f"holds fractions, which are no {role}s"
    if role == "user":
        owners = len(table.columns) == 2 and looks.like_lists(table.sample(1))
        numbered = not owners and _numbers_the_rows(table.columns[index])
        return "numbers the rows, which makes it no user" if numbered else None
    if looks.like_recent_stamps(sample):
        return "looks like times, which are no items"
    if len(set(sample)) == 1:
        return "is constant, which makes it no item"
    rated = index + 1 < len(table.columns) and looks.like_stars(table.sample(index + 1))
    return (
        "looks like stars, which are no items" if looks.like_stars(sample) and not rated else None
    )


def _numbers_the_rows(column: pa.ChunkedArray) -> bool:
    """No number comes twice. A frame's index may have been filtered or shuffled."""
    parts = map(cast_to_numbers, (column[:HEAD_ROWS], column))
    return all(part is not None and len(np.unique(part)) == len(part) for part in parts)
