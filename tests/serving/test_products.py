import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import recbench
from recbench.compute.resources import using_threads
from recbench.ranking.fitted import Fitted
from recbench.serving.briefly import briefly
from support import random_ratings, rng, seeds, shop


class Dots(recbench.Model):
    """Small whole numbers make the products exact, and full of ties."""

    output = "score"

    def fit(self, train, rng):
        width = rng.integers(1, 7)
        self.users_ = rng.integers(-1, 3, (train.n_users, width)).astype(np.float32)
        sizes = rng.geometric(0.5, (train.n_items - 3, 1))
        self.items_ = (rng.integers(-2, 3, (len(sizes), width)) * sizes).astype(np.float32)

    def scores(self, users):
        return np.pad(self.users_[users] @ self.items_.T, ((0, 0), (0, 3)))

    def item_vectors(self):
        return self.items_

    def user_vectors(self, users):
        return self.users_[users]


@given(seeds, st.sampled_from([1, 10, 400]), st.sampled_from([1, 0.3]), st.sampled_from([1, 2]))
def test_a_pruned_search_gives_the_lists_that_scoring_every_item_gives(seed, n, share, threads):
    train = random_ratings(seed, 1 + seed % 300, 600, 0.01)
    model, users = Dots().fitted(train, rng(seed)), rng(seed).permutation(train.n_users)
    rules = n, csr_array(rng(seed).random((len(users), 600)) < 0.2), rng(1).random(600) < share
    whole, pruned = Fitted(model, train, seed), Fitted(model, train, seed)
    expected = whole.best(users, *rules)
    with pytest.MonkeyPatch.context() as patch, using_threads(threads):
        patch.setattr("recbench.ranking.fitted.MANY_ITEMS", 1)
        listing = pruned.best(users, *rules)
    assert (whole.products, bool(pruned.products)) == (None, True)
    np.testing.assert_array_equal(listing.items, expected.items)
    listed = expected.items >= 0
    np.testing.assert_array_equal(listing.scores[listed], expected.scores[listed])


@pytest.mark.parametrize("model", ["als(factors=4)", "item-cosine", "user-cosine"])
def test_every_shortcut_gives_the_answers_that_dense_scores_give(model, monkeypatch):
    def answers():
        log = shop(users=150, items=200, events=4000).drop(columns="rating")
        found = recbench.fit(log, model, task="next-item", seen="exclude")
        common = log.item.value_counts().index[:20].tolist()
        tables = [found.recommend(n=3, explain=True), found.similar(common, 3)]
        tables.append(found.recommend_group(["u1", "u2", "u3"], n=3))
        return bool(found.served.fitted.products or getattr(found.model, "sparse_", 0)), tables

    had_shortcut, expected = answers()
    monkeypatch.setattr("recbench.ranking.fitted.MANY_ITEMS", 1)
    monkeypatch.setattr("recbench_plugins.neighbours.similarity.SPARSE_COST", 0)
    has_shortcut, found = answers()
    assert (had_shortcut, has_shortcut) == (False, True)
    for table, plain in zip(found, expected, strict=True):
        pd.testing.assert_frame_equal(table, plain, rtol=1e-3)


def test_a_subclass_with_its_own_scores_is_not_ranked_by_its_parents_vectors(monkeypatch):
    class Reversed(Dots):
        def scores(self, users):
            return -super().scores(users)

    monkeypatch.setattr("recbench.ranking.fitted.MANY_ITEMS", 1)
    train = random_ratings(0)
    assert Fitted(Reversed().fitted(train, rng()), train, 0).products is None


@pytest.mark.parametrize("model", ["popular", "item-cosine(neighbours=2)", "bias"])
@pytest.mark.parametrize("n", [3, 100])
def test_numpy_alone_gives_the_kernels_lists(frame, model, n):
    disliked = frame.assign(rating=frame.rating.where(frame.item != "film1", 1))
    usual = recbench.fit(disliked, model)
    asked = [*frame.user.unique(), "who"], n
    rules = {"exclude": ["film2"], "unknown": "fallback"}
    brief = recbench.Recommender(briefly(usual.served))
    assert brief.recommend(*asked, **rules).equals(usual.recommend(*asked, **rules))
