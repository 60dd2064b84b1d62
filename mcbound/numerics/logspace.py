"""Sums of nonnegative numbers held as logarithms, so that no range is too wide. -inf stands for 0."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints

_RUN = 16
"""A scan this short is added up in order."""


def log_add(a: Any, b: Any) -> Floats:
    """log(e^a + e^b). On long arrays NumPy's own is scalar code, several times slower than this."""
    with np.errstate(invalid="ignore", under="ignore"):
        if np.size(a) < 256:
            return np.asarray(np.logaddexp(a, b))
        top: Floats = np.maximum(a, b)
        rest = np.minimum(a, b)
        rest -= top
        # The floor absorbs the NaN of -inf - -inf, and keeps slow subnormals away.
        np.fmax(rest, -100.0, out=rest)
        top += np.log1p(np.exp(rest, out=rest), out=rest)
        return top


def log_cumsum(logs: Floats, axis: int = -1) -> Floats:
    """The logs of the running sums, each from a tree of at most `scan_depth` additions (Brent and Kung).

    NumPy's logaddexp.accumulate adds in order, so its bound on rounding would grow with the length, not with its log.
    """
    return _scan(np.asarray(logs, dtype=np.float64).swapaxes(axis, 0)).swapaxes(0, axis)


def _scan(logs: Floats) -> Floats:
    if len(logs) <= _RUN and logs.size < 1024:
        return np.logaddexp.accumulate(logs)
    sums = np.empty_like(logs)
    sums[:1] = logs[:1]
    if len(logs) > 1:
        sums[1::2] = pairs = _scan(log_add(logs[:-1:2], logs[1::2]))
        sums[2::2] = log_add(pairs[: (len(logs) - 1) // 2], logs[2::2])
    return sums


def scan_depth(count: int) -> int:
    """The most additions that an entry passes through in a `log_cumsum` of this length."""
    return count if count <= _RUN else 2 + scan_depth(count // 2)


def magnitude(logs: Floats) -> float:
    """The largest absolute value among the logs of positive numbers."""
    least = np.min(logs, initial=0.0)
    if least == -np.inf:
        least = np.min(logs, initial=0.0, where=logs > -np.inf)
    return float(max(np.max(logs, initial=0.0), -least))


def log_error(steps: float, largest: float) -> float:
    """The absolute error of a log after so many sums and products, with no log past `largest` in size.

    A step rounds its result once, and a sum's exp and log1p lose under 2 LIBM. A sum passes on
    the larger of its operands' errors, and a product both: count the steps accordingly.
    """
    return steps * (0.51 * EPS * largest + 2 * LIBM)


def log_cumsum_error(logs: Floats) -> float:
    """A bound on the absolute error of every finite entry of `log_cumsum(logs)`, along any axis."""
    return log_error(scan_depth(logs.size), magnitude(logs) + math.log1p(logs.size))


def log_sum(logs: Floats) -> float:
    """The log of the sum. SciPy's logsumexp takes 25 times as long on 20 terms, and 3 times on a million."""
    top = float(np.max(logs, initial=-np.inf))
    return top + math.log(np.exp(logs - top).sum()) if math.isfinite(top) else top


def log_sum_by(groups: Ints, logs: Floats, count: int) -> Floats:
    """The log of each group's sum, for the groups 0 to count - 1. An empty group gives -inf."""
    top = np.full(count, -np.inf)
    np.maximum.at(top, groups, logs)
    top[~np.isfinite(top)] = 0.0
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.bincount(groups, np.exp(logs - top[groups]), count)) + top)


def running_sums(steps: Floats, error: float, total: Callable[[Ints], Ints] = np.cumsum) -> tuple[Floats, float]:
    """The running sums of steps that each have this error, less the largest sum, and the error of each.

    `total` forms running sums of integers. The steps are summed as integers, so rounding does not build up.
    """
    unit = 2.0 ** (np.frexp(np.abs(steps).sum() + 1)[1] - 61)
    bulk = np.rint(steps / unit)
    rest = np.rint((steps - bulk * unit) / unit * 2.0**30)
    depth = int(total(np.ones(len(steps), np.int64)).max())
    coarse = total(bulk.astype(np.int64))
    sums = ((coarse - coarse.max()) + total(rest.astype(np.int64)) * 2.0**-30) * unit
    return sums, depth * (error + EPS * magnitude(steps) + unit * 2.0**-30) + 2 * EPS * magnitude(sums)
