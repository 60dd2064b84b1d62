"""Find witnesses for a countable chain's stationary law: a drift inequality, a state z, and lists of states."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection, project
from mcbound.models.elimination_order import ordering_of
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.budget import fits
from mcbound.numerics.ordering import GTH
from mcbound.results import Bound, Fact, not_proved
from mcbound.search.countable.core_search import NO_CORE, NO_FUNCTION, bound_cost, evenly, frame_of
from mcbound.search.countable.lyapunov_polynomial import LyapunovSearch
from mcbound.spec.model import Formula
from mcbound.theorems.countable import drift_inequality, hitting_cost, residual
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.theorems.countable.residual import EnclosedLaw
from mcbound.truncations.growth import CHEAP, FINE, MOST_STATES, Grown
from mcbound.truncations.regeneration import Regeneration, explore

_WIDTH = 5e-5
"""The relative width of a mean for which a list may grow further."""
_DOMINATED = "some V falls on average by a multiple of the observable"


@dataclass(frozen=True, eq=False)
class ListedLaw:
    """A list of states, how it was grown, and what its residual proves."""

    grown: Grown
    cycles: Regeneration
    law: EnclosedLaw


class StationarySearch:
    """The proofs about one chain's stationary law, each made when it is first asked for."""

    def __init__(self, chain: CountableChain, generator: FormulaGenerator, facts: Facts, job: Job) -> None:
        self.chain, self.generator, self.facts, self.job = chain, generator, facts, job
        self.cycles, self.rough = explore(chain, generator, job)
        self.frame = frame_of(self.rough.projection, self.cycles.masses[self.rough.projection])
        wanted = list(chain.spec.observe.values()) if job.wants("observe") else []
        self._lyapunov = LyapunovSearch(self.frame, wanted, job)
        self._drifts: list[drift_inequality.Witness] = []
        self._costs = self._find_costs()

    def _find_costs(self) -> Iterator[HittingCost]:
        failures = 0
        for drift in self._lyapunov.witnesses(self.chain.spec.lyapunov) if self.facts.valid.holds else ():
            self._drifts.append(drift)
            cycles = replace(self.cycles, z=self.cycles.z)

            def measure(core: Ints, cycles: Regeneration = cycles) -> Regeneration:
                cycles.start = partial(evenly, core)
                return cycles

            def target(listed: Projection, cycles: Regeneration = cycles) -> Bools:
                return listed.mark(int(listed.rows(cycles.z)[0]))

            if cost := bound_cost(self.rough.projection, self.facts.valid, drift, measure, target, self.job):
                self._lyapunov.wants_any = False
                yield cost
            elif (failures := failures + 1) == 2:
                return

    @cached_property
    def cost(self) -> HittingCost | None:
        """The first bound on the cost of reaching z, if one is found."""
        return next(self._costs, None)

    @cached_property
    def stability(self) -> Bound:
        """That the chain has exactly one stationary law, or what stood in the way."""
        if self.cost:
            return hitting_cost.stability(self.cost)
        if self._drifts and self.facts.irreducible.holds:
            return drift_inequality.verify(self.generator, self.facts, self._drifts[0])
        return not_proved("stability", drift_inequality.METHOD, drift_inequality.STATEMENT, self.obstacle)

    @property
    def law(self) -> Fact:
        """The same as a hypothesis."""
        return hitting_cost.law(self.stability)

    @property
    def obstacle(self) -> Fact:
        """Why there is no `cost`."""
        return self.facts.valid if not self.facts.valid.holds else NO_CORE if self._drifts else NO_FUNCTION

    @cached_property
    def listed(self) -> ListedLaw | None:
        """The law that the first cost proves, on a list that suits the observables which its f dominates."""
        return self._for_means(self.cost) if self.cost else None

    @cached_property
    def means(self) -> dict[str, tuple[Bound, ListedLaw | None]]:
        """Each observable's mean, and the list on which it is proved."""
        found: dict[Formula, ListedLaw] = {}
        listed, wanted = self.listed, self._lyapunov.wanted
        while listed:
            found |= {formula: listed for formula, _ in listed.law.cost.drift.weights}
            wanted[:] = [formula for formula in wanted if formula not in found]
            listed = self._for_means(cost) if wanted and (cost := next(self._costs, None)) else None
        why = "it may grow too fast to have a mean, or faster than any polynomial V can show"
        obstacle = Fact(_DOMINATED, None, why) if self.cost else self.obstacle
        return {
            name: (found[formula].law.mean(name, formula), found[formula])
            if formula in found
            else (not_proved(f"mean of {name}", residual.METHOD, residual.STATEMENT, obstacle), None)
            for name, formula in self.chain.spec.observe.items()
        }

    def _measure(self, cost: HittingCost) -> Regeneration:
        def weight(listed: Projection) -> Floats:
            return (self.frame.at(cost.drift.v.expr, listed.points) + cost.c) / float(cost.drift.least)

        return Regeneration(self.chain, cost.target, self.job, True, weight)

    def _for_means(self, cost: HittingCost) -> ListedLaw:
        """Grow a list until each mean is narrow, or the list is as large as the effort allows."""
        cycles, formulas = self._measure(cost), [formula for formula, _ in cost.drift.weights]
        first = self.rough.projection
        if first.rows(cost.target)[0] < 0:
            first = project(self.generator, np.vstack([first.points, cost.target]), self.job)
        grown = cycles.grow(first, FINE, CHEAP, cost.target)
        for _ in range(8):
            found = self._verified(cycles, grown, cost, lambda law: _widest(law, formulas) / _WIDTH)
            law, error = found.law, grown.traffic.error
            if (excess := _widest(law, formulas) / _WIDTH) <= 1 or law.flow <= law.residual or not error > 1e-280:
                break
            tolerance = error / min(2 * excess, 1e8) if excess < 1 / _WIDTH else min(error * 1e-8, _WIDTH / 100)
            grown = cycles.grow(grown.projection, tolerance, MOST_STATES * self.job.effort, cost.target)
            if grown.projection is law.projection:
                break
        return found

    def with_start(self, start: Ints, law: Callable[[Projection], Floats], epsilon: float) -> ListedLaw | None:
        """Return a list on which to step from a start down to the distance epsilon, or None if it is too large."""
        assert self.listed is not None
        cost, most = self.listed.law.cost, MOST_STATES * self.job.effort
        cycles, kept, coarse = self._measure(cost), np.vstack([start, cost.target]), 2e-4 * epsilon
        cycles.start, grown = law, self.listed.grown
        for tolerance, size in ((min(FINE, coarse), CHEAP), (coarse, most)):
            if len(points := grown.pruned(tolerance, kept)) <= 1.2 * size:
                grown = cycles.grow(project(self.generator, points, self.job), tolerance, size, kept)
                if grown.traffic.error <= coarse:
                    break
        if grown is self.listed.grown or not grown.traffic.error < 0.5:
            return None
        return self._verified(
            cycles, grown, cost, lambda law: law.residual / float(cost.drift.least) / coarse / law.mass.lo.sum()
        )

    def _verified(
        self, cycles: Regeneration, grown: Grown, cost: HittingCost, excess: Callable[[EnclosedLaw], float]
    ) -> ListedLaw:
        """Check the float guess. If rounding is what makes it too wide, eliminate instead."""
        projection = grown.projection
        self.job.stage(f"the residual on {len(projection):,} states")
        law = residual.verify(cost, residual.Witness(projection, cycles.masses[projection]))
        if not excess(law) <= 1 and not law.residual < law.flow / 3:
            z = int(projection.rows(cost.target)[0])
            ordering = ordering_of(projection.redirected(z, projection.reached_from(z)))
            if fits(self.job, *ordering.cost(GTH, self.job)):
                exact = residual.verify(cost, residual.Witness(projection, order=ordering.order))
                law = exact if exact.flow < math.inf else law
        return ListedLaw(grown, cycles, law)


def _widest(law: EnclosedLaw, formulas: list[Formula]) -> float:
    """The greatest width among the means and the normaliser, each over the mean of its own size."""
    total = law.normaliser
    widths = [float((total.hi - total.lo) / total.lo)]
    for formula in formulas:
        mean, size = law.mean("", formula), np.abs(law.projection.values(formula.expr).mid) @ law.mass.lo / total.lo
        widths.append((mean.upper - mean.lower) / max(size, 1e-290) if mean.upper > mean.lower + 1e-290 else 0.0)
    return max(widths) if not np.isnan(widths).any() else math.inf
