"""The features that `stack` hands to its learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import recbench
from recbench import Array, Pairs, Ratings

if TYPE_CHECKING:
    from recbench_plugins.ensembles.traits import Traits

DAMPING = 5
BINS = 5


@dataclass
class Sources:
    """What the evidence draws on, apart from the bases."""

    shapes: ClassVar = {
        f"{traits}.{part}": f"{side} {traits}_width"
        for traits, side in (("users", "users"), ("items", "items"), ("links", "users"))
        for part in ("held", "sought")
    }

    histograms: bool
    similar_items: bool
    times: bool
    users: "Traits | None"
    items: "Traits | None"
    links: "Traits | None"


class Evidence:
    """All that fitted bases and their training rows say about a pair."""

    def __init__(self, bases: Sequence[recbench.Model], train: Ratings, sources: Sources) -> None:
        self.bases, self.sources = bases, sources
        self.users, self.items = (
            _profiles(side, sources.histograms) for side in (train, train.transposed())
        )
        self.errors = self.timeline = None
        errors = sources.similar_items or sources.users or sources.items or sources.links
        if errors or sources.times:
            from recbench_plugins.ensembles.residuals import Errors, Timeline

            residuals = train.values - bases[0].predict(train.pairs)
            self.errors = Errors(train, residuals) if errors else None
            self.timeline = Timeline(train, residuals) if sources.times else None

    def features(self, pairs: Pairs) -> Array:
        """Pairs × features. The first base's prediction comes first, and those of time last."""
        columns = [np.asarray(column, np.float32) for column in self._timeless(pairs)]
        if self.timeline and pairs.times is not None:
            columns.append(self.timeline.features(pairs))
        return np.column_stack(columns)

    def timeless_width(self, pairs: Pairs) -> int:
        return int(self.features(Pairs(pairs.users[:1], pairs.items[:1])).shape[1])

    def _timeless(self, pairs: Pairs) -> Iterator[Array]:
        yield (first := self.bases[0].predict(pairs))
        for model in self.bases[1:]:
            yield model.predict(pairs) - first
        for model in self.bases:
            yield from model.features(pairs).values()
        yield self.users[pairs.users]
        yield self.items[pairs.items]
        yield first - self.users[pairs.users, 1]
        if not self.errors:
            return
        if self.sources.similar_items:
            yield self.errors.on_similar_items(pairs)
        for traits in filter(None, (self.sources.users, self.sources.links)):
            yield traits.features(self.errors.by_item, pairs.items, pairs.users)
        if self.sources.items:
            yield self.sources.items.features(self.errors.by_user, pairs.users, pairs.items)


def _profiles(train: Ratings, histograms: bool) -> Array:
    """For each user: the logarithm of their count, their damped mean and deviation, and more."""
    values = train.values.astype(np.float64)

    def damped(column: Array) -> Array:
        totals = np.bincount(train.users, column, train.n_users)
        return np.asarray((totals + DAMPING * column.mean()) / (train.user_counts + DAMPING))

    means = damped(values)
    columns = [
        np.log1p(train.user_counts),
        means,
        np.sqrt(damped((values - means[train.users]) ** 2)),
    ]
    # Who rated what: how well known, and how well liked, the user's items are.
    others = np.bincount(train.items, values - values.mean(), train.n_items)
    liking = others / (train.item_counts + DAMPING)
    columns += [damped(side[train.items]) for side in (np.log1p(train.item_counts), liking)]
    if histograms:
        low, high = train.scale
        bins = np.rint((values - low) / (high - low or 1) * (BINS - 1))
        columns += [damped(bins == index) for index in range(BINS)]
    return np.column_stack(columns).astype(np.float32)
