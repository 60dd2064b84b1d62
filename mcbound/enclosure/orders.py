"""Order arithmetic: on a region that reaches far out, a value is a monomial times an interval.

A *scale* is a list of positive functions g_k on the region, such as r and log r. An *order* of a formula f is a
list of exponents p_k with an interval c, such that f / prod g_k^p_k lies in c throughout the region. Products add
exponents, and sums factor out their largest monomial. So x^8 / (70^8 + x^8) has a tight enclosure on [N, inf),
where plain intervals give nothing.

The rules here hold on any scale. The two scales in use are in power_log.py and monomials.py.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from mcbound.enclosure.enclose import MANY_TERMS, Encloser, compared
from mcbound.formula.expr import COMPARISONS, Expr, between, call
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import real_power

UNIT = 2_520_000.0
"""Exponents are held as whole multiples of 1/UNIT, which every number up to 10 divides."""
LIMIT = 1e6 * UNIT
"""Larger exponents are dropped. A sum of MANY_TERMS smaller ones is below 2^52, so floats add them exactly."""

Exponents: TypeAlias = tuple[Any, ...]
"""For each function of the scale, UNIT times its exponent: one number, or an array with one for each region."""


@dataclass(frozen=True)
class Order:
    """The claim that a value lies in c times the monomial with exponents p. An undefined c claims nothing."""

    p: Exponents
    c: Interval

    def __neg__(self) -> "Order":
        return Order(self.p, -self.c)

    def __mul__(self, other: "Order") -> "Order":
        return Order(tuple(map(operator.add, self.p, other.p)), self.c * other.c)

    def __truediv__(self, other: "Order") -> "Order":
        return Order(tuple(map(operator.sub, self.p, other.p)), self.c / other.c)

    def __pow__(self, k: Fraction) -> "Order":
        c = self.c**k.numerator if k.denominator == 1 else real_power(self.c, Interval.of(k))
        p = [x * k.numerator for x in self.p]
        exact = reduce(operator.and_, ((x % k.denominator == 0) & (abs(x) < 2.0**52) for x in p))
        return Order(tuple(x // k.denominator for x in p), c.only(exact))

    def only(self, valid: Any) -> "Order":
        """Return the same claim where `valid` is true, and none elsewhere."""
        return Order(self.p, self.c.only(valid))


def select(condition: Any, a: Order, b: Order) -> Order:
    """Return a where the condition is true, and b elsewhere."""
    p = (x if x is y else np.where(condition, x, y) for x, y in zip(a.p, b.p, strict=True))
    return Order(tuple(p), iv.select(condition, a.c, b.c))


def rational_exponent(e: Expr) -> Fraction | None:
    """Return the exponent of a power, if it is a fraction short enough for an order to be raised to it."""
    k = e.args[1].rational
    return k if k is not None and max(abs(k.numerator), k.denominator) <= 10**5 else None


class OrderEncloser(Encloser, ABC):
    """An Encloser that also finds each part's order, and intersects the two enclosures.

    A subclass supplies the scale. Soundness rests on its `log_monomial`, and on the orders that it gives to
    variables. Its `leading`, `vagueness` and `worth_keeping` only choose among true claims.
    """

    RULED = frozenset(["add", "mul", "div", "pow", "abs", "floor", "log1p", "min", "max", "between", "meet", "given"])
    """The operations that `apply` knows."""

    def __init__(self, values: Mapping[str, Interval], whole: Iterable[str], far: Iterable[str], size: int) -> None:
        """The scale has `size` functions, of the variables named in `far`."""
        super().__init__(values, whole)
        self.far = frozenset(far)
        self.zero: Exponents = (0.0,) * size
        self.orders: dict[Expr, Order] = {}

    @abstractmethod
    def log_monomial(self, p: Exponents) -> Interval:
        """Enclose the logarithm of the monomial with these exponents."""

    @abstractmethod
    def leading(self, orders: Sequence[Order]) -> Exponents:
        """Return the exponents of the order that looks largest."""

    @abstractmethod
    def vagueness(self, x: Order) -> Any:
        """Return a score that is low if the order says much, for choosing among forms of one value."""

    def worth_keeping(self, order: Order, value: Interval) -> Any:
        """Return where an order is likely to serve later steps better than the value's plain interval would."""
        return True

    def compute(self, e: Expr) -> Interval:
        """Enclose e by plain intervals and by its order."""
        plain = super().compute(e)
        if e.variables.isdisjoint(self.far):
            return plain
        if e.op in COMPARISONS:
            by_sign = compared(e.op, self.signed_like_difference(*e.args), Interval(0.0))
            return iv.meet(plain, by_sign).only(plain.defined)
        return self.keep(e, self.rule(e), plain)

    def signed_like_difference(self, a: Expr, b: Expr) -> Interval:
        """Enclose a positive multiple of a - b."""
        return self.sum([self.order(a), -self.order(b)]).c

    def keep(self, e: Expr, order: Order | None, plain: Interval) -> Interval:
        """Record an order of e, and return e's plain enclosure narrowed by it."""
        if order is None:
            return plain
        size = sum(map(abs, order.p))
        valid = order.c.defined & (size < LIMIT)
        value = iv.meet(plain, self.times(order.c, order.p).only(valid))
        useful = valid & (size > 0) & self.worth_keeping(order, value)
        if useful.any():
            self.orders[e] = order if useful.all() else select(useful, order, self.flat(value))
        return value

    def order(self, e: Expr) -> Order:
        """Return an order of e."""
        value = self(e)
        return self.orders.get(e) or self.flat(value)

    def flat(self, value: Interval) -> Order:
        """Return an interval as an order, with every exponent 0."""
        return Order(self.zero, value)

    def times(self, c: Interval, p: Exponents) -> Interval:
        """Enclose c times the monomial with these exponents."""
        varies = np.asarray(reduce(operator.or_, (x != 0 for x in p)))
        if not varies.any():
            return c
        product = c * self.log_monomial(p).exp()
        return product if varies.all() else iv.select(varies, product, c)

    def aligned(self, orders: Sequence[Order]) -> tuple[Exponents, list[Interval]]:
        """Return one monomial, and each order's coefficient when it is written as a multiple of that."""
        p = self.leading(orders)
        return p, [self.times(x.c, tuple(map(operator.sub, x.p, p))) for x in orders]

    def sum(self, orders: Sequence[Order]) -> Order:
        """Return an order of the sum."""
        p, coefficients = self.aligned(orders)
        return Order(p, reduce(operator.add, coefficients))

    def operands(self, e: Expr) -> tuple[Expr, ...]:
        """Return the parts from whose orders that of e follows."""
        return e.args[1:] if e.op == "given" else e.args

    def rule(self, e: Expr) -> Order | None:
        """Return an order of e from those of its parts, or None if that would add nothing to plain intervals."""
        if e.op == "if":
            return self._branch(self(e.args[0]), *e.args[1:])
        if e.op == "log_Phi":
            # With t = max(-u, 0), -log Phi(u) - t^2/2 lies in (0, 1 + t), since 1 / Mills' ratio is below t + 0.8.
            t = call("max", -e.args[0], 0)
            return self.order(-(t**2) / 2 - between(0, 1 + t))
        if e.op not in self.RULED or len(e.args) > MANY_TERMS:
            return None
        operands = self.operands(e)
        args = [self.order(operand) for operand in operands]
        return self.apply(e, args) if any(operand in self.orders for operand in operands) else None

    def apply(self, e: Expr, args: list[Order]) -> Order | None:
        """Return an order of e, given one for each of its operands."""
        x, y = args[0], args[-1]
        match e.op:
            case "add":
                return self.sum(args)
            case "mul":
                return reduce(operator.mul, args)
            case "div":
                return x / y
            case "pow":
                return None if (k := rational_exponent(e)) is None else x**k
            case "abs":
                return Order(x.p, abs(x.c))
            case "floor":
                return self.sum([x, self.flat(Interval(-1.0, 0.0))])
            case "log1p":
                # log(1 + u) / u lies between 1 and 1 / (1 + u), which is of use while u is small.
                u = self(e.args[0])
                small = (u.hi < 1) | (x.p[0] < 0)
                return Order(x.p, x.c * iv.hull(Interval(1.0), 1.0 / (1.0 + u))).only((u.lo > -1) & small)
            case "given":
                return x.only(self(e.args[0]).defined)
            case "meet":
                return reduce(lambda a, b: select(self.vagueness(a) <= self.vagueness(b), a, b), args)
        return reduce(lambda a, b: self.either(e.op, a, b), args)

    def _branch(self, condition: Interval, then: Expr, otherwise: Expr) -> Order | None:
        always, never = condition.lo == 1, condition.hi == 0
        if always.all() or never.all():
            return self.orders.get(then if always.all() else otherwise)
        a, b = self.order(then), self.order(otherwise)
        if then not in self.orders and otherwise not in self.orders:
            return None
        return select(always, a, select(never, b, self.either("between", a, b))).only(condition.defined)

    def either(self, op: str, a: Order, b: Order) -> Order:
        """Return an order of the `min` or `max` of two values, or of any value `between` them."""
        p, (x, y) = self.aligned([a, b])
        if op == "between":
            return Order(p, iv.hull(x, y))
        if_less, if_greater = (a, b) if op == "min" else (b, a)
        undecided = Order(p, iv.minimum(x, y) if op == "min" else iv.maximum(x, y))
        return select(x.hi <= y.lo, if_less, select(y.hi <= x.lo, if_greater, undecided))
