"""A star with infinitely many leaves: its weights and its stationary law as series."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcbound.enclosure.rays import ray
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import as_float, exact, interval
from mcbound.formula.expr import ONE, add
from mcbound.hypotheses.assemble import IRREDUCIBLE, VALID
from mcbound.hypotheses.countable.recurrent import LAW
from mcbound.hypotheses.countable.valid import conjunction, nonnegative, search, strictly_positive
from mcbound.models.countable.axis_weights import DensityWeights, sites_on
from mcbound.models.kinds.moves_kernel import too_likely
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.spec.model import Density, StarSpec

LEAVES = ray("i", 1)

_SUMMED_EXACTLY = 500


@dataclass(frozen=True, eq=False)
class InfiniteStar:
    spec: StarSpec

    @cached_property
    def weights(self) -> DensityWeights:
        return DensityWeights(Density(self.spec.weight), LEAVES)

    @cached_property
    def law(self) -> DensityWeights:
        """pi(i)/pi(0)."""
        weight, back = self.spec.weight, self.spec.back
        return DensityWeights(Density(replace(weight, expr=weight.expr / back.expr)), LEAVES)

    @cached_property
    def waits(self) -> DensityWeights:
        return DensityWeights(Density(replace(self.spec.back, expr=1 / self.spec.back.expr)), LEAVES)

    def weight_past(self, last: int) -> float:
        logs = self.weights.logs(last, last)
        return float((Interval.around(logs.values[0], logs.error).exp() * self.weights.above(last)).hi)

    @cached_property
    def unused(self) -> Interval:
        """1 less the sum of the weights. A tail that telescopes is summed exactly, since the sum is often 1."""
        last = min(max(self.weights.landmarks, default=0) + 2, _SUMMED_EXACTLY)
        with suppress(ArithmeticError):
            if (factor := self.weights.series(last).telescoped()) is not None:
                terms = sites_on("i", 1, last).exact(self.spec.weight.expr)
                return interval(exact(cancel(1 - add(*terms[:-1], terms[-1] * factor))))
        core = (1, min(self.weights.modes[1], 1 << 20))
        last = self.weights.window(core, (0, 4 * self.weights.reach(core[1], 40)))[1]
        return 1 - self.weights.masses(1, last)[0].log_sum_exp().exp() - Interval(0.0, self.weight_past(last))

    def facts(self, are_rates: bool) -> tuple[Fact, Fact, Fact]:
        weight, back = self.spec.weight, self.spec.back
        valid = [nonnegative(formula, ONE, LEAVES) for formula in (weight, back)]
        if not are_rates:
            proved, witness = search(1 - back.expr, LEAVES)
            if witness:
                raise too_likely(witness, as_float(exact(back.expr, witness)), back)
            valid.append(Fact(VALID, proved or None, "`back` was not shown to be at most 1"))
        signs = (strictly_positive(Density(formula), ONE, LEAVES) for formula in (weight, back))
        irreducible = conjunction(IRREDUCIBLE, signs, "every weight and every way back is positive")
        if not irreducible.holds:
            return conjunction(VALID, valid), irreducible, Fact(LAW, None, irreducible.reason)
        if self.weights.upper_tail_converges is False:
            raise InputError("the weights have an infinite sum; make them decay, or set `leaves`", weight.location)
        valid.append(Fact(VALID, self.weights.upper_tail_converges, "the weights' sum was not shown to be finite"))
        if not are_rates and self.weights.upper_tail_converges:
            if self.unused.hi < 0:
                raise too_likely({"i": 0}, float(1 - self.unused.hi), weight)
            valid.append(
                Fact(VALID, bool(self.unused.lo >= 0) or None, "the weights' sum was not shown to be at most 1")
            )
        if (finite := self.law.upper_tail_converges) is False:
            raise InputError(
                "the chain is null recurrent, so it has no stationary law: weight/back has an infinite sum; "
                "raise `back`, or set `leaves`",
                back.location,
            )
        reason = f"the sum of weight/back {'is' if finite else 'was not shown to be'} finite by ratio tests"
        return conjunction(VALID, valid), irreducible, Fact(LAW, finite, reason)

    def exits(self, last: int) -> float:
        return self.weight_past(last) if self.weights.upper_tail_converges else math.inf
