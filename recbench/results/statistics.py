"""Intervals and paired tests, from resampling users or groups."""

from collections.abc import Sequence

import numpy as np

from recbench.arrays import Array
from recbench.contracts.metric import Metric

LEVEL = 0.05
RESAMPLES = 1000
MAX_BUCKETS = 2048


class Bootstrap:
    """One set of resamples for all rows, metrics and folds, which is what pairs the tests.

    A unit that several folds test is drawn once for all of them. Beyond `MAX_BUCKETS`, units are
    dealt at random into that many buckets and the buckets are drawn: a sum keeps its variance.
    """

    def __init__(self, tested: Array, rng: np.random.Generator) -> None:
        """`tested` marks the units that have statistics."""
        units = rng.permutation(np.flatnonzero(tested))
        self.size = min(len(units), MAX_BUCKETS)
        self.buckets = np.zeros(len(tested), np.intp)
        self.buckets[units] = np.arange(len(units)) % max(1, self.size)
        draws = rng.integers(max(1, self.size), size=(RESAMPLES, self.size))
        draws += np.arange(RESAMPLES)[:, None] * self.size
        counts = np.bincount(draws.ravel(), minlength=draws.size)
        self.weights = counts.reshape(draws.shape).astype(np.float64)

    def replicates(self, metric: Metric, folds: Sequence[Array]) -> Array | None:
        """The metric's mean over folds in each resample, given each fold's statistics."""
        if self.size < 2:
            return None
        figures = []
        for statistics in folds:
            buckets = self.buckets[: len(statistics)]
            sums = np.column_stack([np.bincount(buckets, c, self.size) for c in statistics.T])
            with np.errstate(invalid="ignore", divide="ignore"):  # a resample may miss a fold
                figures.append(metric.reduce(self.weights @ sums))
        return np.asarray(np.ma.masked_invalid(figures).mean(axis=0).filled(np.nan))

    def interval(self, replicates: Array) -> tuple[float, float]:
        """Percentiles, widened as Student's t widens a normal interval (Hesterberg 2015)."""
        from scipy import special

        reach = special.stdtrit(self.size - 1, LEVEL / 2) * self._correction
        low, high = np.nanquantile(replicates, special.ndtr([reach, -reach]))
        return float(low), float(high)

    def p_values(self, figures: Array, replicates: Array) -> Array:
        """Each row against the first, by a paired t test, with Holm's correction for all pairs.

        The first row won on these same results, so any pair could have been the one on show.
        """
        from scipy import special

        left, right = np.triu_indices(len(figures), 1)
        gaps = np.abs(figures[left] - figures[right])
        errors = np.nanstd(replicates[left] - replicates[right], axis=1) * self._correction
        freedom = 1 / (1 / (self.size - 1) + 1 / RESAMPLES)  # the errors are estimates twice over
        raw = 2 * special.stdtr(freedom, -gaps / (errors + 1e-12))
        return np.asarray(holm(raw)[left == 0])

    @property
    def _correction(self) -> float:
        return float(np.sqrt(self.size / (self.size - 1)))


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
