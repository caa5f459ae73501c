"""How each candidate stood at the time of asking. No later event counts."""

from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, kernel
from recbench_plugins.ensembles.ranker.asking import Batch, Features, Terms

PACES = (1000, 200, 50, 12)
"""A faded count falls by e this many times in the span."""


class Standing:
    """Running sums over each item's events, and over all events as if they were one more item's."""

    shapes: ClassVar = {"items.starts": "items+1", "all.starts": "2"}

    def __init__(self, events: recbench.Events, terms: Terms) -> None:
        marks = _marks(events, terms)
        self.names, self.span = list(marks), terms.span
        paces = PACES if terms.span and terms.respects_time else ()
        self.rates = np.array([0] * len(marks) + [pace / terms.span for pace in paces], float)
        columns = np.ones((len(events), len(self.rates)), np.float32)
        for index, mark in enumerate(marks.values()):
            columns[:, index] = mark
        times = events.times if terms.span and events.times is not None else np.zeros(len(events))
        self.end = float(times.max(initial=0))
        self.items = _Sums(events.items, events.n_items, times, columns, self.rates, terms)
        self.all = _Sums(np.zeros(len(events), np.int8), 1, times, columns, self.rates, terms)

    def features(self, batch: Batch) -> Features:
        # Past the end of the training rows all would seem to fade, as it never did in a rehearsal.
        now = (
            np.fmin(batch.histories.now, self.end) if self.span else np.zeros(len(batch.histories))
        )
        items = batch.candidates.clip(0)
        sums, first, latest = self.items.at(items, now, self.rates)
        totals = self.all.at(np.zeros_like(items[:, :1]), now, self.rates)[0] + 1e-9
        counts, shares = sums[..., 0], sums / totals
        found = {"share": np.log((counts + 0.5) / (totals[..., 0] + 1))}
        found |= self._fame(batch, now, np.log1p(totals[..., 0]))
        for index, name in enumerate(self.names[1:], 1):
            mean = totals[..., index] / totals[..., 0]
            found[name] = (sums[..., index] + 3 * mean) / (counts + 3) - mean
        for index, pace in enumerate(PACES[: len(self.rates) - len(self.names)], len(self.names)):
            found[f"share at {pace}"] = shares[..., index]
            expected = shares[..., 0] * totals[..., index]
            found[f"rise at {pace}"] = np.log((sums[..., index] + 1) / (expected + 1))
        if self.span:
            found["item age"] = np.where(counts > 0, now[:, None] - first, -self.span) / self.span
            found["item idle"] = np.where(counts > 0, now[:, None] - latest, self.span) / self.span
        if self.span and not batch.terms.respects_time:
            found |= self._in_own_time(batch, now, shares[..., 0])
        return found

    def _fame(self, batch: Batch, now: Array, scale: Array) -> Features:
        """How well known the history's own items were."""
        events = batch.histories.events
        counts = self.items.counts(events.items[:, None], now[events.users])[:, 0]
        fame = np.log1p(counts) - scale[events.users, 0]
        found = {"usual fame": batch.total(fame * batch.weights["all"])}
        return found | ({"last fame": batch.last(fame)} if batch.terms.recent else {})

    def _in_own_time(self, batch: Batch, now: Array, shares: Array) -> Features:
        """Under a random split, what is asked for lies among the user's own events."""
        items, found = batch.candidates.clip(0), {}
        asked = np.nan_to_num(batch.histories.now, nan=self.end)
        middle = asked - batch.total(batch.ages * batch.weights["all"])[:, 0] * self.span
        end = asked - batch.last(batch.ages)[:, 0] * self.span
        for name, moment in (("middle", middle), ("end", end)):
            edges = moment - self.span / 50, np.minimum(moment + self.span / 50, now)
            total = self.all.between(np.zeros_like(items[:, :1]), *edges)
            counts = self.items.between(items, *edges)
            found[f"rise at own {name}"] = np.log(
                (counts.clip(0) + 1) / (shares * total.clip(0) + 1)
            )
        return found


class _Sums:
    shapes: ClassVar = {"starts": "owners+1 <= rows", "times": "rows"}

    def __init__(
        self, owners: Array, size: int, times: Array, columns: Array, rates: Array, terms: Terms
    ) -> None:
        order = recbench.order_of(owners)
        self.starts = np.append(0, np.bincount(owners, minlength=size).cumsum())
        # One row more, for owners without an event to point at.
        self.times, sums = np.append(times[order], 0), columns[np.append(order, 0)]
        _accumulate(self.starts, self.times, rates, sums)
        self.whole = terms.per_user
        self.sums = sums if self.whole else sums[self.starts[1:] - 1]

    def at(self, owners: Array, now: Array, rates: Array) -> tuple[Array, Array, Array]:
        """The faded sums, and the times of the first event and the latest."""
        starts = self.starts[owners]
        ends = self._until(owners, now)
        latest = self.times[ends - 1]
        gaps = np.maximum(now[:, None] - latest, 0).astype(np.float32)
        fading = np.exp(-np.minimum(gaps[..., None] * rates.astype(np.float32), 50))
        sums = self.sums[ends - 1 if self.whole else owners] * fading * (ends > starts)[..., None]
        return sums, self.times[starts], latest

    def counts(self, owners: Array, now: Array) -> Array:
        return np.asarray(self._until(owners, now) - self.starts[owners])

    def _until(self, owners: Array, now: Array) -> Array:
        return self._ends(owners, now) if self.whole else self.starts[owners + 1]

    def between(self, owners: Array, after: Array, until: Array) -> Array:
        return np.asarray(self._ends(owners, until) - self._ends(owners, after))

    def _ends(self, owners: Array, moments: Array) -> Array:
        return _ends(self.starts, self.times, np.array(owners, np.int32, order="C"), moments)


def _marks(events: recbench.Events, terms: Terms) -> Features:
    """What is summed for each event. None of it depends on a later one."""
    marks = {"count": np.ones(len(events))}
    if terms.ordered:
        order = recbench.order_of(events.users)
        earlier = np.empty(len(events))
        starts = events.user_counts.cumsum() - events.user_counts
        earlier[order] = np.arange(len(events)) - starts[events.users[order]]
        marks["lateness"] = np.log1p(earlier)
    else:
        marks["activity"] = np.log1p(events.user_counts[events.users])
    if terms.rated:
        marks["rating"] = events.values
    if terms.allows_seen:
        marks["repeats"] = events.repeats()
    if events.quantities is not None:
        marks["amount"] = np.log1p(events.quantities.clip(0))
    kinds = terms.kinds_of(events)
    return marks | {f"kind {name}": kinds == kind for kind, name in enumerate(terms.kinds)}


@kernel
def _accumulate(starts: Array, times: Array, rates: Array, sums: Array) -> None:
    for owner in range(len(starts) - 1):
        for column, rate in enumerate(rates):
            total = 0.0
            for row in range(starts[owner], starts[owner + 1]):
                if rate and total:
                    total *= np.exp(rate * (times[row - 1] - times[row]))
                total += sums[row, column]
                sums[row, column] = total


@kernel
def _ends(starts: Array, times: Array, owners: Array, moments: Array) -> Array:
    """Where each owner's events that are later than its row's moment begin."""
    ends = np.empty(owners.shape, np.int64)
    for row in range(len(owners)):
        for place, owner in enumerate(owners[row]):
            low, high = starts[owner], starts[owner + 1]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if times[middle] <= moments[row] else (low, middle)
            ends[row, place] = low
    return ends
