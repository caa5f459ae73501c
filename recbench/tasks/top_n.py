"""One list for each user, scored against all that they have in the test."""

from functools import cache

import numpy as np

from recbench.arrays import Array
from recbench.data.histories import Histories
from recbench.data.ratings import Ratings
from recbench.tasks.base import Survey, survey_of_users
from recbench.tasks.folds import Fold
from recbench.tasks.lists import ListExam, ListTask, targets
from recbench.tasks.marking import ListKey
from recbench.tasks.questions import Questions


class TopNTask(ListTask):
    name = "top-n"

    def default_split(self, ratings: Ratings) -> str:
        return "rolling" if ratings.spans_time else "holdout"

    def default_models(self, ratings: Ratings) -> list[str]:
        models = "item-cosine", "rp3beta", "user-cosine", "ease", "graph-filter", "als", "bpr"
        return [*self.baselines(ratings), *models, *self.learners(ratings)]

    def hits(self, test: Ratings) -> Array:
        """A pair is a hit by its latest rating, and by any of its kinds of event."""
        hits = self.is_hit(test)
        if test.log and isinstance(self.relevant, tuple):
            hits = hits & (np.bincount(test.log.rows, self.is_hit(test.as_log())) > 0)
        return hits

    def exam(self, fold: Fold, seed: int, survey: Survey | None = None) -> ListExam:
        repeated = fold.in_training(fold.test)
        kept, counts = self.scored(fold.test, self.hits(fold.test), repeated, seed)
        truth = fold.test.take(kept)
        users, readers = np.unique(truth.users, return_inverse=True)
        each, codes = np.arange(len(users)), fold.users[users]
        questions = Questions(
            codes,
            targets(fold, truth, readers, len(users)),
            fold,
            self.allows_seen,
            cache(lambda: Histories.of(fold.train.events)),
            codes,
        )
        key = ListKey(fold, truth, repeated[kept], len(users), readers, each, each)
        survey = survey or survey_of_users(fold, users, counts)
        return ListExam(self.metrics, survey, None, key, questions, self.depth)
