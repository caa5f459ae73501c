"""Placing numbers along a chart's axis."""

import math
from collections.abc import Iterable


class Axis:
    """Maps values to positions between `start` and `end`, and offers round ticks."""

    def __init__(
        self, values: Iterable[float], start: float, end: float, *, log: bool = False
    ) -> None:
        self.start, self.end, self.log = start, end, log
        points = [self._scaled(value) for value in values] or [0.0]
        margin = (max(points) - min(points)) * 0.06 or abs(points[0]) * 0.06 or 1
        self.low, self.high = min(points) - margin, max(points) + margin
        if log:
            self.low, self.high = math.floor(self.low), math.ceil(self.high)

    def _scaled(self, value: float) -> float:
        return math.log10(max(value, 1e-3)) if self.log else value

    def __call__(self, value: float) -> float:
        share = (self._scaled(value) - self.low) / (self.high - self.low)
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's position and label."""
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = 1 if self.log else next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        values = [10.0**i if self.log else i * step for i in steps]
        return [(self(value), f"{value:g}") for value in values if not self.log or value >= 1e-3]
