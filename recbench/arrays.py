"""Names for the array types that appear in signatures, and two conversions."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    from scipy.sparse import csr_array as Sparse
else:
    Sparse = Any  # importing scipy would slow every listing down

Rows: TypeAlias = tuple[Array, Array, Array]
"""A sparse matrix as a kernel takes it: where each row starts, its columns, and its values."""

__all__ = ["Array", "Rows", "Sparse", "order_of", "rows_of"]


def rows_of(matrix: Sparse) -> Rows:
    """Unsigned indices spare a kernel the test for negative ones."""
    columns = matrix.indices.astype(np.uint32)
    return matrix.indptr.astype(np.uint64), columns, matrix.data.astype(np.float32)


def order_of(values: Array) -> Array:
    """The stable `argsort` of codes or finite floats. A plain sort is many times as fast."""
    if values.dtype.kind == "f" and len(values):
        # Rounded, they come out almost in order, and a stable sort makes quick work of the rest.
        rough = order_of(((values - values.min()) / (np.ptp(values) or 1) * 2**30).astype(np.int32))
        return np.asarray(rough[np.argsort(values[rough], kind="stable")])
    keys = values.astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys
