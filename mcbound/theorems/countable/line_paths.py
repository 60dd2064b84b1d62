"""Path constants of an infinite birth-death chain: a window of edges summed, and each tail bounded.

For the edge z = (z, z + 1) put F = pi(x <= z), G = pi(x > z) and T = G/Q. Its term in eta is F T, and in A(w)

    F(z) sum_{e >= z} w(e) G(e) / (w(z) Q(z))  +  T(z) S(z),    where S(z) = sum_{e < z} w(e) F(e) / w(z).

On a tail, with a(z) the rate down the edge and b(z) the rate up it:

- T(z) <= C/a(z), where C = 1/(1 - sup pi(x+1)/pi(x)); and T <= 1/inf (a(z) - b(z+1)), by telescoping.
- The first part is at most sup T/(1 - s), where s bounds the growth of w Q.
- S(z+1) <= (S(z) + 1)/r(z), where r(z) = w(z+1)/w(z). So S stays below the larger of its first value and
  1/(inf r - 1), and S/a below the larger of its first value and 1/inf (r(z) a(z+1) - a(z)).
  Where d(z) = a(z) - b(z+1) never falls, T <= 1/d, and S/d is bounded in the same way.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.rays import bounded, dies_out, greatest, least, ray, scaled_budget
from mcbound.enclosure.series import Series, series_by_ratio, series_of
from mcbound.formula.expr import ONE, ZERO, Expr, call, substitute, var
from mcbound.models.countable.axis_weights import sites_on
from mcbound.models.countable.birth_death_rates import HEAVY, BirthDeathRates
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.numerics.logspace import log_cumsum, log_cumsum_error
from mcbound.spec.model import Formula

_TIGHT = 3e-4
_LONGEST = 20_000
_PRECISION = 2e-5


@dataclass(frozen=True)
class Constant:
    upper: float
    """inf where no bound was found."""
    edge: int | None = None
    """The lower end of the worst edge, unless the supremum is approached along a tail."""
    window: tuple[int, int] = (0, 0)


def _over(top: float | Interval, bottom: float | Interval) -> float:
    """An upper bound on a quotient of positive numbers; inf unless the divisor is surely positive."""
    bottom = Interval.of(bottom)
    return float((Interval.of(top) / bottom).hi) if bottom.lo > 0 and Interval.of(top).hi < math.inf else math.inf


@dataclass(frozen=True, eq=False)
class _Side:
    """The upper tail of a line, from the edge `start` on. `name` is the constant's."""

    line: BirthDeathRates
    start: int
    name: str
    lengths: Formula | None

    @cached_property
    def _parts(self) -> tuple[Expr, Expr]:
        """a(z), and b(z + 1), which may be overstated at a finite end."""
        tail = self.line.tail(self.start)
        onward = tail.at(tail.up, 1)
        return tail.down, onward if self.line.high == math.inf else call("max", onward, 0)

    def _least(self, e: Expr) -> float:
        return least(e, self.line.edges_from(self.start), _PRECISION)

    @cached_property
    def ratio_sum(self) -> float:
        """C."""
        return _over(1.0, -Interval(-self._least(-self.line.series(self.start).log_ratio)).expm1())

    @cached_property
    def time(self) -> float:
        """sup T."""
        down, onward = self._parts
        return min(_over(self.ratio_sum, self._least(down)), _over(1.0, self._least(down - onward)))

    @cached_property
    def _growth(self) -> Series:
        """The lengths along the tail."""
        box, (down, onward) = self.line.edges_from(self.start), self._parts
        if self.lengths:
            return series_of(self.lengths.expr, False, box)
        return series_by_ratio(down, onward, box) if self.name == "kappa" else Series(box, ZERO, ONE)

    @cached_property
    def ahead(self) -> float:
        """A bound on the first part, without its F."""
        down, onward = self._parts
        if self.name == "kappa":
            terms = series_by_ratio(down, self.line.tail(self.start).at(down, 1), self._growth.box)
            first = self.line.log_rates(self.start, self.start + 1)[1].exp()[0]
            return _over(Interval(self.ratio_sum) * terms.total(), first)
        growth = greatest(call("exp", self._growth.log_ratio) * onward / down, self._growth.box, _PRECISION)
        return _over(self.time, 1 - Interval(growth))

    def behind(self, first: float) -> float:
        """A bound on T S, from a bound on S at the first edge."""
        (down, onward), growth = self._parts, self._growth
        steady = _over(1.0, Interval(self._least(growth.log_ratio)).expm1())
        gain = _over(1.0, self._least(growth.ratio * self.line.tail(self.start).at(down, 1) - down))
        rate = self.line.log_rates(self.start, self.start + 1)[1].exp()[0]
        products = ((self.time, max(first, steady)), (self.ratio_sum, max(_over(first, rate), gain)))
        best = min(float(up(a * b)) for a, b in products)
        pull = down - onward
        later = self.line.tail(self.start).at(pull, 1)
        if (
            self.time < math.inf
            and infimum(later - pull, growth.box, goal=0.0, boxes=scaled_budget(pull, 200)).lower >= 0
        ):
            start = least(pull, ray(self.line.name, self.start, self.start))
            best = min(best, max(_over(first, start), _over(1.0, self._least(growth.ratio * later - pull))))
        return best


