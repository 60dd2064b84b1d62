"""The gap and the path constants of an infinite star, with weights w(i) and back rates b(i).

E(f) = sum pi(i) b(i) (f(i) - f(0))^2, so gap >= inf b. The eigenvalues interlace the b's: the gap is at most the
second least, and between the two least it is the root of the increasing function 1 + sum w(i)/(b(i) - t).

With hub paths, the edge at leaf i has the term (1 - pi(i))/b(i) in eta, and (2 - pi(0) - 2 pi(i))/b(i) in K.
Its term in kappa holds the sum of 1/b, and lengths can make A(w) <= A wherever
sum pi(i)/(A b(i) - 1 + 2 pi(i)) <= 1 with positive denominators.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.enclosure.rays import bounded, dies_out, greatest, least, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.expr import var
from mcbound.models.countable.axis_weights import sites_on
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact

THEOREM = (
    "A star with weights w and back rates b has inf b <= gap <= the second least b. If the least b stands alone, "
    "the gap is the root, above it, of 1 + sum w(i)/(b(i) - t)."
)


def _bisect(passes: Callable[[float], bool], good: float, bad: float) -> float:
    """The furthest point found that passes, or `good`, which is not tested."""
    for _ in range(50):
        middle = math.sqrt(good) * math.sqrt(bad) if min(good, bad) > 0 else (good + bad) / 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    return good


@dataclass(frozen=True, eq=False)
class StarBounds:
    star: InfiniteStar
    last: int
    """Leaves up to this one are summed, and the rest bounded."""
    scale: Fraction

    @cached_property
    def _back(self) -> Interval:
        logs = sites_on("i", 1, self.last).logs(self.star.spec.back)
        return logs.enclosure().exp() * Interval.of(self.scale)

    @cached_property
    def _far_back(self) -> Infimum:
        back, rest = self.scale * self.star.spec.back.expr, ray("i", self.last + 1)
        found = infimum(back, rest, rel=1e-6, boxes=1500)
        return replace(found, lower=max(found.lower, least(back, rest, 1e-6)))

    @cached_property
    def _law(self) -> tuple[Interval, Interval, Interval]:
        """pi at the centre, at the summed leaves, and on all the rest."""
        logs, _, rest = self.star.law.masses(1, self.last)
        total = 1 + logs.log_sum_exp().exp() + rest.exp()
        return 1.0 / total, logs.exp() / total, rest.exp() / total

    def _stalls(self) -> bool:
        return dies_out(self.star.spec.back.expr, ray("i", FAR_STARTS[1]))

    def gap(self, facts: tuple[Fact, ...]) -> Bound:
        numbers = (("leaves summed", self.last),)
        if self._stalls():
            return Bound("gap", "the star's back rates tend to 0", THEOREM, facts, 0.0, 0.0)
        back, far = self._back, self._far_back
        limit = min(greatest(self.scale * self.star.spec.back.expr, ray("i", start)) for start in FAR_STARTS)
        lows, highs = (np.sort(np.append(back.lo, [far.lower] * 2)), np.sort(np.append(back.hi, [far.upper, limit])))
        lower, upper = max(0.0, float(lows[0])), min(float(highs[1]), limit)
        if back.hi.min() < lows[1]:
            weights = self.star.weights.masses(1, self.last)[0].exp() * Interval.of(self.scale)
            rest, edge = Interval(0.0, self.star.weight_past(self.last)), float(lows[1])

            def secular(t: float) -> Interval:
                return 1 + (weights / (back - t)).sum() + rest / (Interval(far.lower) - t)

            start = float(back.hi.min())
            root = _bisect(lambda t: bool(secular(t).hi <= 0), start, edge)
            lower = root if root > start else lower
            root = _bisect(lambda t: bool(secular(t).lo >= 0), edge, start)
            upper = min(upper, root) if root < edge else upper
        slowest = int(far.point["i"]) if far.point and far.upper < back.hi.max() else self.last
        return Bound("gap", "the star's secular equation", THEOREM, facts, lower, upper, numbers, (((0, slowest),),))

    def constant(self, name: str) -> tuple[float, int | None]:
        """An upper bound, and the worst leaf if it is among those summed."""
        centre, leaves, rest = self._law
        back, far = self._back, Interval(self._far_back.lower)
        if not (far.lo > 0 and back.lo.min() > 0) or name == "kappa":
            return (self._kappa(), None) if name == "kappa" else (math.inf, None)
        if name == "tuned":

            def enough(a: float) -> bool:
                inner, outer = back * a - 1 + 2 * leaves, far * a - 1
                return bool(inner.lo.min() > 0 and outer.lo > 0 and ((leaves / inner).sum() + rest / outer).hi <= 1)

            return _bisect(enough, self.constant("K")[0], 0.0), None
        top, share = (Interval(1.0), 1) if name == "eta" else (2 - centre, 2)
        terms, beyond = ((top - share * leaves) / back).hi, float((top / far).hi)
        return max(float(terms.max()), beyond), int(terms.argmax()) + 1 if terms.max() > beyond * 1.001 else None

    def _kappa(self) -> float:
        """Leaf i has the term (1 - 2 pi(i))/b(i) + pi(i) times the sum of 1/b."""
        waits = self.star.waits
        if not waits.upper_tail_converges:
            return math.inf
        (_, leaves, rest), scale = self._law, Interval.of(self.scale)
        logs, _, beyond = waits.masses(1, self.last)
        total = (logs.log_sum_exp().exp() + beyond.exp()) / scale
        terms = (1 - 2 * leaves) / self._back + leaves * total
        found = max(float(terms.hi.max()), float((beyond.exp() / scale + rest * total).hi))
        return found if found < math.inf else math.inf

    def divergence(self, name: str) -> str | None:
        if self._stalls():
            return "the back rates tend to 0"
        slow = name == "kappa" and bounded(self.star.spec.back.expr / var("i"), ray("i", FAR_STARTS[1]))
        return "the sum of 1/back is infinite" if slow else None
