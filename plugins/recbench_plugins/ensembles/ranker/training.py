"""Learning from rehearsals, within a budget of work, and keeping only what they confirm."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import recbench
from recbench import Array
from recbench_plugins.ensembles.ranker import trees
from recbench_plugins.ensembles.ranker.asking import Terms
from recbench_plugins.ensembles.ranker.lessons import PILOT, Hearing, Lessons
from recbench_plugins.ensembles.ranker.panel import Panel

MIN_QUESTIONS = 50
"""With fewer that have a right candidate, only the best base is kept."""
HELD_SHARE = 0.2
HELD_QUESTIONS = 4000
SMALL_ROWS = 300_000
"""Up to this many, it learns again with the held questions, once they have confirmed a gain."""


@dataclass(eq=False)
class Course:
    """What the rehearsals have yielded so far."""

    candidates: int
    shares: Array | None = None
    merits: Array | None = None
    """Each source's nDCG, summed over some questions."""
    names: Sequence[str] = ()
    taught: Lessons | None = None
    held: Lessons | None = None

    def attend(
        self,
        rehearsals: Iterable[Any],
        bases: Sequence[recbench.Model],
        terms: Terms,
        questions: int,
        rng: np.random.Generator,
    ) -> None:
        taught: list[Lessons] = []
        held: list[Lessons] = []
        for rehearsal in rehearsals:
            train, asked = rehearsal.train, rehearsal.questions
            panel = Panel(train, [base.fitted(train, rng.spawn(1)[0]) for base in bases], terms)
            hearing, rows = Hearing(panel, asked, self.candidates), rng.permutation(len(asked))
            # A user's questions go together, and those that confirm are of the latest rehearsal.
            share = 0.0
            if self.shares is None:
                self.shares, self.merits = hearing.pilot(rows[:PILOT])
                if len(rows) < MIN_QUESTIONS:
                    return
                share = min(HELD_SHARE, HELD_QUESTIONS / min(len(rows), questions))
                holding = train.user_ids[rng.random(train.n_users) < share]
            panel.summon(train)
            aside = np.zeros(train.n_users + 1, bool)
            aside[train.user_side.codes(holding)] = True
            for lessons in hearing.lessons(rows[:questions], self.shares):
                if (chosen := aside[lessons.users]).any() and share:
                    held.append(lessons.take(chosen))
                if not chosen.all():
                    taught.append(lessons.take(~chosen).thinned(rng))
            self.names, questions = hearing.names or self.names, questions - len(rows)
            del panel, hearing
            if questions < len(rows) / 2:
                break
        if held and sum(len(lessons.lengths) for lessons in taught) >= MIN_QUESTIONS:
            self.taught, self.held = Lessons.joined(taught), Lessons.joined(held)

    def conclude(
        self, rounds: int, options: dict[str, Any], rng: np.random.Generator
    ) -> tuple[int, trees.Scorer | None]:
        """The best source; and a scorer, if one does better than it on the held questions."""
        if self.merits is None:
            return 0, None
        if self.taught is None or self.held is None:
            return int(self.merits.argmax()), None
        taught, held, sources = self.taught, self.held, len(self.merits)
        start = trees.blended(taught, self.names.index("score 0"))
        scorer = trees.boosted(start, taught, held, rounds, options)
        # A source's rank is its feature, and its first few are always among the candidates.
        merits = [held.ndcgs(held.features[:, s]) for s in range(sources)]
        leader = int(np.argmax([m.sum() + taught.ranked(s) for s, m in enumerate(merits)]))
        blend, whole = (held.ndcgs(s.scores(held.features)) for s in (start, scorer))
        if _errors(whole - blend) < -1:
            scorer, whole = start, blend
        if _errors(whole - merits[leader]) < 0.5:
            return leader, None
        if scorer.booster and len(taught.labels) < SMALL_ROWS:
            everything = Lessons.joined([taught, held.thinned(rng)])
            scorer = trees.boosted(
                start, everything, None, scorer.booster.num_boosted_rounds(), options
            )
        return leader, scorer


def _errors(gains: Array) -> float:
    """The mean, in standard errors."""
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-12))
