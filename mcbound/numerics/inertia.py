"""Proved bounds on one eigenvalue of a symmetric matrix A.

If ||A - sI - L D L'|| <= δ, with L invertible, and D has k negative eigenvalues, then A has at most k
eigenvalues below s - δ and at least k below s + δ: Sylvester's law of inertia, then Weyl's inequality.
The factorisation is not trusted. δ is its computed residual, plus the rounding in computing that.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import eigvalsh, ldl
from scipy.sparse import csr_array, diags_array, issparse

from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.budget import Budget
from mcbound.numerics.eigen import DENSE, lowest, norm_bound, shifted
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.ordering import Factors, Ordering, Price, Sparse

_CHECKED_LU = Price(2e-6, 3e-7, 2.5e-9, 130)
_TRIES = 6

Inertia: TypeAlias = Callable[[float], tuple[int, float]]
"""From a shift to k and δ."""


def _norm(apply: Callable[[Floats], Floats], size: int) -> float:
    """A bound on the spectral radius of a nonnegative matrix, by Collatz and Wielandt."""
    weights, best = np.ones(size), math.inf
    for _ in range(4):
        image = apply(weights)
        ratio = float(np.max(image / weights))
        if not math.isfinite(ratio):
            break
        best = min(best, ratio)
        weights = image / (image.max() + 1e-300) + 1e-6
    return best * (1 + 8 * (size + 2) * EPS) + 1e-290


def _delta(matrix: Any, lower: Any, middle: Sparse, terms: Any) -> float:
    """A bound on ||matrix - lower middle lower'||, where row i of `lower` has terms[i] entries.

    Entry (i, j) of the product sums at most min(terms[i], 2 terms[j]) <= sqrt(2 terms[i] terms[j]) products.
    """
    size = matrix.shape[0]
    residual = abs(lower @ (middle @ lower.T) - matrix)
    lower, middle, scale = abs(lower), abs(middle), np.sqrt(terms + 3.0)
    computed = _norm(lambda x: (residual @ x + residual.T @ x) / 2, size)
    rounding = _norm(lambda x: scale * (lower @ (middle @ (lower.T @ (scale * x)))), size)
    return computed * (1 + 2 * EPS) + EPS * (0.75 * rounding + float(np.abs(matrix.diagonal()).max()))


def _sparse_inertia(matrix: Sparse, ordering: Ordering, shift: float) -> tuple[int, float]:
    try:
        factors = Factors(shifted(matrix, shift), ordering.order)
    except RuntimeError:
        return 0, math.inf
    lower, pivots, permuted = csr_array(factors.lu.L), factors.lu.U.diagonal(), factors.matrix
    del factors
    # Whatever the solver did, the residual decides. L is triangular with a unit diagonal.
    delta = _delta(permuted, lower, csr_array(diags_array(pivots)), np.diff(lower.indptr))
    return int(np.count_nonzero(pivots < 0)), delta


def _dense_inertia(matrix: Floats, shift: float) -> tuple[int, float]:
    matrix = matrix - shift * np.eye(len(matrix))
    lower, middle, _ = ldl(matrix, check_finite=False)
    diagonal, beside = middle.diagonal(), middle.diagonal(1)
    pairs = np.flatnonzero(beside)
    # Bunch and Kaufman's 2 x 2 blocks have negative determinants, so one eigenvalue of each sign.
    if not np.all(np.abs(diagonal[pairs] / beside[pairs] * (diagonal[pairs + 1] / beside[pairs])) < 0.9):
        return 0, math.inf
    negative = len(pairs) + np.count_nonzero(np.delete(diagonal, np.append(pairs, pairs + 1)) < 0)
    return int(negative), _delta(matrix, lower, csr_array(middle), np.count_nonzero(lower, axis=1))


def _choose(matrix: Any, job: Budget) -> Inertia | None:
    size = matrix.shape[0]
    what = f"the proof of an eigenvalue bound on {size:,} states"
    dense = (8e-11 * size**3 + 6e-8 * size**2, 6e-8 * size**2)
    if issparse(matrix) and size > DENSE:
        ordering = Ordering(matrix)
        if job.effort_for(*ordering.least_cost(_CHECKED_LU)) < job.effort_for(*dense):
            cost = ordering.cost(_CHECKED_LU, job)
            if job.effort_for(*cost) < job.effort_for(*dense):
                affordable = job.affords(what, *cost)
                return (lambda shift: _sparse_inertia(matrix, ordering, shift)) if affordable else None
    if not job.affords(what, *dense):
        return None
    array = matrix.toarray() if issparse(matrix) else matrix
    return lambda shift: _dense_inertia(array, shift)


def _estimate(matrix: Any, index: int, job: Budget) -> float | None:
    if not issparse(matrix) or matrix.shape[0] <= DENSE:
        return float(eigvalsh(matrix.toarray() if issparse(matrix) else matrix)[index])
    known: list[Floats] = []
    while (pair := lowest(matrix, known, job)) is not None and len(known) < index:
        known.append(pair.vector)
    return None if pair is None else pair.value


def _end(inertia: Inertia, index: int, estimate: float, margin: float, side: int) -> float:
    """side times a bound from above (side 1) or below (side -1).

    Too near the eigenvalue the count may be wrong, or a small pivot may swell δ: then stand further off.
    """
    best = math.inf
    for _ in range(_TRIES):
        shift = estimate + side * margin
        negative, delta = inertia(shift)
        if (negative > index) == (side > 0) and math.isfinite(delta):
            best = min(best, float(up(side * shift + delta)))
            if delta <= max(10 * margin, 1e-6 * abs(estimate)):
                break
            margin = max(4 * margin, math.sqrt(margin * delta))
        else:
            margin *= 30
        if side * estimate + margin >= best:
            break
    return best


@np.errstate(all="ignore")
def enclose_eigenvalue(
    matrix: Any,
    index: int,
    estimate: float | None,
    radius: float,
    job: Budget,
    sides: tuple[bool, bool] = (True, True),
) -> tuple[float, float]:
    """Bounds on the index-th lowest eigenvalue, from 0, of every symmetric matrix within `radius` of this one.

    The matrix is sparse or dense, and the radius is in the 2-norm. `estimate` is only a hint. An end is
    infinite if it could not be proved, or if `sides` does not ask for it: each costs a factorisation.
    """
    sparse = issparse(matrix)
    matrix = csr_array(matrix, dtype=float) if sparse else np.asarray(matrix, dtype=float)
    largest = float(np.max(np.abs(matrix.data if sparse else matrix), initial=0.0))
    if not (math.isfinite(largest) and math.isfinite(radius) and index < matrix.shape[0]):
        return -math.inf, math.inf
    # A power of two scales exactly, but for underflow, which δ covers.
    unit = 2.0 ** min(max(math.frexp(largest)[1], -1000), 1000)
    matrix = matrix * (1 / unit)
    norm = norm_bound(matrix)
    if (matrix != matrix.T).sum():
        # The symmetric part is as near as the matrix itself to every symmetric matrix.
        radius = float(up(radius + EPS * norm * unit))
        matrix = (matrix + matrix.T) / 2
    inertia = _choose(matrix, job)
    if inertia is None:
        return -math.inf, math.inf
    ends = {side: math.inf for side, wanted in zip((-1, 1), sides, strict=True) if wanted}
    hinted = estimate is not None and math.isfinite(estimate / unit)
    for hint in [estimate, None] if hinted else [None]:
        centre = _estimate(matrix, index, job) if hint is None else hint / unit
        if centre is not None:
            margin = max(abs(centre) * (1e-10 if matrix.shape[0] <= DENSE else 1e-7), 16 * EPS * norm, 1e-200)
            ends |= {
                side: _end(inertia, index, centre, margin, side) for side in ends if ends[side] == math.inf
            }
        if math.inf not in ends.values():
            break
    lower, upper = (float((Interval(ends.get(side, math.inf)) * unit + radius).hi) for side in (-1, 1))
    return -lower, upper
