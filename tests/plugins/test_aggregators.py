import numpy as np
import pytest
from hypothesis import given

import recbench
from support import REGISTRY, build, rng, seeds

# Masthoff's example, from the Recommender Systems Handbook. Letters written together tie.
EXAMPLE = np.array(
    [
        [10, 4, 3, 6, 10, 9, 6, 8, 10, 8],
        [1, 9, 8, 9, 7, 9, 6, 9, 3, 8],
        [10, 5, 2, 7, 9, 8, 5, 6, 7, 6],
    ],
    float,
)
ORDERS = {
    "average": "EF H DJ A I B G C",
    "multiplicative": "F E H J D I BG A C",
    "borda": "F E A DH I J B G C",
    "copeland": "E A F I D H J BG C",
    "approval": "DEFHJ AGI BC",
    "least-misery": "F E DHJ G B I C A",
    "most-pleasure": "AEI BDFH CJ G",
    "average-without-misery": "EF H DJ B G",
}
NAMES = list(REGISTRY.offers["aggregator"])


def aggregate(name, scores, scale=(1, 10)):
    return build(recbench.Aggregator, name).aggregate(scores, scale)


def listed(name, scores, scale=None):
    items = np.arange(scores.shape[1])
    pool = recbench.Pool.of(items, scores, scale, items)
    return pool.items[pool.choose(build(recbench.Aggregator, name), len(items))[0]].tolist()


@pytest.mark.parametrize("name", ORDERS)
def test_the_worked_example_is_reproduced(name):
    merged, letters = aggregate(name, EXAMPLE), np.array(list("ABCDEFGHIJ"))
    levels = sorted(set(merged[np.isfinite(merged)]), reverse=True)
    assert " ".join("".join(letters[merged == level]) for level in levels) == ORDERS[name]


@given(seeds)
def test_the_average_lies_between_misery_and_pleasure(seed):
    scores = rng(seed).uniform(1, 10, (4, 9))
    assert (
        np.diff(
            [aggregate(n, scores) for n in ("least-misery", "average", "most-pleasure")], axis=0
        )
        >= 0
    ).all()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gfar"])
@pytest.mark.parametrize("scale", [None, (-1, 1)])
@given(seed=seeds)
def test_what_every_member_prefers_comes_first(name, scale, seed):
    scores = rng(seed).normal(size=(3, 12))
    assert listed(name, scores[:1], scale) == np.argsort(-scores[0]).tolist()
    ordered = scores[:, listed(name, scores, scale)]
    assert not np.triu((ordered[:, :, None] < ordered[:, None, :]).all(axis=0)).any()


def test_members_take_turns_in_fairness():
    assert listed("fairness", np.array([[9, 8, 1, 0], [0, 1, 8, 9.0]])) == [0, 3, 1, 2]


@given(seeds)
def test_gfar_equals_a_plain_twin(seed):
    scores = rng(seed).random((3, 12))
    chances = np.array([[max(4 - (row > score).sum(), 0) / 10 for score in row] for row in scores])
    chosen = []
    for _ in range(5):
        gains = {
            i: sum(p[i] * np.prod(1 - p[chosen]) for p in chances)
            for i in range(12)
            if i not in chosen
        }
        chosen.append(max(gains, key=lambda item, gains=gains: round(gains[item], 9)))
    assert build(recbench.Aggregator, "gfar(5)").select(scores, (0, 1), 5)[0].tolist() == chosen
