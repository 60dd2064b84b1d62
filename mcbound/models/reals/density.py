"""An unnormalised density, and its enclosure over whole cells."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mcbound.enclosure.linear_predictors import Regression, as_regression
from mcbound.enclosure.sums import SumEncloser
from mcbound.formula.calculus import derivative, second_derivative
from mcbound.formula.expr import INF, ONE, Expr, call, choose, factors_of, mul, nodes, rewrite
from mcbound.formula.logarithms import log_density
from mcbound.formula.squares import complete_squares
from mcbound.models.reals.boxes import Boxes, Index, Space
from mcbound.models.reals.space_ends import End, ends_of
from mcbound.models.reals.support import clamped, support_of
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import LIBM, Bools, Floats
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Formula

NOTHING = -1e300
"""A log below this stands for a density of 0."""
_COSTS = dict.fromkeys(("erf", "Phi", "log_Phi"), 10)
"""The operations that these take as long as."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Boxes, and what is proved of a density on each. Where it may be undefined, the intervals say nothing."""

    boxes: Boxes
    level: Interval
    """The log density, throughout the cell."""
    mass: Interval
    """The log of its integral."""
    variation: Floats
    """About how far the log density can move along each axis; inf if there is no telling."""
    defined: Bools
    empty: Bools
    """The density is exactly 0."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Index) -> "Cells":
        return Cells(*(part[index] for part in vars(self).values()))

    def __add__(self, other: "Cells") -> "Cells":
        return Cells(*map(_join, vars(self).values(), vars(other).values()))

    @property
    def total(self) -> Interval:
        """The log of the mass of them all."""
        if not len(self):
            return Interval(-math.inf)
        least, most = (Interval(np.maximum(end, NOTHING)).log_sum_exp() for end in (self.mass.lo, self.mass.hi))
        return Interval(least.lo if self.mass.lo.max() > NOTHING else -math.inf, most.hi)


def _join(a: Any, b: Any) -> Any:
    if isinstance(a, Interval):
        return Interval(_join(a.lo, b.lo), _join(a.hi, b.hi))
    return Boxes.join(a, b) if isinstance(a, Boxes) else np.concatenate([a, b])


@dataclass(frozen=True, eq=False)
class LogDensity:
    """An unnormalised density on a space, held as a formula for its log."""

    space: Space
    written: Density
    what: str
    """Its name in messages."""
    where: Formula | None = None

    @cached_property
    def bare(self) -> Expr:
        """The log density, with no regard to `where`."""
        formula = self.written.formula.expr
        return rewrite(
            complete_squares(log_density(formula, self.written.is_log), self.space.names), _without_underflow
        )

    @cached_property
    def log(self) -> Expr:
        """The log density, which is -inf where `where` fails."""
        return clamped(choose(self.where.expr, self.bare, -INF) if self.where else self.bare)

    @cached_property
    def support(self) -> Expr:
        """A formula that is 0 only where the density is."""
        return support_of(self.log)

    @cached_property
    def slopes(self) -> list[Expr]:
        """The derivative of the log density along each axis."""
        return [derivative(self.log, name) for name in self.space.names]

    @cached_property
    def regression(self) -> Regression:
        """The log density, with any terms of a regression's likelihood set apart."""
        return as_regression(self.log, self.space.names)

    def derivatives(self, lo: Floats, hi: Floats, order: int, over: SumEncloser | None = None) -> list[Interval]:
        """Enclose on boxes the log density (order 0) or its gradient (1).

        Order 2 encloses two matrices by rows, whose quadratic forms are at most and at least the Hessian's at a point.
        A derivative is undefined where the one before it may jump. `over` is an encloser for the boxes.
        """
        over, rest, names = over or SumEncloser(self.space.ranges(lo, hi)), self.regression.rest, self.space.names
        formulas = [derivative(rest, name) for name in names] if order else [rest]
        if order == 2:
            formulas = [second_derivative(rest, first, second) for first in names for second in names] * 2
        found = [over(e).broadcast((len(lo),)).only(over(rest).defined) for e in formulas]
        if not self.regression.terms:
            return found
        terms = self.regression.enclose(lo, hi, order)
        return [part + terms[:, k] for k, part in enumerate(found)]

    @cached_property
    def size(self) -> int:
        """The number of operations in one evaluation."""
        return sum(_COSTS.get(node.op, len(node.args)) for node in nodes(self.log)) + 1

    @np.errstate(all="ignore")
    def on(self, boxes: Boxes) -> Cells:
        """Enclose the log density and its mass on boxes of the space.

        Plain intervals are met with the mean value form, which makes the mass accurate to second order.
        """
        space, shape, centres = self.space, (len(boxes),), boxes.centres
        over = SumEncloser(space.ranges(boxes.lo, boxes.hi))
        level, empty = self.derivatives(boxes.lo, boxes.hi, 0, over)[0], over(self.support).broadcast(shape).hi == 0
        sloped = mass = self.derivatives(centres, centres, 0)[0].only(level.defined)
        volume, variation = Interval(0.0), np.empty_like(centres)
        for k, slope in enumerate(self.derivatives(boxes.lo, boxes.hi, 1, over)):
            centre = centres[:, k]
            left = (centre - iv.maximum(Interval(boxes.lo[:, k]), space.low[k])).clip(0.0, np.inf)
            right = (iv.minimum(Interval(boxes.hi[:, k]), space.high[k]) - centre).clip(0.0, np.inf)
            sloped = sloped + slope * Interval(-left.hi, right.hi)
            mass = mass + iv.log_add_exp(_log_ramp(-slope, left), _log_ramp(slope, right))
            volume = volume + (left + right).log()
            variation[:, k] = np.nan_to_num(abs(slope).hi * boxes.widths[:, k], nan=np.inf, posinf=np.inf)
        level = iv.meet(level, sloped)
        mass = iv.meet(mass, level + volume)
        for end in ends_of(space):
            if end.finite and len(rows := np.flatnonzero(end.touches(boxes) & ~(level.hi < math.inf))):
                near, within = self._beside(end, boxes[rows])
                level.lo[rows], level.hi[rows] = (np.fmax(level.lo[rows], near.lo), np.fmin(level.hi[rows], near.hi))
                mass.hi[rows] = np.fmin(mass.hi[rows], within)
        return Cells(boxes, _known(level, empty), _known(mass, empty), variation, level.defined, empty)

    def _beside(self, end: End, boxes: Boxes) -> tuple[Interval, Floats]:
        """The level and a bound on the mass, on boxes at an end where the formula is singular."""
        level, spike = end.enclose(self.log, boxes), Fraction(63, 64)
        width = (Interval(boxes.hi[:, end.axis]) - boxes.lo[:, end.axis]).log()
        # The density is at most c d^-spike at distance d from the end, and that is integrable.
        tamed = end.enclose(self.log, boxes, -spike) - width * Interval.of(spike) - Interval.of(1 - spike).log()
        return level, (Interval(np.fmin(level.hi, tamed.hi)) + boxes.log_volumes).hi


