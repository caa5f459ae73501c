import numpy as np
import pytest
from scipy.sparse import csr_array

import recbench
from recbench.testing import CHECKS, checks
from support import REGISTRY, cli, needs, ratings_of

DOWNLOADED = [n for n, (cls,) in REGISTRY.offers["dataset"].items() if hasattr(cls, "card")]
SHORTER = {"xgboost-bpmf": "(base.0.sweeps=16, folds=3)"}
BUILT_IN = [
    pytest.param(
        f"{kind}:{name}{SHORTER.get(name, '')}", marks=[needs(name)] if name in DOWNLOADED else []
    )
    for kind, offers in REGISTRY.offers.items()
    for name, (cls,) in offers.items()
    if name != "spark"  # checked beside the other tests that need Java
]


@pytest.mark.parametrize("spec", BUILT_IN)
def test_every_built_in_passes(spec):
    for check in checks(spec, examples=3):
        if str(check) not in check.component.waives:
            check()


def unseeded(*size):
    return np.random.default_rng().random(size)


def model(
    fit=lambda self, train, rng: None, predict=lambda self, pairs: np.zeros(len(pairs)), **more
):
    return recbench.Model, {"fit": fit, "predict": predict, **more}


def keeping(what):
    """A model that predicts what its fit kept."""
    return model(
        lambda self, train, rng: setattr(self, "kept_", what(self, train)),
        lambda self, pairs: np.full(len(pairs), self.kept_),
    )


def scribble(self, train, rng):
    train.user_counts[0] += 1


class Guesser:
    def __init__(self, guess):
        self.predict = guess

    def fit(self, inputs, targets):
        return self


BROKEN = {
    "same_seed_same_result": keeping(lambda self, train: unseeded()),
    "second_fit_starts_afresh": keeping(lambda self, train: getattr(self, "kept_", 0) + 1),
    "output_is_finite": model(predict=lambda self, pairs: np.where(pairs.users > 2, np.nan, 1)),
    "batch_does_not_matter": model(predict=lambda self, pairs: pairs.items - pairs.items.mean()),
    "scores_match_predict": model(scores=lambda self, users: np.ones((len(users), self._n_items))),
    "inputs_are_untouched": model(scribble),
    "pickles": model(lambda self, train, rng: setattr(self, "stream_", (row for row in ()))),
    "rows_are_valid": (
        recbench.Dataset,
        {"load": lambda self: ratings_of(np.eye(2)).take(np.zeros(2, int))},
    ),
    "loads_the_same_twice": (recbench.Dataset, {"load": lambda self: ratings_of(unseeded(2, 2))}),
    "sides_are_disjoint": (recbench.Splitter, {"split": lambda self, ratings, rng: [([0], [0])]}),
    "same_seed_same_folds": (
        recbench.Splitter,
        {"split": lambda self, r, rng: [(unseeded(len(r)) < 0.5, [0])]},
    ),
    "perfect_is_best": (
        recbench.Metric,
        {"score": lambda self, outcome: -np.abs(outcome.errors).sum()},
    ),
    "statistics_add_up": (
        recbench.Metric,
        {"statistics": lambda self, o: o.totals(o.errors - o.errors.mean())},
    ),
    "same_seed_same_regressor": (
        recbench.Learner,
        {"build": lambda self, rng: Guesser(lambda X: unseeded(len(X)))},
    ),
    "learns_a_line": (
        recbench.Learner,
        {"build": lambda self, rng: Guesser(lambda X: np.zeros(len(X)))},
    ),
    "memberships_are_shares": (
        recbench.Grouping,
        {"memberships": lambda self, t, rng: csr_array(np.full((t.n_users, 2), 0.4))},
    ),
    "same_seed_same_groups": (
        recbench.Grouping,
        {"memberships": lambda self, t, rng: csr_array(unseeded(t.n_users, 2))},
    ),
    "lists_each_item_once": (
        recbench.Aggregator,
        {"select": lambda self, scores, scale, n: ([0] * n, [0] * n)},
    ),
    "follows_unanimity": (
        recbench.Aggregator,
        {"aggregate": lambda self, scores, scale: np.arange(scores.shape[1])},
    ),
    "runs_every_job": (
        recbench.Engine,
        {"run": lambda self, jobs, data, limits: ((job, 0) for job in jobs)},
    ),
}


@pytest.mark.parametrize("name", [check.__name__ for kind in CHECKS.values() for check in kind])
def test_each_check_catches_its_broken_plugin(name):
    base, methods = BROKEN[name]
    [check] = [
        check
        for check in checks(type("Broken", (base,), methods), examples=100)
        if str(check) == name
    ]
    with pytest.raises(AssertionError) as failure:
        check()
    assert "AttributeError" not in str(failure.value)


def test_check_prints_the_smallest_example_and_waivers(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import recbench\n"
        "class Mine(recbench.Model):\n"
        "    waives = {'pickles': 'it holds a socket'}\n"
        "    def fit(self, train, rng): self.counts_ = train.item_counts\n"
        "    def predict(self, pairs): return 1 / self.counts_[pairs.items]\n"
    )
    done = cli("check", "mine.py:Mine", cwd=tmp_path)
    assert done.returncode == 1
    assert "failed  output_is_finite" in done.stdout
    assert "user item rating 0 0 1 seed 0" in " ".join(done.stdout.split())
    assert "waived pickles it holds a socket" in " ".join(done.stdout.split())