def _running(logs: Floats, backward: bool = False) -> Floats:
    """Upper bounds on the logs of running sums."""
    sums = log_cumsum(logs[::-1])[::-1] if backward else log_cumsum(logs)
    return np.asarray(up(sums + log_cumsum_error(logs)))


def _log(value: float) -> float:
    return float(Interval(value).log().hi)


@np.errstate(all="ignore")
def _on_window(
    line: BirthDeathRates, first: int, last: int, name: str, lengths: Formula | None
) -> tuple[Floats, float]:
    """Upper bounds on the log terms of the window's edges, and on every term beyond it."""
    weights, below, above = line.masses(first, last)
    total = weights.log_sum_exp()
    pi = weights - total
    flow = pi[:-1] + line.log_rates(first, last)[0]
    behind = np.minimum(_running(np.append((below - total).hi.clip(-1e5 + pi.hi.min()), pi.hi))[1:-1], 0.0)
    ahead = np.minimum(_running(np.append(pi.hi, (above - total).hi.clip(-1e5 + pi.hi.min())), True)[1:-1], 0.0)
    mirror = lengths and replace(lengths, expr=substitute(lengths.expr, {line.name: -var(line.name) - 1}))
    low = _Side(line.mirrored, -first - 1, name, mirror) if first > line.low else None
    high = _Side(line, last - 1, name, lengths) if last < line.high else None
    if name == "eta":
        return (Interval(behind) + ahead - flow).hi, max((side.time for side in (low, high) if side), default=0.0)

    w = -flow if name == "kappa" else Interval(np.zeros(last - first))
    if lengths:
        logs = sites_on(line.name, first, last - 1).logs(lengths)
        w = logs.enclosure()
    left, right = (w + behind).hi.copy(), (w + ahead).hi.copy()
    if any(side.ahead == math.inf for side in (low, high) if side):
        return np.full(last - first, np.inf), math.inf
    if low:
        left[0] = ((w + flow)[0] + _log(low.ahead)).hi
    if high:
        right[-1] = ((w + flow)[-1] + _log(high.ahead)).hi
    left, right = _running(left), _running(right, True)
    before = np.append(-np.inf, left[:-1])
    sums = np.logaddexp((Interval(behind) + right).hi, (Interval(ahead) + before).hi)
    beyond = 0.0
    for side, rest, k in ((low, right[1], 0), (high, left[-2], -1)):
        if side:
            beyond = max(beyond, float(up(side.ahead + side.behind(exp_up(float((rest - w[k]).hi))))))
    return (Interval(up(sums + 1e-14)) - w - flow).hi, beyond


def line_constant(
    line: BirthDeathRates, window: Callable[[float], tuple[int, int]], name: str, lengths: Formula | None = None
) -> Constant:
    """`window` gives ever wider ones. They grow until the tails no longer set the bound."""
    best, factor = Constant(math.inf), 1
    while True:
        first, last = line.near_ends(*window(factor))
        terms, beyond = _on_window(line, first, last, name, lengths)
        worst = int(np.argmax(np.nan_to_num(terms, nan=np.inf)))
        inside = exp_up(float(terms[worst])) if terms[worst] < 700 else math.inf
        found = Constant(max(inside, beyond), first + worst if inside > beyond * (1 + _TIGHT) else None, (first, last))
        settled = found.upper > best.upper * (1 - _TIGHT) and found.upper < math.inf
        best = min(best, found, key=lambda constant: constant.upper)
        long = last - first > _LONGEST * (1 if factor >= 16 else 20)
        if settled or long or (factor >= 16 and best.upper == math.inf) or (first, last) == (line.low, line.high):
            return best
        factor *= 4


def divergence(line: BirthDeathRates, name: str) -> str | None:
    """Why a constant is infinite, if one of the line's tails shows that it is."""
    x = var(line.name)
    for tail in (tail for side in (line, line.mirrored) for tail in side.far_tails()[1:2]):
        rate = tail.down + tail.at(tail.up, 1)
        if name == "K" and dies_out(rate / x, tail.box):
            return "q(x)/|x| tends to 0 along a tail"
        if name == "kappa" and bounded(rate / x, tail.box):
            return "q(x)/|x| is bounded along a tail"
        if name == "eta" and dies_out(tail.down, tail.box):
            return "the down rates tend to 0 along a tail, so G/Q is unbounded"
    if name != "kappa" and (line.is_heavy or line.mirrored.is_heavy):
        return f"{HEAVY}, so G/Q is unbounded"
    return None
