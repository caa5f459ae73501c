import pickle

import numpy as np
import pytest
import surprise

import recbench
from recbench_plugins.surprise.wrapper import mixed_order
from support import compare, fitted, metric, needs

DIRECT = {
    "baseline": surprise.BaselineOnly(verbose=False),
    "svd(seed=3)": surprise.SVD(random_state=3),
    "svdpp(seed=3)": surprise.SVDpp(random_state=3),
    "nmf(seed=3)": surprise.NMF(random_state=3),
    "slope-one": surprise.SlopeOne(),
    "knn": surprise.KNNBasic(verbose=False),
    "knn-means": surprise.KNNWithMeans(verbose=False),
    "knn-zscore": surprise.KNNWithZScore(verbose=False),
    "knn-baseline": surprise.KNNBaseline(verbose=False),
    "co-clustering(seed=3)": surprise.CoClustering(random_state=3),
}


@pytest.mark.parametrize("name", DIRECT)
def test_a_row_equals_surprise_called_directly(frame, name):
    train, test = frame.iloc[:450, :3], frame.iloc[450:, :3]
    board = compare(train, [f"surprise-{name}", DIRECT[name]], test=test, scale=(1, 5))
    mixed = train.iloc[mixed_order(recbench.load(train))]
    trainset = surprise.Dataset.load_from_df(mixed, surprise.Reader()).build_full_trainset()
    predictions = DIRECT[name].fit(trainset).test(list(test.itertuples(False, None)))
    expected = surprise.accuracy.rmse(predictions, verbose=False)
    assert list(metric(board).values()) == pytest.approx([expected] * 2, rel=1e-9)


def predictions(spec, train, test):
    recommender = recbench.fit(train, spec, threads=1)
    return recommender.predict(test[["user", "item"]])["prediction"].to_numpy()


@pytest.mark.parametrize("name", ["svd", "nmf", "knn(neighbours=3)", "co-clustering"])
def test_the_order_of_the_rows_changes_nothing(frame, name):
    train, test = frame.iloc[:450, :3], frame.iloc[450:]
    np.testing.assert_array_equal(
        predictions(f"surprise-{name}", train, test),
        predictions(f"surprise-{name}", train.sort_values("rating"), test),
    )


@pytest.mark.parametrize("factor", [0.5, 0.013, 2.0**31])
@pytest.mark.parametrize("spec", ["surprise-co-clustering", surprise.SlopeOne()])
def test_predictions_follow_the_scale_of_the_ratings(planted, spec, factor):
    few = planted.take(slice(1500))
    scaled = few.replace(values=few.values * np.float32(factor), declared_scale=None)
    expected, actual = (fitted(spec, rows).predict(few.pairs) for rows in (few, scaled))
    np.testing.assert_allclose(actual / factor, expected, atol=1e-4)


def test_the_callers_global_generator_is_left_alone(planted):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (fitted("surprise-random", planted).predict(planted.pairs) for _ in range(2))
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    np.testing.assert_array_equal(first, second)


def test_random_follows_the_ratings(planted):
    draws = fitted("surprise-random", planted).predict(planted.pairs)
    np.testing.assert_allclose(
        [draws.mean(), draws.std()], [planted.values.mean(), planted.values.std()], atol=0.03
    )


@needs("ml-100k")
def test_rows_match_surprises_published_table():
    published = {"surprise-svd": 0.934, "surprise-baseline": 0.944, "surprise-nmf": 0.963}
    assert metric(recbench.compare("ml-100k", list(published), split="kfold(5)")) == pytest.approx(
        published, abs=0.006
    )
