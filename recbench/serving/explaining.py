"""The items of a history that did most for each recommendation."""

from dataclasses import replace

import numpy as np

from recbench.arrays import Array
from recbench.contracts.model import BLOCK_CELLS, runs
from recbench.data.histories import Histories
from recbench.ranking.fitted import Fitted
from recbench.ranking.listing import Listing, scores_of

REASONS = 3
LATEST = 1000
"""So many of a history's items are tried."""
_ROUNDING = 1e-5
_LEAST_EVENTS = 64
"""A history takes about as much memory as so many events, however short it is."""


def reasons(fitted: Fitted, histories: Histories, listing: Listing) -> tuple[Array, list[str]]:
    """For each place in the lists, the ids without which its score would fall the most."""
    model, ids, n = fitted.model, fitted.train.item_ids, listing.items.shape[1]
    found = np.fromiter(([] for _ in range(listing.items.size)), object).reshape(-1, n)
    if not model.can("scores_for"):
        return found, [f"{model.name} cannot tell what in a history led to a recommendation."]
    warm = np.flatnonzero(~listing.fallback & (histories.lengths > 0))
    for run in filter(len, runs(histories.lengths[warm], BLOCK_CELLS // (8 * n))):
        items = listing.items[rows := warm[run]]
        owners, tried = _latest(some := histories.take(rows))
        falls = _falls(fitted, some, items.clip(0), owners, tried) * (items >= 0)[owners]
        trials, ranks = np.nonzero(falls)
        places = rows[owners[trials]] * n + ranks
        order = np.lexsort((-falls[trials, ranks], places))
        order = order[_earlier(places[order]) < REASONS]
        for because, item in zip(
            found.ravel()[places[order]], ids[tried[trials[order]]].tolist(), strict=True
        ):
            because.append(item)
    if any(found.flat):
        return found, []
    return found, [f"{model.name} cannot tell: no item of a history raised a listed item's score."]


def _latest(histories: Histories) -> tuple[Array, Array]:
    """The items to try, with the history of each, and within that the latest first."""
    backwards = histories.events.take(histories.starts[histories.events.users] + histories.back)
    firsts = np.flatnonzero(~backwards.repeats())
    firsts = firsts[_earlier(backwards.users[firsts]) < LATEST]
    return backwards.users[firsts], backwards.items[firsts]


def _falls(
    fitted: Fitted, histories: Histories, items: Array, owners: Array, tried: Array
) -> Array:
    """For each item that is tried, how far its owner's row of `items` falls without it."""
    whole = scores_of(fitted, fitted.by_history(histories), items)[owners]
    falls = whole.copy()
    for run in runs(np.maximum(histories.lengths[owners], _LEAST_EVENTS), BLOCK_CELLS // 4):
        copies = histories.take(owners[run])
        left = copies.events.take(copies.events.items != tried[run][copies.events.users])
        without = fitted.by_history(replace(copies, events=left))
        falls[run] -= scores_of(fitted, without, items[owners[run]])
    return np.where(falls > _ROUNDING * np.abs(whole), falls, 0)


def _earlier(keys: Array) -> Array:
    """For each of some sorted keys, how many equal ones precede it."""
    return np.asarray(np.arange(len(keys)) - np.searchsorted(keys, keys))
