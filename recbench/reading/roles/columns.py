"""Which column has which role: as asked, then by name or by position, then by its values."""

from collections.abc import Callable, Sequence
from typing import NoReturn

from recbench.messages import UsageError
from recbench.reading.roles import looks
from recbench.reading.roles.asking import Choices, choices, spelled, unclaimed, used
from recbench.reading.roles.names import is_incidental, is_other_date, meaning
from recbench.reading.roles.positions import by_position, likelier
from recbench.reading.table import Table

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


def settle(table: Table, asked: Choices, *, strict: bool = True) -> Choices:
    """The roles that were left open, filled in.

    Without `strict`, a reading need not be plausible: pairs to predict may be few, and odd.
    """
    chosen = dict(asked)
    if table.names is not None:
        by_name(table, chosen)
    elif (doubt := by_position(table, chosen)) and strict:
        _refuse(table, likelier(table), f"it has no header, and {doubt}")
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
        stands_in = (role, word) == ("item", "title")  # only in a log, which has a user
        if role not in chosen and ("user" in chosen or not stands_in):
            _choose(table, chosen, role, word, fits)
    if chosen.get("rating") is None and "count" not in chosen:  # beside a rating, it is another's
        _choose(table, chosen, "count", "amount", looks.like_numbers)


def _choose(
    table: Table, chosen: Choices, role: str, word: str, fits: Callable[..., bool] | None
) -> None:
    ranks = {}
    for index in unclaimed(table, chosen):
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
            found = [i for i in unclaimed(table, chosen) if fits(table.sample(i))]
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
        for index in unclaimed(table, chosen)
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


def _refuse(table: Table, offer: Choices, problem: str) -> NoReturn:
    flag = spelled(table, used(offer))
    open_roles = [f"{role}=NAME" for role in ("user", "item") if offer.get(role) is None]
    shapes = _SHAPES * (len(table.columns) > (4 if table.names else 2))
    raise UsageError(
        f"{table.source}: {problem}. Its first row is: {table.first_row()}. Say what each column "
        f"is, as in --columns {','.join(filter(None, [*open_roles, flag]))}.{shapes}"
    )
