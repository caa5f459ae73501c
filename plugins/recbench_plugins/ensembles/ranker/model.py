"""Trees on top of list models."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

import recbench
from recbench import Array, Histories, Ratings, param

if TYPE_CHECKING:
    from recbench_plugins.ensembles.ranker.asking import Terms

EASE_ITEMS = 5000
REHEARSED_EVENTS = 1_200_000
"""Rehearsals stop once their rows add up to this many."""
QUESTIONS = 80_000
QUESTION_CELLS = 1_500_000_000
"""By default, the rehearsed questions times the items stay below this."""


class XgboostRanker(recbench.Model):
    """Re-ranks its bases' best items, by a blend of their scores plus gradient-boosted trees.

    Both are fitted to a softmax over each question's candidates, in rehearsals on the training
    rows. The trees see how the history leads to a candidate, the votes of like users, the
    candidate's popularity up to the time of asking, the user's own repeats, and attributes and
    links. Unless held-out questions confirm a gain, it answers as its best base does. A user with
    no history gets what is trending, weighted by their attributes and links.
    """

    output = "score"
    sees_dislikes = True

    base: list[recbench.Model] | None = param(
        None, help="The models that give candidates; by default they follow the data."
    )
    candidates: int = param(100, ge=10, le=5000, search=(50, 300), help="Items to re-rank.")
    rehearsals: int = param(3, ge=1, le=100, help="Most rehearsals to learn from.")
    questions: int | None = param(
        None, ge=1, help="Most questions to learn from; by default it follows the catalogue's size."
    )
    rounds: int = param(400, ge=0, help="Most trees.")
    depth: int = param(6, ge=1, le=30, search=(3, 8), help="Most levels in a tree.")
    learning_rate: float = param(
        0.1, gt=0, le=1, search=(0.03, 0.2), help="Shrinkage of each tree."
    )
    regularization: float = param(
        50.0, ge=0, search=(3, 500), help="λ: the penalty on leaf weights."
    )

    def fit(self, train: Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.ensembles.ranker.panel import Panel
        from recbench_plugins.ensembles.ranker.training import Course

        terms_rng, rehearsal_rng, base_rng, course_rng = rng.spawn(4)
        terms = _terms(train, terms_rng)
        count = int(np.clip(REHEARSED_EVENTS // max(train.n_events, 1), 1, self.rehearsals))
        rehearsals: Any = itertools.islice(recbench.rehearsals(train, rehearsal_rng, 0.1), count)
        first = next(rehearsals, None)
        among_new = first is not None and first.questions.allowed is not None
        self.allowed_ = train.item_counts == 0 if among_new else None
        bases = self.base or _default_bases(train, terms, among_new)
        bases = [base.fitted(train, base_rng.spawn(1)[0]) for base in bases]

        course = Course(self.candidates)
        questions = self.questions or min(QUESTIONS, QUESTION_CELLS // train.n_items)
        rehearsals = itertools.chain([first] if first else [], rehearsals)
        course.attend(rehearsals, [base.settled() for base in bases], terms, questions, course_rng)
        self.leader_, self.scorer_ = course.conclude(self.rounds, self._options(rng), course_rng)
        self.shares_, self.features_ = course.shares, list(course.names)
        self.panel_ = Panel(train, bases, terms)
        if self.scorer_:
            self.panel_.summon(train)

    def scores_for(self, histories: Histories) -> Array:
        scores = self._reranked(histories) if self.scorer_ else None
        if scores is None:
            scores = np.array(self.panel_.scores(self.leader_, histories))
        if len(empty := np.flatnonzero(histories.lengths == 0)):
            scores[empty] = self.panel_.audience.answer(histories.take(empty))
        return scores

    def covers(self, users: Array) -> Array:
        return self.panel_.audience.covers(users)

    def cost(self, data: Ratings) -> float:
        return 10 + 4e-5 * data.n_events

    def _reranked(self, histories: Histories) -> Array:
        from scipy.sparse import csr_array

        from recbench_plugins.ensembles.ranker.panel import shortlist
        from recbench_plugins.ensembles.reranking import reranked

        assert self.scorer_
        assert self.shares_ is not None
        seen = histories.events.pattern()
        barred = csr_array(seen.shape) if self.panel_.terms.allows_seen else seen
        opinions = self.panel_.consult(histories, barred, self.allowed_, self.candidates)
        candidates, said = shortlist(opinions, self.shares_)
        features = self.panel_.features(histories, candidates, said)[1]
        rescored = np.zeros(candidates.shape, np.float32)
        rescored[candidates >= 0] = self.scorer_.scores(features[candidates >= 0])
        return reranked(np.array(opinions.scores[self.leader_]), candidates, rescored)

    def _options(self, rng: np.random.Generator) -> dict[str, Any]:
        return {
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "lambda": self.regularization,
            "min_child_weight": 3,
            "colsample_bytree": 0.5,
            "seed": recbench.draw_seed(rng),
        }


def _terms(train: Ratings, rng: np.random.Generator) -> Terms:
    """A table that says nothing of who has what is left out altogether, and so costs nothing."""
    from recbench_plugins.ensembles.ranker.asking import Terms
    from recbench_plugins.ensembles.ranker.likeness import informative

    items, users = train.item_side, train.user_side
    return Terms.of(
        train,
        items.described and informative(items.features, train.users, train.items, rng),
        users.described and informative(users.features, train.items, train.users, rng),
    )


def _default_bases(train: Ratings, terms: Terms, among_new: bool) -> list[recbench.Model]:
    small = np.count_nonzero(train.item_counts) <= EASE_ITEMS
    wanted = {
        "next-ridge": terms.recent,
        "ease": small and not terms.recent,
        "graph-filter": not small or not terms.recent,
        "own-history": terms.allows_seen,
    }
    specs = [spec for spec, wish in wanted.items() if wish and not among_new]
    specs += ["content"] if terms.item_attributes else []
    registry = recbench.Registry()
    return [registry.build(recbench.Model, spec) for spec in specs or ["popular"]]


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [XgboostRanker]
