"""Arithmetic on padded vectors that the solvers share."""

import numpy as np

from recbench import Array, kernel
from recbench.lanes import WIDTH, full, load, total


@kernel
def dot(A: Array, a: int, B: Array, b: int) -> np.float32:
    product = full(0)
    for f in range(0, A.shape[1], WIDTH):
        product += load(A, a, f) * load(B, b, f)
    return total(product)  # type: ignore[no-any-return]
