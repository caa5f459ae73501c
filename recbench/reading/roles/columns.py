"""Which column has which role: as asked, then by name or by position, then by its values."""

from collections.abc import Callable
from typing import NoReturn

from recbench.messages import UsageError
from recbench.reading.roles import looks
from recbench.reading.roles.asking import Choices, spelled, unclaimed, used
from recbench.reading.roles.names import ROLES, is_incidental, is_other_date, meaning, role_of
from recbench.reading.roles.positions import by_position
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


def settle(table: Table, asked: Choices, *, strict: bool = True) -> Choices:
    """The roles that were left open, filled in.

    Without `strict`, a reading need not be plausible: pairs to predict may be few, and odd.
    """
    chosen = dict(asked)
    if table.names is not None:
        by_name(table, chosen)
    else:
        named = {"user", "item"} <= asked.keys()
        offer, doubt = by_position(table, chosen, strict=strict and not named)
        if doubt and strict and not named:
            _refuse(table, offer, f"it has no header, and {doubt}")
    for role in ("user", "item"):
        if chosen.get(role) is None:
            names = ", ".join(map(repr, (table.names or ())[:12]))
            problem = f"it is ambiguous which of {names} is the {role}"
            _refuse(table, chosen, problem if names else "it needs a user and an item column")
    if table.names or strict:
        _by_values(table, chosen)
    if strict and "rating" not in asked:
        _pass_over_no_verdict(table, chosen)
    return chosen


def by_name(table: Table, chosen: Choices) -> None:
    """Give each open role to the column with the surest name for it."""
    for role, word, fits in _BY_NAME:
        stands_in = (role, word) == ("item", "title")  # only in a log, which has a user
        if role not in chosen and ("user" in chosen or not stands_in):
            _choose(table, chosen, role, word, fits)
    if chosen.get("rating") is None and "count" not in chosen:  # beside a rating, it is another's
        _choose(table, chosen, "count", "amount", looks.like_numbers)
    if chosen.get("time") is not None:
        _choose(table, chosen, "clock", "time", looks.like_clock)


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
    if role == "user":  # where few have logged in, the session is the user
        rows = len(table.columns[0])
        ranks = {
            i: r for i, r in ranks.items() if not looks.is_sparse(table.sample(i), rows)
        } or ranks
    best = [index for index, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1 and role in ROLES:
        _refuse_both(table, chosen, role, best)
    if best:
        chosen[role] = best[0]


def _by_values(table: Table, chosen: Choices) -> None:
    """Of unclaimed columns, use what can only be one thing."""
    for role, fits in (
        ("rating", looks.like_opinions),
        ("event", looks.like_kinds),
        ("time", looks.like_dates),
        ("time", looks.like_recent_stamps),
    ):
        if role not in chosen and not (role == "event" and chosen.get("rating") is not None):
            found = [i for i in unclaimed(table, chosen) if fits(table.sample(i))]
            found = [index for index in found if not is_other_date(table.name(index))]
            if fits is looks.like_recent_stamps:
                found = [index for index in found if not is_incidental(table.name(index))]
            if len(found) == 1:
                chosen[role] = found[0]


def _pass_over_no_verdict(table: Table, chosen: Choices) -> None:
    suspects = [i for i in unclaimed(table, chosen) if _may_be_rating(table, chosen, i)]
    whole = table.whole(suspects) if suspects else table
    for index in suspects:
        if len(set(whole.sample(index))) > 1 or len(whole.columns[index]) == 1:
            if "rating" in chosen:
                _refuse_both(table, chosen, "rating", [used(chosen)["rating"], index])
            word = spelled(table, {"rating": index}).partition("=")[2]
            raise UsageError(
                f"{table.source}: it is ambiguous whether {table.name(index)!r}, with values such "
                f"as {whole.sample(index)[0]!r}, is a rating. Add rating={word} to --columns if it "
                f"is, count={word} if it says how often, or rating=- to do without."
            )


def _may_be_rating(table: Table, chosen: Choices, index: int) -> bool:
    name, sample = table.name(index), table.sample(index)
    if looks.like_opinions(sample):
        return True
    if looks.like_truths(sample):  # beside a rating, `verified` is a fact, and `liked` a verdict
        return "rating" not in chosen or role_of(name) == "verdict"
    if "rating" in chosen or role_of(name) == "time":
        return False
    # With counts, kinds or named ids among many columns, other numbers are to be expected.
    explained = {"count", "event"} & used(chosen).keys() or table.names is None
    fits = looks.like_stars if explained else looks.like_numbers
    return fits(sample) and not (table.names and is_incidental(table.names[index]))


def _refuse_both(table: Table, chosen: Choices, role: str, indices: list[int]) -> NoReturn:
    both = " and ".join(repr(table.name(index)) for index in indices)
    _refuse(table, chosen | {role: indices[0]}, f"the {role} is ambiguous between {both}")


def _refuse(table: Table, offer: Choices, problem: str) -> NoReturn:
    roles = used(offer)
    words = [
        f"{role}={'NAME' if table.names else 'N'}" for role in ("user", "item") if role not in roles
    ]
    is_log = len(roles) > 2 or (table.names and not words)
    flag = ",".join(filter(None, [*words, spelled(table, roles)]))
    raise UsageError(
        f"{table.source}: {problem}. Its first row is: {table.first_row()}. Say what each column "
        f"is, as in --columns {flag}." + _SHAPES * (not is_log)
    )
