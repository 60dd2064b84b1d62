"""An exact sampler for each standard family of formula/families.py.

They draw from a *stream*, one 64-bit word that SplitMix64 advances. Two runs that set it alike have common random
numbers, and each method is one whose draw then moves little when its shapes do.
"""

import math
from typing import Any

import numpy as np

from mcbound.formula import families
from mcbound.numerics.arrays import Floats
from mcbound.simulation.native import compiled, inner

FAMILIES = (
    families.NORMAL,
    families.UNIFORM,
    families.GAMMA,
    families.BETA,
    families.STUDENT,
    families.BINOMIAL,
    families.POISSON,
    families.CATEGORICAL,
)
NORMAL, UNIFORM, GAMMA, BETA, STUDENT, BINOMIAL, POISSON, CATEGORICAL = range(8)

TINY, NEARLY_ONE = 1e-300, 1 - 2.0**-53
"""A continuous draw never lies at an end of its support, so one that would round to an end stops here."""
_SMALL_MEAN = 24.0


@inner
def unit(stream: Any) -> float:
    """Return a draw from the open interval (0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((z ^ (z >> np.uint64(31))) >> np.uint64(12)) + 0.5) * 2.0**-52


@compiled
def _normal(stream: Any) -> float:
    """By Marsaglia's polar method."""
    while True:
        u, v = 2 * unit(stream) - 1, 2 * unit(stream) - 1
        square = u * u + v * v
        if square < 1:
            return u * math.sqrt(-2 * math.log(square) / square)


@compiled
def _gamma(a: float, stream: Any) -> float:
    """By the method of Marsaglia and Tsang, for a shape of at least 1."""
    d = a - 1 / 3
    c = 1 / (3 * math.sqrt(d))
    while True:
        z, u = _normal(stream), unit(stream)
        t = c * z
        if t <= -1:
            continue
        rise = t * (3 + t * (3 + t))
        if u < 1 - 0.0331 * z**4:
            return d * (1 + t) ** 3
        # The series is what is left once the large terms have cancelled.
        level = -0.75 * d * t**4 * (1 - 0.8 * t) if abs(t) < 1e-4 else 0.5 * z * z + d * (3 * math.log1p(t) - rise)
        if math.log(u) < level:
            return d * (1 + t) ** 3


@compiled
def _log_gamma(a: float, stream: Any) -> float:
    """The logarithm of a gamma draw, which does not underflow at a tiny shape."""
    return math.log(unit(stream)) / a + math.log(_gamma(a + 1, stream))


@compiled
def _beta(a: float, b: float, stream: Any) -> float:
    if min(a, b) < 1:
        return 1 / (1 + math.exp(_log_gamma(b, stream) - _log_gamma(a, stream)))
    return 1 / (1 + _gamma(b, stream) / _gamma(a, stream))


@compiled
def _binomial(n: float, p: float, stream: Any) -> float:
    """The order statistic near n p of n uniforms is a beta draw, and leaves a count with a far smaller mean."""
    total, sign, u = 0.0, 1.0, unit(stream)
    while True:
        if p > 0.5:
            total, sign, p, u = total + sign * n, -sign, 1 - p, 1 - u
        if n * p < _SMALL_MEAN:
            break
        k = np.floor(n * p)
        split = _beta(k, n + 1 - k, stream)
        if split <= p:
            total, n, p = total + sign * k, n - k, (p - split) / (1 - split)
        else:
            n, p = k - 1, p / split
    k, mass, odds = 0.0, math.exp(n * math.log1p(-p)), p / (1 - p)
    while u > mass > 0 and k < n:
        u, mass, k = u - mass, mass * odds * (n - k) / (k + 1), k + 1
    return total + sign * k


@compiled
def _poisson(mean: float, stream: Any) -> float:
    """The time of the kth arrival is a gamma draw, and leaves a count with a far smaller mean."""
    total = 0.0
    while mean >= _SMALL_MEAN:
        k = np.floor(mean)
        time = _gamma(k, stream)
        if time > mean:
            return float(total + _binomial(k - 1, mean / time, stream))
        total, mean = total + k, mean - time
    k, mass, u = 0.0, math.exp(-mean), unit(stream)
    while u > mass > 0:
        u, mass, k = u - mass, mass * mean / (k + 1), k + 1
    return total + k


@compiled
def pick(weights: Floats, first: int, last: int, stream: Any) -> float:
    """Return an index from `first` to `last`, by its weight, or NaN if they have none."""
    total, found = 0.0, math.nan
    for k in range(first, last + 1):
        total += weights[k]
    left = unit(stream) * total
    for k in range(first, last + 1):
        if weights[k] > 0:
            left, found = left - weights[k], float(k)
            if left < 0:
                break
    return found


@compiled
def standard(family: int, shapes: Floats, stream: Any) -> float:
    """Return a draw from a family."""
    if family == NORMAL:
        return _normal(stream)
    if family == UNIFORM:
        return unit(stream)
    a = shapes[0]
    if family == GAMMA:
        return max(_gamma(a, stream) if a >= 1 else math.exp(_log_gamma(a, stream)), TINY)
    if family == BETA:
        return min(max(_beta(a, shapes[1], stream), TINY), NEARLY_ONE)
    if family == STUDENT:
        return _normal(stream) * math.exp(0.5 * (math.log(a / 2) - _log_gamma(a / 2, stream)))
    if family == BINOMIAL:
        return _binomial(a, shapes[1], stream)
    return _poisson(a, stream) if family == POISSON else pick(shapes, 0, len(shapes) - 1, stream)
