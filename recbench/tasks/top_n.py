"""Rank, for each user, every item that they have no training row for."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from recbench.arrays import Array, Sparse
from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking.ties import Ties, best_items, judged
from recbench.tasks.base import Answers, Fold, Survey, Task


class TopNTask(Task):
    name = "top-n"
    options: ClassVar[tuple[str, ...]] = ("relevant",)
    default_metrics: ClassVar[tuple[str, ...]] = ("ndcg@10", "recall@10", "coverage@10")
    default_models: ClassVar[tuple[str, ...]] = (
        "popular",
        "ease",
        "bpr",
        "als",
        "rp3beta",
        "item-cosine",
        "user-cosine",
    )

    def hits(self, test: Ratings) -> Ratings:
        """The test rows that count."""
        return (
            test if self.relevant is None else test.take(test.values >= np.float32(self.relevant))
        )

    def survey(self, fold: Fold) -> Survey:
        survey = super().survey(fold)
        tested = self.hits(fold.test).user_counts > 0
        scored = int(tested.sum())
        if not scored:
            raise UsageError(f"No test rating of a fold reaches --relevant {self.relevant:g}.")
        survey.counts.update(users_scored=scored, users_left_out=fold.test.n_users - scored)
        return replace(survey, tested=tested)

    def ask(self, model: Model, fold: Fold, rng: np.random.Generator) -> list[Answers]:
        train, hits = fold.train, self.hits(fold.test)
        users = np.flatnonzero(hits.user_counts)
        ties = Ties.draw(train.n_users, train.n_items, rng)
        items, _ = best_items(model, users, pattern(train), ties, self.depth)
        lists = judged(users, train.n_users, items, pattern(hits)[users], popularity(train))
        return [Answers(lists=lists)]


def pattern(ratings: Ratings) -> Sparse:
    """Who has what, as ones: a rating of 0 is a row like any other."""
    return ratings.matrix(np.ones(len(ratings), np.float32))


def popularity(train: Ratings) -> Array:
    """The share of users who have each item. A cold item counts as having one."""
    return np.asarray(np.maximum(train.item_counts, 1) / np.count_nonzero(train.user_counts))
