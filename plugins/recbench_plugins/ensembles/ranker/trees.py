"""From lessons to a scorer: a blend of the sources, and trees on top of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xgboost
from scipy.optimize import minimize

import recbench
from recbench import Array, kernel
from recbench_plugins.ensembles.ranker.lessons import Lessons

BINS = 64
CHECKS, PATIENCE = 8, 16
"""Trees from one look at the held lessons to the next, and without a gain before it stops."""
TRUST = 0.85
"""The trees count for a little less than in training, since the bases are fitted anew."""
BLEND_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Scorer:
    columns: Array
    blend: Array
    """A weight for each of those columns."""
    booster: xgboost.Booster | None = None

    @property
    def size(self) -> int:
        return 0 if self.booster is None else self.booster.num_boosted_rounds()

    def scores(self, features: Array) -> Array:
        scores = (features[:, self.columns] * self.blend).sum(axis=1)
        if self.booster is not None and len(features):
            scores += TRUST * self.booster.inplace_predict(features, predict_type="margin")
        return np.asarray(scores)


def blended(lessons: Lessons, names: list[str]) -> Scorer:
    """The best weighted sum of the sources' ranks and leads, none negative, and of popularity."""
    lessons = lessons.take(np.arange(len(lessons)) % (1 + len(lessons.labels) // BLEND_ROWS) == 0)
    sources = [n for n, name in enumerate(names) if name.startswith(("rank", "lead"))]
    others = [n for n, name in enumerate(names) if name == "share" or name.startswith("rise")]
    inputs, loss = lessons.features[:, sources + others].astype(np.float64), _Loss(lessons)

    def objective(weights: Array) -> tuple[float, Array]:
        value, slopes, _ = loss.at((inputs @ weights).astype(np.float32))
        return value + 5 * weights @ weights, slopes @ inputs + 10 * weights

    bounds = [(0, None)] * len(sources) + [(None, None)] * len(others)
    start, options = np.full(len(bounds), 0.1), {"maxiter": 40, "ftol": 1e-6}
    found = minimize(objective, start, jac=True, bounds=bounds, options=options)
    return Scorer(np.array(sources + others), found.x.astype(np.float32))


def boosted(
    start: Scorer, lessons: Lessons, held: Lessons | None, rounds: int, options: dict[str, Any]
) -> Scorer:
    """`start` with up to `rounds` trees: as many as leave the least loss on the `held` lessons."""
    if not rounds:
        return start
    options = options | {"base_score": 0, "max_bin": BINS, "nthread": recbench.threads()}
    # On one thread, and from a sample, since the bins' edges depend on how the rows are shared out.
    sample = lessons.features[:: 1 + len(lessons.labels) // 30_000]
    edges = xgboost.QuantileDMatrix(sample, max_bin=BINS, nthread=1)
    parts = [lessons] if held is None else [lessons, held]
    tables = [xgboost.QuantileDMatrix(p.features, max_bin=BINS, ref=edges) for p in parts]
    margins, losses = [start.scores(p.features) for p in parts], [_Loss(p) for p in parts]
    booster = xgboost.Booster(options, tables)

    def loss(part: int, trees: int) -> tuple[float, Array, Array]:
        grown = booster.predict(tables[part], output_margin=True) if trees else np.float32(0)
        return losses[part].at(margins[part] + grown)

    best, least = (rounds, 0.0) if held is None else (0, loss(1, 0)[0])
    for trees in range(1, rounds + 1):
        _, slopes, curvatures = loss(0, trees - 1)
        booster.boost(tables[0], trees - 1, grad=slopes, hess=curvatures)
        if held is not None and (trees % CHECKS == 0 or trees == rounds):
            least, best = min((least, best), (loss(1, trees)[0], trees))
            if trees >= best + PATIENCE:
                break
    return replace(start, booster=booster[:best]) if best else start


class _Loss:
    """The cross-entropy of a softmax over each question's candidates."""

    def __init__(self, lessons: Lessons) -> None:
        self.starts, self.labels, self.offsets = lessons.starts, lessons.labels, lessons.offsets
        self.weights = lessons.weights / lessons.weights.mean()

    def at(self, scores: Array) -> tuple[float, Array, Array]:
        """The loss, and its first and second derivatives by each score."""
        return _softmax(scores + self.offsets, self.starts, self.labels, self.weights)


@kernel
def _softmax(
    scores: Array, starts: Array, labels: Array, weights: Array
) -> tuple[float, Array, Array]:
    loss, slopes, curvatures = 0.0, np.empty_like(scores), np.empty_like(scores)
    for question, weight in enumerate(weights):
        rows = range(starts[question], starts[question + 1])
        top, total, right = scores[starts[question]], 0.0, 0
        for row in rows:
            top = max(top, scores[row])
        for row in rows:
            slopes[row] = np.exp(scores[row] - top)
            total, right = total + slopes[row], right + labels[row]
            loss -= weight * labels[row] * (scores[row] - top)
        loss += weight * right * np.log(total)
        for row in rows:
            chance = slopes[row] / total
            slopes[row] = weight * (right * chance - labels[row])
            curvatures[row] = weight * right * chance * (1 - chance)
    return loss, slopes, curvatures
