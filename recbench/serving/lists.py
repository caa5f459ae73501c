"""Lists for users, for a history and for a group."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.aggregator import Aggregator
from recbench.data.events import Events
from recbench.messages import UsageError, count
from recbench.ranking.listing import Listing
from recbench.ranking.pools import pools, speakers
from recbench.serving.explaining import reasons
from recbench.serving.pasts import one_row
from recbench.serving.rules import Rules, check_choice
from recbench.serving.served import Answer, Served
from recbench.serving.sessions import Session, histories_of

NEWCOMER = "new"


def recommend(
    served: Served,
    users: Sequence[object] | None,
    rules: Rules,
    history: Events | None = None,
    unknown: str = "error",
    explain: bool = False,
) -> Answer:
    """user, rank, item, score, title. Without users it is for all, or for the history's owner."""
    check_choice("unknown", unknown, "error", "fallback")
    notes, session, spare = list(rules.notes), None, served.train.n_users - 1
    if users is None and history is not None:
        names, codes = np.array([NEWCOMER], object), np.array([spare])
    else:
        names, codes = _users(served, users, unknown)
    if history is not None:
        if len(codes) != 1:
            raise UsageError(f"A history belongs to one user, not to {len(codes):,}.")
        lenient = users is not None or unknown == "fallback"
        session = Session.of(served, history, may_be_empty=lenient)
        notes += session.notes
        listing = _after_session(served, codes, session, rules, notes, named=users is not None)
    else:
        listing = for_codes(served, codes, rules)
    strangers = (codes == spare) & (users is not None)
    notes += _counted(names[strangers], "Unknown" if session else "Unknown, so given the fallback")
    notes += _counted(names[listing.fallback & ~strangers], "With no like, given the fallback")
    notes += _counted(names[listing.items[:, 0] < 0], "With nothing left to recommend")
    rows, ranks = np.nonzero(listing.items >= 0)
    listed = served.listed(listing.items[rows, ranks], listing.scores[rows, ranks])
    columns = {"user": names[rows], "rank": ranks + 1, **listed}
    if explain:
        because, said = reasons(served.fitted, histories_of(served, codes, session), listing)
        columns["because"], notes = because[rows, ranks], notes + said
    return Answer(columns, notes, bool(listing.fallback.any()))


def for_codes(served: Served, users: Array, rules: Rules) -> Listing:
    rest = rules.n, rules.barred(served, users), rules.allowed
    if served.terms.sequential and served.chosen.can("scores_for"):
        return served.fitted.best_after(histories_of(served, users), *rest)
    return served.fitted.best(users, *rest)


def recommend_group(
    served: Served,
    members: Sequence[object],
    rules: Rules,
    aggregator: object = None,
    unknown: str = "error",
) -> Answer:
    """rank, item, score, title, and then each member's score under their id."""
    check_choice("unknown", unknown, "error", "fallback")
    train = served.train
    rule = served.registry.build(Aggregator, aggregator or served.terms.aggregator)
    names, codes = _users(served, members, unknown)
    if not len(codes):
        raise UsageError("A group needs at least one member.")
    notes = [*rules.notes, *_counted(names[codes == train.n_users - 1], "Unknown")]
    codes, firsts = np.unique(codes, return_index=True)
    known = one_row(np.unique(rules.barred(served, codes).indices), train.n_items)
    [voices] = speakers(one_row(codes, train.n_users), generator(served.terms.seed, "groups"))
    [pool] = pools(served.fitted, [voices], known, rules.n, rules.allowed)
    chosen, scores = pool.choose(rule, rules.n)
    listed = served.listed(pool.items[chosen], np.where(np.isfinite(scores), scores, np.nan))
    columns: dict[Any, Array] = {"rank": np.arange(len(chosen)) + 1, **listed}
    for name, row in zip(names[firsts][np.isin(codes, voices)].tolist(), pool.scores, strict=True):
        while name in columns:
            name = f"user {name}"
        columns[name] = row[chosen]
    notes += [] if len(chosen) else ["The group has nothing left to recommend."]
    return Answer(columns, notes, bool(codes[-1] == train.n_users - 1))


def _users(served: Served, users: Sequence[object] | None, unknown: str) -> tuple[Array, Array]:
    """Their ids as the data has them, and their codes: the spare for whoever is unknown."""
    side = served.train.user_side
    if users is None:
        return side.named, np.arange(len(side.named))
    codes = served.codes("user", users) if unknown == "error" else side.codes(users)
    names = side.ids[codes]
    if (codes < 0).any():
        names = np.where(codes < 0, np.fromiter(users, object, len(users)), names.astype(object))
    return names, codes % len(side)


def _after_session(
    served: Served, user: Array, session: Session, rules: Rules, notes: list[str], *, named: bool
) -> Listing:
    model, seen = served.chosen, session.seen[: 0 if rules.allows_seen else None]
    barred = one_row(np.append(rules.barred(served, user).indices, seen), served.train.n_items)
    if model.can("scores_for"):
        histories = histories_of(served, user, session)
        return served.fitted.best_after(histories, rules.n, barred, rules.allowed)
    # A board of next items asks such a model by user.
    if served.trainer and not (named and served.terms.sequential) and len(session.seen):
        fitted = served.trainer.again(served.settled(), session.in_training(served, user[0]))
        return fitted.best(user, rules.n, barred, rules.allowed)
    if not named and len(session.seen):
        raise UsageError(
            f"{model.name} must be fitted again for a history, which a saved or served model never "
            "is. Give it the data, or use a model that takes histories, such as als or ease."
        )
    notes.append(f"{model.name} takes no history, so this one only rules out its own items.")
    return served.fitted.best(user, rules.n, barred, rules.allowed)


def _counted(names: Array, what: str) -> list[str]:
    if not len(names):
        return []
    return [f"{what}: {count(len(names), 'user')}, such as {str(names[0])!r}."]
