"""Ridge regression on any number of sparse features."""

import numpy as np
from scipy import linalg, sparse

from recbench import Array, Sparse

SOLVED = 2048
"""The commonest features are solved for together. Rarer ones seldom meet, so each goes alone."""
DENSE = 0.2
"""With more of its cells filled than this, as with embeddings, a matrix is faster dense."""


class Ridge:
    """(FᵀF + λI)⁻¹ for the rows F of `features` that are `observed`."""

    def __init__(self, features: Sparse, observed: Array, regularization: float) -> None:
        rows = features[np.flatnonzero(observed)]
        order = np.argsort(-np.bincount(rows.indices, minlength=rows.shape[1]), kind="stable")
        self.columns = order[:SOLVED], order[SOLVED:]
        common, rare = self.split(rows)
        gram = sparse.csr_array(common.T @ common).toarray().astype(np.float64)
        gram[np.diag_indices_from(gram)] += regularization
        self.inverse = linalg.inv(gram, overwrite_a=True).astype(np.float32)
        self.rare_inverse = 1 / ((rare * rare).sum(axis=0) + np.float32(regularization))

    def split(self, features: Sparse) -> tuple[Sparse | Array, Sparse]:
        """The common columns and the rare ones."""
        common, rare = (sparse.csr_array(features[:, columns]) for columns in self.columns)
        return common.toarray() if common.nnz > DENSE * np.prod(common.shape) else common, rare

    def transposed(self, features: Sparse) -> tuple[Sparse | Array, Sparse]:
        """The same, as `products` wants its right side."""
        common, rare = self.split(features)
        return common, sparse.csr_array(rare.T.multiply(self.rare_inverse[:, None]))

    def products(
        self, left: tuple[Sparse | Array, Sparse], right: tuple[Sparse | Array, Sparse]
    ) -> Array:
        """left (FᵀF + λI)⁻¹ rightᵀ."""
        common = left[0] if isinstance(left[0], np.ndarray) else left[0].toarray()
        products = (left[1] @ right[1]).toarray()
        products += (right[0] @ (self.inverse @ common.T)).T
        return np.asarray(products)
