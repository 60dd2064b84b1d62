"""A lemma for the path constants of a birth-death chain: bounds on the terms of all the edges of one tail.

The edge z joins z to z + 1. It has the flow Q(z), the length w(z), the rate b(z) up it and the rate a(z) down it. Put
F(z) = pi(x <= z), G(z) = pi(x > z) and T = G/Q. The edge's term in eta is F T, and its term in A(w) is

    F(z) sum_{e >= z} w(e) G(e) / (w(z) Q(z))  +  T(z) S(z),    where S(z) = sum_{e < z} w(e) F(e) / w(z).

Along a tail:

- T(z) <= C/a(z), where C = 1/(1 - sup pi(x+1)/pi(x)); and T <= 1/inf (a(z) - b(z+1)), by telescoping.
- The first part is at most sup T/(1 - s), where s bounds the ratio of each w Q to the one before.
- S(z+1) <= (S(z) + 1)/r(z), where r(z) = w(z+1)/w(z). So S stays below the larger of its first value and
  1/(inf r - 1), and S/a below the larger of its first value and 1/inf (r(z) a(z+1) - a(z)).
  Where d(z) = a(z) - b(z+1) never falls, T <= 1/d, and S/d is bounded in the same way.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import greatest, least, ray, scaled_budget
from mcbound.enclosure.series import Series, series_by_ratio, series_of
from mcbound.formula.expr import ONE, ZERO, Expr, call
from mcbound.models.countable.birth_death_rates import BirthDeathRates, Tail
from mcbound.numerics.interval import Interval, up
from mcbound.spec.model import Formula

_PRECISION = 2e-5


def _over(top: float | Interval, bottom: float | Interval) -> float:
    """An upper bound on a quotient of positive numbers; inf unless the divisor is surely positive."""
    bottom = Interval.of(bottom)
    return float((Interval.of(top) / bottom).hi) if bottom.lo > 0 and Interval.of(top).hi < math.inf else math.inf


@dataclass(frozen=True, eq=False)
class TailTerms:
    """The edges from `start` up. Their lengths are `lengths` if given, 1/Q if `name` is kappa, and otherwise 1."""

    rates: BirthDeathRates
    start: int
    name: str
    lengths: Formula | None

    @cached_property
    def _tail(self) -> Tail:
        return self.rates.tail(self.start)

    @cached_property
    def _onward(self) -> Expr:
        """b(z + 1), which may be overstated at a finite end."""
        onward = self._tail.at(self._tail.up, 1)
        return onward if self.rates.high == math.inf else call("max", onward, 0)

    @cached_property
    def _first_down(self) -> Interval:
        return self.rates.log_rates(self.start, self.start + 1)[1].exp()[0]

    def _least(self, e: Expr) -> float:
        return least(e, self._tail.box, _PRECISION)

    @cached_property
    def _c(self) -> float:
        return _over(1.0, -Interval(-self._least(-self._tail.log_odds)).expm1())

    @cached_property
    def _w(self) -> Series:
        if self.lengths:
            return series_of(self.lengths.expr, False, self._tail.box)
        if self.name == "kappa":
            return series_by_ratio(self._tail.down, self._onward, self._tail.box)
        return Series(self._tail.box, ZERO, ONE)

    @cached_property
    def sup_t(self) -> float:
        """An upper bound on T, and so on the terms in eta."""
        a = self._tail.down
        return min(_over(self._c, self._least(a)), _over(1.0, self._least(a - self._onward)))

    @cached_property
    def first_part(self) -> float:
        """An upper bound on the first part of the term in A(w), without its factor F."""
        tail, a = self._tail, self._tail.down
        if self.name == "kappa":  # Here w Q = 1, so the first part is the sum of T, and T <= C/a.
            return _over(Interval(self._c) * series_by_ratio(a, tail.at(a, 1), tail.box).total(), self._first_down)
        s = greatest(call("exp", self._w.log_ratio) * self._onward / a, tail.box, _PRECISION)
        return _over(self.sup_t, 1 - Interval(s))

    def second_part(self, first_s: float) -> float:
        """An upper bound on T S, given one on S at the first edge."""
        tail, a, r = self._tail, self._tail.down, self._w.ratio
        sup_s = max(first_s, _over(1.0, Interval(self._least(self._w.log_ratio)).expm1()))
        sup_s_over_a = max(_over(first_s, self._first_down), _over(1.0, self._least(r * tail.at(a, 1) - a)))
        best = min(float(up(self.sup_t * sup_s)), float(up(self._c * sup_s_over_a)))
        d = a - self._onward
        next_d = tail.at(d, 1)
        if self.sup_t < math.inf and infimum(next_d - d, tail.box, goal=0.0, boxes=scaled_budget(d, 200)).lower >= 0:
            first_d = least(d, ray(self.rates.name, self.start, self.start))
            best = min(best, max(_over(first_s, first_d), _over(1.0, self._least(r * next_d - d))))
        return best
