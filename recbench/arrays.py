"""Names for the array types that appear in signatures, and a sparse one as kernels take it."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    from scipy.sparse import csr_array as Sparse
else:
    Sparse = Any  # importing scipy would slow every listing down

__all__ = ["Array", "Sparse", "rows_of"]


def rows_of(matrix: Sparse) -> tuple[Array, Array, Array]:
    """Starts, columns and values. Unsigned indices spare a kernel the test for negative ones."""
    columns = matrix.indices.astype(np.uint32)
    return matrix.indptr.astype(np.uint64), columns, matrix.data.astype(np.float32)
