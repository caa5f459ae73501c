import numpy as np
import pytest
from scipy import stats

import recbench
from recbench.results.statistics import Bootstrap, holm
from support import build, compare, rng

RMSE = build(recbench.Metric, "rmse")


def equal_models(source, users, models=15):
    """Each model's Σe² and n for users of uneven activity and noise. Every true RMSE is 1."""
    counts = np.ceil(source.lognormal(2, 0.8, users))
    noise = source.gamma(8, 1 / 8, users)
    return [np.column_stack([noise * source.chisquare(counts), counts]) for _ in range(models)]


def test_with_fifteen_equal_models_intervals_cover_and_false_positives_are_rare():
    source, covered, misled = rng(), [], []
    for _ in range(1500):
        models = sorted(equal_models(source, 100), key=lambda s: RMSE.reduce(s.sum(axis=0)))
        bootstrap = Bootstrap(np.ones(100, bool), source)
        replicates = np.array([bootstrap.replicates(RMSE, [model]) for model in models])
        low, high = bootstrap.interval(replicates[source.integers(15)])
        covered.append(low <= 1 <= high)
        figures = np.array([RMSE.reduce(model.sum(axis=0)) for model in models])
        misled.append(bootstrap.p_values(figures, replicates).min() < 0.05)
    assert 0.925 <= np.mean(covered) <= 0.975
    assert np.mean(misled) <= 0.05


@pytest.mark.parametrize("users", [60, 30_000])
def test_for_a_mean_over_users_it_agrees_with_students_t(users):
    first, noise = rng().normal(size=(2, users))
    second = first + noise - noise.mean() + 2 / np.sqrt(users)
    mean, bootstrap = build(recbench.Metric, "mae"), Bootstrap(np.ones(users, bool), rng())
    draws = np.array(
        [
            bootstrap.replicates(mean, [np.column_stack([x, np.ones(users)])])
            for x in (first, second)
        ]
    )
    expected = stats.ttest_1samp(first, 0).confidence_interval()
    assert bootstrap.interval(draws[0]) == pytest.approx(expected, abs=0.3 / np.sqrt(users))
    [p_value] = bootstrap.p_values(np.array([first.mean(), second.mean()]), draws)
    assert p_value == pytest.approx(stats.ttest_rel(first, second).pvalue, rel=0.4)


def test_holm_on_a_worked_example():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_board_marks_an_equal_and_not_a_worse_model(planted):
    best, equal, worse = compare(planted, ["bias", "mean", "bias(epochs=10)"]).rows
    assert (best.p_value, equal.p_value, equal.tied, worse.tied) == (None, 1, True, False)
    assert best.intervals["rmse"][0] < best.metrics["rmse"] < best.intervals["rmse"][1]
