"""Crisp clusters."""

import warnings

import numpy as np

import recbench
from recbench_plugins.groupings.tastes import ByTaste, Clusters, Detected, hard


class KMeans(Detected, ByTaste, Clusters):
    """scikit-learn's k-means, on the same points as `fcm`. A cold user belongs nowhere."""

    name = "kmeans"

    def memberships(self, train: recbench.Ratings, rng: np.random.Generator) -> recbench.Sparse:
        from sklearn import cluster, exceptions

        users, points = self.points(train, rng)
        means = cluster.KMeans(min(self.clusters, len(users)), random_state=recbench.draw_seed(rng))
        # Fewer distinct tastes than clusters merely give fewer groups.
        with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
            return hard(users, means.fit_predict(points), train.n_users)


@recbench.hookimpl
def recbench_groupings() -> list[type[recbench.Grouping]]:
    return [KMeans]
