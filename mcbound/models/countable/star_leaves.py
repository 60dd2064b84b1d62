"""An infinite star as a list of its first leaves, with bounds on all the rest. `lazy` is applied to every rate."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache

from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.enclosure.rays import dies_out, least, ray
from mcbound.enclosure.series import FAR_STARTS
from mcbound.formula.expr import Expr
from mcbound.models.countable.axis_weights import DensityWeights, evaluator_on
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import InfiniteStar
from mcbound.numerics.interval import Interval


@dataclass(frozen=True, eq=False)
class StarLeaves:
    """The leaves 1 to `last` of a star with positive rates. The leaves past them are called far."""

    star: InfiniteStar
    last: int
    scale: Fraction
    """1 - lazy."""

    @property
    def back_formula(self) -> Expr:
        """The rate b(i) from a leaf to the centre."""
        return self.scale * self.star.spec.back.expr

    @cached_property
    def back(self) -> Interval:
        """The rate b(i) at each listed leaf."""
        return evaluator_on("i", 1, self.last).logs(self.star.spec.back).enclosure().exp() * Interval.of(self.scale)

    @cached_property
    def far_back(self) -> Infimum:
        """The infimum of b(i) over the far leaves."""
        far = ray("i", self.last + 1)
        found = infimum(self.back_formula, far, rel=1e-6, boxes=1500)
        return replace(found, lower=max(found.lower, least(self.back_formula, far, 1e-6)))

    @cached_property
    def back_dies_out(self) -> bool:
        """Whether b(i) is proved to tend to 0."""
        return dies_out(self.star.spec.back.expr, ray("i", FAR_STARTS[1]))

    @cached_property
    def weights(self) -> tuple[Interval, Interval]:
        """The rate w(i) from the centre to each listed leaf, and its sum over the far ones."""
        listed, far = self.terms(self.star.weights)
        return listed * Interval.of(self.scale), far * Interval.of(self.scale)

    @cached_property
    def law(self) -> tuple[Interval, Interval, Interval]:
        """The stationary mass of the centre, of each listed leaf, and of all the far ones."""
        listed, far = self.terms(self.star.law)
        total = 1 + listed.sum() + far
        return 1.0 / total, listed / total, far / total

    def terms(self, series: DensityWeights) -> tuple[Interval, Interval]:
        """A series over the leaves: its listed terms, and the sum of the others."""
        logs, _, far = series.masses(1, self.last)
        return logs.exp(), Interval(0.0, far.exp().hi)


@lru_cache(maxsize=2, typed=True)
def star_leaves(chain: CountableChain, last: int) -> StarLeaves | None:
    """The chain's first leaves. None unless it is a star with positive rates, and they are a workable number."""
    if chain.star and chain.star.has_positive_rates and chain.star.weights.has_window((1, last + 1)):
        return StarLeaves(chain.star, last, 1 - chain.spec.lazy)
    return None
