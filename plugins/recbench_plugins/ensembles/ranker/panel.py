"""Fitted bases and witnesses: from histories to candidates, and from those to features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import recbench
from recbench import Array, Histories, Sparse, kernel
from recbench_plugins.ensembles.ranker.asking import Batch, Features, Terms, Witness
from recbench_plugins.ensembles.ranker.audience import Audience
from recbench_plugins.ensembles.ranker.habits import Habits
from recbench_plugins.ensembles.ranker.likeness import Likeness
from recbench_plugins.ensembles.ranker.neighbours import Neighbours
from recbench_plugins.ensembles.ranker.paths import Paths, mark
from recbench_plugins.ensembles.ranker.standing import Standing
from recbench_plugins.ensembles.ranker.transitions import Transitions


class Opinions(NamedTuple):
    """One entry for each source of candidates."""

    scores: list[Array]
    tops: Array
    """Sources × questions × ranks of items; -1 where a list has run out."""


class Panel:
    """The sources are the bases, the audience, and each base that reads attributes on new items."""

    def __init__(
        self, train: recbench.Ratings, bases: Sequence[recbench.Model], terms: Terms
    ) -> None:
        self.bases, self.terms, self.audience = list(bases), terms, Audience(train, terms)
        self.new = train.item_counts == 0
        self.readers = [n for n, base in enumerate(bases) if "item attributes" in base.needs]
        self.witnesses: list[Witness] = []

    def summon(self, train: recbench.Ratings) -> None:
        """Fit the witnesses, which only `features` needs."""
        events, terms = train.events, self.terms
        paths = Paths.of(events)
        self.witnesses = [Habits(events), Standing(events, terms), self.audience]
        self.witnesses += [Transitions(paths, terms), Neighbours(train, paths, terms)]
        self.witnesses += [Likeness(train)] if terms.item_attributes else []

    def scores(self, source: int, histories: Histories) -> Array:
        asked = [*self.bases, self.audience, *(self.bases[n] for n in self.readers)][source]
        return np.asarray(asked.answer(histories), np.float32)

    def consult(
        self, histories: Histories, barred: Sparse, allowed: Array | None, n: int
    ) -> Opinions:
        scores = [self.scores(source, histories) for source in range(len(self.bases) + 1)]
        tops = [_best(block, barred, allowed, n) for block in scores]
        new = self.new if allowed is None else self.new & allowed
        tops += [_best(scores[reader], barred, new, n) for reader in self.readers]
        return Opinions(scores + [scores[reader] for reader in self.readers], np.stack(tops))

    def features(
        self, histories: Histories, candidates: Array, opinions: Features
    ) -> tuple[list[str], Array]:
        """Their names, and questions × candidates × features. The opinions come first."""
        batch, found = Batch(histories, candidates, self.terms), dict(opinions)
        for witness in self.witnesses:
            found |= witness.features(batch)
        table = np.empty((len(found), *candidates.shape), np.float32)
        for row, column in zip(table, found.values(), strict=True):
            row[:] = column
        return list(found), np.moveaxis(table, 0, -1)


def shortlist(opinions: Opinions, shares: Array) -> tuple[Array, Features]:
    """The candidates, of which each source gives about its share; and what each says of them."""
    sources, rows, n = opinions.tops.shape
    turns = np.argsort(((np.arange(n) + 1) / shares[:, None]).ravel(), kind="stable")
    candidates, ranks = np.full((rows, n), -1, np.int32), np.full((sources, rows, n), n, np.float32)
    _merge(opinions.tops, turns, opinions.scores[0].shape[1], candidates, ranks)
    said = {f"rank {source}": -np.log1p(rank) for source, rank in enumerate(ranks)}
    for source, scores in enumerate(opinions.scores):
        own = np.nan_to_num(np.take_along_axis(scores, candidates, axis=1), posinf=0, neginf=0)
        own = np.where(candidates >= 0, own, own[:, :1])
        low, high = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
        # Against the lowest, since a stranger's scores may have any origin and any unit.
        said[f"lead {source}"] = np.log((own - low) / np.maximum(high - low, 1e-30) + 0.03)
        said[f"score {source}"] = own
    return candidates, said


def _best(scores: Array, barred: Sparse, allowed: Array | None, n: int) -> Array:
    """Less those that tie with the first that is left out, such as the zeros of a sparse model."""
    scores = scores if allowed is None else np.where(allowed, scores, np.float32(-np.inf))
    best = np.full((len(scores), n + 1), -1, np.int32)
    found = recbench.best_of(scores, barred, n + 1)
    best[:, : found.shape[1]] = found
    values = np.where(best >= 0, np.take_along_axis(scores, best, axis=1), -np.inf)
    return np.where(values > values[:, -1:], best, -1)[:, :n]


@kernel
def _merge(tops: Array, turns: Array, size: int, candidates: Array, ranks: Array) -> None:
    places, n = np.full(size, -1, np.int16), tops.shape[2]
    for row in range(len(candidates)):
        count = 0
        for turn in turns:
            source, rank = turn // n, turn % n
            item = tops[source, row, rank]
            if item >= 0 and places[item] < 0 and count < n:
                places[item], candidates[row, count] = count, item
                count += 1
            if item >= 0 and places[item] >= 0:
                ranks[source, row, places[item]] = rank
        mark(places, candidates[row], False)
