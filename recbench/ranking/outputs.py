"""A model's output, checked."""

from typing import Any

import numpy as np

from recbench.arrays import Array
from recbench.data.events import Scale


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


def clipped(output: Array, scale: Scale | None) -> Array:
    return output if scale is None else np.clip(output, *scale)
