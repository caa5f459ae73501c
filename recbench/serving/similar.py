"""The items that a model finds most like an item."""

from collections.abc import Callable, Sequence

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.compute.seeds import generator
from recbench.contracts.model import blocks
from recbench.ranking.fitted import Fitted
from recbench.ranking.listing import Askers, lists_for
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
    itself = rows_of_ones(codes, np.arange(len(codes) + 1), train.n_items)
    askers = served.kept(_likeness)(codes)
    best, values, _ = lists_for(served.kept(_by_fallback), askers, rules.n, itself, rules.allowed)
    rows, ranks = np.nonzero(best >= 0)
    listed = served.listed(best[rows, ranks], values[rows, ranks], "similar")
    columns = {"item": train.item_ids[codes[rows]], "rank": ranks + 1, **listed}
    return Answer(columns, list(rules.notes))


def _by_fallback(served: Served) -> Fitted:
    """Among equals, what is trending comes first. A likeness is no rating, to be clipped."""
    keys = np.argsort(served.fitted.fallback_order[::-1]).astype(np.uint32)
    return served.fitted.having(ties=Ties(keys, np.ones_like(served.fitted.ties.salts)), scale=None)


def _likeness(served: Served) -> Callable[[Array], Askers]:
    """From some items to an asker for each, whose scores are its likeness to all."""
    fitted, model = served.fitted, served.fitted.model
    # One rating says less of a user than the items' own means do, so those would fill every list.
    if model.output == "score" and model.can("scores_for"):
        common = fitted.fallback_order[:2]
        scores = checked(model.answer(single_items(served, common)), (2, served.train.n_items))
        if np.delete(np.ptp(scores, axis=0), common).any():
            return lambda items: fitted.by_history(single_items(served, items))
    profiles = _profiles(served)
    left, right = (profiles.T, profiles) if profiles.any() else _shared_users(served)

    def askers(items: Array) -> Askers:
        anyone, cold = np.zeros(len(items), int), np.zeros(len(items), bool)
        return Askers(anyone, cold, lambda rows: left[items[rows]] @ right)

    return askers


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
    # A model of few factors spans few axes, and along those the products are cheaper.
    sizes, axes = np.linalg.eigh(scores @ scores.T)
    return np.asarray(axes[:, sizes > 1e-6 * sizes[-1]].T @ scores)


def _shared_users(served: Served) -> tuple[Sparse, Sparse]:
    """For a model that ranks alike for all: two factors of the cosine of who likes each item."""
    likes = served.train.as_interactions()
    by_user = likes.matrix(1 / np.sqrt(likes.item_counts[likes.items]))
    return by_user.T.tocsr(), by_user
