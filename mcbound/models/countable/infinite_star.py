"""A star with infinitely many leaves: its weights and its stationary law as series."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcbound.enclosure.extent import FARTHEST
from mcbound.enclosure.rays import ray
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import add
from mcbound.models.countable.axis_weights import DensityWeights, evaluator_on
from mcbound.models.countable.region import is_positive
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, StarSpec

LEAVES = ray("i", 1)

_SUMMED_EXACTLY = (2, 16, 100, 500)
"""The leaves from which a tail may telescope, once it is past the branches of the formula."""


@dataclass(frozen=True, eq=False)
class InfiniteStar:
    """The centre 0 moves to leaf i at the rate weight(i), and the leaf moves back at the rate back(i)."""

    spec: StarSpec

    @cached_property
    def has_positive_rates(self) -> bool:
        """Whether all those rates are proved positive, as the series below need."""
        return all(is_positive(Density(rate), LEAVES) for rate in (self.spec.weight, self.spec.back))

    @cached_property
    def weights(self) -> DensityWeights:
        """The rates from the centre."""
        return DensityWeights(Density(self.spec.weight), LEAVES)

    @cached_property
    def law(self) -> DensityWeights:
        """The weights pi(i)/pi(0) that detailed balance gives."""
        weight, back = self.spec.weight, self.spec.back
        return DensityWeights(Density(replace(weight, expr=weight.expr / back.expr)), LEAVES)

    @cached_property
    def waits(self) -> DensityWeights:
        """The mean time 1/back(i) that a leaf is held."""
        return DensityWeights(Density(replace(self.spec.back, expr=1 / self.spec.back.expr)), LEAVES)

    def weight_past(self, last: int) -> float:
        """An upper bound on the rate from the centre to all the leaves past one."""
        logs = self.weights.logs(last, last)
        return float((Interval.around(logs.values[0], logs.error).exp() * self.weights.above(last)).hi)

    @cached_property
    def unused(self) -> Interval:
        """1 less the sum of the weights. A tail that telescopes is summed exactly, since the sum is often 1."""
        for last in _SUMMED_EXACTLY:
            with suppress(ArithmeticError):
                if (factor := self.weights.series(last).telescoped()) is not None:
                    terms = evaluator_on("i", 1, last).exact(self.spec.weight.expr)
                    return interval(exact(cancel(1 - add(*terms[:-1], terms[-1] * factor))))
        mode = int(min(self.weights.last_mode, 1 << 20)) if self.weights.last_mode < FARTHEST else 1
        last = mode + 4 * self.weights.reach(mode, 40)
        return 1 - self.weights.masses(1, last)[0].log_sum_exp().exp() - Interval(0.0, self.weight_past(last))
