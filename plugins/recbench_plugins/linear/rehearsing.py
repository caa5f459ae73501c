"""Choosing a setting on a sample of one rehearsal's questions."""

from collections.abc import Callable, Sequence

import numpy as np

import recbench
from recbench import Array

QUESTIONS = 2000
QUESTION_CELLS = 100_000_000
MIN_QUESTIONS = 100
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


class Trial:
    def __init__(self, rehearsal: recbench.Rehearsal, rng: np.random.Generator) -> None:
        self.train, questions = rehearsal.train, rehearsal.questions
        size = min(QUESTIONS, QUESTION_CELLS // self.train.n_items)
        rows = rng.permutation(len(questions))[: max(size, MIN_QUESTIONS)]
        self.parts = []
        for block in recbench.blocks(len(rows), self.train.n_items):
            part = questions.take(rows[block])
            self.parts.append((part.histories().as_interactions(), part.barred(), part.targets))

    @classmethod
    def of(cls, train: recbench.Ratings, rng: np.random.Generator) -> "Trial | None":
        """None where there are too few questions to choose on, or only new items are asked for."""
        rehearsal = next(recbench.rehearsals(train, rng), None)
        if rehearsal is None or rehearsal.questions.allowed is not None:
            return None
        return cls(rehearsal, rng) if len(rehearsal.questions) >= MIN_QUESTIONS else None

    def ndcgs(self, model: recbench.Model) -> Array:
        """Each question's nDCG@10, for a model that was fitted on `train`."""
        found = []
        for histories, barred, targets in self.parts:
            best = recbench.best_of(model.scores_for(histories), barred, len(DISCOUNTS))
            hits = (targets[np.arange(len(best))[:, None], best].toarray() > 0) & (best >= 0)
            ideal = DISCOUNTS.cumsum()[np.diff(targets.indptr).clip(1, len(DISCOUNTS)) - 1]
            found.append(hits @ DISCOUNTS[: hits.shape[1]] / ideal)
        return np.concatenate(found)


def climb(
    ladder: Sequence[float], start: float, marks: Array, mark: Callable[[float], Array]
) -> tuple[float, Array]:
    """Move along the ladder from `start`, which has `marks`, while that gains a standard error."""
    place = ladder.index(start)
    for step in (1, -1):
        while 0 <= place + step < len(ladder):
            gains = (following := mark(ladder[place + step])) - marks
            if gains.mean() <= gains.std() / np.sqrt(len(gains)):
                break
            place, marks = place + step, following
        if ladder[place] != start:
            break
    return ladder[place], marks
