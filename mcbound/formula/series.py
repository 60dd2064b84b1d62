"""Series of positive terms f(x), judged on x >= N by the ratio of each term to the one before."""

import math
from dataclasses import dataclass
from functools import lru_cache

from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import log_of, log_quotient, stable, step
from mcbound.formula.expr import ZERO, Expr, call, shifted, substitute, var
from mcbound.formula.regions import Box, infimum, on_box, supremum
from mcbound.numerics.interval import Interval

FAR_STARTS = (2.0**24, 2.0**70, 1e200)
"""Where to look for behaviour at infinity. Any will do, since finitely many terms change nothing."""
_BOXES = 300


def ray(name: str, start: float, end: float = math.inf) -> Box:
    return Box((name,), (start,), (end,))


def least(e: Expr, box: Box, rel: float = 1e-3) -> float:
    return infimum(e, box, rel=rel, boxes=_BOXES).lower


def greatest(e: Expr, box: Box, rel: float = 1e-3) -> float:
    return supremum(e, box, rel=rel, boxes=_BOXES)


def bounded(e: Expr, box: Box, boxes: int = _BOXES // 2) -> bool:
    """Whether e is proved to be bounded above."""
    return supremum(e, box, rel=1e3, slack=1e3, boxes=boxes) < math.inf


def dies_out(e: Expr, box: Box) -> bool:
    """Whether limsup e <= 0 is proved, along a ray."""
    return bounded(e * call("log", var(box.names[0])), box)


@dataclass(frozen=True)
class Series:
    """The terms on a ray or a stretch of one. Whoever makes it vouches that they are positive."""

    box: Box
    log_ratio: Expr
    """log f(x + 1)/f(x)."""
    ratio: Expr
    """f(x + 1)/f(x), cancelled exactly."""

    def converges(self) -> bool | None:
        """By the tests of Raabe and Gauss. The ray starts above 0."""
        x = var(self.box.names[0])
        if greatest(x * self.log_ratio, self.box) < -1:
            return True
        if least(x * self.log_ratio, self.box) > -1 or bounded(x**2 - x - x**2 * self.ratio, self.box):
            return False
        return None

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
        start, name = self.box.lo[0], self.box.names[0]
        rate = greatest(self.log_ratio, self.box)
        if rate > 0:  # A far threshold takes many splits to isolate.
            rate = supremum(self.log_ratio, self.box, rel=0.1, boxes=6 * _BOXES)
        best = float((-1.0 / Interval(rate).expm1()).hi) if rate < 0 else math.inf
        if (
            start >= 1
            and not best < start / 64
            and (power := -greatest(var(name) * self.log_ratio, self.box)) > 1
        ):
            # f(x) <= f(N) (N/x)^p, and the integral test.
            best = min(best, float((1 + start / (Interval(power) - 1)).hi))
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
    return Series(box, log_quotient(top, bottom), cancel(top / bottom))
