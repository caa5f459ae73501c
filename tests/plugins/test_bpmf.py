import numpy as np
import pytest

import recbench
from recbench.lanes import padded
from recbench_plugins.factorization import gibbs_kernels
from support import all_pairs, fitted, random_ratings, ratings_of, rng


@pytest.mark.parametrize("rank", [1, 14, 21])
def test_a_gibbs_draw_equals_a_cholesky_solve(rank):
    source, size = rng(rank), rank + 1
    matrix = random_ratings(rank, users=3, items=400).matrix()
    other, prior, vectors = (
        padded(np.pad(source.normal(0, 0.4, (n, size)), [(0, 0), (0, 1)])) for n in (400, 3, 3)
    )
    roots, noise, precision = (
        source.uniform(0.5, 2, n).astype("f") for n in (400, 3, other.shape[1])
    )
    normal, squares = source.standard_normal((3, size), "f"), np.zeros(3, "f")
    rows = matrix.indptr, matrix.indices, matrix.data
    gibbs_kernels.draw_vectors(
        0, 1, *rows, other, roots, noise, prior, precision, normal, vectors, squares
    )
    for user, row in enumerate(matrix):
        X = (
            np.column_stack([other[row.indices, :rank], np.ones(row.nnz)])
            * roots[row.indices, None]
        )
        y = (row.data - other[row.indices, rank]) * roots[row.indices]
        A = noise[user] * X.T @ X + np.diag(precision[:size])
        mean = np.linalg.solve(A, noise[user] * X.T @ y + (precision * prior[user])[:size])
        draw = mean + np.linalg.solve(np.linalg.cholesky(A).T, normal[user])
        np.testing.assert_allclose(vectors[user, :size], draw, atol=1e-3)
        assert squares[user] == pytest.approx(((y - X @ draw) ** 2).sum(), rel=1e-3)


def test_bpmf_knows_how_wrong_it_is(planted):
    train, test = planted.take(slice(10_000)), planted.take(slice(10_000, None))
    model = fitted("bpmf(draws=20)", train)
    assert np.std(
        (test.values - model.predict(test.pairs)) / model.deviation(test.pairs)
    ) == pytest.approx(1, abs=0.1)
    assert model.posterior_.draws == 20


def test_bpmf_doubts_a_cold_user_most():
    train = ratings_of(
        np.vstack(
            [recbench.load("synthetic(2000, users=50, items=40)").matrix().toarray(), np.zeros(40)]
        )
    )
    doubt = fitted("bpmf", train).features(all_pairs(train))["doubt"].reshape(51, 40).mean(axis=1)
    assert doubt.argmax() == 50
