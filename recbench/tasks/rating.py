"""Predict every test rating."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from recbench.contracts.model import Model
from recbench.contracts.splitter import Splitter
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking.fitted import Fitted
from recbench.ranking.outputs import clipped
from recbench.tasks.base import Exam, Survey, Task, survey_of_users
from recbench.tasks.folds import Fold, NothingToScore
from recbench.tasks.marking import Answers, RatingKey


@dataclass(frozen=True, eq=False)
class RatingExam(Exam):
    ratings: RatingKey

    def ask(self, fitted: Fitted) -> list[Answers]:
        pairs = self.ratings.fold.coded(self.ratings.truth)
        return [Answers(clipped(fitted.predict(pairs), fitted.scale))]


class RatingTask(Task):
    name = "rating"
    default_metrics = ("rmse", "mae")

    @classmethod
    def of(cls, ratings: Ratings, *arguments: Any, **options: Any) -> Self:
        if ratings.implicit:
            raise UsageError(f"{ratings.name} has no ratings to predict. Use --task top-n.")
        return super().of(ratings, *arguments, **options)

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        """Yes and no are verdicts for a list, not ratings to predict."""
        low, high = ratings.scale
        verdicts = low in (-1, 0) and high == 1 and np.isin(ratings.values, (low, high)).all()
        return not (ratings.implicit or verdicts)

    @classmethod
    def refusal(cls, model: Model) -> str | None:
        return None if model.output == "rating" else "gives scores, not ratings; use --task top-n"

    def default_models(self, ratings: Ratings) -> list[str]:
        papers = "fcm-pmf", "adaboost-svm-pmf", "bagging-bp-pmf", "adaboost-bp-pmf", "xgboost-bpmf"
        surprise = "surprise-baseline", "surprise-svd", "surprise-knn-baseline"
        return ["mean", "bias", "pmf", *papers, *surprise]

    def exam(self, fold: Fold, seed: int, survey: Survey | None = None) -> RatingExam:
        repeated = fold.in_training(fold.test)
        truth = fold.test.take(~repeated) if repeated.any() else fold.test
        if not len(truth):
            raise NothingToScore("Every test pair is in training too, so none is left to predict.")
        tested = truth.user_counts > 0
        counts = {"repeats_left_out": int(repeated.sum())}
        survey = survey or survey_of_users(fold, np.flatnonzero(tested), counts)
        units = (np.cumsum(tested) - 1)[truth.users]
        key = RatingKey(fold, truth, np.zeros(len(truth), bool), len(survey.names), units)
        return RatingExam(self.metrics, survey, key, None)

    def caveats(self, splitter: Splitter, ratings: Ratings) -> list[str]:
        return [
            *super().caveats(splitter, ratings),
            "RMSE does not measure lists; --task top-n does.",
        ]
