from typing import ClassVar

import numpy as np
import pytest

import recbench
from recbench.running.tuning import search_space, tune
from support import REGISTRY, build, compare, metric, rng


class Constant(recbench.Model):
    level: float = recbench.param(1.0, search=(1, 5))
    fits: ClassVar[list] = []

    def fit(self, train, rng):
        if train.name == "DataFrame":
            self.fits.append((self.level, train.times))

    def predict(self, pairs):
        return np.full(len(pairs), self.level)


def test_tuning_starts_from_the_defaults_and_sees_only_the_past_of_training(frame):
    Constant.fits.clear()
    board = compare(frame, [Constant, "mean"], tune=15, split="temporal(0.25)")
    *trials, (winner, final) = Constant.fits
    row = next(row for row in board.rows if row.model == "constant")
    assert (len(trials), trials[0][0]) == (15, 1)
    assert (len(final), row.tuned_specs) == (450, [f"constant(level={winner})"])
    assert all(sorted(times) == sorted(final)[:338] for _, times in trials)
    assert winner == pytest.approx(frame.rating.mean(), abs=0.3)
    assert {row.model: row.tuned for row in board.rows} == {"constant": True, "mean": False}


def test_the_winning_spec_gives_the_rows_figure(planted):
    [row] = compare(planted, "pmf(epochs=5)", tune=6).rows
    assert [*metric(compare(planted, row.tuned_specs)).values()] == [row.metrics["rmse"]]
    assert row.metrics["rmse"] < compare(planted, "pmf(epochs=5)").rows[0].metrics["rmse"]


def test_what_the_user_typed_is_left_alone():
    space = search_space(
        build(recbench.Model, "adaboost-bp-pmf(learner.rounds=3, base=[pmf(factors=5)])")
    )
    assert {"learner.shrinkage", "learner.learner.hidden", "base.0.regularization"} <= space.keys()
    assert not {"learner.rounds", "base.0.factors"} & space.keys()


def test_a_trial_that_fails_merely_loses():
    winner = tune(Constant(), lambda model: 1 / (model.level > 3) * model.level, 12, rng())
    assert winner.level > 3


@pytest.mark.parametrize("name", REGISTRY.offers["model"])
def test_every_declared_range_is_allowed(name):
    model = build(recbench.Model, name)
    for path, distribution in search_space(model).items():
        for value in getattr(distribution, "choices", None) or (
            distribution.low,
            distribution.high,
        ):
            assert model.fresh({path: value}).typed[path] == value
