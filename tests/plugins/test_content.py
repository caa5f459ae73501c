import numpy as np
import pandas as pd
import pytest

import recbench
from recbench_plugins.content import ridge
from support import compare, fitted, metric, rng

PLAIN = "content(regularization=2, damping=0, length=0, smoothing=0)"


def shop(users=300, items=120, groups=6):
    """A log in which each user mostly likes the items of their own group, and the two tables."""
    chances = np.where(np.arange(users)[:, None] % groups == np.arange(items) % groups, 0.5, 0.01)
    user, item = np.nonzero(rng().random(chances.shape) < chances)
    tags = [f"g{i % groups}|x{rng(i).integers(9)}|y{rng(i).integers(40)}" for i in range(items)]
    return (
        pd.DataFrame({"user": user, "item": item}),
        pd.DataFrame({"user": range(users), "town": [f"t{u % groups}" for u in range(users)]}),
        pd.DataFrame({"item": range(items), "tags": tags}),
    )


LOG, USERS, ITEMS = shop()


@pytest.fixture(scope="module")
def train():
    """The last items and users have attributes, and no row."""
    data = recbench.load(LOG, users=USERS, items=ITEMS)
    users, items = (ids.astype(int) for ids in (data.user_ids, data.item_ids))
    return data.take((users[data.users] < 240) & (items[data.items] < 96))


@pytest.mark.parametrize("dense", [0, 1])
def test_scores_equal_a_ridge_regression_for_each_user(train, monkeypatch, dense):
    from sklearn.linear_model import Ridge

    monkeypatch.setattr(ridge, "DENSE", dense)
    features, warm = train.item_side.features.toarray(), train.item_counts > 0
    users = np.flatnonzero(train.user_counts)[:5]
    twin = Ridge(2, fit_intercept=False).fit(
        features[warm], train.matrix()[users].toarray().T[warm]
    )
    np.testing.assert_allclose(
        fitted(PLAIN, train).scores(users), twin.predict(features).T, atol=1e-4
    )


def test_rare_features_that_never_meet_lose_nothing_by_going_alone(monkeypatch):
    data = recbench.load(LOG, items=ITEMS.assign(tags=[f"k{i % 12}" for i in range(120)]))
    together = fitted(PLAIN, data).scores(np.arange(9))
    monkeypatch.setattr(ridge, "SOLVED", 4)
    np.testing.assert_allclose(fitted(PLAIN, data).scores(np.arange(9)), together, atol=1e-5)


def test_new_items_are_ranked_by_their_attributes():
    figures = metric(compare(LOG, ["content", "popular"], items=ITEMS, split="cold-items"))
    assert figures["content"] > 2 * figures["popular"]


def test_without_attributes_it_is_skipped():
    (row,) = [r for r in compare(LOG, ["content", "popular"]).rows if r.label == "content"]
    assert row.status == "skipped"


def test_a_new_user_gets_their_towns_items_old_and_new(train):
    model, new = fitted("content", train), np.flatnonzero(train.user_counts == 0)
    assert model.covers(new).all()
    scores, groups = model.scores(new), train.item_ids.astype(int) % 6
    for items in (train.item_counts > 0, train.item_counts == 0):
        best = groups[items][scores[:, items].argmax(axis=1)]
        assert (best == train.user_ids[new].astype(int) % 6).all()


def test_attributes_that_say_nothing_leave_a_new_user_with_the_popular():
    data = recbench.load("synthetic(12000, users=400, items=120)").to_frame()[["user", "item"]]
    data = recbench.load(data, users=USERS, items=ITEMS)
    train = data.take(data.user_ids.astype(int)[data.users] > 20)
    scores = fitted("content", train).scores(np.flatnonzero(train.user_counts == 0))
    warm = train.item_counts > 0
    assert np.corrcoef(train.item_counts[warm], scores[:, warm])[0].min() > 0.995


def test_neighbours_add_what_like_users_liked():
    """Each item has a tag that it shares only with one new twin, so a history alone finds those."""
    twins = ITEMS.assign(tags=[f"k{i % 96}" for i in range(120)])
    data = recbench.load(LOG, items=twins)
    data = data.take(data.item_ids.astype(int)[data.items] < 96)
    ids, users = data.item_ids.astype(int), np.arange(50)
    new = np.flatnonzero(ids >= 96)
    own = ids[new] % 6 == data.user_ids[users].astype(int)[:, None] % 6
    alone, helped = (fitted(f"content(smoothing={s})", data).scores(users)[:, new] for s in (0, 1))
    unreached = alone == 0
    assert helped[unreached & own].mean() > 5 * helped[unreached & ~own].mean()
