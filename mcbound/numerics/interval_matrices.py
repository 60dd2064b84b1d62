"""Products, inverses, norms and eigenvalue bounds for dense matrices of intervals.

A float product of n terms, in any order, errs by under n EPS times the product of the sizes. So BLAS does the work,
on midpoints and radii. Entries below FAINT move into the radius: no product then underflows, which would be slow too.
"""

import math
from typing import Any

import numpy as np

from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, down, up

FAINT = 1e-150


def transposed(a: Interval) -> Interval:
    """Return the transpose."""
    return Interval(a.lo.T, None if a.hi is a.lo else a.hi.T)


def flushed(a: Any) -> Floats:
    """Return the array with 0 for each entry below FAINT."""
    return np.where(np.abs(a) < FAINT, 0.0, a)


def split(a: Interval) -> tuple[Floats, Floats]:
    """Return midpoints and radii that hold the intervals. No radius is below FAINT."""
    middle = flushed(a.mid)
    return middle, np.maximum(a.hi - middle, middle - a.lo) * (1 + 4 * EPS) + FAINT


@np.errstate(all="ignore")
def product(a: Interval, b: Interval) -> Interval:
    """Enclose the product of a matrix or a vector with another."""
    (left, left_radius), (right, right_radius) = split(a), split(b)
    slack, size = (len(right) + 4) * EPS, np.abs(right)
    middle = left @ right
    radius = up(np.abs(left) @ (right_radius + slack * size) + left_radius @ (size + right_radius), 2 * slack)
    return Interval(down(middle - radius), up(middle + radius))


@np.errstate(all="ignore")
def length(a: Floats) -> float:
    """Return at least the root of the sum of the squares of all entries, or inf if one is NaN."""
    found = float(up(np.sqrt(np.square(np.abs(a) + FAINT).sum()), (a.size + 4) * EPS))
    return math.inf if math.isnan(found) else found


@np.errstate(all="ignore")
def norm(a: Interval) -> float:
    """Return at least the 2-norm of every matrix or vector within the intervals."""
    sizes = abs(a).hi
    if sizes.ndim == 1 or length(sizes) == math.inf:
        return length(sizes)
    by_sums = np.sqrt(sizes.sum(axis=0).max()) * np.sqrt(sizes.sum(axis=1).max())
    return min(length(sizes), float(up(by_sums, (sum(sizes.shape) + 4) * EPS)))


@np.errstate(all="ignore")
def inverse(a: Interval) -> Interval | None:
    """Enclose the inverse, or return None if a matrix within the intervals may be singular.

    With R about the inverse X and E = I - RA, X = R + EX. So no entry in a column of X passes the greatest in that
    of R over 1 - |E|, where |E| is the greatest sum of sizes in a row.
    """
    try:
        rough = flushed(np.linalg.inv(a.mid))
    except np.linalg.LinAlgError:
        return None
    rows = abs(np.eye(len(rough)) - product(Interval(rough), a)).sum(axis=1).hi
    if not rows.max() < 0.5:
        return None
    return Interval.around(rough, up(2 * np.outer(rows, np.abs(rough).max(axis=0))))


@np.errstate(all="ignore")
def least_eigenvalue(a: Interval, shift: float) -> float:
    """Return at most the least eigenvalue of every symmetric matrix within the intervals.

    It is a little below `shift` if that is below the eigenvalue, and else -inf: A - shift I is LL' and a residual.
    """
    lowered = a - Interval(shift * np.eye(len(a.lo)))
    try:
        factor = Interval(np.linalg.cholesky(flushed(lowered.mid)))
    except np.linalg.LinAlgError:
        return -math.inf
    found = float((Interval(shift) - norm(lowered - product(factor, transposed(factor)))).lo)
    return -math.inf if math.isnan(found) else found
