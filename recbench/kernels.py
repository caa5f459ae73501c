"""Kernels for other kernels to call. Import it inside `fit`: it brings numba with it."""

import numpy as np

from recbench.arrays import Array
from recbench.compute.compiling import kernel


@kernel
def largest(values: Array, count: int) -> Array:
    """The places of the `count` largest float32s, in their own order. Of equals, the first.

    None may be negative. They are then ordered as their bits are, so the bar is found bit by bit.
    """
    bits, bar, above = values.view(np.int32), np.int32(0), 0
    for shift in range(30 if len(bits) > count else -1, -1, -1):
        tried, reaching = np.int32(bar | 1 << shift), 0
        for n in range(len(bits)):
            reaching += bits[n] >= tried
        if reaching >= count:
            bar = tried
        else:
            above = reaching
    places, found, ties = np.empty(count, np.int64), 0, count - above
    for n in range(len(bits)):
        if bits[n] > bar or (bits[n] == bar and ties > 0):
            places[found] = n
            found, ties = found + 1, ties - (bits[n] == bar)
    return places[:found]
