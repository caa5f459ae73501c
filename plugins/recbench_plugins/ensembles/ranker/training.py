"""Learning from rehearsals, within a budget of work, and keeping only what they confirm."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import recbench
from recbench import Array
from recbench_plugins.ensembles.ranker import trees
from recbench_plugins.ensembles.ranker.asking import Terms
from recbench_plugins.ensembles.ranker.hearing import Hearing
from recbench_plugins.ensembles.ranker.lessons import Lessons
from recbench_plugins.ensembles.ranker.panel import Panel

FEWEST = 30
"""With fewer lessons to learn from or to check on, only the best base is kept."""
PLENTY = 5000
EVENTS = 1_200_000
"""Rehearsals stop once their events add up to this, or to twice this while lessons are few."""
CELLS = 1_500_000_000
"""The most questions × items that the bases are asked for."""
PILOT = 1000
HELD, HELD_SHARE = 3000, 0.2
SMALL_ROWS = 400_000
"""Up to this many, it learns again with the held lessons, once they have confirmed a gain."""


class Course:
    """A lesson is a rehearsed question that has a right answer among its candidates."""

    def __init__(self, terms: Terms, candidates: int, wanted: int) -> None:
        self.terms, self.candidates, self.wanted = terms, candidates, wanted
        self.shares, self.merits = np.ones(1), np.ones(1)
        """For each source: its share of the candidates, and how good its own lists are."""
        self.names: list[str] = []
        self.held: list[Lessons] = []
        self.latest: list[Lessons] = []
        self.earlier: list[Lessons] = []
        """The latest rehearsal's lessons are `held` or `latest`. All but the held are thinned."""
        self.holding = np.zeros(0)
        """The ids of the users who are held."""
        self.density = 0.0

    def attend(
        self,
        rehearsals: Iterable[recbench.Rehearsal],
        bases: Sequence[recbench.Model],
        rng: np.random.Generator,
    ) -> None:
        events = cells = 0
        for number, rehearsal in enumerate(rehearsals):
            train = rehearsal.train
            events += train.n_events
            room = (CELLS - cells) // train.n_items
            wanted = self.wanted - _count(self.held + self.latest + self.earlier)
            # Trees can learn by heart what was hot in one window, which only another one shows up.
            if self.terms.cut and not number and events < EVENTS:
                room, wanted = room // 2, wanted // 2
            asked = self._hear(rehearsal, bases, not number, room, wanted, rng)
            cells, count = (
                cells + asked * train.n_items,
                _count(self.held + self.latest + self.earlier),
            )
            spent = max(count / self.wanted, cells / CELLS) > 0.8
            if (
                not asked
                or spent
                or events > EVENTS * (2 if count < PLENTY else 1) - train.n_events / 2
            ):
                break

    def _hear(
        self,
        rehearsal: recbench.Rehearsal,
        bases: Sequence[recbench.Model],
        first: bool,
        room: int,
        wanted: int,
        rng: np.random.Generator,
    ) -> int:
        """Take up to `wanted` lessons from up to `room` questions, and say how many were asked."""
        train, rows = rehearsal.train, rng.permutation(len(rehearsal.questions))[: max(room, PILOT)]
        panel = Panel(train, [base.fitted(train, rng.spawn(1)[0]) for base in bases], self.terms)
        hearing = Hearing(panel, rehearsal.questions, self.candidates)
        if first:
            self.shares, self.merits, answerable = hearing.pilot(rows[:PILOT])
            if (expected := min(answerable * len(rows), wanted)) < 2 * FEWEST:
                return 0
            share = min(HELD / expected, 1 if self.terms.cut else HELD_SHARE)
            self.holding = train.user_ids[rng.random(train.n_users) < share]
            self.density = float(np.clip(100_000 / min(4 * expected, self.wanted), 8, 1000))
        panel.summon(train)
        aside = np.zeros(train.n_users + 1, bool)
        aside[train.user_side.codes(self.holding)] = first or not self.terms.cut
        for lessons in hearing.lessons(rows, self.shares):
            chosen = aside[lessons.users]
            if chosen.any() and _count(self.held) < 2 * HELD:
                self.held.append(lessons.take(chosen))
            if not chosen.all():
                thinned = lessons.take(~chosen).thinned(self.density, rng)
                (self.latest if first else self.earlier).append(thinned)
            if (wanted := wanted - len(chosen)) <= 0:
                break
        self.names = hearing.names or self.names
        return hearing.asked

    def conclude(
        self, rounds: int, options: dict[str, Any], rng: np.random.Generator
    ) -> tuple[int, trees.Scorer | None]:
        """The best source; and a scorer, if one does better than it on the held lessons."""
        taught, held, spare = self._divided(rng)
        if min(_count(taught), _count(held)) < FEWEST:
            return int(self.merits.argmax()), None
        lessons, checks = Lessons.joined(taught), Lessons.joined(held)
        sources = range(len(self.merits))
        leader = max(
            sources, key=lambda n: sum(p.ranked(n).sum() for p in [lessons, checks, *spare])
        )
        options = {"max_depth": 4 if len(lessons) < PLENTY else 6} | options
        start = trees.blended(lessons, self.names)
        scorer = trees.boosted(start, lessons, checks, rounds, options)
        blend, whole = (checks.ndcgs(s.scores(checks.features)) for s in (start, scorer))
        if _errors(whole - blend) < -1:
            scorer, whole = start, blend
        if _errors(whole - checks.ranked(leader)) <= 0.25:
            return leader, None
        if len(lessons.labels) < SMALL_ROWS or self.terms.cut:
            lessons = Lessons.joined([lessons, checks.thinned(self.density, rng), *spare])
            start = trees.blended(lessons, self.names)
            scorer = trees.boosted(start, lessons, None, scorer.size, options)
        return leader, scorer

    def _divided(self, rng: np.random.Generator) -> tuple[list[Lessons], ...]:
        """Lessons to learn from, those to check on, and those that must wait until after the check."""
        held, latest, earlier = self.held, self.latest, self.earlier
        self.held, self.latest, self.earlier = [], [], []
        if self.terms.cut and _count(earlier) >= _count(held) / 2:
            return earlier, held, latest
        if _count(latest + earlier) < _count(held):  # there was no other window after all
            whole = Lessons.joined(held)
            chosen = whole.users % 4 == 0
            held = [whole.take(chosen)]
            latest = [*latest, whole.take(~chosen).thinned(self.density, rng)]
        return latest + earlier, held, []


def _count(parts: list[Lessons]) -> int:
    return sum(map(len, parts))


def _errors(gains: Array) -> float:
    """The mean, in standard errors."""
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12))
