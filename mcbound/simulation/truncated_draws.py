"""Exact draws from a standard family on an interval, however little mass that has.

Each family is log-concave in some coordinate: the log of a gamma, the logit of a beta, the asinh of Student's t. So
one rejection method serves, under an envelope that is flat about the mode and exponential beyond (Devroye, 1986).
"""

import math
from typing import Any

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.simulation.family_draws import (
    BETA,
    BINOMIAL,
    CATEGORICAL,
    GAMMA,
    NEARLY_ONE,
    NORMAL,
    POISSON,
    STUDENT,
    TINY,
    UNIFORM,
    pick,
    standard,
    unit,
)
from mcbound.simulation.native import compiled, inner
from mcbound.simulation.primitives import logaddexp

_UNDERFLOW = 30.0
"""Past this the normal tail is too near the least float to invert."""


@inner
def _tail(z: float) -> float:
    return 0.5 * math.erfc(z * math.sqrt(0.5)) if z < math.inf else 0.0


@compiled
def _normal_between(low: float, high: float, u: float) -> float:
    """By inversion, so that common random numbers bring two runs together. The interval leans to the right."""
    above, beyond = _tail(low), _tail(high)
    p, sign = beyond + u * (above - beyond), 1.0
    if p > 0.5:
        p, sign = _tail(-low) + (1 - u) * (above - beyond), -1.0
    t = math.sqrt(-2 * math.log(p))
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    for _ in range(2):  # Halley's method, from Abramowitz and Stegun's 26.2.23
        step = (_tail(z) - p) * math.sqrt(2 * math.pi) * math.exp(0.5 * z * z)
        z += step / (1 - 0.5 * z * step)
    return sign * z


@compiled
def _coordinate(family: int, a: float, z: float) -> float:
    if family in (GAMMA, BETA):
        return math.log(z) - (math.log1p(-z) if family == BETA else 0.0)
    return math.asinh(z / math.sqrt(a)) if family == STUDENT else z


@compiled
def _fall(family: int, a: float, b: float, mode: float, d: float) -> float:
    """The log density at mode + d, less that at the mode."""
    t = mode + d
    if family == NORMAL:
        return -d * (mode + d / 2)
    if family == GAMMA:
        return a * d - (math.exp(mode) * math.expm1(d) if d < 1 else math.exp(t) - math.exp(mode))
    if family == BETA:
        return -a * (logaddexp(0.0, -t) - logaddexp(0.0, -mode)) - b * (logaddexp(0.0, t) - logaddexp(0.0, mode))
    if family == STUDENT:
        return -a * (logaddexp(t, -t) - logaddexp(mode, -mode))
    factorials = math.lgamma(mode + 1) - math.lgamma(t + 1)
    if family == POISSON:
        return d * math.log(a) + factorials
    return d * math.log(b / (1 - b)) + factorials + math.lgamma(a - mode + 1) - math.lgamma(a - t + 1)


@compiled
def _side(family: int, a: float, b: float, mode: float, room: float) -> tuple[float, float, float]:
    """One side of the envelope: the width of its flat part, the rate at which it then falls, and its tail's mass."""
    sign, room, width = math.copysign(1.0, room), abs(room), min(1.0, abs(room))
    while family < BINOMIAL and width > 0 and _fall(family, a, b, mode, sign * width) < -2:
        width /= 2
    while 0 < width < room and _fall(family, a, b, mode, sign * width) > -0.5:
        width *= 2
    if not 0 < width < room:
        return min(width, room), 1.0, 0.0
    fall = _fall(family, a, b, mode, sign * width)
    return width, -fall / width, math.exp(fall) * width / -fall


@compiled
def _log_concave(family: int, a: float, b: float, low: float, high: float, stream: Any) -> float:
    """A draw in the family's log-concave coordinate. An integer stands for the unit interval about it."""
    pad, mode = 0.5 * (family >= BINOMIAL), 0.0
    if family in (GAMMA, BETA):
        mode = math.log(a) - (math.log(b) if family == BETA else 0.0)
    elif pad:
        mode = np.floor(a if family == POISSON else (a + 1) * b)
    mode = min(max(mode, low), high)
    left, left_rate, left_tail = _side(family, a, b, mode, -abs(mode - low))
    right, right_rate, right_tail = _side(family, a, b, mode, abs(high - mode))
    flat = left + right + 2 * pad
    for _ in range(10_000):
        u, level = unit(stream) * (flat + left_tail + right_tail), 0.0
        d = u - left - pad
        if u > flat:
            sign, width, rate = (1.0, right, right_rate) if u < flat + right_tail else (-1.0, left, left_rate)
            d = width - math.log(unit(stream)) / rate
            d, level = sign * (d + pad), -rate * d
        d = np.rint(d) if pad else d
        if low - mode <= d <= high - mode and math.log(unit(stream)) + level <= _fall(family, a, b, mode, d):
            return mode + d
    return math.nan


@compiled
def truncated(family: int, shapes: Floats, low: float, high: float, stream: Any) -> float:
    """Return a draw between two points of the family's support, or NaN if it has no mass there."""
    if family >= BINOMIAL:
        low, high = np.ceil(low), np.floor(high)
    if not low <= high:
        return math.nan
    if family == UNIFORM:
        return low + (high - low) * unit(stream)
    if family == CATEGORICAL:
        return pick(shapes, int(low), int(high), stream)
    if family == NORMAL and max(low, -high) < _UNDERFLOW and high - low > 1e-3:
        u = unit(stream)
        return -_normal_between(-high, -low, 1 - u) if low < -high else _normal_between(low, high, u)
    z = standard(family, shapes, stream)
    if low <= z <= high:
        return z
    a, b = shapes[0] if len(shapes) else 0.0, shapes[1] if len(shapes) > 1 else 0.0
    if (family == POISSON and a == 0) or (family == BINOMIAL and not 0 < b < 1):
        return math.nan
    t = _log_concave(family, a, b, _coordinate(family, a, low), _coordinate(family, a, high), stream)
    if family == GAMMA and t == t:
        return max(math.exp(t), TINY)
    if family == BETA and t == t:
        return min(max(1 / (1 + math.exp(-t)), TINY), NEARLY_ONE)
    return math.sqrt(a) * math.sinh(t) if family == STUDENT else t
