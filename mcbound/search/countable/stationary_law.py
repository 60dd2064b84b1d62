"""Find witnesses for a countable chain's stationary law: drift inequalities, and a state z that their cores reach."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

from mcbound.hypotheses.countable.facts import Facts
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection
from mcbound.numerics.arrays import Bools, Ints
from mcbound.results import Bound, Fact, not_proved
from mcbound.search.countable.core_search import NO_CORE, NO_FUNCTION, bound_cost, evenly, frame_of
from mcbound.search.countable.law_lists import ListedLaw, list_for_means, unproved_list
from mcbound.search.countable.lyapunov_polynomial import LyapunovSearch
from mcbound.theorems.countable import drift_inequality, hitting_cost, residual
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.truncations.regeneration import Regeneration, explore

_UNDOMINATED = Fact(
    "some V falls on average by a multiple of the observable",
    None,
    "no polynomial was found that falls on average by a multiple of it, far out; if the mean is finite, a function "
    "that does so can be given as `lyapunov`",
)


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
            cycles = replace(self.cycles)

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
    def listed(self) -> ListedLaw:
        """The law on a list that suits the first cost and the observables which its f dominates, if there is a cost."""
        first = self.rough.projection
        return list_for_means(self.cycles, first, self.cost) if self.cost else unproved_list(self.cycles, first)

    @cached_property
    def means(self) -> dict[str, tuple[Bound, ListedLaw | None]]:
        """Each observable's mean, and the list on which it is proved."""
        found: dict[str, tuple[Bound, ListedLaw | None]] = {}
        observe, wanted, cost = self.chain.spec.observe, self._lyapunov.wanted, self.cost
        while cost:
            listed = self.listed if cost is self.cost else list_for_means(self.cycles, self.rough.projection, cost)
            covered = [formula for formula, _ in cost.drift.weights]
            found |= {
                name: (listed.law.mean(name, h), listed) for name, h in observe.items() if listed.law and h in covered
            }
            wanted[:] = [formula for formula in wanted if formula not in covered]
            cost = next(self._costs, None) if wanted else None
        is_stable = self.cost or (self.facts.law.holds and self.obstacle is NO_FUNCTION)
        obstacle = _UNDOMINATED if is_stable else self.obstacle
        theorem = residual.METHOD, residual.STATEMENT
        return {name: found.get(name) or (not_proved(f"mean of {name}", *theorem, obstacle), None) for name in observe}
