"""Proved bounds on one eigenvalue of a symmetric matrix A, from a factorisation of A - sI.

If ||A - sI - L D L'|| <= δ, with L invertible, and D has k negative eigenvalues, then A has at most k
eigenvalues below s - δ and at least k below s + δ: Sylvester's law of inertia, then Weyl's inequality.
The factorisation is not trusted. δ is its computed residual, plus the rounding in computing that.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import ldl
from scipy.sparse import csr_array, diags_array, eye_array, hstack

from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.band_inertia import band_inertia
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.jit import kernel
from mcbound.numerics.sparse import Factors, Sparse, is_permutation, permuted, shifted

WORTH_A_KERNEL = 3e8
"""From this many operations on, the residual is summed row by row instead of being stored."""

_Arrays: TypeAlias = tuple[Ints, Ints, Floats]


@dataclass(frozen=True, eq=False)
class Shift:
    """A shift s, and the way to factor A - sI. Any shift gives a true bound, and one near the eigenvalue a good one."""

    value: float
    order: Ints | None = None
    """The order in which to eliminate the rows. Without one, the matrix is factored as a dense one."""
    dense_rows: int = 0
    """How many rows at the end of the order are factored as a dense block."""
    banded: bool = False
    """Factor a sparse matrix in its own order instead, by dense blocks as wide as its band."""


def orders(name: str, shifts: Sequence[Shift]) -> tuple[tuple[str, Any], ...]:
    """The order in which the first of the shifts eliminates the rows of the named matrix, if it gives one."""
    return tuple((f"order of elimination of {name}", shift.order) for shift in shifts[:1] if shift.order is not None)


class SymmetricMatrix:
    """Stands for every symmetric matrix within `radius`, in the 2-norm, of a given sparse or dense one.

    It remembers what each shift showed, so that to check a shift which a search has tried costs nothing.
    """

    @np.errstate(all="ignore")
    def __init__(self, matrix: Any, radius: float) -> None:
        self.sparse = not isinstance(matrix, np.ndarray)
        matrix = csr_array(matrix, dtype=float) if self.sparse else np.asarray(matrix, dtype=float)
        largest = float(np.max(np.abs(matrix.data if self.sparse else matrix), initial=0.0))
        self.size: int = matrix.shape[0]
        self.unit: float = 2.0 ** min(max(math.frexp(largest)[1], -1000), 1000)
        """A power of two, which scales exactly but for underflow. δ covers that."""
        self.scaled: Any = matrix * (1 / self.unit)
        self.radius = radius if math.isfinite(largest) and radius >= 0 else math.inf
        transposed = csr_array(self.scaled.T) if self.sparse else self.scaled.T
        if (self.scaled != transposed).sum():
            # The symmetric part is as near as the matrix itself to every symmetric matrix. Forming it rounds once.
            self.scaled = (self.scaled + transposed) / 2
            self.radius = float(up(self.radius + EPS * _norm(abs(self.scaled).__matmul__, self.size) * self.unit))
        self._counts: dict[Shift, tuple[int, float]] = {}

    def enclose(self, index: int, *shifts: Shift) -> tuple[float, float]:
        """Lower and upper bounds on the index-th lowest eigenvalue, from 0. A shift proves one end or none."""
        lower, upper = -math.inf, math.inf
        for shift in shifts if self.radius < math.inf and 0 <= index < self.size else ():
            negative, delta = self.inertia(shift)
            if math.isfinite(delta):
                ends = Interval.around(shift.value / self.unit, delta) * self.unit + Interval(-self.radius, self.radius)
                if negative > index:
                    upper = min(upper, float(ends.hi))
                else:
                    lower = max(lower, float(ends.lo))
        return lower, upper

    def numbers(self, name: str, shifts: Sequence[Shift]) -> tuple[tuple[str, float], ...]:
        """What a reader needs to redo `enclose` at these shifts. `name` is the matrix's."""
        found: list[tuple[str, float]] = [(f"error in {name}", self.radius)]
        for k, shift in enumerate(shifts, 1):
            negative, delta = self.inertia(shift)
            found += [(f"shift {k} of {name}", shift.value), (f"negative pivots at shift {k} of {name}", negative)]
            found += [(f"delta at shift {k} of {name}", delta * self.unit)]
        return tuple(found)

    def inertia(self, shift: Shift) -> tuple[int, float]:
        """The count k of negative pivots at this shift, and δ in units of `unit`. δ is inf if nothing was shown."""
        if shift not in self._counts:
            try:
                self._counts[shift] = self._factor(shift)
            except RuntimeError:  # the solver met a singular matrix
                self._counts[shift] = 0, math.inf
        return self._counts[shift]

    @np.errstate(all="ignore")
    def _factor(self, shift: Shift) -> tuple[int, float]:
        value, order, dense_rows = shift.value / self.unit, shift.order, shift.dense_rows
        if not (abs(value) < 1e100 and self.radius < math.inf):
            return 0, math.inf
        if shift.banded and self.sparse:
            return band_inertia(self.scaled, value)
        if order is None or not self.sparse:
            return _dense_inertia(self.scaled.toarray() if self.sparse else self.scaled, value)
        if not (is_permutation(order, self.size) and 0 <= dense_rows < self.size):
            return 0, math.inf
        if dense_rows:
            return _split_inertia(self.scaled, order, self.size - dense_rows, value)
        return _sparse_inertia(self.scaled, order, value)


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


def _sparse_inertia(matrix: Sparse, order: Ints, shift: float) -> tuple[int, float]:
    factors = Factors(shifted(matrix, shift), order)
    # L is triangular with a unit diagonal. Beyond that, whatever the solver did, the residual decides.
    columns, pivots, matrix = factors.lu.L, factors.lu.U.diagonal(), factors.matrix
    del factors
    operations = float(np.square(np.diff(columns.indptr) - 1.0).sum())
    lower, middle = csr_array(columns), csr_array(diags_array(pivots))
    del columns
    if operations < WORTH_A_KERNEL:
        residual = _residual(matrix, lower, middle)
    else:
        arrays = [(part.indptr, part.indices, part.data) for part in (matrix, lower, lower.tocsc())]
        residual = float(kernel(_residual_sums, operations)(arrays[0], arrays[1], arrays[2], pivots).max())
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
    lu = Factors(first, np.arange(size)).lu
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
