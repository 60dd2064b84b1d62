"""The sum of w(k) over k >= start: in closed form where there is one, and otherwise enclosed.

An enclosure adds the terms up to some N. If k^s w(k) lies in [a, b] from there on, with s > 1, then the rest lies
between a and b times the sum of k^-s. Terms that fall faster are first compared with a geometric series.
"""

import math
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mcbound.enclosure.points import BadPoint, logs_at
from mcbound.enclosure.rays import greatest, least, ray
from mcbound.enclosure.regions import on_box
from mcbound.enclosure.series import series_of
from mcbound.formula.exact import exact, log_interval, sign
from mcbound.formula.expr import ZERO, Expr, call, const, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import log_of
from mcbound.models.countable.region import is_positive
from mcbound.models.jumps.closed_sums import Sum, closed_sum, zeta
from mcbound.numerics.interval import Interval, log_add_exp
from mcbound.spec.model import Density, Formula

_COUNTS = (64, 1024, 2**14, 2**18)
_TIGHT = 1e-11
_STEEP = 30
"""Terms that fall faster than this power are taken to fall faster than any."""


@lru_cache(maxsize=1024)
def series_sum(w: Expr, name: str, start: int) -> Sum | None:
    """The sum, as constant formulas. None unless the series is shown to converge absolutely."""
    if found := closed_sum(w, name, start):
        return found
    if (log := _enclosed(w, name, start)) is None:
        return None
    lo, hi = (Fraction(float(end)) for end in (log.exp().lo, log.exp().hi))
    return Sum(const((lo + hi) / 2), const((hi - lo) / 2))


@lru_cache(maxsize=1024)
def log_series_sum(w: Expr, name: str, start: int) -> Interval | None:
    """The log of the sum, however small that is. None unless it is shown to be finite and not negative."""
    if found := closed_sum(w, name, start):
        with suppress(ArithmeticError):
            if (log := _log_of_sum(found)) and (log.hi == -math.inf or log.hi - log.lo < _TIGHT):
                return log
    return _enclosed(w, name, start)


def _log_of_sum(found: Sum) -> Interval | None:
    lo, hi = exact(found.centre - found.radius), exact(found.centre + found.radius)
    if sign(lo) == sign(hi) == 0:
        return Interval(-math.inf)
    return Interval(log_interval(lo).lo, log_interval(hi).hi) if sign(lo) > 0 else None


def diverges(w: Expr, name: str, start: int) -> bool:
    """Whether the sum is proved infinite, by comparison with the harmonic series."""
    return least(w * var(name), ray(name, max(start, 2**20)), rel=0.5) > 0


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _enclosed(w: Expr, name: str, start: int) -> Interval | None:
    """The log of a sum whose terms are not negative."""
    best = None
    for count in _COUNTS:
        try:
            if (rest := _log_rest(w, name, start + count)) is None:
                continue
            logs = logs_at(w, {name: start + np.arange(count)}, count)
        except BadPoint:
            return None
        found = log_add_exp(logs.total(), rest) if (logs.values > -np.inf).any() else rest
        if found.hi == -math.inf:
            return Interval(-math.inf)
        if found.hi - found.lo < (best.hi - best.lo if best else 0.1):
            best = found
        if best and best.hi - best.lo < _TIGHT + 4 * logs.error:
            break
    return best if best and best.hi < 700 else None


def _log_rest(w: Expr, name: str, start: int) -> Interval | None:
    """The log of the sum from `start` on, roughly."""
    k, box = var(name), ray(name, start)
    if (w := on_box(w, box)) is ZERO:
        return Interval(-math.inf)
    if start < 1:
        return None
    near, far = evaluate(log_of(w), {name: np.array([2.0**40, 2.0**41])}) + np.zeros(2)
    if not (slope := (near - far) / math.log(2)) < _STEEP:
        if is_positive(Density(Formula(w, "")), box) and (total := series_of(w, False, box).total()) < math.inf:
            return logs_at(w, {name: np.array([start])}, 1).enclosure()[0] + Interval(1.0, total).log()
        top = greatest(log_of(w) + 2 * call("log", k), box, rel=0.1)
        # The sum of 1/k^2 is under 2.
        return Interval(-math.inf, (Interval(max(top, -1e300)) + 1).hi) if top < math.inf else None
    guess = Fraction(max(slope, 0.0)).limit_denominator(1000)
    for s in (s for s in (guess, Fraction(math.floor(8 * guess - 1), 8)) if s > 1):
        lo, hi = least(w * k**s, box, 1e-13, boxes=50), greatest(w * k**s, box, 1e-13, 50)
        if lo >= 0 and hi < math.inf and (powers := _log_of_sum(zeta(const(s), const(start)))):
            return Interval(lo, hi).log() + powers
    return None
