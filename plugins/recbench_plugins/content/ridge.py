"""Ridge regression on any number of sparse features."""

from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

import recbench
from recbench import Array, Rows, Sparse, kernel, lanes
from recbench.lanes import WIDTH

Parts: TypeAlias = tuple[Sparse | Array, Sparse]
"""The common columns of some features, and the rare ones."""

SOLVED = 2048
"""The commonest features are solved for together. Rarer ones seldom meet, so each goes alone."""
DENSE = 0.2
"""With more of its cells filled than this, as with embeddings, a matrix is faster dense."""
TILE = 256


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

    def split(self, features: Sparse) -> Parts:
        common, rare = (sparse.csr_array(features[:, columns]) for columns in self.columns)
        return common.toarray() if common.nnz > DENSE * np.prod(common.shape) else common, rare

    def products(self, left: Parts, right: Parts) -> Array:
        """left (FᵀF + λI)⁻¹ rightᵀ."""
        common = self.inverse @ recbench.dense(left[0]).T
        if isinstance(right[0], np.ndarray):
            products: Array = common.T @ right[0].T
        else:
            products = np.zeros((common.shape[1], right[0].shape[0]), np.float32)
            _add(common, right[0], products)
        for block in recbench.blocks(len(products), len(self.rare_inverse)):
            rare = recbench.dense(left[1][block]) * self.rare_inverse
            _add(rare.T, right[1], products[block])
        return products


def _add(weights: Array, features: Sparse, output: Array) -> None:
    """`output` += (features × weights)ᵀ."""
    if features.shape != (output.shape[1], len(weights)):
        raise ValueError("the features do not fit the weights")
    rows = features.indptr, features.indices, features.data
    recbench.in_parallel(_add_product, lanes.padded(weights), rows, output)


@kernel
def _add_product(first: int, step: int, weights: Array, features: Rows, output: Array) -> None:
    (starts, columns, values), sums = features, np.empty((TILE, WIDTH), np.float32)
    for start in range(0, len(output), WIDTH):
        for tile in range(first * TILE, output.shape[1], step * TILE):
            size = min(TILE, output.shape[1] - tile)
            for n in range(size):
                total = lanes.full(0)
                for m in range(np.uint64(starts[tile + n]), np.uint64(starts[tile + n + 1])):
                    total += lanes.load(weights, columns[m], start) * lanes.full(values[m])
                lanes.store(sums, n, 0, total)
            for lane in range(min(WIDTH, len(output) - start)):
                part = output[start + lane, tile : tile + size]
                for n in range(size):
                    part[n] += sums[n, lane]
