"""Order arithmetic on the cells of a cone, where the scale is the cone's own coordinates a_k (see cones.py).

Linear parts are rewritten in the a_k exactly, so i - j is a small whole number all along a line beside the
diagonal. And i / (1 + i j) and j / (i + j) stay tight out to infinity.
"""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from mcbound.enclosure.cones import Cells
from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.linear_forms import LinearForm, gathered, linear
from mcbound.enclosure.orders import UNIT, Exponents, Order, OrderEncloser
from mcbound.formula.expr import Expr
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

_LOG_SLACK = 1e-13
"""Each logarithm is widened by this times (its size + 1). That is over 400 roundings, so it covers the logarithm's
own error and the few roundings that a term meets in `log_monomial`, each at most EPS times the terms' total size."""


def _logs(lo: Floats, hi: Floats) -> Interval:
    low, high = np.log(lo), np.log(hi)
    return Interval(low - _LOG_SLACK * (np.abs(low) + 1), high + _LOG_SLACK * (np.abs(high) + 1))


class CellEncloser(OrderEncloser):
    """An Encloser on cells. `others` holds ranges for the variables that are not coordinates."""

    @np.errstate(all="ignore")
    def __init__(self, cells: Cells, names: Sequence[str], others: Mapping[str, Interval]) -> None:
        super().__init__(others, names, names, len(names))
        self.cells, self.names = cells, tuple(names)
        self.logs, self.ratios = _logs(cells.lo, cells.hi), _logs(cells.ratio_lo, cells.ratio_hi)
        # The logs of a far point of each cell, at which sizes are compared. Any choice would be sound.
        lead = np.minimum(self.logs.hi[0], 1e4)
        wedge = np.where(cells.ratio_lo > 0, lead + self.ratios.hi, 0.9 * lead)
        self.far_point = list(np.minimum(self.logs.hi, wedge) / UNIT)

    def log_monomial(self, p: Exponents) -> Interval:
        """Enclose the sum of p_k log a_k."""
        rows = np.empty(self.cells.lo.shape)
        for k, exponent in enumerate(p):
            rows[k] = exponent
        return Interval(self._least_log(rows), -self._least_log(-rows))

    def _least_log(self, p: Floats) -> Any:
        """The better of two lower bounds: from the ranges of the a_k, and from those of a_0 and the a_k / a_0."""
        q, degree = p / UNIT, p.sum(axis=0) / UNIT
        apart = (q * np.where(q < 0, self.logs.hi, self.logs.lo)).sum(axis=0)
        lead = degree * np.where(degree < 0, self.logs.hi[0], self.logs.lo[0])
        ratios = (q[1:] * np.where(q[1:] > 0, self.ratios.lo[1:], self.ratios.hi[1:])).sum(axis=0)
        return np.maximum(apart, lead + ratios)

    def _size(self, x: Order) -> Any:
        """Roughly the log of the value's magnitude, far out."""
        return sum(map(operator.mul, x.p, self.far_point), np.minimum(np.log(np.maximum(-x.c.lo, x.c.hi)), 50.0))

    def leading(self, orders: Sequence[Order]) -> Exponents:
        """Return the exponents of the order that is largest at a far point of the cell."""
        p, size = orders[0].p, self._size(orders[0])
        for x in orders[1:]:
            other = self._size(x)
            larger, size = other > size, np.fmax(other, size)
            if larger.any():
                p = x.p if larger.all() else tuple(np.where(larger, a, b) for a, b in zip(x.p, p, strict=True))
        return p

    def vagueness(self, x: Order) -> Any:
        """Return a score that prefers a known sign, and then a small size."""
        ratio = np.abs(np.log(x.c.hi / x.c.lo))
        return np.where(x.c.defined, np.where(np.isfinite(ratio), ratio - 1e9, self._size(x)), np.inf)

    def worth_keeping(self, order: Order, value: Interval) -> Any:
        """Return false where the value is bounded and of known sign, but the order has lost that sign."""
        return ~((order.c.lo <= 0) & (order.c.hi >= 0) & (value.lo * value.hi > 0) & (value.hi - value.lo < np.inf))

    def signed_like_difference(self, a: Expr, b: Expr) -> Interval:
        """Enclose a - b as one formula, in which linear parts cancel exactly."""
        return self(a - b)

    def operands(self, e: Expr) -> tuple[Expr, ...]:
        """Return the parts from whose orders that of e follows. A sum's linear terms count as one."""
        return gathered(e, self.names) if e.op == "add" else super().operands(e)

    def compute(self, e: Expr) -> Interval:
        """Enclose e, with its linear parts in the cone's coordinates."""
        if e.variables.isdisjoint(self.far):
            return Encloser.compute(self, e)
        if form := linear(e, self.names):
            return self._linear(e, form)
        if e.op == "add" and (terms := self.operands(e)) != e.args:
            plain = iv.meet(Encloser.compute(self, e), reduce(operator.add, map(self, terms)))
            return self.keep(e, self.rule(e), plain)
        return super().compute(e)

    def _linear(self, e: Expr, form: LinearForm) -> Interval:
        """Enclose the form's numerator, which is a whole number, and then divide both its range and its order."""
        start, slopes = self.cells.form(form.weights, form.constant)
        terms = [Order((*self.zero[:k], UNIT, *self.zero[k + 1 :]), Interval(slope)) for k, slope in enumerate(slopes)]
        order = self.sum([*terms, self.flat(Interval(start))])
        span = self.keep(e, order, self.cells.span(form.weights, form.constant))
        span = Interval(np.ceil(span.lo), np.floor(span.hi))
        if form.divisor == 1:
            return span
        if e in self.orders:
            self.orders[e] /= self.flat(Interval(form.divisor))
        return span / float(form.divisor)
