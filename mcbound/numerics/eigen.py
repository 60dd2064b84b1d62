"""The lowest eigenpair of a symmetric matrix, beyond those known, by whichever method costs least.

Small or full matrices go to LAPACK. Others start with Lanczos, which finishes when the eigenvalue stands
apart. If it has not by the time that a factorisation would have cost, it supplies the shift for one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import Budget, allowance, fits, step_seconds
from mcbound.numerics.lanczos import Apply, Lanczos
from mcbound.numerics.ordering import LU, Ordering
from mcbound.numerics.sparse import Factors, Sparse, shifted

DENSE = 300
"""Up to this size a dense method takes milliseconds."""

_FIRST_STEPS = 300
_SOLVES = 300


@dataclass(frozen=True)
class Pair:
    """An eigenvalue, and its eigenvector, which is worked out only if asked for."""

    value: float
    find_vector: Callable[[], Floats]

    @cached_property
    def vector(self) -> Floats:
        """The unit eigenvector."""
        return self.find_vector()


def norm_bound(matrix: Sparse) -> float:
    """Roughly the norm, and not below it."""
    sums = abs(matrix) @ np.ones(matrix.shape[0])
    weights = np.sqrt(sums) + 1e-150
    return float(min(sums.max(), np.max(abs(matrix) @ weights / weights)))


def lowest_of_operator(apply: Apply, size: int, operations: float, known: Sequence[Floats], job: Budget) -> Pair | None:
    """The lowest eigenpair beyond the known vectors, by Lanczos. None if it does not settle within the budget."""
    lanczos = Lanczos(apply, size, known)
    steps = min(allowance(job) / step_seconds(size, operations), 100 + 20 * size)
    return Pair(lanczos.value, lanczos.vector) if lanczos.run(steps) else None


def lowest(matrix: Sparse, known: Sequence[Floats], job: Budget) -> Pair | None:
    """The lowest eigenpair beyond the `known` orthonormal vectors, to a few roundings of the norm, or None."""
    size = matrix.shape[0]
    if size <= DENSE:
        return _lowest_dense(matrix, known)
    lanczos = Lanczos(matrix.__matmul__, size, known)
    step = step_seconds(size, matrix.nnz)
    most = min(allowance(job) / step, 20 * size)
    if not lanczos.run(min(_FIRST_STEPS, most)):
        ordering = Ordering(matrix)
        if not lanczos.run(min(ordering.least_cost(LU)[0] / step, most)):
            cost = ordering.cost(LU, job)
            if not lanczos.run(min(cost[0] / step / 3, most)) and fits(job, *cost):
                pair = _shift_invert(matrix, known, lanczos, ordering, job)
                if pair is not None:
                    return pair
    return Pair(lanczos.value, lanczos.vector) if lanczos.run(most) else None


def _lowest_dense(matrix: Sparse, known: Sequence[Floats]) -> Pair:
    dense = matrix.toarray()
    lift = 3 * norm_bound(matrix)
    for vector in known:
        dense += np.outer(lift * vector, vector)
    values, vectors = eigh(dense, subset_by_index=(0, 0))
    return Pair(float(values[0]), lambda: vectors[:, 0])


def _shift_invert(
    matrix: Sparse, known: Sequence[Floats], rough: Lanczos, ordering: Ordering, job: Budget
) -> Pair | None:
    """Factor just below the eigenvalue. The pivots' signs show whether the shift is in fact below it."""
    size = matrix.shape[0]
    # At the edge of a cluster the error falls as 1/steps^2, so this is three times what is left of it.
    margin = max(rough.ritz((rough.steps + 1) // 2)[0] - rough.value, 1e-11 * rough.norm)
    value = rough.value
    floor = min((float(vector @ (matrix @ vector)) for vector in known[-1:]), default=-np.inf)
    solves = min(_SOLVES, allowance(job) / step_seconds(size, 4 * ordering.entries))
    for _ in range(8):
        shift = max(value - margin, floor - 1e-12 * rough.norm)
        try:
            factors = Factors(shifted(matrix, shift), ordering.order)
        except RuntimeError:
            margin *= 3
            continue
        if factors.pivoted or np.count_nonzero(factors.lu.U.diagonal() < 0) > len(known):
            margin *= 8
            continue
        inverse = Lanczos(lambda x, solve=factors.solve: -solve(x), size, known, keep=True)  # type: ignore[misc]
        if inverse.run(solves):
            vector = inverse.vector()
            return Pair(float(vector @ (matrix @ vector)), vector.copy)
        value = shift - 1 / inverse.value
        margin = max(1 / inverse.value - 1 / inverse.ritz((inverse.steps + 1) // 2)[0], 1e-11 * rough.norm)
        del factors, inverse
    return None
