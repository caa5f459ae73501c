"""What a history says by itself: its shape, and its own events with each candidate."""

import numpy as np

import recbench
from recbench import Array
from recbench_plugins.ensembles.ranker.asking import Batch, Features


class Habits:
    def __init__(self, events: recbench.Events) -> None:
        self.fame = np.log1p(events.item_counts).astype(np.float32)
        self.counted = events.quantities is not None

    def features(self, batch: Batch) -> Features:
        events, terms = batch.histories.events, batch.terms
        fame = self.fame[events.items]
        found = {"length": batch.histories.lengths[:, None]}
        found["usual fame"] = batch.total(fame * batch.weights["all"])
        if terms.span and not terms.per_user:
            found["idle"] = batch.last(batch.ages)
        if terms.span:
            found["tenure"] = np.fmax(batch.total(batch.ages * self._firsts(batch)), 0)
        if terms.recent:
            found["last fame"] = batch.last(fame)
            if terms.rated:
                found["last rating"] = batch.last(events.values)
                found["near rating"] = batch.total(events.values * batch.weights["near"])
            if terms.span:
                since_last = batch.ages - batch.last(batch.ages)[events.users, 0]
                found["last gap"] = batch.last(since_last, 1)
                found["last ties"] = batch.total(since_last == 0)
        if terms.kinds:
            found["last kind"] = batch.last(terms.kinds_of(events))
        return found | (self._repeats(batch) if terms.allows_seen else {})

    def _repeats(self, batch: Batch) -> Features:
        events, shape = batch.histories.events, batch.candidates.shape
        keys = (np.arange(shape[0])[:, None] * (events.n_items + 1) + batch.candidates + 1).ravel()
        own = events.users.astype(np.int64) * (events.n_items + 1) + events.items + 1
        order = np.argsort(keys)
        places = order[np.searchsorted(keys[order], own).clip(max=len(keys) - 1)]
        rows = np.flatnonzero(keys[places] == own)
        places, ages = places[rows], batch.ages[rows]

        def total(values: Array | None) -> Array:
            return np.bincount(places, values, len(keys)).reshape(shape)

        def extreme(values: Array, function: np.ufunc = np.fmin) -> Array:
            found = np.full(len(keys), np.nan)
            function.at(found, places, values)
            return np.nan_to_num(found, nan=1e9).reshape(shape)

        # An occasion is a run of events at one time, such as a basket.
        begins = (
            self._firsts(batch) | (np.diff(batch.ages, prepend=0) != 0) | (not batch.terms.span)
        )
        occasions = batch.total(begins)
        later = occasions.cumsum()[events.users[rows]] - begins.cumsum()[rows]
        found = {"own": total(None), "occasions": occasions}
        found["own share"] = found["own"] / np.maximum(occasions, 1)
        distinct = np.bincount(np.unique(own) // (events.n_items + 1), minlength=shape[0])
        found["variety"] = (distinct / np.maximum(batch.histories.lengths, 1))[:, None]
        if batch.terms.ordered:
            found["own events since"] = extreme(batch.back[rows])
            found["own occasions since"] = extreme(later)
            found["own of late"] = total(0.7**later)
        if batch.terms.span:
            found |= {f"own over 1/{n}": total(np.exp(-ages * n)) for n in (2, 8)}
            found["own age"] = newest = extreme(ages)
            interval = (extreme(ages, np.fmax) - newest) / np.maximum(found["own"] - 1, 1)
            found["own due"] = np.where(interval > 0, newest / np.maximum(interval, 1e-9), -1)
        if self.counted:
            amounts = np.log1p(events.counts.clip(0))
            found["own amount"] = total(amounts[rows]) / np.maximum(found["own"], 1)
            usual = batch.total(amounts * batch.weights["all"])
            found["own amount over usual"] = found["own amount"] - usual
        if batch.terms.rated:
            found["own rating"] = total(events.values[rows]) / np.maximum(found["own"], 1)
        kinds = batch.terms.kinds_of(events)[rows]
        for kind, name in enumerate(batch.terms.kinds):
            found[f"own kind {name}"] = total((kinds == kind) * 0.9**later)
        return found

    @staticmethod
    def _firsts(batch: Batch) -> Array:
        return np.asarray(np.diff(batch.histories.events.users, prepend=-1) != 0)
