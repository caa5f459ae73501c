import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import recbench
from recbench.kernels import largest
from support import rng, seeds


@given(st.lists(st.sampled_from([0.001, 0.5, 1, 1.5, 7e8]), max_size=12), st.integers(0, 14))
def test_the_largest_are_those_of_a_stable_sort(values, count):
    values = np.array(values, np.float32)
    assert list(largest(values, count)) == sorted(np.argsort(-values, stable=True)[:count])


@given(st.lists(st.sampled_from([-1, 0, 1, 7, 2**31 - 1])))
def test_the_order_of_codes_is_that_of_a_stable_sort(codes):
    codes = np.array(codes, np.int32)
    assert list(recbench.order_of(codes)) == list(np.argsort(codes, stable=True))


@given(st.lists(st.sampled_from([-3e9, 0, 1e-7, 2e-7, 0.5, 1.7e9, 1.7e9 + 1e-3])))
def test_the_order_of_floats_is_that_of_a_stable_sort(times):
    assert list(recbench.order_of(np.array(times))) == list(np.argsort(times, stable=True))


@given(seeds)
def test_sparse_scores_are_read_and_ranked_as_dense_ones_are(seed):
    scores = rng(seed).integers(0, 4, (6, 200)).astype(np.float32)
    items, barred = rng(seed).integers(-1, 200, (6, 9)), csr_array(rng().random((6, 200)) < 0.3)
    np.testing.assert_array_equal(
        recbench.scores_at(csr_array(scores), items), np.take_along_axis(scores, items, axis=1)
    )
    np.testing.assert_array_equal(
        recbench.best_of(csr_array(scores), barred, 20), recbench.best_of(scores, barred, 20)
    )
