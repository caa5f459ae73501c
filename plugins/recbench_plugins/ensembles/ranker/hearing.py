"""Putting a rehearsal's questions to a panel that was fitted on its rows."""

from collections.abc import Iterator

import numpy as np

import recbench
from recbench import Array, Histories
from recbench_plugins.ensembles.ranker.lessons import DISCOUNTS, Lessons
from recbench_plugins.ensembles.ranker.panel import Opinions, Panel

LEAST_SHARE = 0.04


class Hearing:
    def __init__(
        self, panel: Panel, questions: recbench.Questions, candidates: int, lots: Array
    ) -> None:
        self.lots = lots
        self.panel, self.questions, self.candidates = panel, questions, candidates
        self.names: list[str] = []
        self.asked = 0

    def pilot(self, rows: Array) -> tuple[Array, Array, float]:
        """Each source's share of the candidates, and its merit; and how often one has a hit."""
        recalls, merits = np.zeros((2, self.panel.sources))
        answerable = 0
        for block, _, opinions in self._opinions(rows):
            hits = np.stack([self._hits(block, top) for top in opinions.tops])
            recalls += hits.sum(axis=2) @ self._weights(block)
            merits += hits[..., : len(DISCOUNTS)] @ DISCOUNTS @ self._weights(block)
            answerable += hits.any(axis=(0, 2)).sum()
        shares = np.maximum(((recalls + 3) / (recalls.max() + 3)) ** 3, LEAST_SHARE)
        return shares, merits, answerable / max(len(rows), 1)

    def lessons(self, rows: Array, shares: Array) -> Iterator[Lessons]:
        for block, histories, opinions in self._opinions(rows):
            candidates, said = self.panel.shortlist(opinions, shares)
            labels = self._hits(block, candidates)
            if len(useful := np.flatnonzero(labels.any(axis=1))):
                candidates, said = candidates[useful], {k: v[useful] for k, v in said.items()}
                self.names, features = self.panel.features(histories.take(useful), candidates, said)
                filled, block = candidates >= 0, block[useful]
                yield Lessons(
                    features,
                    labels[useful][filled],
                    np.zeros(len(features), np.float32),
                    filled.sum(axis=1),
                    self._weights(block),
                    self.lots[block],
                )

    def _opinions(self, rows: Array) -> Iterator[tuple[Array, Histories, Opinions]]:
        """Of the questions that have a history: the others never come before the trees."""
        for run in self.panel.blocks(len(rows)):
            histories = self.questions.histories(block := rows[run])
            self.asked += len(block)
            if len(filled := np.flatnonzero(histories.lengths)):
                if len(filled) < len(block):
                    block, histories = block[filled], histories.take(filled)
                opinions = self.panel.consult(histories, self.questions.allowed, self.candidates)
                yield block, histories, opinions

    def _hits(self, rows: Array, items: Array) -> Array:
        right = recbench.scores_at(self.questions.targets[rows], items.clip(0))
        return np.asarray((right > 0) & (items >= 0))

    def _weights(self, rows: Array) -> Array:
        counts = np.diff(self.questions.targets[rows].indptr)
        return np.asarray(1 / DISCOUNTS.cumsum()[counts.clip(1, len(DISCOUNTS)) - 1])
