import json

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVR

import recbench
from recbench.lanes import padded
from recbench_plugins.learners import bp_kernels
from recbench_plugins.learners.xgboost_regressor import RIDGE_ROWS
from support import REGISTRY, build, rng, seeds


def problem(seed, rows=400):
    X = rng(seed).normal(size=(rows, 3)).astype(np.float32)
    return X, (np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng(seed + 1).normal(0, 0.1, rows)).astype(
        np.float32
    )


def regressor(spec, seed=0):
    return build(recbench.Learner, spec).build(rng(seed))


@pytest.mark.parametrize("logistic", [False, True])
@given(seed=seeds)
def test_bp_gradient_matches_finite_differences(logistic, seed):
    X, y = problem(seed, 9)
    weights, W = rng(seed).random(9, np.float32), padded(rng(seed).normal(0, 0.4, (6, 5)))

    def loss(W):
        z = X @ W[:3] + W[3]
        hidden = 1 / (1 + np.exp(-z)) if logistic else np.tanh(z)
        return weights @ (hidden @ W[4] + W[5, 0] - y) ** 2 / 2

    bp_kernels.gradient(W, logistic, X, y, weights, np.arange(9), G := np.empty_like(W))
    for index in np.ndindex(6, 5):
        nudge = np.zeros(W.shape)
        nudge[index] = 1e-5
        assert G[index] == pytest.approx((loss(W + nudge) - loss(W - nudge)) / 2e-5, abs=2e-3)


@pytest.mark.parametrize(
    "spec", ["bp(epochs=100, learning_rate=0.02)", "svm(3)", "xgboost(column_share=1)"]
)
def test_a_learner_fits_a_curve_and_ignores_rows_of_weight_zero(spec):
    X, y = problem(0, 4000)
    spoiled = np.arange(3000) % 3 == 0
    model = regressor(spec).fit(X[:3000], y[:3000] + 5 * spoiled, sample_weight=~spoiled)
    assert model.score(X[3000:], y[3000:]) > 0.8


def test_xgboost_does_not_trust_what_it_finds_in_noise():
    fits = [
        regressor("xgboost", seed).fit(problem(seed, 2000)[0], rng(99 - seed).normal(size=2000))
        for seed in range(8)
    ]
    assert np.median([fit.trust_ for fit in fits]) == 0


def test_svm_equals_liblinear_on_its_map():
    X, y = problem(0)
    ours = regressor("svm(cost=1, epsilon=0.2, landmarks=30)").fit(X, y)
    mapped = ours._kernel(X) @ ours.map_
    peer = LinearSVR(
        epsilon=0.2,
        loss="squared_epsilon_insensitive",
        fit_intercept=False,
        tol=1e-8,
        max_iter=10**5,
    )
    np.testing.assert_allclose(ours.predict(X), peer.fit(mapped, y).predict(mapped), atol=0.01)


@settings(max_examples=10)
@given(seeds)
def test_bagging_is_no_worse_than_its_average_member(seed):
    X, y = problem(seed)
    bag = regressor("bagging(bp(8), members=4)", seed).fit(X, y)
    members = np.array([member.predict(X) for member in bag.estimators_])
    assert members.std(axis=0).min() > 0
    assert ((bag.predict(X) - y) ** 2 <= ((members - y) ** 2).mean(axis=0) + 1e-9).all()


@settings(max_examples=10)
@given(seeds)
def test_adaboost_keeps_a_distribution_and_stays_among_its_members(seed):
    X, y = problem(seed)
    boost = regressor("adaboost(svm, rounds=4, shrinkage=1)", seed).fit(X, y)
    for weights in (boost.row_weights_, boost.member_weights_):
        assert weights.min() > 0
        assert weights.sum() == pytest.approx(1)
    members, predicted = np.array([m.predict(X) for m in boost.members_]), boost.predict(X)
    assert (members.min(axis=0) - 1e-9 <= predicted).all()
    assert (predicted <= members.max(axis=0) + 1e-9).all()


def test_one_round_of_adaboost_follows_drucker():
    X, y = problem(0)
    boost = regressor("adaboost(svm, rounds=1, shrinkage=0.5)").fit(X, y)
    losses = np.abs(boost.predict(X) - y) / np.abs(boost.predict(X) - y).max()
    expected = (losses.mean() / (1 - losses.mean())) ** (0.5 * (1 - losses))
    np.testing.assert_allclose(boost.row_weights_, expected / expected.sum(), rtol=1e-5)


@pytest.mark.parametrize(
    "learner",
    [
        "bagging(adaboost(svm, rounds=2), members=2)",
        "adaboost(bagging(svm, members=2), rounds=2)",
        REGISTRY.find("learner", "adaboost")(learner=KNeighborsRegressor()),
    ],
    ids=str,
)
def test_wrappers_take_each_other_and_learners_without_weights(learner):
    assert regressor(learner).fit(*problem(0)).score(*problem(1)) > 0.6


@settings(max_examples=10)
@given(seeds)
def test_xgboost_leaves_and_gains_follow_the_corrected_equations(seed):
    X, y = problem(seed)
    spec = "xgboost(1, depth=1, learning_rate=1, regularization=7, "
    spec += "row_share=1, column_share=1, validation=0)"
    tree = json.loads(
        regressor(spec).fit(X, y).boosters_[0].get_dump(with_stats=True, dump_format="json")[0]
    )
    left = X[:, int(tree["split"][1:])] < np.float32(tree["split_condition"])
    sides = [
        (-y[rows].sum(), len(y[rows]) + 7) for rows in (left, ~left, slice(None))
    ]  # Σg, Σh + λ
    assert [leaf["leaf"] for leaf in tree["children"]] == pytest.approx(
        [-g / h for g, h in sides[:2]], rel=1e-4
    )
    worth = [g**2 / h for g, h in sides]
    assert tree["gain"] == pytest.approx(
        worth[0] + worth[1] - worth[2], rel=1e-4
    )  # the library omits the ½


def test_xgboosts_line_is_a_ridge_regression():
    from sklearn.linear_model import Ridge

    X = rng().normal(size=(5000, 4))
    X /= np.sqrt(np.mean(X**2, axis=0))
    y = X @ [1, -2, 0, 0.5]
    model = regressor("xgboost(1, linear=true, validation=0, learning_rate=1e-6)").fit(X, y)
    twin = Ridge(RIDGE_ROWS, fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(model.predict(X), twin.predict(X), atol=1e-3)


def test_a_committee_is_surer_of_a_faint_signal():
    X = rng().normal(size=(12_000, 3))
    truth = 0.15 * np.sign(X[:, 0])
    y = truth + rng(1).normal(size=len(X))
    errors = [
        np.mean(
            [
                (
                    regressor(f"xgboost(depth=2, committee={size})", seed)
                    .fit(X[seed::4], y[seed::4])
                    .predict(X)
                    - truth
                )
                ** 2
                for seed in range(4)
            ]
        )
        for size in (1, 10)
    ]
    assert errors[1] < 0.6 * errors[0]
