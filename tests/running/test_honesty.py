"""Nothing leaks, and nothing depends on what should not matter."""

from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given, settings

import recbench
from support import OUR_RATING_MODELS, compare, figures, metric, random_ratings, rng, seeds


class Spy(recbench.Metric):
    seen: ClassVar[list] = []

    def score(self, outcome):
        self.seen.append(outcome.predicted)
        return 0


@pytest.mark.parametrize("model", [*OUR_RATING_MODELS, "surprise-svd"])
@settings(max_examples=2)
@given(seed=seeds)
def test_changing_the_test_ratings_changes_no_prediction(model, seed):
    rows = random_ratings(seed, 20, 20).to_frame().sample(frac=1, random_state=seed)
    predictions = []
    for test in (rows[150:], rows[150:].assign(rating=rng(seed).normal(0, 50, len(rows) - 150))):
        assert compare(rows[:150], model, test=test, metrics=[Spy]).rows[0].status == "ok"
        predictions.append(Spy.seen[-1])
    assert (predictions[0] == predictions[1]).all()


@settings(max_examples=5)
@given(seeds)
def test_renaming_ids_changes_no_score(seed):
    rows = random_ratings(seed, 20, 20).to_frame()
    names = dict(zip(map(str, range(20)), map(hex, rng(seed).permutation(20)), strict=True))
    renamed = rows.assign(user=rows.user.map(names), item=rows.item.map(names))
    for options in (
        {"models": ["pmf", "surprise-knn"]},
        {"models": ["popular", "als"], "task": "top-n"},
    ):
        assert figures(compare(rows, **options)) == figures(compare(renamed, **options))


def test_no_model_beats_the_mean_on_shuffled_ratings(planted):
    errors = metric(
        compare(planted.replace(values=rng().permutation(planted.values)), OUR_RATING_MODELS)
    )
    assert min(errors.values()) > 0.998 * errors["mean"]


@pytest.mark.parametrize(
    "reshape",
    [lambda r: np.exp(2.2 * r).round(), lambda r: r * (np.arange(len(r)) % 2), lambda r: 0 * r + 3],
    ids=["play counts", "zeros", "constant"],
)
def test_our_models_stay_finite_on_awkward_ratings(frame, reshape):
    board = compare(frame.assign(rating=reshape(frame.rating)), OUR_RATING_MODELS)
    assert {row.model: row.reason for row in board.rows if row.status != "ok"} == {}
