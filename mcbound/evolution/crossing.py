"""The one search on time: when a falling distance first comes below a level."""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

Steps: TypeAlias = int | Fraction
"""A time, in steps of the chain or of its uniformised chain."""

RESOLUTION = 2**44
"""A time is located to one part in this."""


def stride(time: int) -> int:
    """Return a power of two to go on by: a small part of the way so far, while overshooting could be dear."""
    return 1 << max(0, time.bit_length() - (3 if time < 2**30 else 1))


def first_time_below(
    distance: Callable[[Steps], float],
    level: float,
    continuous_time: bool,
    start: int = 0,
    advance: Callable[[int], int | None] = lambda time: time + stride(time),
) -> Steps | None:
    """Return the first time from `start` on at which a falling distance is below the level.

    `advance` gives the next time to try, or None to give up, and the result is then None.

    >>> first_time_below(lambda time: 0.5**time, 0.01, continuous_time=False)
    7
    """
    low, high = None, start
    while distance(high) >= level:
        if (later := advance(high)) is None:
            return None
        low, high = high, later
    if low is None:
        return high
    while high - low > max(1, high // RESOLUTION):
        # Powers of two are the spans that a law can be moved over in one product.
        middle = low + (1 << ((high - low - 1).bit_length() - 1))
        low, high = (low, middle) if distance(middle) < level else (middle, high)
    return _within_a_step(distance, level, low) if continuous_time and high - low == 1 else high


def _within_a_step(distance: Callable[[Steps], float], level: float, low: int) -> Fraction:
    """By false position with the Illinois rule. Importing SciPy's root finders would slow a small report by 0.1 s."""
    ends, gaps, last = [0.0, 1.0], [distance(low) - level, distance(low + 1) - level], None
    for _ in range(60):
        margin = (low + ends[1]) / RESOLUTION
        if ends[1] - ends[0] <= 4 * margin or gaps[0] <= gaps[1]:
            break
        guess = ends[0] + (ends[1] - ends[0]) * gaps[0] / (gaps[0] - gaps[1])
        guess = min(max(guess, ends[0] + margin), ends[1] - margin)
        gap = distance(low + Fraction(guess)) - level
        side = int(gap < 0)
        gaps[1 - side] /= 2 if side == last else 1
        ends[side], gaps[side], last = guess, gap, side
    return low + Fraction(ends[1])
