"""Order arithmetic on the scale r^p (log r)^q, where r is the size of one coordinate that is far from 0.

Since log r is in this scale, logarithms and exponentials have orders too: x - log x and x^2 e^-x are enclosed
tightly on [N, inf).
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mcbound.enclosure.orders import LIMIT, UNIT, Exponents, Order, OrderEncloser, rational_exponent, select
from mcbound.formula.expr import Expr, between, call
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval

FAR = 3.0
"""The least r. It exceeds e, so log r and log log r are positive."""

_STEEP = 32 * UNIT
"""The power of r that stands in for an exponential."""


class PowerLogEncloser(OrderEncloser):
    """An Encloser for boxes on which the coordinate `far` stays at least FAR from 0."""

    RULED = OrderEncloser.RULED | {"exp", "log", "ln", "logaddexp", "lgamma"}

    def __init__(self, values: Mapping[str, Interval], whole: Iterable[str], far: str) -> None:
        super().__init__(values, whole, [far], 2)
        self.log_r = abs(values[far]).log()

    def log_monomial(self, p: Exponents) -> Interval:
        """Enclose p log r + q log log r."""
        a = Interval(p[0]) / UNIT
        if not np.any(p[1]):
            return a * self.log_r
        b, near = Interval(p[1]) / UNIT, Interval(self.log_r.lo)
        # The slope in log r is a + b / log r. Where the first term outweighs the second, the near end is extreme.
        first, rises = a * near + b * near.log(), p[0] > 0
        monotone = Interval(np.where(rises, first.lo, -np.inf), np.where(rises, np.inf, first.hi))
        return iv.meet(a * self.log_r + b * self.log_r.log(), monotone.only((abs(a) * near).lo > abs(b).hi))

    def leading(self, orders: Sequence[Order]) -> Exponents:
        """Return the highest power of r, and with it the highest of log r, among the values that are not 0."""
        pairs = [(x.p, (x.c.lo == 0) & (x.c.hi == 0)) for x in orders]
        top = reduce(np.maximum, (np.where(zero, -LIMIT, p) for (p, _), zero in pairs))
        log_top = reduce(np.maximum, (np.where(zero | (p < top), -LIMIT, q) for (p, q), zero in pairs))
        return np.where(top == -LIMIT, 0.0, top), np.where(log_top == -LIMIT, 0.0, log_top)

    def vagueness(self, x: Order) -> Any:
        """Return a score that prefers a known sign, and then a low order."""
        signed = (x.c.lo > 0) | (x.c.hi < 0)
        ratio = np.abs(np.log(np.abs(x.c.hi / x.c.lo)))
        unsigned = 1e4 + x.p[0] / UNIT + 1e-3 * x.p[1] / UNIT + 1e-6 * np.log1p(x.c.hi - x.c.lo)
        score = np.where(signed & np.isfinite(ratio), ratio, np.minimum(unsigned, 1e9))
        return np.where(x.c.defined, score, np.inf)

    def rule(self, e: Expr) -> Order | None:
        """Return an order of e. The far coordinate itself is r or -r."""
        return Order((UNIT, 0.0), Interval(np.sign(self.values[e.value].lo))) if e.op == "var" else super().rule(e)

    def apply(self, e: Expr, args: list[Order]) -> Order | None:
        """Return an order of e, given one for each of its operands."""
        match e.op:
            case "exp":
                return self._exp(args[0])
            case "log" | "ln":
                return self._log(args[0])
            case "pow" if rational_exponent(e) is None:
                return self._exp(args[1] * self._log(args[0]))
            case "logaddexp":
                # log(e^x + e^y) exceeds max(x, y) by at most log 2 < 0.7.
                return self.sum([self.either("max", *args), self.flat(Interval(0.0, 0.7))])
            case "lgamma":
                # Stirling's formula. The rest is log(2 pi)/2 = 0.91893..., plus a term between 0 and 1/(12 u).
                u = e.args[0]
                rest = between(Fraction(9189, 10000), Fraction(919, 1000) + 1 / (12 * u))
                return self.order((u - Fraction(1, 2)) * call("ln", u) - u + rest)
        return super().apply(e, args)

    def _log(self, x: Order) -> Order:
        """log(c r^p (log r)^q) is p log r plus the rest, log c + q log log r."""
        p, q = x.p
        rest = x.c.log().only(x.c.lo > 0) + Interval(q) / UNIT * self.log_r.log()
        return select(p == 0, self.flat(rest), Order((0.0, UNIT), Interval(p) / UNIT + rest / self.log_r))

    def _exp(self, x: Order) -> Order:
        """e^x is r^k e^(x - k log r), which shows that it outruns every power up to k."""
        k = np.where(x.c.lo > 0, _STEEP, -_STEEP)
        rest = self.sum([x, Order((0.0, UNIT), Interval(-k / UNIT))])
        steep = (x.p[0] > 0) & ((x.c.lo > 0) | (x.c.hi < 0)) & (self.log_r.hi == math.inf)
        return Order((k, 0.0), self.times(rest.c, rest.p).exp()).only(steep)
