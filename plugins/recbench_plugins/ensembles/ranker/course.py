"""Gathering lessons from rehearsals, within a budget of work."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

import recbench
from recbench import Array
from recbench_plugins.ensembles.ranker.asking import Terms
from recbench_plugins.ensembles.ranker.hearing import Hearing
from recbench_plugins.ensembles.ranker.lessons import FEWEST, PLENTY, Lessons, count
from recbench_plugins.ensembles.ranker.panel import Panel

EVENTS = 1_200_000
"""Rehearsals stop once their events add up to about this, or twice this while lessons are few."""
TINY = 3000
"""With fewer events than this, a first rehearsal that promises too few lessons is the last."""
CELLS = 1_500_000_000
"""The most questions × items that the bases are asked for."""
PILOT = 1000
HELD, HELD_SHARE = 3000, 0.2


class Course:
    """A lesson is a rehearsed question that has a right answer among its candidates.

    Some users' lessons are held, to check what is learnt from the rest. But trees can learn by
    heart what was hot in one window of time, so after a cut it is the latest window that is held.
    """

    def __init__(
        self,
        train: recbench.Ratings,
        terms: Terms,
        candidates: int,
        wanted: int,
        rng: np.random.Generator,
    ) -> None:
        self.terms, self.candidates, self.wanted, self.rng = terms, candidates, wanted, rng
        self.users, self.lots = train.user_side, rng.random(train.n_users)
        self.shares, self.merits = np.ones(1), np.ones(1)
        """For each source: its share of the candidates, and how good its own lists are."""
        self.names: list[str] = []
        self.held: list[Lessons] = []
        self.beside: list[Lessons] = []
        """The other lessons of a window that is held."""
        self.taught: list[Lessons] = []
        self.held_share = self.density = 0.0
        self.events = self.cells = 0

    def __len__(self) -> int:
        return count(self.held + self.beside + self.taught)

    def attend(
        self, rehearsals: Iterable[recbench.Rehearsal], bases: Sequence[recbench.Model]
    ) -> None:
        for rehearsal in rehearsals:
            if not self._hear(rehearsal, bases):
                return
            allowance = EVENTS * (2 if len(self) < PLENTY else 1) - rehearsal.train.n_events / 2
            if self.events > allowance or max(len(self) / self.wanted, self.cells / CELLS) > 0.8:
                return

    def divided(self) -> tuple[list[Lessons], list[Lessons], list[Lessons]]:
        """Hand over the lessons to learn from, those to check on, and those for after the check."""
        taught, held, beside = self.taught, self.held, self.beside
        self.taught, self.held, self.beside = [], [], []
        if not self.terms.cut or count(taught) >= count(held) / 2:
            return taught, held, beside
        # There was no earlier window to speak of, so some users must do.
        if count(taught + beside) < count(held):
            whole = Lessons.joined(held)
            chosen = whole.lots < self.held_share / 4
            held = [whole.take(chosen)]
            beside.append(whole.take(~chosen).thinned(self.density, self.rng))
        return taught + beside, held, []

    def _hear(self, rehearsal: recbench.Rehearsal, bases: Sequence[recbench.Model]) -> bool:
        """Take a rehearsal's lessons, and say whether another is worth its work."""
        train, first = rehearsal.train, not self.events
        self.events += train.n_events
        holds_window = self.terms.cut and count(self.held) < 4 * FEWEST
        parts = 2 if holds_window and self.events < EVENTS else 1
        wanted, room = (self.wanted - len(self)) // parts, (CELLS - self.cells) // parts
        rows = self.rng.permutation(len(rehearsal.questions))[: max(room // train.n_items, PILOT)]

        fitted = [base.fitted(train, self.rng.spawn(1)[0]) for base in bases]
        panel = Panel(train, fitted, self.terms)
        hearing = Hearing(panel, rehearsal.questions, self.candidates, self._lots(rehearsal))
        if first:
            self.shares, self.merits, answerable = hearing.pilot(rows[:PILOT])
            expected = max(min(answerable * len(rows), wanted), 1)
            if expected < 2 * FEWEST and train.n_events < TINY:
                return False
            self.held_share = min(HELD / expected, 1 if self.terms.cut else HELD_SHARE)
            self.density = float(np.clip(100_000 / min(4 * expected, self.wanted), 8, 1000))

        panel.summon(train)
        share = self.held_share if holds_window or not self.terms.cut else 0
        for lessons in hearing.lessons(rows, self.shares):
            chosen = lessons.lots < share
            if chosen.any() and count(self.held) < 2 * HELD:
                self.held.append(lessons.take(chosen))
            if not chosen.all():
                thinned = lessons.take(~chosen).thinned(self.density, self.rng)
                (self.beside if holds_window else self.taught).append(thinned)
            if (wanted := wanted - len(lessons)) <= 0:
                break
        self.names = hearing.names or self.names
        self.cells += hearing.asked * train.n_items
        return True

    def _lots(self, rehearsal: recbench.Rehearsal) -> Array:
        """A draw for each question, which is the same for a user in every rehearsal."""
        questions, known = rehearsal.questions, self.users.codes(rehearsal.train.user_side.named)
        # Newcomers, such as all sessions after a cut, share the spare's code, but not a timeline.
        own = self.rng.random(questions.places.max(initial=0) + 1)[questions.places]
        codes = np.append(known, -1)[questions.users]
        return np.asarray(np.where(codes >= 0, self.lots[codes], own))
