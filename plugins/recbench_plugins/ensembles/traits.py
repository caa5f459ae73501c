"""Features from the attributes of users and items, and from the links between users."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

import recbench
from recbench import Array, Ratings, Sparse
from recbench_plugins.ensembles import residual_kernels as kernels

AXES = 6


class Traits(NamedTuple):
    """What describes one side. No rating enters it, so every fold shares it."""

    held: Sparse
    """Codes × features: what a code shares with others through its rows."""
    sought: Sparse
    """The features through which it learns from theirs."""
    axes: Array
    """A few numbers for each code, for the learner to see as they are."""

    def features(self, rows: recbench.Rows, owners: Array, codes: Array) -> Array:
        """Each code's axes, and how its owner's `rows` went where they share its features."""
        output = np.zeros((len(codes), kernels.SHARED_FEATURES), np.float32)
        held, sought = ((m.indptr, m.indices, m.data) for m in (self.held, self.sought))
        asked = np.argsort(owners), owners, codes
        width = self.held.shape[1]
        recbench.in_parallel(kernels.on_shared_features, rows, held, sought, width, asked, output)
        return np.hstack([output, self.axes[codes]])


def of_attributes(side: Ratings) -> Traits | None:
    """From the attributes of the users who have rows."""
    if not side.user_side.described:
        return None
    warm = side.user_counts > 0
    features = sparse.diags_array(warm, dtype=np.float32) @ side.user_side.features
    if not features.nnz:
        return None
    features = features[:, np.unique(features.indices)]
    # The leading axes are a property of the table, so they take none of the model's draws.
    points = recbench.embed(features[warm], AXES, np.random.default_rng(0))
    axes = np.zeros((side.n_users, points.shape[1]), np.float32)
    axes[warm] = points
    return Traits(features, features, axes)


def of_links(train: Ratings) -> Traits | None:
    """A user's feature is being themselves. A link counts half as much from its far end."""
    if train.links is None:
        return None
    links = (train.link_matrix() > 0).astype(np.float32)
    links = sparse.csr_array(links + links.T / 2)
    themselves = sparse.eye_array(train.n_users, dtype=np.float32, format="csr")
    return Traits(themselves, links, np.log1p(links.sum(axis=1))[:, None])
