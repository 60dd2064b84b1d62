"""The Lanczos recurrence for the lowest eigenvalue of a symmetric operator, in a few vectors of memory.

SciPy's eigsh takes three times as long on a 30 x 30 x 30 grid, and cannot be resumed once its budget is spent.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.linalg.blas import daxpy, ddot

from mcbound.numerics.arrays import Floats

Apply: TypeAlias = Callable[[Floats], Floats]

_KEPT_ENTRIES = 4e7


def _basis(apply: Apply, size: int, known: Sequence[Floats]) -> Iterator[tuple[Floats, float, float]]:
    """Each basis vector, with its entries of the tridiagonal matrix.

    Only SciPy's BLAS is used: NumPy has threads of its own, and alternating the two is five times slower.
    """

    def deflate(vector: Floats) -> Floats:
        for other in known:
            vector = daxpy(other, vector, a=-ddot(other, vector))
        return vector

    current = deflate(np.random.default_rng(len(known)).standard_normal(size))
    previous, beside = np.zeros(size), math.sqrt(ddot(current, current))
    while math.isfinite(beside):
        current *= 1 / beside
        following = daxpy(previous, apply(current), a=-beside)
        diagonal = float(ddot(current, following))
        following = deflate(daxpy(current, following, a=-diagonal))
        beside = math.sqrt(ddot(following, following))
        if math.isfinite(beside):
            yield current, diagonal, beside
        previous, current = current, following


class Lanczos:
    """Works orthogonally to the `known` orthonormal eigenvectors, and can be resumed.

    The start is random, so that it meets an eigenvector wherever that lives. With `keep`, for an operator
    that is dear to apply, the first basis vectors are stored; otherwise `vector` runs the recurrence again.
    """

    def __init__(self, apply: Apply, size: int, known: Sequence[Floats], keep: bool = False) -> None:
        self._size, self._basis = size, partial(_basis, apply, size, tuple(known))
        self._room = int(_KEPT_ENTRIES / size) if keep else 0
        self._kept: list[Floats] = []
        self._diagonal: list[float] = []
        self._beside: list[float] = []
        self._recurrence = self._basis()
        self.value = math.inf
        self.norm = 0.0
        self.converged = False

    @property
    def steps(self) -> int:
        """The number of steps taken so far."""
        return len(self._diagonal)

    def ritz(self, steps: int) -> tuple[float, Floats]:
        """The lowest Ritz value after so many steps, which is at or above the eigenvalue, and its weights."""
        values, vectors = eigh_tridiagonal(
            self._diagonal[:steps], self._beside[: steps - 1], select="i", select_range=(0, 0)
        )
        return float(values[0]), np.asarray(vectors[:, 0])

    def run(self, steps: float, tolerance: float = 1e-9) -> bool:
        """Whether the residual comes within the relative tolerance, in at most this many steps in all."""
        check = 0
        while not self.converged and self.steps < steps and (found := next(self._recurrence, None)):
            vector, diagonal, beside = found
            if self.steps < self._room:
                self._kept.append(vector)
            self._diagonal.append(diagonal)
            self._beside.append(beside)
            self.norm = max(self.norm, abs(diagonal) + beside)
            floor = 1e-14 * self.norm
            if self.steps >= min(check, steps) or beside <= 1e6 * floor:
                check = self.steps + 1 + self.steps // 12
                self.value, weights = self.ritz(self.steps)
                residual = beside * abs(float(weights[-1]))
                self.converged = residual <= tolerance * abs(self.value) + floor
        return self.converged

    def vector(self) -> Floats:
        """The unit Ritz vector of `value`."""
        whole = len(self._kept) == self.steps
        basis = self._kept if whole else (vector for vector, _, _ in islice(self._basis(), self.steps))
        total = np.zeros(self._size)
        for weight, vector in zip(self.ritz(self.steps)[1], basis, strict=True):
            total = daxpy(vector, total, a=weight)
        return np.asarray(total / np.linalg.norm(total))
