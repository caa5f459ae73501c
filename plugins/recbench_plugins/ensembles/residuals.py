"""Features from a base model's errors on the rows that resemble a pair."""

import numpy as np
from scipy import sparse

import recbench
from recbench import Array, Pairs, Ratings
from recbench_plugins.ensembles import residual_kernels as kernels

MINUTE, HOUR, DAY = 60, 3600, 86_400
USER_SCALES = np.array([1, 10, MINUTE, 10 * MINUTE, HOUR, DAY, 30 * DAY], np.float64)
ITEM_SCALES = np.array([DAY, 30 * DAY], np.float64)


class Errors:
    """The training rows by item and by user, each with a taste and a base model's error."""

    def __init__(self, train: Ratings, residuals: Array) -> None:
        # Ratings less the user's and the item's mean, which say what is particular to a pair.
        tastes = train.standardised()[0].values.astype(np.float64)
        for codes, counts in ((train.items, train.item_counts), (train.users, train.user_counts)):
            tastes -= (np.bincount(codes, tastes, len(counts)) / (counts + 5))[codes]
        columns = np.column_stack([tastes, residuals]).astype(np.float32)
        shape = train.n_users, train.n_items
        places = sparse.csr_array((np.arange(len(train)), (train.users, train.items)), shape)
        self.by_item, self.by_user = (
            (m.indptr.astype(np.uint64), m.indices.astype(np.uint32), columns.take(m.data, axis=0))
            for m in (places.tocsc(), places)
        )

    def on_similar_items(self, pairs: Pairs) -> Array:
        """The user's errors on items that have the pair's item's raters, or are rated like it."""
        order = np.argsort(pairs.items)
        starts = np.searchsorted(pairs.items[order], np.arange(len(self.by_item[0])))
        output = np.zeros((len(pairs), kernels.SIMILAR_FEATURES), np.float32)
        asked = starts, pairs.users[order], order
        recbench.in_parallel(kernels.on_similar_items, self.by_item, self.by_user, *asked, output)
        return output


class Timeline:
    """The errors on the user's rows, and on the item's, that lie near the pair in time."""

    def __init__(self, train: Ratings, residuals: Array) -> None:
        self.users = _History(train, residuals, USER_SCALES)
        self.items = _History(train.transposed(), residuals, ITEM_SCALES)

    def features(self, pairs: Pairs) -> Array:
        assert pairs.times is not None
        times = np.nan_to_num(pairs.times)
        return np.hstack(
            [self.users.around(pairs.users, times), self.items.around(pairs.items, times)]
        )


class _History:
    def __init__(self, train: Ratings, residuals: Array, scales: Array) -> None:
        assert train.times is not None
        order = np.lexsort((train.times, train.users))
        starts = np.append(0, train.user_counts.cumsum())
        errors, values = residuals[order].astype(np.float32), train.values[order]
        self.rows = starts, train.times[order], errors, values, scales
        self.sums = kernels.fading_sums(*self.rows)

    def around(self, codes: Array, times: Array) -> Array:
        return kernels.around_in_time(*self.rows, self.sums, codes, times)
