import numpy as np
import pytest
import surprise

import recbench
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
    trainset = surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset()
    predictions = DIRECT[name].fit(trainset).test(list(test.itertuples(False, None)))
    expected = surprise.accuracy.rmse(predictions, verbose=False)
    assert list(metric(board).values()) == pytest.approx([expected] * 2, rel=1e-9)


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
