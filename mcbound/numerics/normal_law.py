"""Intervals for the standard normal distribution function Phi, by way of Mills' ratio.

With phi the density, Mills' ratio is R(t) = (1 - Phi(t)) / phi(t), the integral of exp(-t u - u^2/2) over u > 0.
Write m_k(t) for that integral with a factor u^k. Then R(a - d) is the sum of m_k(a) d^k / k!, whose terms are all
positive, and integration by parts gives m_1 = 1 - a m_0 and m_(k+1) = k m_(k-1) - a m_k.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from flint import arb, ctx

from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import Interval, down, up

_TERMS, _PER_UNIT, _TABLE_END = 15, 8, 16
_FARTHEST = 1e150
"""Its square is a float."""
_LOG_PEAK = -math.log(2 * math.pi) / 2


@cache
def _coefficients() -> Floats:
    """m_k(a) / k!, in row k, for a = 0, 1/8, ..., 16. The recurrence loses under 200 bits."""
    columns = []
    with ctx.workprec(512):
        for step in range(_TABLE_END * _PER_UNIT + 1):
            a = arb(step) / _PER_UNIT
            m = [(arb.pi() / 2).sqrt() * (a * a / 2).exp() * (a / arb(2).sqrt()).erfc()]
            m.append(1 - a * m[0])
            for k in range(1, _TERMS - 1):
                m.append(k * m[k - 1] - a * m[k])
            assert all(x.rel_accuracy_bits() > 60 for x in m)
            columns.append([float(x / math.factorial(k)) for k, x in enumerate(m)])
    return np.array(columns).T.copy()


def _mills(t: Any) -> Any:
    """R(t) to a relative error of 60 EPS, for t from 0 to _FARTHEST.

    Nothing cancels. Each of the 15 levels rounds at most three times, d included, and a coefficient once.
    """
    near = np.fmin(t, _TABLE_END)
    steps = np.ceil(near * _PER_UNIT).astype(np.intp)
    d = steps / _PER_UNIT - near
    value: Any = 0.0
    for row in _coefficients()[::-1]:
        value *= d
        value += row.take(steps)
    # Taylor's remainder is at most m_15(0) 8^-15 / 15! < 2e-20, and R(16) > 1/17.
    if np.any(t > _TABLE_END):
        # Laplace's fraction R = 1/(t + 1/(t + 2/(t + ...))), cut at 12, errs by a share below 12! / t^24 < 1e-20.
        tail = far = np.maximum(t, _TABLE_END)
        for k in range(12, 0, -1):
            tail = far + k / tail
        value = np.where(t > _TABLE_END, 1 / tail, value)
    return value


def _log_cdf_end(x: Any, toward: Callable[..., Any], away: Callable[..., Any]) -> Any:
    """log Phi(x), rounded in the direction of `toward`."""
    t = np.minimum(np.abs(x), _FARTHEST)
    tail = np.log(_mills(t)) + _LOG_PEAK - t * t / 2
    # This is log Phi(-t), at least 0.69 in size. Only log R < 0.23 can be positive, so the terms' sizes add up to
    # under twice that of their sum, and R's error counts less than 87 EPS.
    error = 100 * EPS + 4 * LIBM
    if toward is down:
        tail = np.where((t < _FARTHEST) | (x > 0), tail, -np.inf)
    rest = np.maximum(away(np.exp(away(tail, error)), LIBM), 0.0)
    return np.where(x > 0, toward(np.log1p(-rest), LIBM), toward(tail, error))


@np.errstate(all="ignore")
def log_cdf(x: Interval) -> Interval:
    """Enclose log Phi(x), which rises with x."""
    return Interval(_log_cdf_end(x.lo, down, up), np.minimum(_log_cdf_end(x.hi, up, down), 0.0)).only(x.defined)


def cdf(x: Interval) -> Interval:
    """Enclose Phi(x)."""
    return log_cdf(x).exp().clip(np.where(x.lo >= 0, 0.5, 0.0), np.where(x.hi <= 0, 0.5, 1.0))


def erf(x: Interval) -> Interval:
    """Enclose erf(x) = 2 Phi(x sqrt 2) - 1."""
    value = 2.0 * cdf(x * Interval(2.0).sqrt()) - 1.0
    return value.clip(np.where(x.lo >= 0, 0.0, -1.0), np.where(x.hi <= 0, 0.0, 1.0))
