import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recbench
from support import build, compare, random_ratings, rng, seeds


def folds(spec, ratings):
    return list(build(recbench.Splitter, spec).split(ratings, rng()))


@given(seeds, st.integers(2, 7))
def test_folds_partition_the_rows(seed, k):
    ratings = random_ratings(seed)
    trains, tests = np.swapaxes(folds(f"kfold({k})", ratings), 0, 1)
    assert (tests.sum(axis=0) == 1).all()
    assert (trains == ~tests).all()
    assert np.ptp(tests.sum(axis=1)) <= 1


def test_holdout_repeats_differ_and_have_the_share(planted):
    (_, first), (_, second) = folds("holdout(0.25, repeats=2)", planted)
    assert first.sum() == second.sum() == 3000
    assert (first != second).any()


@given(seeds, st.floats(0.01, 0.99))
def test_temporal_never_trains_on_the_future(seed, share):
    ratings = random_ratings(seed)
    [(train, test)] = folds(f"temporal({share})", ratings)
    assert ratings.times[train].max() < ratings.times[test].min()
    assert (train == ~test).all()


@given(seeds, st.integers(1, 4))
def test_leave_last_takes_each_users_latest(seed, n):
    ratings = random_ratings(seed)
    [(_, test)] = folds(f"leave-last({n})", ratings)
    for user in range(ratings.n_users):
        times = sorted(ratings.times[ratings.users == user])
        assert sorted(ratings.times[test & (ratings.users == user)]) == (
            times[-n:] if len(times) > n else []
        )


@pytest.mark.parametrize(
    ("rows", "split", "message"),
    [
        (2, "holdout", "too few rows"),
        (3, "kfold(5)", "too few rows"),
        (50, "temporal", "needs times"),
        (50, "official", "no official"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(frame, rows, split, message):
    with pytest.raises(recbench.UsageError, match=message):
        compare(frame.drop(columns="time")[:rows], "mean", split=split)
