"""The elimination of Grassmann, Taksar and Heyman, on a sparse matrix of rates of any range.

Eliminating state k adds r(i,k) r(k,j) / d(k) to each r(i,j), where the pivot d(k) is the sum of k's remaining
rates. Nothing is subtracted. Each number carries its own exponent, so nothing underflows.

Error. By the matrix-forest theorem, a stationary ratio, a hitting probability or a censored rate is a ratio
of polynomials with positive coefficients, of degree at most one in each state's rates. Changing the rates out
of c states by factors within e^±δ therefore changes it by a factor within e^±2cδ. A step with c neighbours
is exact but for such a change, with δ at most 6 roundings, since the pivot's sum is compensated.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mcbound.numerics import fronts
from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.fill import fill_pattern
from mcbound.numerics.jit import kernel
from mcbound.numerics.ordering import FRONTS, GTH
from mcbound.numerics.sparse import Sparse, is_permutation, permuted

_LOG2 = math.log(2)
_ZERO = -1e300
"""The exponent of 0."""
_DEPTH = 200
_HALVES = np.ldexp(1.0, -np.arange(_DEPTH + 1))
_HALVES[_DEPTH] = 0.0


class Wide(NamedTuple):
    """The numbers mantissa * 2^exponent. Exponents are whole numbers, held as floats."""

    mantissa: Floats
    exponent: Floats

    @staticmethod
    def of(values: Floats) -> "Wide":
        """These floats, exactly."""
        mantissa, exponent = np.frexp(values)
        return Wide(mantissa, np.where(mantissa == 0, _ZERO, exponent))

    @staticmethod
    def exp(logs: Floats) -> "Wide":
        """The numbers with these logs."""
        exponent = np.ceil(logs / _LOG2)
        return Wide(np.exp(np.clip(logs - exponent * _LOG2, -1.0, 1.0)), exponent)

    def times(self, other: "Wide") -> "Wide":
        """The products, entry by entry."""
        return Wide(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def over(self, other: "Wide") -> "Wide":
        """The quotients, entry by entry."""
        return Wide(self.mantissa / other.mantissa, self.exponent - other.exponent)

    def take(self, index: Ints) -> "Wide":
        """The entries at these places."""
        return Wide(self.mantissa[index], self.exponent[index])

    @np.errstate(divide="ignore")
    def logs(self, power: float = 0.0) -> Floats:
        """log |x / 2^power|"""
        return np.asarray(np.log(np.abs(self.mantissa)) + (self.exponent - power) * _LOG2)

    @np.errstate(over="ignore", under="ignore")
    def floats(self, power: float = 0.0) -> Floats:
        """x / 2^power"""
        return np.asarray(np.ldexp(self.mantissa, np.clip(self.exponent - power, -3000, 3000).astype(np.int32)))


def _eliminate(
    starts: Ints,
    heads: Ints,
    rates: Wide,
    row_starts: Ints,
    earlier: Ints,
    indptr: Ints,
    later: Ints,
    arrive: Wide,
    depart: Wide,
    pivots: Wide,
) -> None:
    """Row by row: fold in the earlier states, in order, then divide by the pivot."""
    size = len(indptr) - 1
    mantissa, exponent = np.zeros(size), np.full(size, _ZERO)
    jump_mantissa, jump_exponent = depart
    cursor = indptr[:-1].copy()
    for i in range(size):
        for p in range(starts[i], starts[i + 1]):
            mantissa[heads[p]], exponent[heads[p]] = rates.mantissa[p], rates.exponent[p]
        for k in earlier[row_starts[i] : row_starts[i + 1]]:
            m, shift = math.frexp(mantissa[k])
            e = exponent[k] + shift
            if m:
                arrive.mantissa[cursor[k]] = m / pivots.mantissa[k]
                arrive.exponent[cursor[k]] = e - pivots.exponent[k]
                for p in range(indptr[k], indptr[k + 1]):
                    j, term = later[p], m * jump_mantissa[p]
                    lead = exponent[j] - (e + jump_exponent[p])
                    if lead >= 0:
                        mantissa[j] += term * _HALVES[int(min(lead, _DEPTH))]
                    else:
                        mantissa[j] = mantissa[j] * _HALVES[int(min(-lead, _DEPTH))] + term
                        exponent[j] = e + jump_exponent[p]
            cursor[k] += 1
            mantissa[k], exponent[k] = 0.0, _ZERO
        mantissa[i], exponent[i] = 0.0, _ZERO
        top, total, lost = _ZERO, 0.0, 0.0
        for j in later[indptr[i] : indptr[i + 1]]:
            top = max(top, exponent[j])
        for j in later[indptr[i] : indptr[i + 1]]:
            term = mantissa[j] * _HALVES[int(min(top - exponent[j], _DEPTH))]
            lost += min(total, term) - ((total + term) - max(total, term))
            total += term
        total += lost
        if total:
            pivots.mantissa[i], shift = math.frexp(total)
            pivots.exponent[i] = top + shift
        for p in range(indptr[i], indptr[i + 1]):
            j = later[p]
            if mantissa[j]:
                jump_mantissa[p], shift = math.frexp(mantissa[j] / total)
                jump_exponent[p] = exponent[j] - top + shift
            mantissa[j], exponent[j] = 0.0, _ZERO


def _substitute(indptr: Ints, later: Ints, weights: Wide, x: Wide, forward: bool) -> None:
    """Forward, add weight * x(k) to each later x(j). Backward, add each weight * x(j) to x(k)."""
    size = len(indptr) - 1
    mantissa, exponent = x
    for step in range(size):
        k = step if forward else size - 1 - step
        if not forward:
            for p in range(indptr[k], indptr[k + 1]):
                e = weights.exponent[p] + exponent[later[p]]
                top = max(e, exponent[k])
                term = weights.mantissa[p] * mantissa[later[p]] * _HALVES[int(min(top - e, _DEPTH))]
                mantissa[k] = mantissa[k] * _HALVES[int(min(top - exponent[k], _DEPTH))] + term
                exponent[k] = top
        mantissa[k], shift = math.frexp(mantissa[k])
        exponent[k] = exponent[k] + shift if mantissa[k] else _ZERO
        if forward:
            for p in range(indptr[k], indptr[k + 1]):
                j, e = later[p], weights.exponent[p] + exponent[k]
                top = max(e, exponent[j])
                term = weights.mantissa[p] * mantissa[k] * _HALVES[int(min(top - e, _DEPTH))]
                mantissa[j] = mantissa[j] * _HALVES[int(min(top - exponent[j], _DEPTH))] + term
                exponent[j] = top


def _zeros(count: int) -> Wide:
    return Wide(np.zeros(count), np.full(count, _ZERO))


def _by_rows(graph: Sparse, rates: Wide, indptr: Ints, later: Ints, operations: float) -> tuple[Wide, Wide, Wide]:
    size = len(indptr) - 1
    rows = csr_array((np.ones(len(later), dtype=bool), later, indptr), shape=(size, size)).tocsc()
    found = _zeros(len(later)), _zeros(len(later)), Wide(np.ones(size), np.full(size, -_ZERO))
    kernel(_eliminate, 2 * operations + 10 * len(later))(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32, copy=False),
        rates,
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.int32, copy=False),
        *(indptr, later, *found),
    )
    return found


def _by_fronts(graph: Sparse, rates: Wide, indptr: Ints, later: Ints) -> tuple[Wide, Wide, Wide] | None:
    """The same factors, from plain floats in units of a power of 2. None if those would underflow."""
    power = float(rates.exponent.max()) + 2
    scaled = csr_array((rates.floats(power), graph.indices, graph.indptr), shape=graph.shape)
    if not scaled.data.min() > fronts.LEAST or (found := fronts.factors(scaled, indptr, later)) is None:
        return None
    into, out, totals = found
    into /= np.repeat(totals, np.diff(indptr))
    pivots = Wide.of(totals)
    pivots.exponent[:] += power
    pivots.mantissa[-1], pivots.exponent[-1] = 1.0, -_ZERO
    return Wide.of(into), Wide.of(out), pivots


class Elimination:
    """-L = (I - arrive) D (I - depart) for an irreducible generator L. Vectors keep the states' numbering.

    `log_rates` holds the off-diagonal rates' logs, each within `error`. The states go in the given order.
    With `only_floats`, an elimination that needs wider exponents raises FloatingPointError, since it is far slower.
    """

    def __init__(self, log_rates: Sparse, error: float, order: Ints, only_floats: bool = False) -> None:
        self.size = size = log_rates.shape[0]
        if not is_permutation(order, size):
            raise ValueError("an order of elimination must list each state once")
        self._order, self._rank = order, np.argsort(order)
        places = csr_array((np.arange(log_rates.nnz), log_rates.indices, log_rates.indptr), shape=(size, size))
        places = permuted(places, order)
        graph = csr_array((np.ones(places.nnz, dtype=bool), places.indices, places.indptr), shape=(size, size))
        self._indptr, self._later = indptr, later = fill_pattern(csr_array(graph + graph.T))
        del graph
        rates, operations = Wide.exp(log_rates.data[places.data]), np.square(np.diff(indptr), dtype=float).sum()
        counts = size, len(later), operations
        is_heavy = only_floats or 2 * FRONTS.of(*counts)[0] < GTH.of(*counts)[0]
        found = _by_fronts(places, rates, indptr, later) if is_heavy else None
        if only_floats and found is None:
            raise FloatingPointError("the factors underflow")
        self._arrive, self._depart, pivots = found or _by_rows(places, rates, indptr, later, operations)
        self.pivots = pivots.take(self._rank)
        """The last state's is as good as infinite, which holds every solution at 0 there."""
        largest = np.maximum.reduceat(np.abs(log_rates.data), log_rates.indptr[:-1])
        reading = size * (error + LIBM + 2 * EPS) + 2 * EPS * float(largest.sum())
        self.error = 2 * reading + EPS * (8 * len(later) + 8 * size)
        """A bound on the error in the log of each pivot, and of each pass over a nonnegative vector."""

    def _pass(self, weights: Wide, x: Wide, forward: bool) -> Wide:
        x = x.take(self._order)
        kernel(_substitute, 4 * (len(self._later) + self.size))(self._indptr, self._later, weights, x, forward)
        return x.take(self._rank)

    def _unit(self, state: int) -> Wide:
        x = _zeros(self.size)
        x.mantissa[state], x.exponent[state] = 1.0, 0.0
        return x

    def stationary(self) -> Wide:
        """pi over its value at the last state."""
        return self._pass(self._arrive, self._unit(int(self._order[-1])), False)

    def hitting(self, state: int) -> Wide:
        """From each start, the chance to reach this state before any that is eliminated after it."""
        return self.spread(self._unit(state))

    def gather(self, source: Wide) -> Wide:
        """The integral of the source from each state until the chain reaches one that is eliminated later."""
        return self._pass(self._arrive, source, True).over(self.pivots)

    def spread(self, weights: Wide) -> Wide:
        """The sum of weights(k) * hitting(k)."""
        return self._pass(self._depart, weights, False)

    def solve(self, source: Wide) -> Wide:
        """The f that is 0 at the last state and has -L f = source elsewhere."""
        return self.spread(self.gather(source))

    def occupation(self, law: Wide) -> Wide:
        """The expected time in each state, from this law, until the chain reaches the last one."""
        return self._pass(self._arrive, self._pass(self._depart, law, True).over(self.pivots), False)
