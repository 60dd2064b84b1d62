"""Bounds on a formula by products of powers, on boxes that reach an end of some coordinates' ranges.

Each coordinate has its own axis of the arrays. In a cell that reaches an end, a number Z >= 1 says how near the
coordinate is to that end: it is u Z, or u/Z, or u + log Z. A *monomial* is a product of powers of these numbers, one
for each axis. Its exponents are held as whole multiples of 1/UNIT, so that they cancel exactly. Those of one axis vary
only along that axis, and the first axis has one exponent for all its cells.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.formula.expr import Expr, factors_of, mul, terms_of
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import real_power

UNIT = 2.0**8 * 3**2 * 5**4 * 7
SLIGHT = 64
"""log Z is at most SLIGHT Z^(1/SLIGHT) / 2."""
_LARGEST = 2.0**33
"""An exponent below this stays exact when it is multiplied by a numerator below 2^20."""

Monomial: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Size:
    """A value lies in `coefficient` times the monomial `top`, and its size is at least `least` times `bottom`."""

    range: Interval
    coefficient: Interval
    top: Monomial
    least: Any
    bottom: Monomial

    @property
    def most(self) -> Any:
        """Its size is at most this times `top`."""
        return abs(self.coefficient).hi

    def __abs__(self) -> "Size":
        return Size(abs(self.range), abs(self.coefficient), self.top, self.least, self.bottom)


def _all(tests: Any) -> Any:
    return reduce(np.logical_and, tests)


def _below(a: Monomial, b: Monomial) -> Any:
    return _all(map(np.less_equal, a, b))


def _with_zero(x: Interval, unless: Any) -> Interval:
    return iv.select(unless, x, iv.hull(x, Interval(0.0)))


def _over(x: Size, top: Monomial) -> Interval:
    """The coefficient of a monomial that is no smaller."""
    return _with_zero(x.coefficient, _below(top, x.top))


def sized(plain: Interval, coefficient: Interval, top: Monomial, least: Any, bottom: Monomial) -> Size:
    """Return a Size in which each bound has been sharpened by the others."""
    flat = (0.0,) * len(top)
    if any(np.max(np.abs(power)) > _LARGEST for power in (*top, *bottom)):
        return bounded(plain, len(top))
    grows, shrinks = _below(flat, top), _below(top, flat)
    plain = iv.meet(plain, coefficient * Interval(np.where(grows, 1.0, 0.0), np.where(shrinks, 1.0, np.inf)))
    coefficient = iv.meet(coefficient, plain * Interval(np.where(shrinks, 1.0, 0.0), np.where(grows, 1.0, np.inf)))
    least = np.fmax(least, np.where(_below(bottom, flat), abs(plain).lo, 0.0))
    least = np.fmax(least, np.where(_below(bottom, top), abs(coefficient).lo, 0.0))
    return Size(plain, coefficient, top, np.where(plain.defined, least, 0.0), bottom)


def bounded(plain: Interval, axes: int) -> Size:
    """Return the Size of a value of which only an enclosure is known."""
    return Size(plain, plain, (0.0,) * axes, np.fmax(abs(plain).lo, 0.0), (0.0,) * axes)


def times(a: Size, b: Size) -> Size:
    """Return the Size of a product."""
    top, bottom = tuple(map(np.add, a.top, b.top)), tuple(map(np.add, a.bottom, b.bottom))
    return sized(a.range * b.range, a.coefficient * b.coefficient, top, (Interval(a.least) * b.least).lo, bottom)


def _plus(a: Size, b: Size, by_first: bool) -> Size:
    top = tuple(map(np.maximum, a.top, b.top))

    def merit(x: Size) -> tuple[Any, ...]:
        first, others = float(x.bottom[0]), sum(float(np.min(power)) for power in x.bottom[1:])
        return (first, others) if by_first else (np.all(x.least > 0), -first, others)

    # Any monomial serves below. Neither term's is best for every purpose.
    bottom = max(a, b, key=merit).bottom
    if by_first and sum(bool(np.any(p != q)) for p, q in zip(a.bottom, b.bottom, strict=True)) == 1:
        bottom = tuple(map(np.maximum, a.bottom, b.bottom))
    agree = ((a.range.lo >= 0) & (b.range.lo >= 0)) | ((a.range.hi <= 0) & (b.range.hi <= 0))
    first, second = (Interval(np.where(_below(bottom, x.bottom), x.least, 0.0)) for x in (a, b))
    least = np.where(agree, (first + second).lo, 0.0)
    return sized(a.range + b.range, _over(a, top) + _over(b, top), top, least, bottom)


def _reciprocal(x: Size) -> Size:
    low, high = np.fmax(iv.down(1 / x.most), 0.0), iv.up(1 / x.least)
    size = Interval(np.where(_below(x.top, x.bottom), low, 0.0), high)
    signed = iv.select(x.range.lo >= 0, size, iv.select(x.range.hi <= 0, -size, iv.hull(size, -size)))
    top, bottom = (tuple(-power for power in m) for m in (x.bottom, x.top))
    return sized(1.0 / x.range, signed.only(x.least > 0), top, low, bottom)


def raised(x: Size, power: Fraction) -> Size:
    """Return the Size of a rational power."""
    if power < 0:
        return raised(_reciprocal(x), -power)
    if power == 1:
        return x
    exponent, (p, q) = Interval.of(power), power.as_integer_ratio()
    if max(p, q) >= 2**20:
        return bounded(real_power(x.range, exponent), len(x.top))
    top, bottom = tuple(np.ceil(m * p / q) for m in x.top), tuple(np.floor(m * p / q) for m in x.bottom)
    coefficient = _with_zero(real_power(x.coefficient, exponent), _all(m * p % q == 0 for m in x.top))
    return sized(real_power(x.range, exponent), coefficient, top, real_power(Interval(x.least), exponent).lo, bottom)


def _logarithm(x: Size) -> Size:
    reach = [np.maximum(np.abs(p), np.abs(q)) for p, q in zip(x.top, x.bottom, strict=True)]
    size = (abs(Interval(x.least, x.most).log()) + Interval(sum(reach)) * (SLIGHT / 2) / UNIT).hi
    top = tuple((power > 0) * (UNIT / SLIGHT) for power in reach)
    return sized(x.range.log(), Interval(-size, size).only(x.range.lo >= 0), top, 0.0, (0.0,) * len(top))


class PowerBounds:
    """Bounds any number of formulas on the same boxes."""

    def __init__(
        self,
        values: Mapping[str, Size],
        axes: int,
        logs: Mapping[str, tuple[int, Interval, Any]],
        by_first: bool = True,
    ) -> None:
        """`logs` has each variable that is u + s log Z in some cells: its axis, its u, and s, which is 1, -1 or 0.

        With `by_first`, a sum is bounded below by the term that grows fastest along the first axis.
        """
        self.values, self.axes, self.logs, self.by_first = values, axes, logs, by_first
        self.plain = Encloser({name: size.range for name, size in values.items()})
        self.known: dict[Expr, Size] = {}

    def __call__(self, e: Expr) -> Size:
        """Bound a formula. Where its range is defined, so is the formula."""
        if e not in self.known:
            with np.errstate(all="ignore"):
                self.known[e] = self._compute(e)
            self.plain.known[e] = self.known[e].range
        return self.known[e]

    def _compute(self, e: Expr) -> Size:
        if e.op == "var":
            return self.values[e.value]
        if not e.variables or e.op in ("fold", "entry"):
            return bounded(self.plain(e), self.axes)
        args = [self(arg) for arg in e.args]
        match e.op:
            case "add" | "mul":
                return reduce(partial(_plus, by_first=self.by_first) if e.op == "add" else times, args)
            case "div":
                return times(args[0], _reciprocal(args[1]))
            case "pow" if (power := e.args[1].rational) is not None:
                return raised(args[0], power)
            case "abs":
                return abs(args[0])
            case "log":
                return _logarithm(args[0])
            case "exp":
                return self._exponential(e, args[0])
            case "between":
                top = tuple(map(np.maximum, args[0].top, args[1].top))
                return sized(self.plain(e), iv.hull(*(_over(x, top) for x in args)), top, 0.0, (0.0,) * self.axes)
            case "min" | "max" | "if":
                return self._piecewise(e, args)
        return bounded(self.plain(e), self.axes)

    def _piecewise(self, e: Expr, args: list[Size]) -> Size:
        if e.op == "if" and (np.all(args[0].range.lo == 1) or np.all(args[0].range.hi == 0)):
            return args[1] if np.all(args[0].range.lo == 1) else args[2]
        pieces = args[e.op == "if" :]
        top = tuple(reduce(np.maximum, powers) for powers in zip(*(x.top for x in pieces), strict=True))
        join = {"min": iv.minimum, "max": iv.maximum, "if": iv.hull}[e.op]
        plain = self.plain(e)
        # A piece whose range misses the result's is never the one taken.
        for x in pieces:
            if e.op != "if" and all(
                y is x or np.all((y.range.lo > plain.hi) | (y.range.hi < plain.lo)) for y in pieces
            ):
                return x
        bottom = tuple(reduce(np.minimum, powers) for powers in zip(*(x.bottom for x in pieces), strict=True))
        coefficient = reduce(join, (_over(x, top) for x in pieces)).only(plain.defined)
        return sized(plain, coefficient, top, reduce(np.minimum, (x.least for x in pieces)), bottom)

    def _exponential(self, e: Expr, x: Size) -> Size:
        plain, flat = self.plain(e), (0.0,) * self.axes
        if x.bottom[0] > 0 and np.all((x.range.hi < 0) & _below(flat, x.bottom)):
            # e^-y is at most 8!/y^8.
            size = raised(x, Fraction(-8))
            return sized(plain, size.coefficient * Interval(0.0, 40320.0), size.top, 0.0, flat)
        size = reduce(times, map(self._exponential_term, terms_of(e.args[0])))
        return sized(plain, size.coefficient, size.top, size.least, size.bottom)

    def _exponential_term(self, term: Expr) -> Size:
        """exp(k (u + s log Z)) is e^(k u) Z^(k s)."""
        for z in factors_of(term):
            if z.op == "var" and z.value in self.logs:
                axis, near, sign = self.logs[z.value]
                k = self(mul(*(part for part in factors_of(term) if part is not z))).range
                powers = Interval(np.min(k.lo), np.max(k.hi)) * sign * UNIT
                if np.all(abs(powers).hi < _LARGEST):
                    top, bottom = (
                        tuple(ends if j == axis else 0.0 for j in range(self.axes))
                        for ends in (np.ceil(powers.hi), np.floor(powers.lo))
                    )
                    value = (k * near).exp()
                    return sized(self(term).range.exp(), _with_zero(value, sign == 0), top, value.lo, bottom)
        return bounded(self(term).range.exp(), self.axes)
