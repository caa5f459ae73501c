"""What `bpmf` keeps of its chain, and the predictions from it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import recbench
from recbench import Array, Sparse
from recbench_plugins.factorization import gibbs_support_kernels as kernels


@dataclass
class Draws:
    """One side's kept draws, each the mean of a run of sweeps. The last row is for cold codes.

    A draw is factors, a bias and a 1 that meets the other side's bias, so a dot product has it all.
    """

    rows: Array
    """The row of each code."""
    vectors: Array
    """Rows × the draws side by side."""
    variances: Array
    """How much each number of a row varies within a draw."""
    noise: Array
    features: Sparse
    """Codes × features, where only cold codes have any."""
    effects: Array
    """What each feature adds to the last row of `vectors`."""

    def described(self, codes: Array) -> Array:
        return np.asarray(self.features.indptr[codes + 1] > self.features.indptr[codes])

    def shared(self, codes: Array) -> tuple[Array, Array, Array]:
        """Draws, variances, and each code's row in them, as if no cold code had features."""
        return self.vectors, self.variances, self.rows[codes]

    def own(self, codes: Array) -> tuple[Array, Array, Array]:
        """The same, with a row for each of `codes`."""
        rows = self.rows[codes]
        vectors = self.vectors[rows] + self.features[codes] @ self.effects
        return vectors, self.variances[rows], np.arange(len(codes), dtype=np.int32)


@dataclass
class Posterior:
    shapes: ClassVar = {
        "users.vectors": "u width%16",
        "items.vectors": "i width",
        "users.variances": "u rank%16",
        "items.variances": "i rank",
        "users.rows": "users < u",
        "items.rows": "items < i",
    }

    users: Draws
    items: Draws
    noise_variance: float

    @property
    def draws(self) -> int:
        return int(self.users.vectors.shape[1] // self.users.variances.shape[1])

    def moments(self, pairs: recbench.Pairs) -> Array:
        """The mean and the variance of each pair's prediction."""
        users, items = pairs.users, pairs.items
        moments = _moments(self.users.shared(users), self.items.shared(items))
        described = np.flatnonzero(self.users.described(users) | self.items.described(items))
        for block in recbench.blocks(len(described), self.users.vectors.shape[1]):
            rows = described[block]
            moments[rows] = _moments(self.users.own(users[rows]), self.items.own(items[rows]))
        return moments.T

    def scores(self, users: Array) -> Array:
        vectors = self.users.own(users)[0] / self.draws
        scores = (vectors @ self.items.vectors.T)[:, self.items.rows]
        if self.items.features.nnz:
            scores += (self.items.features @ (self.items.effects @ vectors.T)).T
        return np.asarray(scores)

    def noise(self, pairs: recbench.Pairs) -> Array:
        users, items = self.users, self.items
        scale = users.noise[users.rows[pairs.users]] * items.noise[items.rows[pairs.items]]
        return np.asarray(self.noise_variance * scale)


def _moments(users: tuple[Array, Array, Array], items: tuple[Array, Array, Array]) -> Array:
    order = np.argsort(users[2])  # a user's draws are fetched from memory once
    moments = np.empty((len(order), 2))
    recbench.in_parallel(kernels.moments, users, items, order, moments)
    return moments