def _without_underflow(e: Expr) -> Expr | None:
    """x / e^u as x e^-u. Far out e^u underflows, and intervals could not divide by it."""
    if e.op != "div":
        return None
    kept, powers = [], []
    for factor in factors_of(e.args[1]):
        base, n = factor.args if factor.op == "pow" and factor.args[1].rational else (factor, ONE)
        if base.op == "exp" and base.variables:
            powers.append(call("exp", -n * base.args[0]))
        else:
            kept.append(factor)
    return mul(rewrite(e.args[0], _without_underflow), *powers) / mul(*kept) if powers else None


def _known(logs: Interval, empty: Bools) -> Interval:
    lo, hi = np.where(np.isnan(logs.lo), -np.inf, logs.lo), np.where(np.isnan(logs.hi), np.inf, logs.hi)
    return Interval(np.where(empty, -np.inf, lo), np.where(empty, -np.inf, hi))


def _log_ramp(slope: Interval, length: Interval) -> Interval:
    """The log of the integral of e^(slope t) from 0 to length."""

    def log_mean(rise: Floats) -> Floats:
        size = np.clip(np.abs(rise), 1e-200, iv.HUGE)
        return np.asarray(np.maximum(rise, 0.0) + np.log(-np.expm1(-size) / size))

    rise = slope * length
    # The two terms of `log_mean` may cancel. Near a rise of 0 the log's argument is near 1, with a relative error of
    # LIBM + EPS, which is an absolute error below 1e-14 in the log.
    mean = rise.rising(log_mean, 4 * LIBM) + Interval(-1e-14, 1e-14)
    return Interval(np.where(rise.lo == -np.inf, -np.inf, mean.lo), mean.hi) + length.log()
