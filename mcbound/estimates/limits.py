"""The limit of a figure over truncations whose margins double. It is evidence, never a proof."""

import math
from collections.abc import Sequence

from mcbound.estimates.estimate import Estimate

SETTLED = 2e-3


def is_settled(estimate: Estimate) -> bool:
    """Return whether an estimate is infinite, or its error is a small enough share of it."""
    return estimate.value == math.inf or estimate.error <= SETTLED * abs(estimate.value)


def _extrapolate(a: float, b: float, c: float, squares: bool) -> float:
    """Errors that fall as 1/(margin + offset)^2, as at an edge of the essential spectrum, or else geometrically."""
    ratio = (b - a) / (c - b) if c != b else math.inf
    if not 1.2 < ratio < math.inf:
        return c
    if not squares or not 1.5 < ratio < 6:
        return c + (c - b) / (ratio - 1)
    low, high = -0.5, 10.0
    for _ in range(60):
        offset = (low + high) / 2
        u, v, w = (1 / (margin + offset) ** 2 for margin in (1, 2, 4))
        low, high = (offset, high) if (u - v) / (v - w) > ratio else (low, offset)
    return c + (c - b) * w / (v - w)


def limit(values: Sequence[float], squares: bool = False) -> Estimate:
    """Return the limit of values on truncations whose margins double. `squares` is for errors like 1/margin^2."""
    last = values[-1]
    if len(values) == 1 or not all(map(math.isfinite, values[-4:])):
        return Estimate(last, 0.0 if values[-2:] == [math.inf] * 2 else math.inf)
    plain = Estimate(last, abs(last - values[-2]))
    if len(values) == 2 or plain.error <= 1e-9 * abs(last):
        return plain
    best = _extrapolate(values[-3], values[-2], last, squares)
    error = abs(best - last) if best != last else math.inf
    if len(values) > 3:
        error = min(error, abs(best - _extrapolate(values[-4], values[-3], values[-2], squares)))
    found = Estimate(best, max(error, 1e-3 * plain.error))
    return found if found.error < plain.error or not is_settled(plain) else plain


def limit_or_divergence(values: Sequence[float]) -> Estimate:
    """inf, for a figure that gains as much at each doubling as at the one before."""
    if len(values) >= 3:
        first, second = values[-2] - values[-3], values[-1] - values[-2]
        if first > 0.02 * values[-2] and second >= 0.95 * first:
            return Estimate(math.inf, 0.0)
    return limit(values)
