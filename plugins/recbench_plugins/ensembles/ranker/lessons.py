"""Labelled candidates, from rehearsals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from recbench import Array, Histories
from recbench_plugins.ensembles.ranker.panel import Opinions, Panel, shortlist

DISCOUNTS = 1 / np.log2(np.arange(10) + 2)
PILOT = 1000
KEPT = 8
LEAST_SHARE = 0.04
BLOCK_CELLS = 1 << 23
BLOCK_EVENTS = 1 << 19


@dataclass(frozen=True, eq=False)
class Lessons:
    """One row for each candidate, question by question. Each question has a right one."""

    features: Array
    labels: Array
    offsets: Array
    """The logarithm of how many candidates a row stands for."""
    lengths: Array
    weights: Array
    """For each question, 1 over the best DCG that a list could have."""
    users: Array

    @classmethod
    def joined(cls, parts: list[Lessons]) -> Lessons:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def starts(self) -> Array:
        return np.append(0, self.lengths.cumsum())

    def take(self, chosen: Array) -> Lessons:
        """The questions in a mask."""
        rows = chosen.repeat(self.lengths)
        by_row = self.features[rows], self.labels[rows], self.offsets[rows]
        return Lessons(*by_row, self.lengths[chosen], self.weights[chosen], self.users[chosen])

    def thinned(self, rng: np.random.Generator) -> Lessons:
        """With a sample of the wrong candidates, in which the likelier ones are kept more often."""
        places = np.arange(len(self.labels)) - self.starts[:-1].repeat(self.lengths)
        chances = np.where(self.labels, 1, np.minimum(KEPT / (places + KEPT / 2), 1))
        kept = rng.random(len(chances)) < chances
        lengths = np.add.reduceat(kept, self.starts[:-1], dtype=np.int64)
        offsets = -np.log(chances[kept], dtype=np.float32)
        return Lessons(
            self.features[kept], self.labels[kept], offsets, lengths, self.weights, self.users
        )

    def ndcgs(self, scores: Array) -> Array:
        """Each question's nDCG@10."""
        owners = np.arange(len(self.lengths)).repeat(self.lengths)
        table = np.full((len(self.lengths), max(self.lengths.max(), len(DISCOUNTS))), -np.inf)
        hits, places = np.zeros(table.shape), np.arange(len(owners)) - self.starts[owners]
        table[owners, places], hits[owners, places] = scores, self.labels
        best = np.argsort(-table, axis=1, kind="stable")[:, : len(DISCOUNTS)]
        return np.asarray(np.take_along_axis(hits, best, axis=1) @ DISCOUNTS * self.weights)

    def ranked(self, source: int) -> float:
        """The summed nDCG@10 of a source's own lists, which thinning leaves as it is."""
        ranks = np.rint(np.expm1(-self.features[self.labels, source]))
        weights = self.weights.repeat(self.lengths)[self.labels]
        return float(weights @ ((ranks < len(DISCOUNTS)) / np.log2(ranks + 2)))


class Hearing:
    """A panel that was fitted on a rehearsal's rows, and that rehearsal's questions."""

    def __init__(self, panel: Panel, questions: Any, candidates: int) -> None:
        self.panel, self.questions, self.candidates = panel, questions, candidates
        self.names: list[str] = []

    def pilot(self, rows: Array) -> tuple[Array, Array]:
        """Each source's share of the candidates, by what its lists hold; and their summed nDCG."""
        recalls, merits = np.zeros(1), np.zeros(1)
        for block, _, opinions in self._opinions(rows):
            hits = np.stack([self._hits(block, top) for top in opinions.tops])
            recalls = recalls + hits.sum(axis=2) @ self._weights(block)
            merits = merits + _dcgs(hits) @ self._weights(block)
        return np.maximum((recalls / max(recalls.max(), 1e-30)) ** 3, LEAST_SHARE), merits

    def lessons(self, rows: Array, shares: Array) -> Iterator[Lessons]:
        for block, histories, opinions in self._opinions(rows):
            candidates, said = shortlist(opinions, shares)
            labels = self._hits(block, candidates)
            if len(useful := np.flatnonzero(labels.any(axis=1))):
                candidates, said = candidates[useful], {k: v[useful] for k, v in said.items()}
                self.names, features = self.panel.features(histories.take(useful), candidates, said)
                filled, block = candidates >= 0, block[useful]
                yield Lessons(
                    features[filled],
                    labels[useful][filled],
                    np.zeros(filled.sum(), np.float32),
                    filled.sum(axis=1),
                    self._weights(block),
                    self.questions.users[block],
                )

    def _opinions(self, rows: Array) -> Iterator[tuple[Array, Histories, Opinions]]:
        """Of the questions that have a history: the others never come before the trees."""
        step = int(np.clip(BLOCK_CELLS // len(self.panel.new), 1, 500))
        for start in range(0, len(rows), step):
            histories = self.questions.histories(block := rows[start : start + step])
            if len(filled := np.flatnonzero(histories.lengths)):
                if len(filled) < len(block):
                    block, histories = block[filled], histories.take(filled)
                rules = self.questions.barred(block), self.questions.allowed, self.candidates
                yield block, histories, self.panel.consult(histories, *rules)

    def _hits(self, rows: Array, items: Array) -> Array:
        targets = self.questions.targets[rows]
        right = targets[np.arange(len(rows))[:, None], items.clip(0)].toarray()
        return np.asarray((right > 0) & (items >= 0))

    def _weights(self, rows: Array) -> Array:
        counts = np.diff(self.questions.targets[rows].indptr)
        return np.asarray(1 / DISCOUNTS.cumsum()[counts.clip(1, len(DISCOUNTS)) - 1])


def _dcgs(hits: Array) -> Array:
    return np.asarray(hits[..., : len(DISCOUNTS)] @ DISCOUNTS[: hits.shape[-1]])
