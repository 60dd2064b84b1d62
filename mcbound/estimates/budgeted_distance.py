"""True distances of a listed chain, within the job's budget, with a note for whatever is left out."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.true_distance import LostInRounding, TrueDistance
from mcbound.evolution.semigroup import MOST_STEPS, Semigroup, TooCostly
from mcbound.evolution.symmetry import Orbits, find_orbits, search_seconds
from mcbound.evolution.total_variation import TotalVariation
from mcbound.evolution.uniformisation import RATES, UniformisedKernel
from mcbound.job import GIGABYTES, SECONDS, Job
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.numerics.arrays import Floats

if TYPE_CHECKING:
    from mcbound.estimates.long_times import LongTimes

_SMALL_SHARE = 1 / 30
"""The share of the budget for work that looks out of reach but may end early, and for work not asked for."""

_MANY = 10**7
"""With more starts times states than this, the cost is found from one start before any work on the others."""

_FEW_STATES = 256
"""With no more states than this, following every start costs less than looking for symmetries."""


@dataclass(frozen=True)
class Budget:
    """What stepping may spend, and what is known of the whole chain that bears on its cost."""

    job: Job
    period: int
    gap: float
    """A guess, which only foretells how long the chain takes to mix."""
    slow_modes: bool = False
    """Estimate from the slow eigenvalues what is too long to step."""

    def distances(
        self, chain: FiniteChain, start: Law | None, exits: Floats | None = None
    ) -> "BudgetedDistances | None":
        """Return the distances from a start, or from the worst. None, with a note, if no step is within reach."""
        job, what, edges = self.job, _subject("distances", start is None), chain.edges
        if chain.continuous_time and edges and not RATES[0] < edges.leaving.max() < RATES[1] / 2:
            job.note(f"Skipped {what}: the rates are past the range of floats; change the unit of time.")
            return None
        if not job.affords(what, 0.0, 4e-8 * (len(edges.heads) if edges else 0) + 5e-8 * chain.size):
            return None
        semigroup = Semigroup(UniformisedKernel(chain, exits), job.effort * SECONDS, job.effort * GIGABYTES * 2 / 3)
        starts = self._starts(chain, semigroup) if start is None else start
        return BudgetedDistances(self, TotalVariation(chain, starts, semigroup, self.period))

    def expected_steps(self, kernel: UniformisedKernel, worst: bool) -> int:
        """Return a guess at the mixing time: the relaxation time, or the time to cross the space."""
        relaxation = min(float(kernel.rate) / self.gap, 2.0 * MOST_STEPS) if self.gap > 0 else 2.0 * MOST_STEPS
        return math.ceil(max(1.0, relaxation, kernel.size / kernel.band / 2 if worst else 0))

    def _starts(self, chain: FiniteChain, semigroup: Semigroup) -> Orbits:
        """Every state, or one of each orbit where looking for symmetries repays its cost."""
        alone = semigroup.plan(self.expected_steps(semigroup.kernel, worst=True), 1, 1)
        worthwhile = chain.size > _FEW_STATES and semigroup.fits(alone) and search_seconds(chain) <= semigroup.seconds
        return find_orbits(chain) if worthwhile else Orbits(np.arange(chain.size))


class BudgetedDistances:
    """The distances and mixing times of one listed chain.

    Those from stepping have no error but rounding, which is given as 0. Those from the slow eigenvalues have one.
    """

    def __init__(self, budget: Budget, laws: TotalVariation) -> None:
        self.budget, self.job, self.laws = budget, budget.job, laws
        self.worst_start: int | None = None
        """The start that is last to come within the first epsilon asked for."""
        self.mixing_times: dict[Fraction, Estimate | None] = {}
        """Those that stepping found."""
        self._truth = TrueDistance(laws)
        self._exhausted: set[str] = set()
        self._has_estimates = False
        self._invested = 0.0
        """Twice what the mixing times cost: the most that a distance not asked for may."""

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return the mixing time, or None if it is out of reach. Ask in order of falling epsilon."""
        laws, what = self.laws, "mixing times"
        steps = self.budget.expected_steps(laws.semigroup.kernel, laws.worst)
        if laws.worst and self._has_many_entries and what not in self._exhausted:
            steps = max(steps, self._pilot_steps(epsilon))
            if not laws.semigroup.fits(plan := laws.semigroup.plan(steps, laws.count, laws.rows)):
                self._exhausted.add(what)
                _refuse(self.job, _subject(what, True), TooCostly(plan.seconds, plan.gigabytes))
        found = self.mixing_times[epsilon] = self._run(what, steps, lambda: self._truth.mixing_time(epsilon), True)
        self._invested = 2 * laws.semigroup.spent
        if found and self.worst_start is None:
            self.worst_start = laws.slowest
        if not found and what in self._exhausted and self._long_times:
            found = self._noted(self._long_times.mixing_time(epsilon))
            if found and laws.worst and self.worst_start is None:
                self.worst_start = self._long_times.worst_start
        return found

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        """Return the distance, or None if it is out of reach: with a note, if the user asked for this time."""
        steps = math.ceil(time * self.laws.semigroup.kernel.rate)
        found = self._run("distances", steps, lambda: self._truth.at(time), asked)
        is_wanted = "distances" in self._exhausted if asked else self._has_estimates
        return self._noted(self._long_times.distance(time)) if not found and is_wanted and self._long_times else found

    @cached_property
    def _long_times(self) -> "LongTimes | None":
        chain, start, budget = self.laws.chain, self.laws.start, self.budget
        if not (budget.slow_modes and budget.period == 1 and chain.edges and 1e-280 < budget.gap < math.inf):
            return None
        from mcbound.estimates.long_times import LongTimes

        return LongTimes(chain, start if isinstance(start, Law) else None, 1 / budget.gap, self.job)

    def _noted(self, found: Estimate | None) -> Estimate | None:
        if found:
            self._has_estimates = True
            self.job.note("Where the time is too long to step, the truth is estimated from the slow eigenvalues.")
        return found

    def attempt(self, work: Callable[[], None], promising: bool) -> None:
        """Do further work on the same laws, as far as the budget goes."""
        semigroup = self.laws.semigroup
        if promising or not self._has_many_entries:
            with suppress(TooCostly), semigroup.allowing(semigroup.seconds * (1 if promising else _SMALL_SHARE)):
                work()

    @property
    def is_costly(self) -> bool:
        """Whether each further time costs enough to be missed."""
        return self._has_many_entries and self.laws.semigroup.spent > _SMALL_SHARE * SECONDS

    @property
    def _has_many_entries(self) -> bool:
        return self.laws.count * self.laws.chain.size > _MANY

    def _pilot_steps(self, epsilon: Fraction) -> int:
        """The steps that the slower of two likely starts takes, or at least takes. That start is then tracked."""
        if self.laws.floor >= epsilon:
            return 0
        steps = {}
        for state, pilot in self._pilots.items():
            try:
                with pilot.semigroup.allowing(_SMALL_SHARE * pilot.semigroup.seconds):
                    steps[state] = math.ceil(pilot.first_below(float(epsilon)) or 0)
            except TooCostly:
                steps[state] = pilot.reached
        if not self.laws.known:
            self.laws.tracked = max(steps, key=steps.__getitem__)
        return max(steps.values())

    @cached_property
    def _pilots(self) -> dict[int, TotalVariation]:
        """Pilot runs from the rarest state, and from the one that holds most."""
        chain, starts, main = self.laws.chain, self.laws.start, self.laws.semigroup
        assert isinstance(starts, Orbits)
        holding = -chain.edges.leaving if chain.edges else chain.holding
        scores = [-chain.log_pi] if holding is None else [-chain.log_pi, holding]
        semigroup, period = Semigroup(main.kernel, main.seconds, main.gigabytes / 4), self.budget.period
        return {
            state: TotalVariation(chain, Law(np.where(np.arange(chain.size) == state, 0.0, -np.inf)), semigroup, period)
            for state in (int(starts.starts[score[starts.starts].argmax()]) for score in scores)
        }

    def _run(self, what: str, steps: int, compute: Callable[[], float], asked: bool) -> Estimate | None:
        laws, semigroup = self.laws, self.laws.semigroup
        plan = semigroup.plan(steps, laws.count, laws.rows)
        if what in self._exhausted or not (asked or semigroup.fits(plan)):
            return None
        allowance = semigroup.seconds if asked else max(self._invested, _SMALL_SHARE * semigroup.seconds)
        self.job.stage(_subject(what, laws.worst))
        try:
            with semigroup.allowing(allowance if semigroup.fits(plan) else _SMALL_SHARE * semigroup.seconds):
                return Estimate(compute())
        except LostInRounding:
            if asked:
                self.job.note(f"Some true {what} are left out: the distance is too small to tell from rounding.")
        except TooCostly as cost:
            self._exhausted.add(what)
            if asked:
                known = cost if semigroup.fits(plan) else TooCostly(plan.seconds, plan.gigabytes)
                _refuse(self.job, _subject(f"some {what}" if laws.known else what, laws.worst), known)
        return None


def _subject(what: str, worst: bool) -> str:
    return f"{what} by exact stepping{' from every start (one `start` costs far less)' if worst else ''}"


def _refuse(job: Job, what: str, cost: TooCostly) -> None:
    if cost.seconds == math.inf:
        job.note(f"Skipped {what}: the time needed may be past the range of floats.")
    else:
        job.affords(what, max(cost.seconds, 1.5 * job.effort * SECONDS), 1.5 * cost.gigabytes)
