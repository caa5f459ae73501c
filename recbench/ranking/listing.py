"""From what a model says to lists, by the cheapest way that it offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.model import blocks
from recbench.data.events import Scale
from recbench.ranking.outputs import clipped, scored_blocks, scores_at

if TYPE_CHECKING:
    from recbench.ranking.fitted import Fitted

FEW_ALLOWED = 0.02
"""With a smaller share of the items allowed, no search among products ends early."""


class Listing(NamedTuple):
    items: Array
    """Rows × ranks of codes, best first; -1 where a list has run out."""
    scores: Array
    fallback: Array
    """Which rows got the fallback."""

    @classmethod
    def empty(cls, rows: int, n: int) -> Listing:
        return cls(np.full((rows, n), -1, np.int32), np.zeros((rows, n)), np.zeros(rows, bool))


class Askers(NamedTuple):
    """Those who each want a list."""

    users: Array
    """Whose order among equals each one gets."""
    cold: Array
    """Which of them get the fallback."""
    scores: Callable[[Array], Array | Sparse]
    """Of some of them, by place."""
    vectors: Callable[[], Array] | None = None
    """Of all of them, for a model that has items' vectors."""


def lists_for(
    fitted: Fitted, askers: Askers, n: int, barred: Sparse, allowed: Array | None
) -> Listing:
    """Each one's best `n` items, of those `allowed` and not in their row of `barred`."""
    standing, ties, users, cold = fitted.standing_among(allowed), fitted.ties, *askers[:2]
    listing = Listing.empty(len(users), min(n, len(standing)))._replace(fallback=cold)

    def fill(rows: Array, scores: Any, scale: Scale | None) -> None:
        rules = barred if len(rows) == len(users) else barred[rows], users[rows], n, standing
        if isinstance(scores, np.ndarray):
            items = ties.best(scores, *rules)
        else:
            items = ties.best_sparse(scores, *rules, fitted.fallback_order)
        listing.items[rows] = items
        listing.scores[rows] = np.minimum.accumulate(clipped(scores_at(scores, items), scale), 1)

    waiting = ~cold
    if askers.vectors and (allowed is None or allowed.mean() >= FEW_ALLOWED) and fitted.products:
        items, values = fitted.products.best(askers.vectors(), ties, barred, users, n, standing)
        listing.items[:], listing.scores[:] = items, clipped(values, fitted.scale)
        waiting &= items[:, -1] < 0
    for rows, scores in scored_blocks(askers.scores, np.flatnonzero(waiting), len(standing)):
        fill(rows, scores, fitted.scale)
    if len(rows := np.flatnonzero(cold)):
        fill(rows, np.broadcast_to(fitted.fallback, (len(rows), len(standing))), None)
    return listing


def scores_of(fitted: Fitted, askers: Askers, items: Array) -> Array:
    """Each one's scores for its own row of `items`; 0 for those who are cold."""
    found, warm = np.zeros(items.shape), np.flatnonzero(~askers.cold)
    if askers.vectors and fitted.item_vectors is not None:
        table, vectors = fitted.item_vectors, askers.vectors()[warm]
        for block in blocks(len(warm), 16 * items.shape[1] * table.shape[1]):
            inside = (own := items[warm[block]]) < len(table)
            found[warm[block]] = inside * (table[own * inside] @ vectors[block, :, None])[..., 0]
        return found
    for rows, scores in scored_blocks(askers.scores, warm, fitted.train.n_items):
        found[rows] = scores_at(scores, items[rows])
    return found
