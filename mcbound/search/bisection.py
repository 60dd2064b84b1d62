"""Geometric bisection, which finds a threshold of any size to a given relative precision."""

import math
from collections.abc import Callable


def bisect(is_low: Callable[[float], bool], low: float, high: float, rel: float) -> tuple[float, float]:
    """A t that passes the test, and just above it one that fails. The two ends are taken on trust, not tested."""
    while low > 0 and low * (1 + rel) < high < math.inf and low < (t := math.sqrt(low) * math.sqrt(high)) < high:
        low, high = (t, high) if is_low(t) else (low, t)
    return low, high
