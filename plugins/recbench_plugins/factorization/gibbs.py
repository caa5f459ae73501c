"""The Gibbs sampler behind `bpmf`, and the draws that it keeps."""

from dataclasses import dataclass

import numpy as np

import recbench
from recbench import Array
from recbench.lanes import padded
from recbench_plugins.factorization import gibbs_kernels as kernels

STEADINESS = 10.0
"""The Gamma prior of a row's noise scale has this shape and rate: 20 ratings earn half trust."""
PRIOR_SQUARES = 0.01
"""A precision's prior is one observation of this square: unneeded dimensions may vanish."""


class Side:
    """The users, or the items, that have rows. Each has factors and then a bias."""

    def __init__(self, rows: recbench.Sparse, rank: int, rng: np.random.Generator) -> None:
        self.rows, self.size, self.rng = rows, rank + 1, rng
        self.counts = np.diff(rows.indptr)
        self.shares = (1 / np.sqrt(self.counts)).astype(np.float32)
        self.vectors = self._zeros(rows.shape[0])
        self.vectors[:, :rank] = rng.normal(0, 0.1, (rows.shape[0], rank))
        self.prior = self._zeros(rows.shape[0])
        self.implicit = self._zeros(rows.shape[1])
        self.precision, self.implicit_precision = self._zeros(2)
        self.precision[: self.size], self.implicit_precision[: self.size] = 10, 100
        self.weights = np.ones(rows.shape[0], np.float32)
        self.squares = np.zeros(rows.shape[0], np.float32)
        """Each row's squared errors, weighted by the other side."""

    def draw_vectors(self, other: "Side", noise_precision: float) -> None:
        recbench.in_parallel(
            kernels.draw_vectors,
            *(self.rows.indptr, self.rows.indices, self.rows.data),
            *(other.vectors, np.sqrt(other.weights), self.weights * np.float32(noise_precision)),
            *(
                self.prior,
                self.precision,
                self._normal(len(self.vectors)),
                self.vectors,
                self.squares,
            ),
        )
        rate = STEADINESS + noise_precision * self.squares / 2
        self.weights = (self.rng.standard_gamma(STEADINESS + self.counts / 2) / rate).astype(
            np.float32
        )

    def draw_prior(self, other: "Side") -> None:
        n, used = len(self.vectors), slice(self.size)
        gaps = self.vectors - self.prior
        shift = np.einsum("ij->j", gaps)[used] / n + self._normal(1)[0] / np.sqrt(
            n * self.precision[used]
        )
        gaps[:, used] -= shift
        kernels.draw_implicit(
            *(other.rows.indptr, other.rows.indices, self.shares),
            *(self.precision, self.implicit_precision, self._normal(len(self.implicit))),
            *(self.implicit, gaps),
        )
        np.subtract(self.vectors, gaps, out=self.prior)
        for precision, values in ((self.precision, gaps), (self.implicit_precision, self.implicit)):
            squares = np.einsum("ij,ij->j", values, values)[used]
            precision[used] = self.rng.gamma((1 + len(values)) / 2, 2 / (PRIOR_SQUARES + squares))

    def _normal(self, rows: int) -> Array:
        """Drawn here, outside the threads, so that their number changes nothing."""
        return self.rng.standard_normal((rows, self.size), np.float32)

    def _zeros(self, rows: int) -> Array:
        return padded(np.zeros((rows, self.size + 1), np.float32))


@dataclass
class Draws:
    """One side's kept draws. The last row is the average one, for cold codes."""

    rows: Array
    """The row of each code."""
    vectors: Array
    noise: Array

    @classmethod
    def empty(cls, counts: Array, side: Side, draws: int) -> "Draws":
        n, width = side.vectors.shape
        rows = np.where(counts > 0, np.cumsum(counts > 0) - 1, n).astype(np.int32)
        return cls(rows, np.zeros((n + 1, draws * width), np.float32), np.zeros(n + 1))

    def add(self, side: Side, draw: int, ones: int) -> None:
        """A column of ones meets the other side's bias, so that a dot product has it all."""
        width = side.vectors.shape[1]
        block = self.vectors[:, draw * width : (draw + 1) * width]
        block[:-1], block[-1] = side.vectors, side.vectors.mean(axis=0)
        block[:, side.size] = block[:, side.size - 1]
        block[:, ones] = 1
        self.noise += (
            np.append(1 / side.weights, np.mean(1 / side.weights)) * width / self.vectors.shape[1]
        )


@dataclass
class Posterior:
    users: Draws
    items: Draws
    draws: int
    noise_variance: float = 0
    cold_variance: tuple[float, float] = (0, 0)

    def moments(self, pairs: recbench.Pairs) -> Array:
        """The mean and the variance of each pair's prediction over the draws."""
        moments = np.empty((len(pairs), 2))
        sides = self.users.vectors, self.items.vectors
        rows = self.users.rows[pairs.users], self.items.rows[pairs.items]
        order = np.argsort(rows[0])  # a user's draws are fetched from memory once
        recbench.in_parallel(kernels.moments, *sides, self.draws, *rows, order, moments)
        for side, row, variance in zip(sides, rows, self.cold_variance, strict=True):
            moments[row == len(side) - 1, 1] += variance
        return moments.T

    def scores(self, users: Array) -> Array:
        products = self.users.vectors[self.users.rows[users]] @ self.items.vectors.T
        return np.asarray(products[:, self.items.rows] / self.draws)

    def noise(self, pairs: recbench.Pairs) -> Array:
        users, items = self.users, self.items
        scale = users.noise[users.rows[pairs.users]] * items.noise[items.rows[pairs.items]]
        return np.asarray(self.noise_variance * scale)


class Chain:
    def __init__(self, train: recbench.Ratings, rank: int, rng: np.random.Generator) -> None:
        self.train, self.rng = train, rng
        warm = train.matrix()[np.flatnonzero(train.user_counts)][
            :, np.flatnonzero(train.item_counts)
        ]
        self.users, self.items = Side(warm, rank, rng), Side(warm.T.tocsr(), rank, rng)
        self.noise_precision = 1.0

    def sweep(self) -> None:
        for side, other in ((self.users, self.items), (self.items, self.users)):
            side.draw_vectors(other, self.noise_precision)
            side.draw_prior(other)
        squares = float((self.items.squares * self.items.weights).sum())
        self.noise_precision = self.rng.gamma((1 + len(self.train)) / 2, 2 / (1 + squares))

    def run(self, sweeps: int, kept: list[int]) -> Posterior:
        users = Draws.empty(self.train.user_counts, self.users, len(kept))
        items = Draws.empty(self.train.item_counts, self.items, len(kept))
        posterior = Posterior(users, items, len(kept))
        for sweep in range(sweeps):
            self.sweep()
            if sweep in kept:
                users.add(self.users, kept.index(sweep), ones=self.users.size)
                items.add(self.items, kept.index(sweep), ones=self.items.size - 1)
                posterior.noise_variance += 1 / self.noise_precision / len(kept)
        left, right = (side.vectors[:-1, -self.users.vectors.shape[1] :] for side in (users, items))
        posterior.cold_variance = _spread(left, right), _spread(right, left)
        return posterior


def _spread(own: Array, other: Array) -> float:
    """How much a prediction varies from one row of `own` to another."""
    return float(own.var(axis=0) @ np.square(other).mean(axis=0))
