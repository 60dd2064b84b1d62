"""The functions that generated code may call. As in formula/floats.py, NaN means undefined."""

import math
from typing import Any

from mcbound.simulation.native import compiled, inner


@compiled
def times(a: float, b: float) -> float:
    """Return the product, in which 0 times inf is 0."""
    product = a * b
    return 0.0 if product != product and a == a and b == b else product


@compiled
def truth(holds: bool, a: float, b: float) -> float:
    """Return a comparison of a and b as a number."""
    return math.nan if a != a or b != b else 1.0 if holds else 0.0


@compiled
def least(a: float, b: float) -> float:
    """Return the minimum."""
    return a if a <= b or a != a else b


@compiled
def logaddexp(a: float, b: float) -> float:
    """Return log(exp a + exp b)."""
    if a == b:
        return a + math.log(2.0)
    small = math.exp(-abs(a - b))
    # log is twice as fast as log1p, and this far from 1 it loses only three digits.
    return (a if a > b else b) + (math.log(1.0 + small) if small > 1e-3 else math.log1p(small))


@compiled
def log_phi(x: float) -> float:
    """Return the logarithm of the normal distribution function."""
    if x > 3.0:
        return math.log1p(-0.5 * math.erfc(x * math.sqrt(0.5)))
    if x > -35.0:
        return math.log(0.5 * math.erfc(-x * math.sqrt(0.5)))
    r = 1.0 / (x * x)
    return -0.5 * x * x - math.log(-x * math.sqrt(2 * math.pi)) + math.log1p(r * (-1 + r * (3 + r * (105 * r - 15))))


@compiled
def digamma(x: float) -> float:
    """Return the derivative of log |gamma|."""
    total = 0.0
    if x < 0.0:
        total, x = -math.pi / math.tan(math.pi * x), 1.0 - x
    while x < 12.0:
        total, x = total - 1.0 / x, x + 1.0
    r = 1.0 / (x * x)
    return total + math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))


@inner
def _pivot(x: Any, at: int, n: int, k: int) -> float:
    """Bring the largest entry of column k to the diagonal, and return the sign of the exchange."""
    best = k
    for i in range(k + 1, n):
        if abs(x[at + i * n + k]) > abs(x[at + best * n + k]):
            best = i
    for j in range(k, n + 1):
        a, b = (at + k * n + j, at + best * n + j) if j < n else (at + n * n + k, at + n * n + best)
        x[a], x[b] = x[b], x[a]
    return 1.0 if best == k else -1.0


@compiled
def eliminate(x: Any, at: int, n: int) -> float:
    """Solve in place the system at x[at:], a matrix by rows and then a right side. Return the log determinant."""
    right, total, sign = at + n * n, 0.0, 1.0
    for k in range(n):
        sign *= _pivot(x, at, n, k)
        pivot = x[at + k * n + k]
        total, sign = total + math.log(abs(pivot)), sign if pivot > 0 else -sign
        if pivot == 0:
            for i in range(n):
                x[right + i] = math.nan
            return math.nan
        for i in range(k + 1, n):
            share = x[at + i * n + k] / pivot
            if share != 0:
                for j in range(k + 1, n):
                    x[at + i * n + j] -= share * x[at + k * n + j]
                x[right + i] -= share * x[right + k]
    for k in range(n - 1, -1, -1):
        for j in range(k + 1, n):
            x[right + k] -= x[at + k * n + j] * x[right + j]
        x[right + k] /= x[at + k * n + k]
    return total if sign > 0 else math.nan
