"""Enclose a regression's log likelihood, and its first two derivatives, by products of matrices.

Its terms are c f(u), where u is a linear predictor: an affine form in the coordinates. Here f is e^u, log(1 + e^u) or
log Phi(u), as in Poisson, logistic and probit regression. Each derivative of the sum is then a sum of that of f, times
constants, and the range of each derivative of f follows from the ends of u's.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import ONE, ZERO, Expr, add, call, factors_of, mul, var
from mcbound.numerics import normal_law
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, down, up

_MANY = 8
_FLOATS = 20_000
"""Arrays of about this size stay in the processor's cache."""
_CONSTANT_ERROR = 1e-14
"""The relative error allowed in each constant."""
_ERROR = 1e-13
"""It covers a product of three constants, or a few library functions, with their rounding."""
_TABLE_END, _PER_UNIT = 32, 512

Form = list[Expr]
"""The coefficients of an affine form, with the constant last."""


def _exp(u: Interval, order: int) -> Interval:
    return u.rising(np.exp)


def _softplus(u: Interval, order: int) -> Interval:
    if order == 2:
        size = abs(u)
        least, most = np.exp(-size.hi), np.exp(-size.lo)
        return Interval(down(least / (1 + least) ** 2, _ERROR), up(most / (1 + most) ** 2, _ERROR))
    if order == 1:
        return u.rising(lambda t: np.exp(np.minimum(t, 0.0)) / (1 + np.exp(-np.abs(t))), _ERROR)
    return u.rising(_softplus_at, _ERROR)


def _softplus_at(u: Floats) -> Floats:
    return np.asarray(np.maximum(u, 0.0) + np.log1p(np.exp(-np.abs(u))))


@cache
def _log_cdf_table() -> tuple[Interval, Interval]:
    """Its two derivatives on a grid, and as a last entry their limits at inf."""
    u = Interval(np.arange(-_TABLE_END * _PER_UNIT, _TABLE_END * _PER_UNIT + 1) / _PER_UNIT)
    slope = enclose(derivative(call("log_Phi", var("u")), "u"), {"u": u})
    first, second = (Interval(np.append(x.lo, 0.0), np.append(x.hi, 0.0)) for x in (slope, -slope * (slope + u)))
    return first, second


def _log_cdf(u: Interval, order: int) -> Interval:
    """The slope falls, within [-u, -u - 1/u] for u < 0. Its own slope rises from -1 to 0 (Sampford, 1953)."""
    if order == 0:
        return normal_law.log_cdf(u)
    table, middle = _log_cdf_table()[order - 1], _TABLE_END * _PER_UNIT
    left = (np.clip(np.floor(u.lo * _PER_UNIT), -middle, middle) + middle).astype(np.intp)
    right = (np.clip(np.ceil(u.hi * _PER_UNIT), -middle, middle + 1) + middle).astype(np.intp)
    if order == 2:
        return Interval(np.where(u.lo < -_TABLE_END, -1.0, table.lo[left]), table.hi[right])
    most = np.where(u.lo < -_TABLE_END, up(1 / _TABLE_END - u.lo), table.hi[left])
    return Interval(np.maximum(table.lo[right], -u.hi), most)


def _log_cdf_at(u: Floats) -> Floats:
    from scipy.special import log_ndtr

    return np.asarray(log_ndtr(u))


_ENCLOSURES = {"exp": _exp, "logaddexp": _softplus, "log_Phi": _log_cdf}
_VALUES: dict[str, Callable[[Floats], Floats]] = {"exp": np.exp, "logaddexp": _softplus_at, "log_Phi": _log_cdf_at}


def _least_product(x: Interval, matrix: Floats) -> Floats:
    """A lower bound on x @ m, for every m within a relative _ERROR of the matrix."""
    ends, weights = np.hstack([x.lo, -x.hi]), np.vstack([np.maximum(matrix, 0.0), np.maximum(-matrix, 0.0)])
    unbounded, ends = ~(ends > -1e200), np.minimum(ends, 1e200)
    ends[unbounded] = 0.0
    least = down(ends @ weights - (np.abs(ends) @ weights) * (_ERROR + 2 * len(weights) * EPS) - 1e-290)
    return np.where(unbounded @ weights > 0, -np.inf, least) if unbounded.any() else np.asarray(least)


def _product(x: Interval, matrix: Floats) -> Interval:
    both, count = _least_product(x, np.hstack([matrix, -matrix])), matrix.shape[1]
    return Interval(both[:, :count], -both[:, count:])


