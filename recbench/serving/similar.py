"""The items that a model finds most like an item."""

from collections.abc import Callable, Sequence

import numpy as np

from recbench.arrays import Array
from recbench.compute.seeds import generator
from recbench.contracts.model import blocks
from recbench.ranking.outputs import checked
from recbench.ranking.ties import Ties
from recbench.serving.pasts import rows_of_ones
from recbench.serving.rules import Rules
from recbench.serving.served import Answer, Served
from recbench.serving.sessions import single_items

PANEL = 512
"""The most users over whom two items' scores are compared."""
_PANEL_CELLS = 1 << 25


def similar(served: Served, items: Sequence[object] | None, rules: Rules) -> Answer:
    """item, rank, similar, score, title: for some items, or for all."""
    train = served.train
    codes = np.arange(train.n_items - 1) if items is None else served.codes("item", items)
    fitted, likeness = served.fitted, served.kept(_likeness)
    standing = fitted.standing_among(rules.allowed)
    ties = served.kept(_by_fallback)
    best, values = np.empty((len(codes), rules.n), np.int32), np.empty((len(codes), rules.n))
    for block in blocks(len(codes), train.n_items):
        scores, own = likeness(codes[block]), codes[block]
        itself = rows_of_ones(own, np.arange(len(own) + 1), train.n_items)
        best[block] = ties.best(scores, itself, np.zeros(len(own), int), rules.n, standing)
        values[block] = np.take_along_axis(scores, best[block], axis=1)
    rows, ranks = np.nonzero(best >= 0)
    listed = served.listed(
        best[rows, ranks], np.minimum.accumulate(values, 1)[rows, ranks], "similar"
    )
    columns = {"item": train.item_ids[codes[rows]], "rank": ranks + 1, **listed}
    return Answer(columns, list(rules.notes))


def _by_fallback(served: Served) -> Ties:
    """Among equals, what is trending comes first."""
    keys = np.argsort(served.fitted.fallback_order[::-1]).astype(np.uint32)
    return Ties(keys, np.ones(1, np.uint32))


def _likeness(served: Served) -> Callable[[Array], Array]:
    """From some items to their likeness to all."""
    model, width = served.fitted.model, served.train.n_items

    def after(items: Array) -> Array:
        return np.asarray(checked(model.answer(single_items(served, items)), (len(items), width)))

    # One rating says less of a user than the items' own means do, so those would fill every list.
    if model.output == "score" and model.can("scores_for"):
        common = served.fitted.fallback_order[:2]
        if np.delete(np.ptp(after(common), axis=0), common).any():
            return after
    profiles = _profiles(served)
    if profiles.any():
        return lambda items: np.asarray(profiles[:, items].T @ profiles)
    return _shared_users(served)


def _profiles(served: Served) -> Array:
    """A panel's scores, so scaled that the product of two items' columns is their correlation."""
    fitted, width = served.fitted, served.train.n_items
    if fitted.model.can("scores_for") and fitted.model.output == "score":
        return np.zeros(0)  # one item moves nothing, so neither does a user's whole history
    users = generator(fitted.seed, "sample").permutation(np.flatnonzero(fitted.known))
    users = users[: min(PANEL, max(64, _PANEL_CELLS // width))].astype(np.int32)
    scores = np.zeros((len(users), width), np.float32)
    for block in blocks(len(users), width):
        scores[block] = checked(fitted.model.scores(users[block]), scores[block].shape)
    if not len(users):
        return scores
    rounding = 1e-5 * np.abs(scores).max() * np.sqrt(len(users))
    if fitted.model.output == "rating":  # a generous user would make all items alike
        scores -= scores.mean(axis=1, keepdims=True)
    scores -= scores.mean(axis=0, dtype=np.float64)
    lengths = np.sqrt(np.einsum("ui,ui->i", scores, scores))
    scores /= np.where(lengths > rounding, lengths, np.inf)
    return scores


def _shared_users(served: Served) -> Callable[[Array], Array]:
    """For a model that ranks alike for everyone: the cosine of who likes each item."""
    likes = served.train.as_interactions()
    by_user = likes.matrix(1 / np.sqrt(likes.item_counts[likes.items]))
    by_item = by_user.T.tocsr()
    return lambda items: np.asarray((by_item[items] @ by_user).toarray())
