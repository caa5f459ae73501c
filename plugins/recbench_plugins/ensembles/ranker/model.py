"""Trees on top of list models."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

import recbench
from recbench import Array, Histories, Ratings, Sparse, param

if TYPE_CHECKING:
    from recbench_plugins.ensembles.ranker.asking import Terms

EASE_ITEMS = 5000
FILTER_ITEMS = 50_000
LESSONS = 8000, 50_000
"""By default it learns from one question for every 20 events, within these bounds."""


class XgboostRanker(recbench.Model):
    """Re-ranks its bases' best items, by a blend of their scores plus gradient-boosted trees.

    Both are fitted to a softmax over each question's candidates, in rehearsals on the training
    rows. The trees see how the history leads to a candidate, the votes of like users, the
    candidate's popularity up to the time of asking, the user's own repeats, and attributes and
    links. Unless held-out questions confirm a gain, it answers as its best base does. A user with
    no history gets what is trending, weighted by their attributes and links. A new item is a
    candidate if a base, such as `content`, scores it.

    By default the bases are `next-ridge` for what comes next; else `ease` up to 5,000 items and
    `item-cosine` beyond, with `user-cosine` after a cut in time. `graph-filter`, `own-history` and
    `content` join them where they apply.
    """

    output = "score"
    sees_dislikes = True

    base: list[recbench.Model] | None = param(
        None, help="The models that give candidates; by default they follow the data."
    )
    candidates: int = param(100, ge=10, le=5000, search=(50, 300), help="Items to re-rank.")
    rehearsals: int = param(5, ge=1, le=100, help="Most rehearsals to learn from.")
    questions: int | None = param(
        None, ge=100, help="Most questions to learn from; by default it follows the data."
    )
    rounds: int = param(400, ge=0, help="Most trees.")
    depth: int | None = param(
        None, ge=1, le=30, search=(3, 8), help="Most levels in a tree; by default 4 to 6."
    )
    learning_rate: float = param(
        0.12, gt=0, le=1, search=(0.03, 0.3), help="Shrinkage of each tree."
    )
    regularization: float = param(
        150.0, ge=0, search=(10, 1000), help="λ: the penalty on leaf weights."
    )

    def fit(self, train: Ratings, rng: np.random.Generator) -> None:
        from recbench_plugins.ensembles.ranker.course import Course
        from recbench_plugins.ensembles.ranker.panel import Panel
        from recbench_plugins.ensembles.ranker.verdict import verdict

        terms_rng, rehearsal_rng, base_rng, course_rng = rng.spawn(4)
        terms = _terms(train, terms_rng)
        rehearsals = recbench.rehearsals(train, rehearsal_rng, 0.1)
        first = list(itertools.islice(rehearsals, 1))
        among_new = any(rehearsal.questions.allowed is not None for rehearsal in first)
        self.allowed_ = train.item_counts == 0 if among_new else None
        bases = self.base or _default_bases(train, terms, among_new)
        bases = [base.fitted(train, base_rng.spawn(1)[0]) for base in bases]

        course = Course(train, terms, self.candidates, self._lessons(train), course_rng)
        wanted = itertools.islice(itertools.chain(first, rehearsals), self.rehearsals)
        course.attend(wanted, [base.settled() for base in bases])
        self.leader_, self.scorer_ = verdict(course, self.rounds, self._options(rng))
        self.shares_, self.features_ = course.shares, course.names
        self.panel_ = Panel(train, bases, terms)
        if self.scorer_:
            self.panel_.summon(train)

    def scores_for(self, histories: Histories) -> Array:
        scores = recbench.dense(self._scores(histories))
        if len(empty := np.flatnonzero(histories.lengths == 0)):
            scores = scores.copy()  # it may be a base's own
            scores[empty] = self.panel_.audience.answer(histories.take(empty))
        return scores

    def list_scores_for(self, histories: Histories) -> Array | Sparse:
        from scipy import sparse

        if not self.panel_.sparse or self.leader_ == len(self.panel_.bases):
            return self.scores_for(histories)
        runs = self.panel_.blocks(len(histories))
        return sparse.vstack([self._scores(histories.take(run)) for run in runs], "csr")

    def covers(self, users: Array) -> Array:
        return self.panel_.audience.covers(users)

    def cost(self, data: Ratings) -> float:
        return 2 + 4e-5 * data.n_events + 3 * sum(b.cost(data) or 0 for b in self.base or ())

    def _scores(self, histories: Histories) -> Array | Sparse:
        panel = self.panel_
        if not (self.scorer_ and len(histories)):
            return panel.scores(self.leader_, histories)
        opinions = panel.consult(histories, self.allowed_, self.candidates)
        candidates, said = panel.shortlist(opinions, self.shares_)
        logits = np.full(candidates.shape, -np.inf, np.float32)
        features = panel.features(histories, candidates, said)[1]
        logits[candidates >= 0] = self.scorer_.scores(features)
        return _as_chances(opinions.scores[self.leader_], candidates, logits)

    def _lessons(self, train: Ratings) -> int:
        return self.questions or int(np.clip(train.n_events // 20, *LESSONS))

    def _options(self, rng: np.random.Generator) -> dict[str, Any]:
        return {
            "eta": self.learning_rate,
            "lambda": self.regularization,
            "min_child_weight": 5,
            "colsample_bytree": 0.5,
            "seed": recbench.draw_seed(rng),
        } | ({"max_depth": self.depth} if self.depth else {})


def _as_chances(base: Array | Sparse, candidates: Array, logits: Array) -> Array | Sparse:
    """The candidates' softmax, and below it the base's other scores, scaled down to fit.

    Chances can be averaged over a group's members, where logits have no common origin.
    """
    from scipy import sparse

    filled = candidates >= 0
    chances = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True, initial=-1e30), -50))
    chances /= chances.sum(axis=1, keepdims=True)
    lowest = chances.min(axis=1, where=filled, initial=1)
    cells = np.nonzero(filled)[0], candidates[filled]

    def scales(largest: Array) -> Array:
        return np.asarray(lowest / np.where(largest > 0, 2 * largest, 2))

    if isinstance(base, np.ndarray):
        scores: Array = base * scales(base.max(axis=1))[:, None]
        scores[cells] = chances[filled]
        return scores
    # scipy's own `max` would sort each row first.
    largest = np.maximum.reduceat(np.append(base.data, np.float32(0)), base.indptr[:-1])
    below = base.data * scales(largest).repeat(np.diff(base.indptr)), base.indices, base.indptr
    top = sparse.csr_array((chances[filled], cells), base.shape)
    return top.maximum(sparse.csr_array(below, base.shape))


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
    items = np.count_nonzero(train.item_counts)
    small = items <= EASE_ITEMS
    wanted = {
        "next-ridge": terms.recent,
        "ease": small and not terms.recent,
        "graph-filter": items <= FILTER_ITEMS and not (small and terms.respects_time),
        "item-cosine": not small and not terms.recent,
        "user-cosine": terms.cut and not terms.recent,
        "own-history": terms.allows_seen,
    }
    specs = [spec for spec, wish in wanted.items() if wish and not among_new]
    # On a small catalogue, the other bases find all but the items that have no event.
    unheard_of = train.n_items - train.spares > items
    if terms.item_attributes and (unheard_of or not small):
        specs.append("content" if among_new else "content(smoothing=0)")
    registry = recbench.Registry()
    return [registry.build(recbench.Model, spec) for spec in specs or ["popular"]]


@recbench.hookimpl
def recbench_models() -> list[type[recbench.Model]]:
    return [XgboostRanker]
