import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recbench
from recbench import UsageError

ITEMS = st.sets(st.integers(1, 150).map(str), max_size=150)


class Told(recbench.Model):
    """Keeps what it was asked with, and scores the item after the last one highest."""

    output = "score"
    sees_dislikes = True

    def fit(self, train, rng):
        self.width_ = train.n_items

    def scores(self, users):
        return np.zeros((len(users), self.width_))

    def scores_for(self, histories):
        self.asked_ = histories
        last = histories.events.items[histories.starts[1:] - 1] if len(histories.events) else 0
        return np.eye(self.width_)[(last + np.ones(len(histories), int)) % (self.width_ - 1)]


@pytest.fixture(scope="module")
def ease(planted):
    return recbench.fit(planted, "ease")


@pytest.fixture
def log():
    rows = [("ann", "a", 5, 10), ("ann", "c", 1, 30), ("ann", "b", 4, 20), ("bob", "d", 3, 40)]
    rows = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    return rows.assign(time=rows.time * 86_400 + 10**9)


def told(recommender):
    events = recommender.model.asked_.events
    return events.item_ids[events.items].tolist(), events.values.tolist()


@given(only=st.none() | ITEMS, exclude=ITEMS, seen=st.sampled_from(["allow", "exclude"]))
def test_rules_apply_before_the_cut(ease, planted, only, exclude, seen):
    rows = planted.to_frame()
    had = set(rows.item[rows.user == "3"]) if seen == "exclude" else set()
    ranking = ease.recommend("3", 1000, seen="allow").item
    assert len(ranking) == planted.n_items
    expected = [i for i in ranking if i not in exclude | had and (only is None or i in only)]
    rules = {"only": only, "exclude": exclude, "seen": seen}
    assert ease.recommend("3", 5, **rules).item.tolist() == expected[:5]
    assert set(ease.recommend_group(["3"], n=5, **rules).item) == set(expected[:5])


def test_users_with_nothing_left_and_unknown_items_are_counted(log, caplog):
    lists = recbench.fit(log, "popular").recommend(only=["a", "gone"])
    assert lists[["user", "item"]].values.tolist() == [["bob", "a"]]
    assert "nothing left to recommend: 1 user, such as 'ann'" in caplog.text
    assert "1 unknown item, such as 'gone'" in caplog.text


def test_an_unknown_user_gets_the_fallback_only_when_asked(ease, planted, caplog):
    with pytest.raises(UsageError, match="no user 'who'"):
        ease.recommend(["1", "who"])
    lists = ease.recommend(["1", "who"], 3, unknown="fallback")
    assert lists[:3].equals(ease.recommend("1", 3))
    trending = np.sort(recbench.trending(ease.ratings))[::-1][:3]
    np.testing.assert_allclose(lists.score[lists.user == "who"], trending)
    assert "fallback: 1 user, such as 'who'" in caplog.text


@pytest.mark.parametrize(
    "wrong", [{"n": 0}, {"n": 2.5}, {"seen": "yes"}, {"unknown": "skip"}, {"format": "xml"}]
)
def test_a_wrong_option_is_refused(ease, wrong):
    with pytest.raises(UsageError, match=str(*wrong.values())):
        ease.recommend("1", **wrong)


def test_a_session_follows_the_users_events_with_its_order_and_dislikes(log):
    recommender = recbench.fit(log, Told)
    recommender.recommend("ann", history=[("d", 2), "nowhere", "a"], seen="allow")
    assert told(recommender) == (["a", "b", "c", "d", "a"], [5, 4, 1, 2, 5])
    assert recommender.model.asked_.now.tolist() == [log.time.max()]
    assert recommender.recommend("ann", history=["d"], seen="exclude").empty


def test_a_historys_times_order_it_and_set_the_time_of_asking(log):
    recommender = recbench.fit(log, Told)
    recommender.recommend(history=pd.DataFrame({"item": ["a", "b"], "time": [2 * 10**9, 10**9]}))
    assert told(recommender)[0] == ["b", "a"]
    assert recommender.model.asked_.now.tolist() == [2 * 10**9]


def test_a_dislike_is_seen_but_is_no_like(ease):
    both = ease.recommend(history={"1": 5, "2": 1}, n=200)
    alone = ease.recommend(history={"1": 5}, exclude=["2"], n=200)
    pd.testing.assert_frame_equal(both, alone)


def test_a_next_item_model_answers_a_known_user_from_their_events(log):
    recommender = recbench.fit(log, Told, task="next-item", split="leave-last")
    assert recommender.recommend("ann", 1).item.tolist() == ["d"]
    assert told(recommender)[0] == ["a", "b", "c"]


def test_a_saved_model_is_never_fitted_for_a_history(log, tmp_path, caplog):
    recbench.fit(log, "bias", out=tmp_path / "model")
    saved = recbench.Recommender.read(tmp_path / "model")
    with pytest.raises(UsageError, match="must be fitted again"):
        saved.recommend(history=["a"])
    assert set(saved.recommend("bob", history=["a"]).item) == {"b", "c"}
    assert "takes no history" in caplog.text


def test_reasons_are_the_items_that_add_most_to_the_score(ease):
    history = [str(item) for item in range(1, 9)]
    lists = ease.recommend(history=history, n=5, explain=True)
    alone = {
        item: ease.recommend(history=[item], n=200).set_index("item").score for item in history
    }
    for item, because in zip(lists.item, lists.because, strict=True):
        helping = [own for own in history if alone[own][item] > 0]
        assert because == sorted(helping, key=lambda own: -alone[own][item])[:3] != []


def test_reasons_for_many_users_are_those_for_each_alone(ease, monkeypatch):
    users = ease.recommend(n=1).user.tolist()[:12]
    alone = [ease.recommend([user], 4, explain=True).because.tolist() for user in users]
    monkeypatch.setattr("recbench.serving.explaining.BLOCK_CELLS", 2048)
    together = ease.recommend(users, 4, explain=True).because.tolist()
    assert together == [because for own in alone for because in own]
    assert all(together)


@pytest.mark.parametrize("model", ["popular", "bias"])
def test_a_model_that_cannot_explain_says_so(frame, model, caplog):
    lists = recbench.fit(frame, model).recommend("u1", 2, explain=True)
    assert lists.because.tolist() == [[], []]
    assert f"{model} cannot tell" in caplog.text


@pytest.mark.parametrize(
    "model", ["ease", "item-cosine", "user-cosine", "als(factors=3)", "bpr", "popular", "bias"]
)
def test_similar_items_are_of_the_same_planted_kind(model):
    users, items = np.nonzero(np.random.default_rng(0).random((300, 30)) < 0.6)
    rows = pd.DataFrame({"user": users, "item": items})[users % 3 == items % 3]
    found = recbench.fit(rows, model).similar(n=4)
    assert list(found) == ["item", "rank", "similar", "score", "title"]
    assert found.groupby("item").size().to_dict() == dict.fromkeys(range(30), 4)
    assert (found.item != found.similar).all()
    assert (found.item % 3 == found.similar % 3).all()


def test_a_rating_model_finds_items_that_are_rated_alike():
    users, items = np.nonzero(np.random.default_rng(0).random((200, 20)) < 0.6)
    rows = pd.DataFrame({"user": users, "item": items, "rating": 1 + 4 * ((users + items) % 2)})
    found = recbench.fit(rows, "pmf").similar([0, 1], 3, exclude=[2, 3])
    assert (found.item % 2 == found.similar % 2).all()
    assert len(found[found.similar > 3]) == 6
