"""Names for the array types that appear in signatures."""

from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    from scipy.sparse import csr_array as Sparse
else:
    Sparse = Any  # importing scipy would slow every listing down

__all__ = ["Array", "Sparse"]
