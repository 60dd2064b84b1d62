"""Order arithmetic in several variables: on a cell of a cone, a value is a monomial in the a_k times an interval.

Linear parts are rewritten in the a_k exactly, so i - j is a small whole number all along a line beside the
diagonal. A sum factors out its largest monomial, so i / (1 + i j) and j / (i + j) stay tight out to infinity.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mcbound.enclosure.cones import Cells, Vector
from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.linear_forms import gathered, linear
from mcbound.formula.expr import COMPARISONS, Expr
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import real_power

_UNIT = 2_520_000.0
"""Exponents are whole multiples of 1/_UNIT, so that floats hold them exactly."""
_LOG_SLACK = 1e-13
"""Logarithms are widened by this much, which covers the rounding in summing multiples of them."""


@dataclass(frozen=True)
class _Order:
    p: Any
    """The exponents, a row for each a_k."""
    c: Interval


def _select(condition: Any, a: _Order, b: _Order) -> _Order:
    return _Order(np.where(condition, a.p, b.p), iv.select(condition, a.c, b.c))


def _logs(lo: Floats, hi: Floats) -> tuple[Floats, Floats]:
    low, high = np.log(lo), np.log(hi)
    return low - _LOG_SLACK * (np.abs(low) + 1), high + _LOG_SLACK * (np.abs(high) + 1)


class CellEncloser(Encloser):
    """`others` holds ranges for variables that are not coordinates."""

    @np.errstate(all="ignore")
    def __init__(self, cells: Cells, names: Sequence[str], others: Mapping[str, Interval]) -> None:
        super().__init__(others, names)
        self.cells, self.names = cells, tuple(names)
        self.orders: dict[Expr, _Order] = {}
        self.flat = np.zeros((len(names), 1))
        self.logs, self.ratios = _logs(cells.lo, cells.hi), _logs(cells.least, cells.most)
        # The logs of a far point of each cell, at which sizes are compared. Any choice would be sound.
        lead = np.minimum(self.logs[1][0], 1e4)
        wedge = np.where(cells.least > 0, lead + self.ratios[1], 0.9 * lead)
        self.far = np.minimum(self.logs[1], wedge) / _UNIT

    def compute(self, e: Expr) -> Interval:
        if e.variables.isdisjoint(self.names):
            return super().compute(e)
        if form := linear(e, self.names):
            return self.straight(e, *form)
        plain = super().compute(e)
        if e.op in COMPARISONS:
            c = self(e.args[0] - e.args[1])
            surely = {"lt": c.hi < 0, "le": c.hi <= 0, "eq": (c.lo == 0) & (c.hi == 0)}[e.op]
            never = {"lt": c.lo >= 0, "le": c.lo > 0, "eq": (c.lo > 0) | (c.hi < 0)}[e.op]
            return iv.meet(plain, Interval(surely, ~never).only(c.defined)).only(plain.defined)
        if e.op == "add" and (terms := gathered(e, self.names)) != e.args:
            plain = iv.meet(plain, reduce(Interval.__add__, map(self, terms)))
        if (order := self.rule(e)) is None:
            return plain
        return self.keep(e, order, plain)

    def keep(self, e: Expr, order: _Order, plain: Interval) -> Interval:
        valid = order.c.defined & (np.abs(order.p).sum(axis=0) < 1e6 * _UNIT)
        plain = iv.meet(plain, self.scaled(order.c, order.p).only(valid))
        # A bounded value of known sign is better off without an order that has lost the sign.
        lost = (order.c.lo <= 0) & (order.c.hi >= 0) & (plain.lo * plain.hi > 0) & (plain.hi - plain.lo < np.inf)
        useful = valid & order.p.any(axis=0) & ~lost
        if useful.any():
            self.orders[e] = order if useful.all() else _select(useful, order, _Order(self.flat, plain))
        return plain

    def straight(self, e: Expr, weights: Vector, constant: int, divisor: int) -> Interval:
        start, slopes = self.cells.form(weights, constant)
        units = np.eye(len(slopes))[:, :, None] * _UNIT
        terms = [_Order(unit, Interval(slope)) for unit, slope in zip(units, slopes, strict=True)]
        order, span = (self.sum([*terms, _Order(self.flat, Interval(start))]), self.cells.span(weights, constant))
        span = self.keep(e, order, span)
        span = Interval(np.ceil(span.lo), np.floor(span.hi))
        if divisor > 1 and e in self.orders:
            self.orders[e] = _Order(self.orders[e].p, self.orders[e].c / float(divisor))
        return span / float(divisor) if divisor > 1 else span

    def order(self, e: Expr) -> _Order:
        plain = self(e)
        return self.orders.get(e) or _Order(self.flat, plain)

    def scaled(self, c: Interval, p: Any) -> Interval:
        """c times the monomial, from the ranges of the a_k, and from those of a_0 and the ratios."""
        if not p.any():
            return c
        ends = []
        for signed in (p, -p):
            q, degree = signed / _UNIT, signed.sum(axis=0) / _UNIT
            apart = (q * np.where(q < 0, self.logs[1], self.logs[0])).sum(axis=0)
            lead = degree * np.where(degree < 0, self.logs[1][0], self.logs[0][0])
            ratios = (q[1:] * np.where(q[1:] > 0, self.ratios[0][1:], self.ratios[1][1:])).sum(axis=0)
            ends.append(np.maximum(apart, lead + ratios))
        return c * Interval(ends[0], -ends[1]).exp()

    def size(self, x: _Order) -> Any:
        """Roughly the log of its magnitude, far out."""
        return (x.p * self.far).sum(axis=0) + np.minimum(np.log(np.maximum(-x.c.lo, x.c.hi)), 50.0)

    def aligned(self, orders: list[_Order]) -> tuple[Any, list[Interval]]:
        """The monomial of the largest, and each one's coefficient in it."""
        p, size = orders[0].p, self.size(orders[0])
        for x in orders[1:]:
            other = self.size(x)
            p, size = np.where(other > size, x.p, p), np.fmax(other, size)
        return p, [self.scaled(x.c, x.p - p) for x in orders]

    def sum(self, orders: list[_Order]) -> _Order:
        p, coefficients = self.aligned(orders)
        return _Order(p, reduce(Interval.__add__, coefficients))

    def rule(self, e: Expr) -> _Order | None:
        if e.op not in _RULED or len(e.args) > 64:
            return None
        operands = gathered(e, self.names) if e.op == "add" else e.args[e.op in ("if", "given") :]
        args = [self.order(arg) for arg in operands]
        if not any(arg in self.orders for arg in operands):
            return None
        x, y = args[0], args[-1]
        match e.op:
            case "add":
                return self.sum(args)
            case "mul":
                return reduce(lambda a, b: _Order(a.p + b.p, a.c * b.c), args)
            case "div":
                return _Order(x.p - y.p, x.c / y.c)
            case "abs":
                return _Order(x.p, abs(x.c))
            case "pow":
                return _power(x, e.args[1].rational)
            case "log1p":
                # log(1 + u) / u lies between 1 and 1 / (1 + u).
                u = self(e.args[0])
                return _Order(x.p, (x.c * iv.hull(Interval(1.0), 1.0 / (1.0 + u))).only((u.lo > -1) & (u.hi < 1)))
            case "given":
                return _Order(x.p, x.c.only(self(e.args[0]).defined))
            case "meet":
                return reduce(lambda a, b: _select(self.spread(a) <= self.spread(b), a, b), args)
            case "if":
                test, (p, both) = self(e.args[0]), self.aligned(args)
                found = _select(test.lo == 1, x, _select(test.hi == 0, y, _Order(p, iv.hull(*both))))
                return _Order(found.p, found.c.only(test.defined))
        return reduce(lambda a, b: self.extreme(e.op, a, b), args)

    def extreme(self, op: str, a: _Order, b: _Order) -> _Order:
        p, (x, y) = self.aligned([a, b])
        if op == "between":
            return _Order(p, iv.hull(x, y))
        low, high = (a, b) if op == "min" else (b, a)
        either = _Order(p, iv.minimum(x, y) if op == "min" else iv.maximum(x, y))
        return _select(x.hi <= y.lo, low, _select(y.hi <= x.lo, high, either))

    def spread(self, x: _Order) -> Any:
        """How little an order says, for choosing among forms of one value: a known sign, then a small size."""
        ratio = np.abs(np.log(x.c.hi / x.c.lo))
        return np.where(x.c.defined, np.where(np.isfinite(ratio), ratio - 1e9, self.size(x)), np.inf)


_RULED = {"add", "mul", "div", "abs", "pow", "log1p", "given", "meet", "if", "min", "max", "between"}


def _power(base: _Order, k: Fraction | None) -> _Order | None:
    if k is None or max(abs(k.numerator), k.denominator) > 1000:
        return None
    c = base.c**k.numerator if k.denominator == 1 else real_power(base.c, Interval.of(k))
    p = base.p * k.numerator
    return _Order(p // k.denominator, c.only((p % k.denominator == 0).all(axis=0)))
