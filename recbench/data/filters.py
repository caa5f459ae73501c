"""Dropping, joining and renumbering rows."""

import numpy as np

from recbench.arrays import Array
from recbench.data.cells import codes_of
from recbench.data.ratings import Ratings
from recbench.messages import UsageError, count


def pair_keys(ratings: Ratings) -> Array:
    return np.asarray(ratings.users.astype(np.int64) * ratings.n_items + ratings.items)


def drop_repeats(ratings: Ratings) -> Ratings:
    """Keep the latest rating of each pair, or the first event where there are no ratings."""
    keys = pair_keys(ratings)
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return ratings
    rows = np.flatnonzero(repeated[np.searchsorted(repeated, keys) % len(repeated)] == keys)
    if ratings.times is not None:
        unknown = np.inf if ratings.implicit else -np.inf
        rows = rows[np.argsort(np.nan_to_num(ratings.times[rows], nan=unknown), kind="stable")]
    preferred = rows if ratings.implicit else rows[::-1]
    keep = np.ones(len(ratings), bool)
    keep[rows] = False
    keep[preferred[np.unique(keys[preferred], return_index=True)[1]]] = True
    kept = "first" if ratings.implicit else "latest"
    note = f"dropped {count(len(repeated), 'repeated pair')} (kept the {kept} of each)"
    return ratings.take(keep).noting(note)


def compact(ratings: Ratings) -> Ratings:
    """Forget ids that have no row, and number the rest in order of first appearance."""
    users, old_users = _renumber(ratings.users, ratings.n_users)
    items, old_items = _renumber(ratings.items, ratings.n_items)
    return ratings.replace(
        users=users,
        items=items,
        user_ids=ratings.user_ids[old_users],
        item_ids=ratings.item_ids[old_items],
        titles=None if ratings.titles is None else ratings.titles[old_items],
    )


def _renumber(codes: Array, size: int) -> tuple[Array, Array]:
    first = np.full(size, len(codes), np.int32)
    np.minimum.at(first, codes, np.arange(len(codes), dtype=np.int32))
    order = np.argsort(first, kind="stable")
    return np.argsort(order).astype(np.int32)[codes], order[: (first < len(codes)).sum()]


def keep_from(ratings: Ratings, min_rating: float) -> Ratings:
    if ratings.implicit:
        raise UsageError(f"--min-rating needs ratings, and {ratings.name} has none.")
    return _keep(ratings, ratings.values >= np.float32(min_rating), f"--min-rating {min_rating:g}")


def keep_core(ratings: Ratings, k: int) -> Ratings:
    """Drop users and items with fewer than `k` rows until none is left to drop."""
    rows, users, items = np.arange(len(ratings)), ratings.users, ratings.items
    while not (keep := (np.bincount(users)[users] >= k) & (np.bincount(items)[items] >= k)).all():
        rows, users, items = rows[keep], users[keep], items[keep]
    return _keep(ratings, rows, f"--core {k}")


def _keep(ratings: Ratings, rows: Array, flag: str) -> Ratings:
    kept = ratings.take(rows)
    if not len(kept):
        raise UsageError(f"{flag} leaves no rows of {ratings.name}.")
    return compact(kept).noting(f"{flag} dropped {count(len(ratings) - len(kept), 'row')}")


def with_test(train: Ratings, test: Ratings) -> Ratings:
    """Both, as one dataset with one fold. A pair that is in both stays in the test alone."""
    if train.implicit != test.implicit:
        rated, bare = (test, train) if train.implicit else (train, test)
        raise UsageError(f"{rated.name} has ratings, but {bare.name} has none.")
    test_users, user_ids = _extend(train.user_ids, test.user_ids)
    test_items, item_ids = _extend(train.item_ids, test.item_ids)
    times = [
        np.full(len(part), np.nan) if part.times is None else part.times for part in (train, test)
    ]
    blank = np.full(len(item_ids) - train.n_items, "", object)
    both = train.replace(
        users=np.concatenate([train.users, test_users[test.users]]),
        items=np.concatenate([train.items, test_items[test.items]]),
        values=np.concatenate([train.values, test.values]),
        times=None if train.times is None else np.concatenate(times),
        folds=np.repeat([-1, 0], [len(train), len(test)]),
        user_ids=user_ids,
        item_ids=item_ids,
        titles=None if train.titles is None else np.concatenate([train.titles, blank]),
    )
    keys = pair_keys(both)
    leaked = np.isin(keys[: len(train)], keys[len(train) :])
    if leaked.all():
        raise UsageError(f"Every pair of {train.name} is also in the test file, {test.name}.")
    if leaked.any():
        both = compact(both.take(np.concatenate([~leaked, np.ones(len(test), bool)])))
        both = both.noting(f"dropped {count(leaked.sum(), 'training row')} that the test repeats")
    return both


def _extend(ids: Array, others: Array) -> tuple[Array, Array]:
    """The codes of `others`, and `ids` with the new ones among them added."""
    if ids.dtype != others.dtype:
        ids, others = (side.astype(str).astype(object) for side in (ids, others))
    codes = codes_of(others.tolist(), ids)
    new = codes < 0
    codes[new] = len(ids) + np.arange(new.sum())
    return codes, np.concatenate([ids, others[new]])
