"""What a history says by itself: its shape, and its own events with each candidate."""

import numpy as np

import recbench
from recbench import Array, kernel
from recbench_plugins.ensembles.ranker.asking import Batch, Features
from recbench_plugins.ensembles.ranker.paths import mark

NEVER = 1e9


class Habits:
    def __init__(self, events: recbench.Events) -> None:
        self.counted = events.quantities is not None

    def features(self, batch: Batch) -> Features:
        events, terms = batch.histories.events, batch.terms
        found = {"length": batch.whole.lengths[:, None]}
        if terms.span and not terms.per_user:
            found["idle"] = batch.last(batch.ages)
        if terms.span:
            found["tenure"] = batch.total(batch.ages * (np.diff(events.users, prepend=-1) != 0))
        if terms.recent and terms.rated:
            found["last rating"] = batch.last(events.values)
            found["near rating"] = batch.total(events.values * batch.weights["near"])
        if terms.recent and terms.span:
            since_last = batch.ages - batch.last(batch.ages)[events.users, 0]
            found["last gap"] = batch.last(since_last, 1)
            found["last ties"] = batch.total(since_last == 0)
        if terms.kinds:
            found["last kind"] = batch.last(terms.kinds_of(events))
        return found | (self._repeats(batch) if terms.allows_seen else {})

    def _repeats(self, batch: Batch) -> Features:
        histories, terms, shape = batch.whole, batch.terms, batch.candidates.shape
        events, ages = histories.events, terms.ages(histories)
        # An occasion is a run of events at one time, such as a basket.
        begins = (np.diff(events.users, prepend=-1) != 0) | (np.diff(ages, prepend=0) != 0)
        begins |= not terms.span
        occasions = np.bincount(events.users[begins], minlength=shape[0])

        places = _places(histories.starts, events.items, batch.candidates, events.n_items)
        rows = np.flatnonzero(places >= 0)
        owners, ages = events.users[rows], ages[rows]
        cells = owners.astype(np.int64) * shape[1] + places[rows]
        later = occasions.cumsum()[owners] - begins.cumsum()[rows]

        def total(values: Array | None) -> Array:
            return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

        def least(values: Array) -> Array:
            found = np.full(shape[0] * shape[1], NEVER)
            np.minimum.at(found, cells, values.astype(float))
            return found.reshape(shape)

        found = {"own": (own := total(None)), "occasions": occasions[:, None]}
        found["own share"] = own / np.maximum(occasions, 1)[:, None]
        distinct = np.diff(events.pattern().indptr)
        found["variety"] = (distinct / np.maximum(histories.lengths, 1))[:, None]
        if terms.ordered:
            found["own events since"] = least(histories.starts[1:][owners] - rows)
            found["own occasions since"] = least(later)
            found["own of late"] = total(0.7**later)
        if terms.span:
            found |= {f"own over 1/{n}": total(np.exp(-ages * n)) for n in (2, 8)}
            found["own age"] = newest = least(ages)
            interval = (-least(-ages) - newest) / np.maximum(own - 1, 1)
            found["own due"] = np.where(interval > 0, newest / np.maximum(interval, 1e-9), -1)
        if self.counted:
            found["own amount"] = total(np.log1p(events.counts[rows].clip(0))) / np.maximum(own, 1)
            usual = np.log1p(batch.histories.events.counts.clip(0)) * batch.weights["all"]
            found["own amount over usual"] = found["own amount"] - batch.total(usual)
        if terms.rated:
            found["own rating"] = total(events.values[rows]) / np.maximum(own, 1)
        kinds = terms.kinds_of(events)[rows]
        for kind, name in enumerate(terms.kinds):
            found[f"own kind {name}"] = total((kinds == kind) * 0.9**later)
        return found


@kernel
def _places(starts: Array, items: Array, candidates: Array, size: int) -> Array:
    """The place of each event's item among its history's candidates, or -1."""
    marks, places = np.full(size, -1, np.int16), np.empty(len(items), np.int16)
    for row in range(len(candidates)):
        mark(marks, candidates[row], True)
        for event in range(starts[row], starts[row + 1]):
            places[event] = marks[items[event]]
        mark(marks, candidates[row], False)
    return places
