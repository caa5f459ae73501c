import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from recbench.ranking.ties import BARRED, LAST, OPEN, Ties
from support import rng, seeds

USERS = np.arange(5)


def case(seed):
    source = rng(seed)
    scores, seen = source.integers(4, size=(5, 20)).astype(float), source.random((5, 20)) < 0.3
    standing = source.choice(np.array([BARRED, LAST, OPEN, OPEN], np.int8), 20)
    return scores, seen, standing, Ties.draw(5, 20, source)


@given(seeds, st.integers(1, 25), st.booleans())
def test_the_best_items_equal_a_full_sort(seed, n, same_for_all):
    scores, seen, standing, ties = case(seed)
    scores = np.broadcast_to(scores[0], scores.shape) if same_for_all else scores
    for user, best in enumerate(ties.best(scores, csr_array(seen), USERS, n, standing)):
        keys = ties.of(user, np.arange(20)), scores[user] * (standing == OPEN), standing
        order = [i for i in np.lexsort(keys)[::-1] if standing[i] and not seen[user, i]]
        assert best[best >= 0].tolist() == order[:n]


@given(seeds, st.integers(1, 25))
def test_sparse_scores_rank_as_dense_ones_and_then_the_filler_follows(seed, n):
    scores, seen, standing, ties = case(seed)
    filler, barred = rng(seed).permutation(20), csr_array(seen)
    dense = ties.best(scores, barred, USERS, 20, standing)
    for user, best in enumerate(
        ties.best_sparse(csr_array(scores), barred, USERS, n, standing, filler)
    ):
        top = [i for i in dense[user] if i >= 0 and scores[user, i] and standing[i] == OPEN]
        rest = [i for i in filler if i in dense[user] and i not in top]
        assert best[best >= 0].tolist() == (top + rest)[:n]


def test_ties_favour_no_id_order():
    ties, rules = Ties.draw(5000, 10, rng()), (np.arange(5000), 1, np.full(10, OPEN, np.int8))
    first = ties.best(np.zeros((5000, 10)), csr_array((5000, 10)), *rules)
    assert np.abs(np.bincount(first[:, 0]) - 500).max() < 200
