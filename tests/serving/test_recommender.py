import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recbench
from support import REGISTRY


@pytest.mark.parametrize("model", ["ease", "pmf", "surprise-baseline", "xgboost-pmf"])
def test_a_list_holds_every_unseen_item_and_nothing_else(frame, model):
    recommender = pickle.loads(pickle.dumps(recbench.fit(frame, model)))
    lists = recommender.recommend(n=1000)
    assert list(lists) == ["user", "rank", "item", "score", "title"]
    for user, rows in lists.groupby("user"):
        assert sorted(rows.item) == sorted(set(frame.item) - set(frame.item[frame.user == user]))
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))
        assert rows.score.is_monotonic_decreasing
    np.testing.assert_allclose(
        recommender.predict(lists[["user", "item"]]).prediction, lists.score, atol=1e-5
    )


def test_a_mistyped_user_is_an_error_that_names_it(frame):
    with pytest.raises(recbench.UsageError, match=r"no user 'uu12'. Did you mean 'u12'"):
        recbench.fit(frame, "popular").recommend(["u1", "uu12"])


def test_predictions_keep_the_order_and_tell_of_unknown_ids(frame, caplog):
    pairs = pd.DataFrame({"item": ["film2", "new", "film2"], "user": ["u1", "who", "u1"]})
    predicted = recbench.fit(frame, "bias").predict(pairs)
    assert predicted[["item", "user"]].astype(str).equals(pairs.astype(str))
    assert predicted.prediction[1] == pytest.approx(frame.rating.mean())
    assert "'who'" in caplog.text


def test_a_number_finds_its_id_and_titles_come_along():
    rows = pd.DataFrame({"user": [1, 2, 2], "item": [10, 10, 20]})
    recommender = recbench.fit(rows, "popular", titles={"20": "Twenty"})
    assert (
        recommender.recommend(1).values.tolist()
        == recommender.recommend("1").values.tolist()
        == [[1, 1, 20, 1, "Twenty"]]
    )


@pytest.mark.parametrize("model", ["ease", "item-cosine", "rp3beta", "als(epochs=100)"])
def test_a_known_users_history_gives_their_list_with_no_refit(frame, model, monkeypatch):
    recommender, user = recbench.fit(frame, model), frame.user.value_counts().index[-5]
    monkeypatch.setattr(type(recommender.model), "fit", None)
    ours, theirs = (
        recommender.recommend(history=frame[frame.user == user], n=3),
        recommender.recommend(user, 3),
    )
    np.testing.assert_allclose(ours.score, theirs.score, atol=2e-3)


@pytest.mark.parametrize("model", ["pmf", "user-cosine"])
def test_other_models_are_refitted_for_a_history(planted, model):
    recommender = recbench.fit(planted, model)
    histories = {"1": 5, "2": 1, "3": 5}, {"4": 1, "5": 5, "6": 1}
    first, second = (
        recommender.recommend(history=history, n=140).item.tolist() for history in histories
    )
    assert not set(first) & histories[0].keys()
    assert [item for item in first if item in second] != [item for item in second if item in first]


@pytest.fixture(scope="module")
def ease(planted):
    return recbench.fit(planted, "ease")


@pytest.mark.parametrize("aggregator", REGISTRY.offers["aggregator"])
@settings(max_examples=3)
@given(members=st.permutations(["1", "2", "3", "4"]))
def test_the_order_of_the_members_changes_nothing(ease, planted, aggregator, members):
    together = ease.recommend_group(members, aggregator, 5)
    assert together.equals(ease.recommend_group(sorted(members), aggregator, 5))
    rows = planted.to_frame()
    assert not set(together.item) & set(rows.item[rows.user.isin(members)])


def test_a_group_shows_each_members_own_rating(planted):
    recommender = recbench.fit(planted, "pmf")
    together = recommender.recommend_group(["1", "2"], "least-misery")
    own = recommender.predict(together[["item"]].assign(user="2")).prediction
    np.testing.assert_allclose(together["2"], own, atol=1e-6)
    np.testing.assert_allclose(together.score, together[["1", "2"]].min(axis=1))


def test_the_limit_on_threads_holds_for_every_request(frame, tmp_path):
    met = []

    class Counting(recbench.Model):
        def fit(self, train, rng):
            pass

        def predict(self, pairs):
            met.append(recbench.threads())
            return pairs.items * 1.0

    fitted = recbench.fit(frame, Counting, threads=3, out=tmp_path / "model")
    for one in (fitted, recbench.Recommender.read(tmp_path / "model", [Counting], threads=3)):
        one.recommend("u1"), one.recommend_group(["u1"]), one.similar("film1"), one.predict(frame)
    assert len(met) >= 8
    assert set(met) == {3}
