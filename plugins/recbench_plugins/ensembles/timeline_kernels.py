"""The loops behind the features of time."""

import numpy as np

from recbench import Array, kernel

FAR = 25.0
"""The logarithm of a gap in seconds that stands for there being no such row."""


@kernel
def fading_sums(starts: Array, times: Array, errors: Array, scales: Array) -> Array:
    """For each row, direction and scale: Σw and Σw·error from there on, w = e^(−gap/scale)."""
    sums = np.empty((len(times), 2, len(scales), 2), np.float32)
    for owner in range(len(starts) - 1):
        first, last = starts[owner], starts[owner + 1]
        for row in range(first, last):
            for scale in range(len(scales)):
                weight, weighted = 1.0, errors[row]
                if row > first:
                    fade = _fade(times[row] - times[row - 1], scales[scale])
                    sums[row - 1, 1, scale, 0] = fade  # kept for the way back
                    weight += fade * sums[row - 1, 0, scale, 0]
                    weighted += fade * sums[row - 1, 0, scale, 1]
                sums[row, 0, scale, 0], sums[row, 0, scale, 1] = weight, weighted
        for row in range(last - 1, first - 1, -1):
            for scale in range(len(scales)):
                weight, weighted = 1.0, errors[row]
                if row < last - 1:
                    fade = sums[row, 1, scale, 0]
                    weight += fade * sums[row + 1, 1, scale, 0]
                    weighted += fade * sums[row + 1, 1, scale, 1]
                sums[row, 1, scale, 0], sums[row, 1, scale, 1] = weight, weighted
    return sums


@kernel
def _fade(gap: float, scale: float) -> float:
    if gap == 0:
        return 1.0
    return float(np.exp(-abs(gap) / scale)) if abs(gap) < 20 * scale else 0.0


@kernel
def around_in_time(
    starts: Array,
    times: Array,
    errors: Array,
    values: Array,
    scales: Array,
    sums: Array,
    owners: Array,
    moments: Array,
) -> Array:
    """Each scale's weight and mean error; the rows before and after; the place in the history."""
    extra = 2 * len(scales)
    output = np.zeros((len(owners), extra + 8), np.float32)
    for pair in range(len(owners)):
        first, last, now = starts[owners[pair]], starts[owners[pair] + 1], moments[pair]
        after = first + np.searchsorted(times[first:last], now, side="right")
        for side in range(2):
            row = after - 1 + side
            output[pair, extra + 3 * side] = FAR
            if first <= row < last:
                output[pair, extra + 3 * side] = np.log1p(abs(now - times[row]))
                output[pair, extra + 3 * side + 1] = errors[row]
                output[pair, extra + 3 * side + 2] = values[row]
                for scale in range(len(scales)):
                    fade = _fade(now - times[row], scales[scale])
                    output[pair, 2 * scale] += fade * sums[row, side, scale, 0]
                    output[pair, 2 * scale + 1] += fade * sums[row, side, scale, 1]
        for scale in range(len(scales)):
            output[pair, 2 * scale + 1] /= output[pair, 2 * scale] + 1
            output[pair, 2 * scale] = np.log1p(output[pair, 2 * scale])
        output[pair, extra + 6] = np.log1p(after - first)
        output[pair, extra + 7] = (after - first) / max(last - first, 1)
    return output
