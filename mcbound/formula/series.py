"""Series of positive terms f(x), judged on x >= N by the ratio of each term to the one before."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import log_of, log_quotient, stable, step
from mcbound.formula.enclose import enclose
from mcbound.formula.expr import ZERO, Expr, add, call, compare, meet, mul, shifted, some, substitute, var
from mcbound.formula.extent import outermost
from mcbound.formula.rays import BOXES, bounded, by_residue, greatest, least, ray
from mcbound.formula.regions import Box, on_box
from mcbound.formula.residues import period_of
from mcbound.numerics.interval import Interval

FAR_STARTS = (2.0**24, 2.0**70, 1e200)
"""Where to look for behaviour at infinity. Any will do, since finitely many terms change nothing."""


@dataclass(frozen=True)
class Series:
    """The terms on a ray or a stretch of one. Whoever makes it vouches that they are positive."""

    box: Box
    log_ratio: Expr
    """log f(x + 1)/f(x)."""
    ratio: Expr
    """f(x + 1)/f(x), cancelled exactly."""

    @cached_property
    def _period(self) -> int:
        """Where the ratios repeat, each term is compared with the one this far on."""
        return period_of(self.log_ratio) if self.box.hi[0] == math.inf else 1

    def _along_period(self, e: Expr) -> list[Expr]:
        return [shifted(e, {self.box.names[0]: by}) for by in range(self._period)]

    @cached_property
    def log_stride(self) -> Expr:
        """The log ratio over one period."""
        return add(*self._along_period(self.log_ratio))

    def converges(self) -> bool | None:
        """By the tests of Raabe and Gauss. The ray starts above 0."""
        x, p = var(self.box.names[0]), self._period
        if greatest(x * self.log_stride, self.box) < -p:
            return True
        gauss = x**2 - p * x - x**2 * mul(*self._along_period(self.ratio))
        return False if least(x * self.log_stride, self.box) > -p or bounded(gauss, self.box) else None

    def last_turn(self, rising: bool) -> float:
        """Past this point the terms only fall (or never fall) from one period to the next; else inf."""
        cases = [case for case, _ in by_residue(self.log_stride, self.box)]
        turning = some(compare("le", 0, case) if rising else compare("lt", case, 0) for case in cases)
        last = outermost(turning, self.box, 0, 1)
        return self.box.lo[0] + self._period - 1 if last is None else last + self._period

    def telescoped(self) -> Expr | None:
        """The exact sum of a convergent series over its first term, if f(x) = T(x) - T(x+1), T = (a + b x) f."""
        name, start = self.box.names[0], int(self.box.lo[0])
        r, s = (substitute(self.ratio, {name: start + k}) for k in (0, 1))
        determinant = cancel((1 - r) * (1 - 2 * s) + r * (1 - s))
        a, b = cancel((1 - 2 * s + r) / determinant), cancel((s - r) / determinant)
        x = var(name) - start
        return a if cancel(a + b * x - (a + b * (x + 1)) * self.ratio - 1) is ZERO else None

    def total(self) -> float:
        """An upper bound on the sum over the first term."""
        start, name, p = self.box.lo[0], self.box.names[0], self._period
        rate = greatest(self.log_stride, self.box)
        if rate > 0:  # A far threshold takes many splits to isolate.
            rate = greatest(self.log_stride, self.box, 0.1, 6 * BOXES)
        best = float((-1.0 / Interval(rate).expm1()).hi) if rate < 0 else math.inf
        if (
            start >= 1
            and not best < start / 64 / p
            and (power := -greatest(var(name) * self.log_stride, self.box)) > p
        ):
            # f(x) <= f(N) (N/x)^(power/p) on each residue, and the integral test.
            best = min(best, float((1 + (start + p - 1) / (Interval(power) - p)).hi))
        logs = (enclose(self.log_ratio, {name: Interval(start + k)}, [name]) for k in range(p - 1))
        first = sum((log.exp() for log in accumulate(logs)), Interval(1.0))
        best = float((first * best).hi) if p > 1 else best
        return best if best < math.inf else math.inf


@lru_cache(maxsize=256)
def _ratios(f: Expr, is_log: bool, name: str) -> tuple[Expr, Expr]:
    log_f = stable(f, True) if is_log else log_of(f, True)
    after = shifted(f, {name: 1})
    return step(log_f, {name: 1}), cancel(call("exp", after - f) if is_log else after / f)


def series_of(f: Expr, is_log: bool, box: Box) -> Series:
    """The terms f(x), or e^f(x), for x in the box and one step past it."""
    reach = ray(box.names[0], box.lo[0], box.hi[0] + 1)
    return Series(box, *_ratios(on_box(f, reach), is_log, box.names[0]))


def series_by_ratio(top: Expr, bottom: Expr, box: Box) -> Series:
    """The terms with f(x + 1)/f(x) = top(x)/bottom(x)."""
    top, bottom = on_box(top, box), on_box(bottom, box)
    ratio = cancel(top / bottom)
    return Series(box, meet(log_quotient(top, bottom), call("log", ratio)), ratio)
