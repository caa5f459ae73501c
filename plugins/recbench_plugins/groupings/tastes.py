"""Users as points, and groups as memberships."""

from typing import Literal

import numpy as np

import recbench
from recbench import Array, Sparse, param

LANDMARKS = 256


class ByTaste(recbench.Grouping):
    """Works on short vectors whose dot products follow a similarity between rating rows."""

    similarity: Literal["correlation", "cosine", "max-min"] = param(
        "correlation", help="correlation, cosine or max-min."
    )
    rank: int = param(10, ge=1, le=256, help="Length of the vectors that stand for users.")

    def points(self, train: recbench.Ratings, rng: np.random.Generator) -> tuple[Array, Array]:
        """The users who have rows, and a unit vector for each. Nothing is users × users."""
        users = np.flatnonzero(train.user_counts)
        if self.similarity == "max-min":
            lifted = train.values - min(0, train.values.min())
            return users, recbench.embed(
                _max_min_features(train.matrix(lifted)[users], rng), self.rank, rng
            )
        values = train.values
        if self.similarity == "correlation" and not train.implicit:
            values = values - (
                np.bincount(train.users, values)[train.users] / train.user_counts[train.users]
            )
        return users, recbench.embed(train.matrix(values)[users], self.rank, rng)


class Clusters(recbench.Grouping):
    clusters: int = param(5, ge=1, le=10_000, search=(2, 10), help="Number of groups.")


class Detected(recbench.Grouping):
    """Divides all users among a few groups, which may therefore be large."""

    seen_share: float = param(
        0.25, ge=0, lt=1, help="In a group of over 20, the share who may know a listed item."
    )

    def tolerated_share(self) -> float:
        return self.seen_share


def hard(users: Array, groups: Array, n_users: int) -> Sparse:
    """Memberships of 1, for users and their groups."""
    from scipy.sparse import csr_array

    shape = n_users, groups.max(initial=0) + 1
    return csr_array((np.ones(len(users), np.float32), (users, groups)), shape=shape)


def _max_min_features(rows: Sparse, rng: np.random.Generator) -> Array:
    """Σmin / Σmax is no inner product, so Nyström's method makes one from sampled users."""
    sampled = rng.choice(rows.shape[0], min(LANDMARKS, rows.shape[0]), replace=False)
    totals, columns = rows.sum(axis=1), rows.tocsc()
    similarities = np.empty((rows.shape[0], len(sampled)), np.float32)
    for index, landmark in enumerate(rows[sampled]):
        shared = columns[:, landmark.indices]
        lesser = np.minimum(shared.data, np.repeat(landmark.data, np.diff(shared.indptr)))
        minima = np.bincount(shared.indices, lesser, rows.shape[0])
        similarities[:, index] = minima / np.maximum(totals + landmark.sum() - minima, 1e-12)
    values, vectors = np.linalg.eigh(similarities[sampled])
    return np.asarray(similarities @ (vectors / np.sqrt(np.maximum(values, 1e-3))))
