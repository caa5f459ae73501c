"""Fitted bases and witnesses: from histories to candidates, and from those to features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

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

BLOCK_CELLS = 1 << 23
BLOCK_QUESTIONS = 500


class Opinions(NamedTuple):
    """One entry for each source of candidates."""

    scores: list[Array | Sparse]
    tops: Array
    """Sources × questions × ranks of items; -1 where a list has run out."""


class Panel:
    """The sources are the bases, the audience, and each base that reads attributes on new items."""

    shapes: ClassVar = {"new": "items"}

    def __init__(
        self, train: recbench.Ratings, bases: Sequence[recbench.Model], terms: Terms
    ) -> None:
        self.bases, self.terms, self.audience = list(bases), terms, Audience(train, terms)
        self.new = train.item_counts == 0
        self.readers = [n for n, base in enumerate(bases) if "item attributes" in base.needs]
        self.witnesses: list[Witness] = []
        self.sparse = terms.wide and self.audience.same_for_all and self._bases_are_sparse(train)
        """Whether no source fills a block of questions × items."""

    @property
    def sources(self) -> int:
        return len(self.bases) + 1 + len(self.readers)

    def blocks(self, questions: int) -> list[Array]:
        """Runs of questions that are few enough to be consulted on at once."""
        fitting = BLOCK_QUESTIONS if self.sparse else BLOCK_CELLS // len(self.new)
        step = int(np.clip(fitting, 1, BLOCK_QUESTIONS))
        return np.split(np.arange(questions), range(step, questions, step))

    def summon(self, train: recbench.Ratings) -> None:
        """Fit the witnesses, which only `features` needs."""
        events, terms = train.events, self.terms
        paths = Paths.of(events)
        self.witnesses = [Habits(events), Standing(events, terms)]
        self.witnesses += [Transitions(paths, terms), Neighbours(train, paths, terms)]
        self.witnesses += [Likeness(train)] if terms.item_attributes else []

    def scores(self, source: int, histories: Histories) -> Array | Sparse:
        if source == len(self.bases):
            return self.audience.answer(histories)
        asked = self.bases[[*range(len(self.bases) + 1), *self.readers][source]]
        sparse = self.terms.wide and asked.can("list_scores_for")
        scores = asked.list_answer(histories) if sparse else asked.answer(histories)
        scores = scores if issparse(scores) else np.asarray(scores, np.float32)
        if scores.shape != (shape := (len(histories), len(self.new))):
            raise ValueError(f"the base {asked} gave scores of shape {scores.shape}, not {shape}")
        return scores

    def consult(self, histories: Histories, allowed: Array | None, n: int) -> Opinions:
        scores = [self.scores(source, histories) for source in range(len(self.bases) + 1)]
        barred = (
            csr_array(scores[0].shape) if self.terms.allows_seen else histories.events.pattern()
        )
        tops = [_best(block, barred, allowed, n) for block in scores[:-1]]
        tops.append(
            _best(scores[-1], barred, self.audience.reach if allowed is None else allowed, n)
        )
        new = self.new if allowed is None else self.new & allowed
        tops += [_best(scores[reader], barred, new, n) for reader in self.readers]
        return Opinions(scores + [scores[reader] for reader in self.readers], np.stack(tops))

    def shortlist(self, opinions: Opinions, shares: Array) -> tuple[Array, Features]:
        """The candidates, of which each source gives about its share; and what is said of them."""
        sources, rows, n = opinions.tops.shape
        turns = np.argsort(((np.arange(n) + 1) / shares.reshape(sources, 1)).ravel(), kind="stable")
        candidates = np.full((rows, n), -1, np.int32)
        ranks = np.full((sources, rows, n), n, np.float32)
        _merge(opinions.tops, turns, len(self.new), candidates, ranks)
        # Asked at a user's own time, the audience would tell how popular an item is yet to become.
        heard = len(self.bases) + (not self.terms.per_user)
        ranks[heard : len(self.bases) + 1] = n
        said = {f"rank {source}": -np.log1p(rank) for source, rank in enumerate(ranks)}
        for source, scores in enumerate(opinions.scores[:heard]):
            own = np.nan_to_num(recbench.scores_at(scores, candidates), posinf=0, neginf=0)
            own = np.where(candidates >= 0, own, own[:, :1])
            low, high = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
            # Against the lowest, since a stranger's scores may have any origin and any unit.
            said[f"lead {source}"] = np.log((own - low) / np.maximum(high - low, 1e-30) + 0.03)
            said[f"score {source}"] = own
        return candidates, said

    def features(
        self, histories: Histories, candidates: Array, said: Features
    ) -> tuple[list[str], Array]:
        """Their names, and a row for each candidate. What was `said` comes first."""
        batch, found = Batch.of(histories, candidates, self.terms), dict(said)
        for witness in [*self.witnesses, self.audience]:
            found |= witness.features(batch)
        table = np.empty((len(found), *candidates.shape), np.float32)
        for row, column in zip(table, found.values(), strict=True):
            row[:] = column
        return list(found), np.moveaxis(table, 0, -1)[candidates >= 0]

    def _bases_are_sparse(self, train: recbench.Ratings) -> bool:
        one = Histories.of(train.take(slice(1)).events).take(train.users[:1])
        return all(issparse(self.scores(source, one)) for source in range(len(self.bases)))


def _best(scores: Array | Sparse, barred: Sparse, allowed: Array | None, n: int) -> Array:
    """Less those that tie with the first that is left out, such as the zeros of a sparse model."""
    if allowed is not None:
        columns = np.flatnonzero(allowed).astype(np.int32)
        best = _best(scores[:, columns], barred[:, columns], None, n)
        return np.append(columns, np.int32(-1))[best]
    best = np.full((scores.shape[0], n + 1), -1, np.int32)
    found = recbench.best_of(scores, barred, n + 1)
    best[:, : found.shape[1]] = found
    values = np.where(best >= 0, recbench.scores_at(scores, best), -np.inf)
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
