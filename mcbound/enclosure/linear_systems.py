"""Gaussian elimination on intervals, for many matrices at once.

Each step encloses the same step on every matrix within the intervals. So where no pivot may be 0, all those
matrices are regular, and the results hold for each. Elsewhere the results are undefined. Rows are never exchanged,
which suits positive definite matrices.
"""

import math
from collections.abc import Sequence

import numpy as np

from mcbound.numerics.interval import Interval


def _eliminated(entries: Sequence[Interval]) -> list[Interval]:
    """The rows of the triangular system, each from its pivot on. The entries are those of a `solve` or `logdet`."""
    n, shape = math.isqrt(len(entries)), np.broadcast_shapes(*(end.shape for x in entries for end in (x.lo, x.hi)))
    order = np.column_stack([np.arange(n * n).reshape(n, n), np.arange(n * n, len(entries)).reshape(n, -1)])
    spread = [x.broadcast(shape) for x in entries]
    block, rows = Interval(np.array([x.lo for x in spread]), np.array([x.hi for x in spread]))[order], []
    for _ in range(n):
        rows.append(block[0])
        block = block[1:, 1:] - block[1:, :1] / block[0, 0] * block[:1, 1:]
    return rows


def log_determinant(*entries: Interval) -> Interval:
    """Enclose a `logdet`, which is defined where the determinant is shown to be positive."""
    pivots = [row[0] for row in _eliminated(entries)]
    total = sum((abs(pivot).log().only((pivot.lo > 0) | (pivot.hi < 0)) for pivot in pivots), Interval(0.0))
    return total.only(np.sum([pivot.hi < 0 for pivot in pivots], axis=0) % 2 == 0)


def solution(entries: Sequence[Interval]) -> list[Interval]:
    """Enclose each entry of a `solve`."""
    found: list[Interval] = []
    for row in reversed(_eliminated(entries)):
        known = sum((row[k + 1] * x for k, x in enumerate(found)), Interval(0.0))
        found.insert(0, (row[-1] - known) / row[0])
    # The first entry depends on all the others.
    return [x.only(found[0].defined) for x in found]
