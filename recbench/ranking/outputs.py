"""A model's output, checked."""

import numpy as np

from recbench.arrays import Array
from recbench.contracts.model import Model
from recbench.data.events import Scale
from recbench.data.ratings import Ratings
from recbench.data.rows import Pairs


def predictions(model: Model, pairs: Pairs) -> Array:
    return checked(model.predict(pairs), (len(pairs),)) if len(pairs) else np.empty(0)


def scores(model: Model, users: Array, n_items: int) -> Array:
    return checked(model.scores(users.astype(np.int32)), (len(users), n_items))


def checked(output: object, shape: tuple[int, ...]) -> Array:
    array = np.asarray(output)
    if array.shape != shape:
        raise ValueError(f"the model's output has the shape {array.shape}, not {shape}")
    array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    if not np.isfinite(array).all():
        raise ValueError("the model's output is not finite (NaN or infinity); it may have diverged")
    return array


def rating_scale(model: Model, train: Ratings) -> Scale | None:
    """The scale to clip to, or None where the model's output is no rating."""
    return train.scale if model.output == "rating" and not train.implicit else None


def clipped(output: Array, scale: Scale | None) -> Array:
    return output if scale is None else np.clip(output, *scale)
