"""Series of positive terms f(x), judged on x >= N by the ratio of each term to the one before."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.extent import outermost
from mcbound.enclosure.rays import BOXES, bounded, by_residue, greatest, least, ray
from mcbound.enclosure.regions import Box, on_box
from mcbound.enclosure.residues import on_residue, period_of
from mcbound.formula.algebra import cancel
from mcbound.formula.differences import log_quotient, step
from mcbound.formula.expr import ZERO, Expr, add, call, compare, meet, mul, shifted, substitute, var
from mcbound.formula.logarithms import log_density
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
        """The log ratio over one period, at the multiples of the period."""
        total = add(*self._along_period(self.log_ratio))
        return on_residue(total, 0, self._period) if self._period > 1 else total

    def _most_growth(self, sign: int = 1, rel: float = 1e-3, boxes: int = BOXES) -> float:
        """An upper bound on `sign` times the log ratio over any period, in which each residue comes once."""
        cases = by_residue(self.log_ratio, self.box) if self._period > 1 else [(self.log_ratio, self.box)]
        found = [greatest(sign * case, box, rel, boxes // self._period) for case, box in cases]
        return float(sum(map(Interval, found), Interval(0.0)).hi) if max(found) < math.inf else math.inf

    def converges(self) -> bool | None:
        """Return whether the series converges, or None if that is not shown. The ray starts above 0.

        By Raabe's test, it does if x (ratio - 1) stays below a number under -1. By Gauss's, it does not if the ratio
        is at least 1 - 1/x - C/x^2.
        With a period p, the ratio is over p terms, and -p and p/x stand for -1 and 1/x.
        """
        x, p = var(self.box.names[0]), self._period
        ratio = mul(*self._along_period(self.ratio))
        if p > 1 and ((falls := self._most_growth() < 0) or self._most_growth(-1) < 0):
            return falls
        change = x * (self.log_ratio if p == 1 else ratio - 1)
        if greatest(change, self.box) < -p:
            return True
        if least(change, self.box) > -p or bounded(x**2 - p * x - x**2 * ratio, self.box):
            return False
        return None

    def last_turn(self, rising: bool) -> float:
        """Return a point past which the terms fall from each period to the next, or inf if none is found.

        With `rising` false, they never fall past it.
        """
        if self._period > 1 and not rising:
            return math.inf
        turning = compare("le", 0, self.log_stride) if rising else compare("lt", self.log_stride, 0)
        last = outermost(turning, self.box, 0, 1)
        return self.box.lo[0] + self._period - 1 if last is None else last + self._period

    def telescoped(self) -> Expr | None:
        """Return a convergent series' exact sum over its first term, if f(x) = T(x) - T(x + 1) with T = (a + b x) f."""
        name, start = self.box.names[0], int(self.box.lo[0])
        r, s = (substitute(self.ratio, {name: start + k}) for k in (0, 1))
        determinant = cancel((1 - r) * (1 - 2 * s) + r * (1 - s))
        a, b = cancel((1 - 2 * s + r) / determinant), cancel((s - r) / determinant)
        x = var(name) - start
        return a if cancel(a + b * x - (a + b * (x + 1)) * self.ratio - 1) is ZERO else None

    def total(self) -> float:
        """Return an upper bound on the sum over the first term, by a geometric series or by the integral test."""
        start, name, rate = self.box.lo[0], self.box.names[0], self._most_growth()
        if rate > 0:  # A far threshold takes many splits to isolate.
            rate = self._most_growth(1, 0.1, 6 * BOXES)
        steps = (on_residue(self.log_ratio, int(start) + k, self._period) for k in range(self._period - 1))
        logs = (enclose(e, {name: Interval(start + k)}, [name]) for k, e in enumerate(steps))
        first_period = sum((log.exp() for log in accumulate(logs)), Interval(1.0))
        best = float((first_period / -Interval(rate).expm1()).hi) if rate < 0 else math.inf
        best = best if best < math.inf else math.inf
        if start >= 1 and best >= start / 64 and (power := -greatest(var(name) * self.log_ratio, self.box)) > 1:
            # f(x) <= f(N) (N/x)^p, and the integral test.
            best = min(best, float((1 + start / (Interval(power) - 1)).hi))
        return best


@lru_cache(maxsize=256)
def _ratios(f: Expr, is_log: bool, name: str) -> tuple[Expr, Expr]:
    log_f = log_density(f, is_log, True)
    after = shifted(f, {name: 1})
    return step(log_f, {name: 1}), cancel(call("exp", after - f) if is_log else after / f)


def series_of(f: Expr, is_log: bool, box: Box) -> Series:
    """Return the series of f(x), or of e^f(x), for x in the box and one step past it."""
    reach = ray(box.names[0], box.lo[0], box.hi[0] + 1)
    return Series(box, *_ratios(on_box(f, reach), is_log, box.names[0]))


def series_by_ratio(top: Expr, bottom: Expr, box: Box) -> Series:
    """Return the series with f(x + 1)/f(x) = top(x)/bottom(x)."""
    top, bottom = on_box(top, box), on_box(bottom, box)
    ratio = cancel(top / bottom)
    return Series(box, meet(log_quotient(top, bottom), call("log", ratio)), ratio)
