"""A model's output: checked, a block at a time, dense or sparse."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from recbench.arrays import Array, Sparse, rows_of
from recbench.contracts.model import BLOCK_CELLS
from recbench.data.events import Scale

_NARROWEST = 512
_FEWEST = 64
"""A model reads all its items once for each block, so a block may grow to hold this many rows."""


def checked(output: object, shape: tuple[int, ...]) -> Any:
    """The output as floats, dense or in CSR."""
    array: Any = output.tocsr() if hasattr(output, "tocsr") else np.asarray(output)
    if array.shape != shape:
        raise ValueError(f"the model's output has the shape {array.shape}, not {shape}")
    array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    if not isinstance(array, np.ndarray):
        numbers = array.data
    else:
        numbers = array if array.strides[0] else array[:1]  # all rows may be the same one
    if not np.isfinite(numbers).all():
        raise ValueError("the model's output is not finite (NaN or infinity); it may have diverged")
    return array


def scored_blocks(
    score: Callable[[Array], object], rows: Array, width: int
) -> Iterator[tuple[Array, Any]]:
    """Runs of the rows with their checked scores, so that memory holds one block of those."""
    held = width
    while len(rows):
        size = max(BLOCK_CELLS // held, min(_FEWEST, 4 * BLOCK_CELLS // held), 1)
        run, rows = np.split(rows, [size])
        yield run, (scores := checked(score(run), (len(run), width)))
        # Sparse scores, or one row for all, leave room for more rows in the next block.
        cells = scores.size if getattr(scores, "strides", (1,))[0] else 0
        held = min(width, max(cells // len(run), held // 8, _NARROWEST))


def scores_at(scores: Array | Sparse, items: Array) -> Array:
    """Each row's scores for its own row of `items`."""
    if isinstance(scores, np.ndarray):
        return np.take_along_axis(scores, items, axis=1)
    from recbench.ranking.kernels import gather

    return gather(rows_of(scores), scores.shape[1], items.astype(np.int32))


def dense(scores: Array | Sparse) -> Array:
    return scores if isinstance(scores, np.ndarray) else scores.toarray()


def clipped(output: Array, scale: Scale | None) -> Array:
    return output if scale is None else np.clip(output, *scale)
