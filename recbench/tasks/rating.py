"""Predict every test rating."""

import numpy as np

from recbench.contracts.metric import Predictions
from recbench.contracts.model import Model
from recbench.data.ratings import Ratings
from recbench.messages import UsageError
from recbench.ranking import outputs
from recbench.tasks.base import Answers, Fold, Task


class RatingTask(Task):
    name = "rating"
    default_metrics = ("rmse", "mae")
    default_models = (
        "mean",
        "bias",
        "pmf",
        "xgboost-bpmf",
        "adaboost-svm-pmf",
        "adaboost-bp-pmf",
        "bagging-bp-pmf",
        "fcm-pmf",
        "surprise-knn-baseline",
        "surprise-svd",
        "surprise-baseline",
    )

    def check(self, ratings: Ratings) -> None:
        super().check(ratings)
        if ratings.implicit:
            raise UsageError(f"{ratings.name} has no ratings to predict. Use --task top-n.")

    def refusal(self, model: Model) -> str | None:
        return None if model.output == "rating" else "gives scores, not ratings; use --task top-n"

    def ask(self, model: Model, fold: Fold, rng: np.random.Generator) -> list[Answers]:
        test = fold.test
        predicted = outputs.clipped(outputs.predictions(model, test.pairs), fold.train.scale)
        return [Answers(Predictions(test.users, test.n_users, predicted, test.values))]
