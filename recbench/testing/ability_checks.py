"""What must hold for the abilities that a model may have."""

from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.contracts.model import Model
from recbench.contracts.question import question
from recbench.data.histories import Histories
from recbench.testing.examples import (
    ROUNDING,
    Example,
    Holds,
    require,
    require_finite,
    require_same,
)


def histories_match_users(model: Model, example: Example) -> None:
    ratings, users = example.ratings, _liking(example)
    model = model.fitted(ratings, example.rng())
    histories = _histories(example)
    if len(users):
        problem = "a user's own history and the user get different scores"
        require_same(model.answer(histories.take(users)), model.scores(users), problem, ROUNDING)


def histories_stand_alone(model: Model, example: Example) -> None:
    """Strangers' histories, which may be empty, cut short, or have items without a row."""
    ratings, rng = example.ratings, example.rng()
    model, events = model.fitted(ratings, rng), ratings.events
    events = events.replace(items=rng.integers(ratings.n_items, size=len(events)))
    whole = Histories.of(events, np.full(ratings.n_users, ratings.n_users - 1, np.int32))
    rows = rng.permutation(example.users)[:5]
    histories = whole.until(rows, (whole.lengths[rows] + 1) // 2, question().since(ratings))
    together = require_finite(model.answer(histories), (len(rows), ratings.n_items), "scores_for")
    alone = [model.answer(histories.take(np.array([row])))[0] for row in range(len(rows))]
    require_same(np.array(alone), together, "a history alone and in a batch differ", ROUNDING)


def lists_lead_with_true_scores(model: Model, example: Example) -> None:
    ratings, users = example.ratings, _liking(example)
    model = model.fitted(ratings, example.rng())
    if not len(users):
        return
    _leads_truly(model, example, users, model.list_scores(users), "list_scores")


def histories_lead_with_true_scores(model: Model, example: Example) -> None:
    model, users = model.fitted(example.ratings, example.rng()), _liking(example)
    if len(users):
        listed = model.list_answer(_histories(example).take(users))
        _leads_truly(model, example, users, listed, "list_scores_for")


def _leads_truly(model: Model, example: Example, users: Array, listed: Any, method: str) -> None:
    open_ = example.ratings.pattern()[users].toarray() == 0
    if not isinstance(listed, np.ndarray):
        require((listed.data > 0).all(), "a sparse list score is not positive")
        listed = listed.toarray()
        open_ &= listed > 0
    listed = require_finite(listed, open_.shape, method)
    rows = np.flatnonzero(open_.any(axis=1))
    first = rows, np.where(open_, listed, -np.inf).argmax(axis=1)[rows]
    problem = f"at the top of a list, {method} and scores differ"
    require_same(listed[first], np.asarray(model.scores(users))[first], problem, ROUNDING)


def vectors_give_the_scores(model: Any, example: Example) -> None:
    fitted, users = model.fitted(example.ratings, example.rng()), example.users
    if (items := fitted.item_vectors()) is not None:
        products = np.zeros((len(users), example.ratings.n_items))
        products[:, : len(items)] = fitted.user_vectors(users) @ items.T
        require_same(products, fitted.scores(users), "the vectors and scores differ", ROUNDING)


def histories_give_the_vectors(model: Model, example: Example) -> None:
    model, users = model.fitted(example.ratings, example.rng()), _liking(example)
    if len(users):
        vectors = model.history_vectors(model.told(_histories(example).take(users)))
        problem = "a user's own history and the user get different vectors"
        require_same(vectors, model.user_vectors(users), problem, ROUNDING)


def covers_gives_a_mask(model: Model, example: Example) -> None:
    model, users = model.fitted(example.ratings, example.rng()), example.users
    users = users[~np.isin(users, _liking(example))]
    covered = require_finite(model.covers(users), users.shape, "covers")
    require(covered.dtype == bool, f"covers gave {covered.dtype}, and not a mask")
    require_same(model.covers(users[-1:]), covered[-1:], "a user alone and in a batch differ")


def features_follow_the_pairs(model: Model, example: Example) -> None:
    model, pairs = model.fitted(example.ratings, example.rng()), example.pairs
    rows = example.rng().permutation(len(pairs))[:5]
    whole, some = model.features(pairs), model.features(pairs.take(rows))
    require(list(whole) == list(some), f"the names are {[*whole]}, and then {[*some]}")
    for name, column in whole.items():
        column = np.where(np.isnan(column), 0, column)  # a learner takes it as missing
        require_finite(column, (len(pairs),), f"the feature {name!r}")
        require_same(some[name], whole[name][rows], f"{name!r} depends on the batch", ROUNDING)


def deviations_are_not_negative(model: Model, example: Example) -> None:
    model, pairs = model.fitted(example.ratings, example.rng()), example.pairs
    deviations = require_finite(model.deviation(pairs), (len(pairs),), "deviation")
    require(deviations.min() >= 0, f"a deviation is {deviations.min()}")


def settled_copy_starts_afresh(model: Model, example: Example) -> None:
    """A stack fits the copy on other rows, so it may take nothing along but parameters."""
    model, pairs = model.fitted(example.ratings, example.rng()), example.pairs
    before, copy = model.predict(pairs), model.settled()
    require(isinstance(copy, Model) and copy is not model, "settled gave no copy")
    kept = vars(copy).keys() - vars(copy.fresh()).keys()
    require(not kept, f"the copy is not unfitted: it has {', '.join(sorted(kept))}")
    copy.fit(example.ratings.take(slice(None, None, 2)), example.rng())
    require_finite(copy.predict(pairs), (len(pairs),), "the copy")
    require_same(model.predict(pairs), before, "fitting the copy changed the original")


def weights_matter(model: Model, example: Example) -> None:
    ratings, pairs = example.ratings, example.pairs
    if len(ratings) < 100:
        return  # a few rows may have one best fit, whatever they weigh
    even, uneven = (
        model.fitted(ratings.replace(weights=weights), example.rng()).predict(pairs)
        for weights in (np.ones(len(ratings)), 0.1 + 1.8 * (ratings.values > 3))
    )
    require(not np.allclose(even, uneven), "it says that it is weighted, but weights do nothing")


def cost_is_seconds(model: Model, example: Example) -> None:
    cost = model.cost(example.ratings)
    require(cost is None or 0 <= cost < np.inf, f"the cost is {cost}")


def _histories(example: Example) -> Histories:
    return Histories.of(example.ratings.events, since=question().since(example.ratings))


def _liking(example: Example) -> Array:
    """The users whom no model takes for cold."""
    ratings = example.ratings
    return np.intersect1d(example.users, ratings.users[ratings.liked])


ABILITIES: dict[Holds, str] = {
    histories_match_users: "scores_for",
    histories_stand_alone: "scores_for",
    lists_lead_with_true_scores: "list_scores",
    histories_lead_with_true_scores: "list_scores_for",
    vectors_give_the_scores: "item_vectors",
    histories_give_the_vectors: "history_vectors",
    covers_gives_a_mask: "covers",
    features_follow_the_pairs: "features",
    deviations_are_not_negative: "deviation",
    settled_copy_starts_afresh: "settled",
    weights_matter: "weighted",
    cost_is_seconds: "cost",
}
"""Each check, with what a model must have its own version of for the check to apply."""
