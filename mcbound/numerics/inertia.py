"""Proved bounds on one eigenvalue of a symmetric matrix A.

If ||A - sI - L D L'|| <= δ, with L invertible, and D has k negative eigenvalues, then A has at most k
eigenvalues below s - δ and at least k below s + δ: Sylvester's law of inertia, then Weyl's inequality.
The factorisation is not trusted. δ is its computed residual, plus the rounding in computing that.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import eigvalsh, ldl
from scipy.sparse import csr_array, diags_array, eye_array, hstack

from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.budget import Budget
from mcbound.numerics.eigen import DENSE, lowest, norm_bound, shifted
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.jit import kernel
from mcbound.numerics.ordering import Factors, Ordering, Price, Sparse, permuted

_CHECKED_LU = Price(2e-6, 2e-7, 8e-10, 70)
_CHECKED_HEAD = Price(2e-6, 3e-7, 3e-9, 100)
_WORTH_A_KERNEL = 3e8
_TRIES = 6

_Arrays: TypeAlias = tuple[Ints, Ints, Floats]
Inertia: TypeAlias = Callable[[float], tuple[int, float]]
"""From a shift to k and δ."""


def _is_sparse(matrix: Any) -> bool:
    return not isinstance(matrix, np.ndarray)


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


def _delta(matrix: Any, lower: Any, middle: Sparse, terms: Any, residual: float) -> float:
    """A bound on ||matrix - lower middle lower'||, from its computed value. Row i of `lower` has terms[i].

    Entry (i, j) sums at most min(terms[i], 2 terms[j]) <= sqrt(2 terms[i] terms[j]) products. The matrix's
    diagonal was rounded once, in shifting it.
    """
    size: int = matrix.shape[0]
    lower, middle, scale = abs(lower), abs(middle), np.sqrt(terms + 3.0)
    rounding = _norm(lambda x: scale * (lower @ (middle @ (lower.T @ (scale * x)))), size)
    shifting = float(np.abs(matrix.diagonal()).max())
    return residual * (1 + EPS * (size + 4)) + EPS * (0.75 * rounding + shifting)


def _residual(matrix: Any, lower: Any, middle: Sparse) -> float:
    residual = abs(lower @ (middle @ lower.T) - matrix)
    return _norm(lambda x: (residual @ x + residual.T @ x) / 2, matrix.shape[0])


def _residual_sums(matrix: _Arrays, rows: _Arrays, columns: _Arrays, pivots: Floats) -> Floats:
    """The row sums of |A - L D L'|, given L by rows and by sorted columns. It stores no product."""
    size = len(pivots)
    starts, heads, entries = columns
    sums, row = np.zeros(size), np.zeros(size)
    seen, touched = np.zeros(size, dtype=np.bool_), np.empty(size, dtype=np.int64)
    ends = starts[:-1].copy()
    for i in range(size):
        count = 0
        for p in range(rows[0][i], rows[0][i + 1]):
            k = rows[1][p]
            weight = rows[2][p] * pivots[k]
            ends[k] += 1
            for q in range(starts[k], ends[k]):
                j = np.uint32(heads[q])
                row[j] += weight * entries[q]
                if not seen[j]:
                    seen[j], touched[count] = True, j
                    count += 1
        for p in range(matrix[0][i], matrix[0][i + 1]):
            k = matrix[1][p]
            if k <= i:
                row[k] -= matrix[2][p]
                if not seen[k]:
                    seen[k], touched[count] = True, k
                    count += 1
        for k in touched[:count]:
            sums[i] += abs(row[k])
            sums[k] += abs(row[k]) if k < i else 0.0
            row[k], seen[k] = 0.0, False
    return sums


def _sparse_inertia(matrix: Sparse, ordering: Ordering, shift: float) -> tuple[int, float]:
    try:
        factors = Factors(shifted(matrix, shift), ordering.order)
    except RuntimeError:
        return 0, math.inf
    # L is triangular with a unit diagonal. Beyond that, whatever the solver did, the residual decides.
    lower, pivots, matrix = csr_array(factors.lu.L), factors.lu.U.diagonal(), factors.matrix
    del factors
    middle = csr_array(diags_array(pivots))
    if ordering.operations < _WORTH_A_KERNEL:
        residual = _residual(matrix, lower, middle)
    else:
        arrays = [(part.indptr, part.indices, part.data) for part in (matrix, lower, lower.tocsc())]
        residual = float(kernel(_residual_sums, ordering.operations)(arrays[0], arrays[1], arrays[2], pivots).max())
    return int(np.count_nonzero(pivots < 0)), _delta(matrix, lower, middle, np.diff(lower.indptr), residual)


def _dense_inertia(matrix: Floats, shift: float) -> tuple[int, float]:
    matrix = matrix - shift * np.eye(len(matrix))
    lower, middle, _ = ldl(matrix, check_finite=False)
    diagonal, beside = middle.diagonal(), middle.diagonal(1)
    pairs = np.flatnonzero(beside)
    # Bunch and Kaufman's 2 x 2 blocks have negative determinants, so one eigenvalue of each sign.
    if not np.all(np.abs(diagonal[pairs] / beside[pairs] * (diagonal[pairs + 1] / beside[pairs])) < 0.9):
        return 0, math.inf
    negative = len(pairs) + np.count_nonzero(np.delete(diagonal, np.append(pairs, pairs + 1)) < 0)
    blocks, terms = csr_array(middle), np.count_nonzero(lower, axis=1)
    return int(negative), _delta(matrix, lower, blocks, terms, _residual(matrix, lower, blocks))


