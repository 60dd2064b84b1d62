"""Iterative solves of linear systems that share one allowance of work."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import bicgstab, gcrotmk

from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import step_seconds

_CYCLE = 20


class Krylov:
    """SciPy's solvers, held to a number of seconds in all, for a matrix whose product takes so many operations."""

    def __init__(self, size: int, operations: float, seconds: float) -> None:
        self.steps = min(seconds / step_seconds(size, operations), 1000.0 + 100 * size)
        """The products that are left."""

    def _spend(self, steps: float) -> None:
        self.steps -= steps

    @np.errstate(all="ignore")
    def solve(self, matrix: Any, source: Floats, tolerance: float) -> Floats:
        """The best solution found: the caller checks its residual.

        BiCGSTAB is the quicker, but may break down; GCROT takes over then, and its residual only falls.
        """
        scale = float(np.linalg.norm(source))
        if not 0 < scale < np.inf:
            return source
        source = source / scale
        most = max(1, int(min(self.steps / 6, 200 + 20 * np.sqrt(len(source)))))
        x, _ = bicgstab(matrix, source, rtol=tolerance, maxiter=most, callback=lambda _: self._spend(3))
        residual = np.linalg.norm(matrix @ x - source)
        if not residual <= 10 * tolerance:
            start = x if residual < 1 else None
            most = max(1, int(min(self.steps / (8 * _CYCLE), 50 + np.sqrt(len(source)))))
            x, _ = gcrotmk(
                *(matrix, source, start),
                rtol=tolerance,
                maxiter=most,
                m=_CYCLE,
                callback=lambda _: self._spend(4 * _CYCLE),
            )
        return np.asarray(x * scale)
