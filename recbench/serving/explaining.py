"""The items of a history that did most for each recommendation."""

import numpy as np

from recbench.arrays import Array
from recbench.contracts.model import blocks
from recbench.data.histories import Histories
from recbench.ranking.fitted import Listing
from recbench.serving.served import Served

REASONS = 3
LATEST = 1000
"""So many of a history's items are tried."""
_ROUNDING = 1e-5


def reasons(served: Served, histories: Histories, listing: Listing) -> tuple[Array, list[str]]:
    """For each place in the lists, the ids without which its score would fall the most."""
    model, ids = served.fitted.model, served.train.item_ids
    found = np.empty(listing.items.shape, object)
    for place in np.ndindex(found.shape):
        found[place] = []
    if not model.can("scores_for"):
        return found, [f"{model.name} cannot tell what in a history led to a recommendation."]
    for row in np.flatnonzero(~listing.fallback):
        items = listing.items[row][listing.items[row] >= 0]
        tried, falls = _falls(served, histories.take(np.array([row])), items)
        for rank, fall in enumerate(falls.T):
            best = np.argsort(-fall, kind="stable")[:REASONS]
            found[row, rank] = ids[tried[best[fall[best] > 0]]].tolist()
    if any(found.flat):
        return found, []
    return found, [f"{model.name} cannot tell: no item of a history raised a listed item's score."]


def _falls(served: Served, history: Histories, items: Array) -> tuple[Array, Array]:
    """A history's items, latest first, and how far each of `items` falls without each of them."""
    model, events = served.fitted.model, history.events
    backwards = events.items[::-1]
    tried = backwards[np.sort(np.unique(backwards, return_index=True)[1])][:LATEST]
    removed = np.append(-1, tried)  # the first variant is the history as it is
    scores = np.empty((len(removed), len(items)))
    for block in blocks(len(removed), max(served.train.n_items, 4 * len(events))):
        variants, rows = np.nonzero(events.items != removed[block, None])
        size = len(removed[block])
        log = events.take(rows).replace(users=variants, user_ids=np.arange(size))
        without = Histories(log, history.users.repeat(size), history.now.repeat(size))
        scores[block] = model.answer(without)[:, items]
    falls = scores[0] - scores[1:]
    return tried, np.where(falls > _ROUNDING * np.abs(scores[0]), falls, 0)