def _split_inertia(matrix: Sparse, order: Ints, head: int, shift: float) -> tuple[int, float]:
    """Eliminates the first `head` rows sparsely, and factors their Schur complement S as a dense matrix.

    With H the first columns of L, A = H D H' + diag(0, S) + E. So the negative pivots of the two stages add,
    and δ is the norm of E plus that of the dense stage's residual.
    """
    matrix, size = permuted(shifted(matrix, shift), order), len(order)
    # With the identity in place of the last columns, the solver gives H and then has nothing to do.
    first = csr_array(hstack([matrix[:, :head], eye_array(size, size - head, k=-head)]))
    try:
        lu = Factors(first, np.arange(size)).lu
    except RuntimeError:
        return 0, math.inf
    lower, pivots = csr_array(lu.L[:, :head]), lu.U.diagonal()[:head]
    del lu
    middle = csr_array(diags_array(pivots))
    rest = csr_array(matrix - lower @ (middle @ lower.T))
    schur, top, side = rest[head:, head:].toarray(), abs(rest[:head]), abs(rest[head:, :head])
    del rest
    schur = (schur + schur.T) / 2

    def outside(x: Floats) -> Floats:
        rows = np.concatenate([top @ x, side @ x[:head]])
        columns = top.T @ x[:head] + np.concatenate([side.T @ x[head:], np.zeros(size - head)])
        return np.asarray((rows + columns) / 2)

    # Each entry of S was rounded once in the subtraction, and once in the average.
    residual = _norm(outside, size) + 2 * EPS * float(np.abs(schur).sum(axis=1).max())
    sparse = _delta(matrix, lower, middle, np.diff(lower.indptr), residual)
    if not math.isfinite(sparse):
        return 0, math.inf
    negative, dense = _dense_inertia(schur, 0.0)
    return negative + int(np.count_nonzero(pivots < 0)), float(up(sparse + dense))


def _dense_cost(size: Any) -> tuple[Any, Any]:
    return 8e-11 * size**3 + 6e-8 * size**2, 6e-8 * size**2


def _best_split(counts: Ints) -> tuple[int, tuple[float, float]]:
    """How many rows to eliminate before going dense, and the cost. On an expander the last third fills in."""
    heads, sizes = np.arange(1.0, len(counts)), counts[:-1].astype(float)
    sparse: Any = _CHECKED_HEAD.of(heads, np.cumsum(sizes), np.cumsum(sizes**2))  # type: ignore[arg-type]
    seconds, gigabytes = np.add(sparse, _dense_cost(len(counts) - heads))
    best = int(seconds.argmin())
    return best + 1, (float(seconds[best]), float(gigabytes[best]))


def _choose(matrix: Any, job: Budget) -> Inertia | None:
    """The cheapest factorisation, if the job affords it. Each use of it shows in the progress line."""
    size = matrix.shape[0]
    what = f"the proof of an eigenvalue bound on {size:,} states"

    def dense(shift: float) -> tuple[int, float]:
        return _dense_inertia(matrix.toarray() if _is_sparse(matrix) else matrix, shift)

    plans: list[tuple[tuple[float, float], Inertia]] = [(_dense_cost(size), dense)]
    if _is_sparse(matrix) and size > DENSE:
        ordering = Ordering(matrix)
        if job.effort_for(*ordering.least_cost(_CHECKED_LU)) < job.effort_for(*_dense_cost(size)):
            plans.append((ordering.cost(_CHECKED_LU, job), partial(_sparse_inertia, matrix, ordering)))
        if ordering.counts is not None and ordering.operations >= _WORTH_A_KERNEL:
            head, cost = _best_split(ordering.counts)
            plans.append((cost, partial(_split_inertia, matrix, ordering.order, head)))
    # The quickest of those that fit, or else the one that asks for the least effort.
    cost, inertia = min(plans, key=lambda plan: (max(job.effort_for(*plan[0]), job.effort), plan[0][0]))
    if not job.affords(what, *cost):
        return None
    tries = itertools.count(1)

    def shown(shift: float) -> tuple[int, float]:
        job.stage(f"{what}, factorisation {next(tries)} (about {math.ceil(cost[0])} s)")
        return inertia(shift)

    return shown


def _estimate(matrix: Any, index: int, job: Budget) -> float | None:
    if not _is_sparse(matrix) or matrix.shape[0] <= DENSE:
        return float(eigvalsh(matrix.toarray() if _is_sparse(matrix) else matrix)[index])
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
    matrix: Any, index: int, estimate: float | None, radius: float, job: Budget, sides: tuple[bool, bool] = (True, True)
) -> tuple[float, float]:
    """Bound the index-th lowest eigenvalue, from 0, of every symmetric matrix within `radius` of this one.

    The matrix is sparse or dense, and the radius is in the 2-norm. `estimate` is only a hint. An end is
    infinite if it could not be proved, or if `sides` does not ask for it: each costs a factorisation.
    """
    sparse = _is_sparse(matrix)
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
    # The dearer a factorisation, the further off the first try stands, so that one is enough.
    closeness = 1e-10 if matrix.shape[0] <= DENSE else 1e-7 if matrix.shape[0] <= 10_000 else 2e-6
    hinted = estimate is not None and math.isfinite(estimate / unit)
    for hint in [estimate, None] if hinted else [None]:
        centre = _estimate(matrix, index, job) if hint is None else hint / unit
        if centre is not None:
            margin = max(abs(centre) * closeness, 16 * EPS * norm, 1e-200)
            ends |= {side: _end(inertia, index, centre, margin, side) for side in ends if ends[side] == math.inf}
        if math.inf not in ends.values():
            break
    lower, upper = (float((Interval(ends.get(side, math.inf)) * unit + radius).hi) for side in (-1, 1))
    return -lower, upper