@dataclass(frozen=True, eq=False)
class Regression:
    """A formula as `rest` plus terms c f(u), which are defined everywhere."""

    rest: Expr
    terms: dict[str, Floats]
    """For each f, one row a term: c, and then the form of u."""

    @np.errstate(all="ignore")
    def enclose(self, lo: Floats, hi: Floats, order: int) -> Interval:
        """Enclose the terms' sum (order 0) or its gradient (1), with one row for each box.

        Order 2 gives two matrices by rows, A and then B, such that d'Ad <= d'Hd <= d'Bd for the Hessian H and all d.
        They take the least and the greatest value of each c f''(u), which multiplies a square.
        """
        width, ones = lo.shape[1] ** order * (1 + (order == 2)), np.ones((len(lo), 1))
        total, x = Interval(np.zeros((len(lo), width))), Interval(np.hstack([lo, ones]), np.hstack([hi, ones]))
        for name, table in self.terms.items():
            weights, step, found = table[:, :1], max(1, _FLOATS // len(table)), np.empty((2, *total.lo.shape))
            for _ in range(order):
                weights = (weights[:, :, None] * table[:, None, 1:-1]).reshape(len(table), -1)
            for rows in (slice(first, first + step) for first in range(0, len(lo), step)):
                f = _ENCLOSURES[name](_product(x[rows], table[:, 1:].T), order)
                if order == 2:
                    ends = np.where(table[:, 0] > 0, [f.lo, f.hi], [f.hi, f.lo])
                    f = Interval(ends.swapaxes(0, 1).reshape(-1, len(table)))
                part = _product(f, weights)
                found[:, rows] = part.lo.reshape(-1, width), part.hi.reshape(-1, width)
            total = total + Interval(*found)
        return total

    @np.errstate(all="ignore")
    def at(self, points: Floats) -> Floats:
        """Return the terms' sum in floats, for points along the last axis."""
        flat = points.reshape(-1, points.shape[-1])
        total = np.zeros(len(flat))
        for name, table in self.terms.items():
            step = max(1, _FLOATS // len(table))
            for rows in (slice(first, first + step) for first in range(0, len(flat), step)):
                total[rows] += _VALUES[name](flat[rows] @ table[:, 1:-1].T + table[:, -1]) @ table[:, 0]
        return total.reshape(points.shape[:-1])


def as_regression(e: Expr, names: tuple[str, ...]) -> Regression:
    """Return e with its terms c f(u) set apart and its affine terms collected, if there are many of those."""
    terms: dict[str, list[list[float]]] = defaultdict(list)
    forms: list[Form] = []
    rest = []
    for term in e.args if e.op == "add" else (e,):
        if (parts := _parts(term, ONE, names)) is None:
            rest.append(term)
            continue
        forms += parts[0]
        for name, row in parts[1]:
            terms[name].append(row)
    if len(forms) + sum(map(len, terms.values())) < _MANY:
        return Regression(e, {})
    affine = (add(*column) * x for column, x in zip(zip(*forms, strict=True), [*map(var, names), ONE], strict=False))
    return Regression(add(ZERO, *rest, *affine), {name: np.array(rows) for name, rows in terms.items()})


def _parts(e: Expr, weight: Expr, names: tuple[str, ...]) -> tuple[list[Form], list[tuple[str, list[float]]]] | None:
    """weight * e as a sum of affine forms and of terms c f(u); None if it is no such sum."""
    if not e.variables or e.op == "var":
        form = [weight if e is var(name) else ZERO for name in names] + [ZERO if e.variables else weight * e]
        return ([form], []) if _floats(form) else None
    if e.op == "add":
        found = [part for arg in e.args if (part := _parts(arg, weight, names))]
        whole = len(found) == len(e.args)
        return ([f for part in found for f in part[0]], [t for part in found for t in part[1]]) if whole else None
    if e.op == "mul" and len(moving := [factor for factor in factors_of(e) if factor.variables]) == 1:
        return _parts(moving[0], mul(weight, *(factor for factor in factors_of(e) if not factor.variables)), names)
    if e.op == "div" and not e.args[1].variables:
        return _parts(e.args[0], weight / e.args[1], names)
    if e.op == "meet":
        return _parts(e.args[0], weight, names)
    if e.op not in _ENCLOSURES or (e.op == "logaddexp" and ZERO not in e.args):
        return None
    inner = _parts(e.args[e.args[0] is ZERO], ONE, names)
    row = inner and not inner[1] and _floats([weight, *(add(*column) for column in zip(*inner[0], strict=True))])
    return ([], [(e.op, row)]) if row else None


def _floats(constants: list[Expr]) -> list[float] | None:
    """The constants to within _CONSTANT_ERROR, unless a product of them might leave the floats."""
    found = []
    for constant in constants:
        value = enclose(constant, {})
        lo, hi = float(value.lo), float(value.hi)
        if not (lo == hi == 0 or (1e-25 < abs(lo) < 1e25 and hi - lo <= _CONSTANT_ERROR * abs(lo))):
            return None
        found.append(lo)
    return found
