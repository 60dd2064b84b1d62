"""Order arithmetic: on a box that reaches far out, a value is r^p (log r)^q times an interval.

Here r >= 3 is the size of one coordinate. Sums factor out their largest order, so x^8 / (70^8 + x^8) and
x - log x have tight enclosures on [N, inf), where plain intervals give nothing.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.formula.expr import COMPARISONS, Expr, call
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import real_power

_UNIT = 2_520_000.0
"""Exponents are whole multiples of 1/_UNIT, so that floats hold them exactly."""
_STEEP = 32 * _UNIT
"""The order that stands in for an exponential."""
_LIMIT = 1e6 * _UNIT


@dataclass(frozen=True)
class Order:
    p: Any
    q: Any
    c: Interval

    def __neg__(self) -> "Order":
        return Order(self.p, self.q, -self.c)

    def __mul__(self, other: "Order") -> "Order":
        return Order(self.p + other.p, self.q + other.q, self.c * other.c)


def _select(condition: Any, a: Order, b: Order) -> Order:
    return Order(np.where(condition, a.p, b.p), np.where(condition, a.q, b.q), iv.select(condition, a.c, b.c))


class OrderEncloser(Encloser):
    """An Encloser for boxes on which the coordinate `far` stays at least FAR from 0."""

    def __init__(self, values: Mapping[str, Interval], whole: Iterable[str], far: str) -> None:
        super().__init__(values, whole)
        self.log_r = abs(values[far]).log()
        self.orders: dict[Expr, Order] = {}
        self.far = far

    def compute(self, e: Expr) -> Interval:
        plain = super().compute(e)
        if self.far not in e.variables:
            return plain
        if e.op in COMPARISONS:
            c = self.sum([self.order(e.args[0]), -self.order(e.args[1])]).c
            surely = {"lt": c.hi < 0, "le": c.hi <= 0, "eq": (c.lo == 0) & (c.hi == 0)}[e.op]
            never = {"lt": c.lo >= 0, "le": c.lo > 0, "eq": (c.lo > 0) | (c.hi < 0)}[e.op]
            return iv.meet(plain, Interval(surely, ~never).only(c.defined))
        order = self.rule(e)
        if order is None:
            return plain
        useful = order.c.defined & (np.abs(order.p) + np.abs(order.q) < _LIMIT)
        plain = iv.meet(plain, (order.c * self.scale(order.p, order.q)).only(useful))
        useful = useful & ((order.p != 0) | (order.q != 0))
        self.orders[e] = _select(useful, order, Order(0.0, 0.0, plain))
        return plain

    def order(self, e: Expr) -> Order:
        plain = self(e)
        return self.orders.get(e) or Order(0.0, 0.0, plain)

    def scale(self, p: Any, q: Any) -> Interval:
        """r^p (log r)^q over the box."""
        if not np.any(p) and not np.any(q):
            return Interval(1.0)
        a, b = Interval(p) / _UNIT, Interval(q) / _UNIT
        log = a * self.log_r
        if np.any(q):
            log = log + b * self.log_r.log()
            # Where the power outruns the logarithm, the product is monotone from the box's near end.
            near = Interval(self.log_r.lo)
            first = a * near + b * near.log()
            monotone = Interval(np.where(p > 0, first.lo, -np.inf), np.where(p > 0, np.inf, first.hi))
            log = iv.meet(log, monotone.only((abs(a) * near).lo > abs(b).hi))
        return log.exp()

    def aligned(self, orders: list[Order]) -> tuple[Any, Any, list[Interval]]:
        """The largest order among those that are not 0, and each one's coefficient in it."""
        zeros = [(x.c.lo == 0) & (x.c.hi == 0) for x in orders]
        p = reduce(np.maximum, (np.where(z, -_LIMIT, x.p) for x, z in zip(orders, zeros, strict=True)))
        q = reduce(np.maximum, (np.where(z | (x.p < p), -_LIMIT, x.q) for x, z in zip(orders, zeros, strict=True)))
        p, q = np.where(p == -_LIMIT, 0.0, p), np.where(q == -_LIMIT, 0.0, q)
        same = [(x.p == p) & (x.q == q) for x in orders]
        return (
            p,
            q,
            [
                x.c if np.all(kept) else iv.select(kept, x.c, x.c * self.scale(x.p - p, x.q - q))
                for x, kept in zip(orders, same, strict=True)
            ],
        )

    def sum(self, orders: list[Order]) -> Order:
        p, q, coefficients = self.aligned(orders)
        return Order(p, q, reduce(Interval.__add__, coefficients))

    def rule(self, e: Expr) -> Order | None:
        if e.op == "var":
            return Order(_UNIT, 0.0, Interval(np.sign(self.values[self.far].lo)))
        if e.op == "fold" or len(e.args) > 64:
            return None
        if e.op == "if":
            return self.branch(self(e.args[0]), *e.args[1:])
        args = [self.order(arg) for arg in e.args]
        x, y = args[0], args[-1]
        match e.op:
            case "add":
                return self.sum(args)
            case "mul":
                return reduce(Order.__mul__, args)
            case "div":
                return Order(x.p - y.p, x.q - y.q, x.c / y.c)
            case "abs":
                return Order(x.p, x.q, abs(x.c))
            case "floor":
                return self.sum([x, Order(0.0, 0.0, Interval(-1.0, 0.0))])
            case "min" | "max" | "between":
                return reduce(lambda a, b: self.extreme(e.op, a, b), args)
            case "logaddexp":
                return self.sum([self.extreme("max", x, y), Order(0.0, 0.0, Interval(0.0, 0.7))])
            case "pow":
                return self.power(x, e.args[1], y)
            case "exp":
                return self.exponential(x)
            case "log" | "ln":
                return self.logarithm(x)
            case "log1p":
                # log(1 + u) / u lies between 1 and 1 / (1 + u).
                small = Order(x.p, x.q, x.c * iv.hull(Interval(1.0), 1.0 / (1.0 + self(e.args[0]))))
                return Order(x.p, x.q, small.c.only((x.p < 0) & (self(e.args[0]).lo > -1)))
            case "lgamma":
                u = e.args[0]
                rest = call("between", Fraction(9189, 10000), Fraction(919, 1000) + 1 / (12 * u))
                return self.order((u - Fraction(1, 2)) * call("ln", u) - u + rest)
            case "given":
                return Order(y.p, y.q, y.c.only(self(e.args[0]).defined))
            case "meet":
                return reduce(lambda a, b: _select(_spread(a) <= _spread(b), a, b), args)
        return None

    def branch(self, condition: Interval, then: Expr, otherwise: Expr) -> Order:
        if np.all(condition.lo == 1) or np.all(condition.hi == 0):
            return self.order(then if np.all(condition.lo == 1) else otherwise)
        a, b = self.order(then), self.order(otherwise)
        both = _select(condition.lo == 1, a, _select(condition.hi == 0, b, self.extreme("between", a, b)))
        return Order(both.p, both.q, both.c.only(condition.defined))

    def extreme(self, op: str, a: Order, b: Order) -> Order:
        p, q, (x, y) = self.aligned([a, b])
        if op == "between":
            return Order(p, q, iv.hull(x, y))
        low, high = (a, b) if op == "min" else (b, a)
        either = Order(p, q, iv.minimum(x, y) if op == "min" else iv.maximum(x, y))
        return _select(x.hi <= y.lo, low, _select(y.hi <= x.lo, high, either))

    def power(self, base: Order, exponent: Expr, order: Order) -> Order:
        k = exponent.rational
        if k is None or max(abs(k.numerator), k.denominator) > 10**5:
            return self.exponential(order * self.logarithm(base))
        c = base.c**k.numerator if k.denominator == 1 else real_power(base.c, Interval.of(k))
        p, q = base.p * k.numerator, base.q * k.numerator
        exact = (p % k.denominator == 0) & (q % k.denominator == 0) & (np.abs(p) + np.abs(q) < 2.0**52)
        return Order(p // k.denominator, q // k.denominator, c.only(exact))

    def logarithm(self, x: Order) -> Order:
        rest = x.c.log().only(x.c.lo > 0) + Interval(x.q) / _UNIT * self.log_r.log()
        grows = Order(0.0, _UNIT, Interval(x.p) / _UNIT + rest / self.log_r)
        return _select(x.p == 0, Order(0.0, 0.0, rest), grows)

    def exponential(self, x: Order) -> Order:
        """e^x is r^k e^(x - k log r), which shows that it outruns every power up to k."""
        k = np.where(x.c.lo > 0, _STEEP, -_STEEP)
        rest = self.sum([x, Order(0.0, _UNIT, Interval(-k / _UNIT))])
        steep = (x.p > 0) & ((x.c.lo > 0) | (x.c.hi < 0)) & (self.log_r.hi == math.inf)
        return Order(k, 0.0, (rest.c * self.scale(rest.p, rest.q)).exp().only(steep))


def _spread(x: Order) -> Any:
    """How little an order says, for choosing among forms of one value: a known sign, then a low order."""
    signed = (x.c.lo > 0) | (x.c.hi < 0)
    ratio = np.abs(np.log(np.abs(x.c.hi / x.c.lo)))
    unsigned = 1e4 + x.p / _UNIT + 1e-3 * x.q / _UNIT + 1e-6 * np.log1p(x.c.hi - x.c.lo)
    score = np.where(signed & np.isfinite(ratio), ratio, np.minimum(unsigned, 1e9))
    return np.where(x.c.defined, score, np.inf)
