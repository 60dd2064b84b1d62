"""True distances within the job's budget, checked on a second truncation, with notes for what is left out."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np

from mcbound.estimates.true_distance import LostInRounding, TrueDistance
from mcbound.evolution.semigroup import HORIZON, Semigroup, TooCostly
from mcbound.evolution.symmetry import Orbits, find_orbits, search_seconds
from mcbound.evolution.total_variation import TotalVariation
from mcbound.evolution.uniformisation import RATES, UniformisedKernel
from mcbound.job import GIGABYTES, SECONDS, Job
from mcbound.models.finite_chain import Exterior, FiniteChain, Law
from mcbound.results import Report

T = TypeVar("T")

SETTLED = 1e-3
"""How far two truncations may differ, relatively."""

GAMBLE = 1 / 30
"""The share of the budget for work that looks out of reach but may end early, and for work not asked for."""

MANY = 10**7
"""With more starts times states than this, the cost is found from one start before any work on the others."""

FEW_STATES = 256
"""With no more states than this, following every start costs less than looking for symmetries."""


def open_survey(
    report: Report, job: Job, chain: FiniteChain, start: Law | None, exterior: Exterior | None
) -> TotalVariation | None:
    """None, with a note, if even the first step is out of reach."""
    what, edges = _subject("distances", start is None), chain.edges
    if chain.continuous_time and edges and not RATES[0] < edges.leaving.max() < RATES[1] / 2:
        job.note(f"Skipped {what}: the rates are past the range of floats; change the unit of time.")
        return None
    if not job.affords(what, 0.0, 4e-8 * (len(edges.heads) if edges else 0) + 5e-8 * chain.size):
        return None
    kernel = UniformisedKernel(chain, exterior.exits if exterior else None)
    flow = Semigroup(kernel, job.effort * SECONDS, job.effort * GIGABYTES * 2 / 3)
    if start is not None:
        return TotalVariation(chain, start, flow, report.chain.period or 1)
    alone = flow.plan(_expected_ticks(report, kernel, worst=True), 1, 1)
    worthwhile = chain.size > FEW_STATES and flow.fits(alone) and search_seconds(chain) <= flow.seconds
    orbits = find_orbits(chain) if worthwhile else Orbits(np.arange(chain.size))
    return TotalVariation(chain, orbits, flow, report.chain.period or 1)


class Truths:
    def __init__(
        self,
        report: Report,
        job: Job,
        survey: TotalVariation,
        exterior: Exterior | None,
        narrower: tuple[FiniteChain, Law] | None,
    ) -> None:
        self.report, self.job, self.survey = report, job, survey
        self.exterior, self.narrower = exterior, narrower
        self.worst = survey.worst
        self.exhausted: set[str] = set()
        self.error: float | None = None
        """How far the truncation may have moved the last figure given. None on a finite chain."""
        self._invested = 0.0
        """Twice what the mixing times cost: the most that a distance not asked for may."""

    def mixing_time(self, epsilon: Fraction) -> int | float | None:
        """Ask in order of falling epsilon."""
        what, ticks = "mixing times", _expected_ticks(self.report, self.survey.flow.kernel, self.worst)
        if self.worst and self.survey.count * self.survey.chain.size > MANY and what not in self.exhausted:
            ticks = max(ticks, self._scout(epsilon))
            if not self.survey.flow.fits(plan := self.survey.flow.plan(ticks, self.survey.count, self.survey.rows)):
                self.exhausted.add(what)
                _refuse(self.job, _subject(what, True), TooCostly(plan.seconds, plan.gigabytes))
        time = self._checked(what, ticks, lambda truth: truth.mixing_time(epsilon), float(epsilon), True)
        self._invested = 2 * self.survey.flow.spent
        return time

    def distance(self, time: int | Fraction, asked: bool) -> float | None:
        """Ask in order of time. A distance that the user did not ask for is left out without a note."""
        ticks = math.ceil(time * self.survey.flow.kernel.rate)
        return self._checked("distances", ticks, lambda truth: truth.at(time), None, asked)

    def attempt(self, work: Callable[[], None], promising: bool) -> None:
        """Do further work on the survey, as far as the budget goes."""
        flow = self.survey.flow
        if promising or self.survey.count * self.survey.chain.size <= MANY:
            with suppress(TooCostly), flow.allowing(flow.seconds * (1 if promising else GAMBLE)):
                work()

    @property
    def dear(self) -> bool:
        """Whether each further time costs enough to be missed."""
        return self.survey.count * self.survey.chain.size > MANY and self.survey.flow.spent > GAMBLE * SECONDS

    def _scout(self, epsilon: Fraction) -> int:
        """The ticks that the slower of two likely starts takes, or at least takes. It becomes the leader."""
        if self.survey.floor >= epsilon:
            return 0
        ticks = {}
        for state, scout in self._scouts.items():
            try:
                with scout.flow.allowing(GAMBLE * scout.flow.seconds):
                    ticks[state] = math.ceil(scout.first_below(float(epsilon)) or 0)
            except TooCostly:
                ticks[state] = scout.reached
        if not self.survey.readings:
            self.survey.leader = max(ticks, key=ticks.__getitem__)
        return max(ticks.values())

    @cached_property
    def _scouts(self) -> dict[int, TotalVariation]:
        """From the rarest state, and from the stickiest."""
        chain, starts, main = self.survey.chain, self.survey.start, self.survey.flow
        assert isinstance(starts, Orbits)
        holding = -chain.edges.leaving if chain.edges else chain.holding
        scores = [-chain.log_pi] if holding is None else [-chain.log_pi, holding]
        flow, period = Semigroup(main.kernel, main.seconds, main.gigabytes / 4), self.report.chain.period or 1
        return {
            state: TotalVariation(chain, Law(np.where(np.arange(chain.size) == state, 0.0, -np.inf)), flow, period)
            for state in (int(starts.starts[score[starts.starts].argmax()]) for score in scores)
        }

    def _checked(
        self, what: str, ticks: int, ask: Callable[[TrueDistance], T], size: float | None, asked: bool
    ) -> T | None:
        value = self._run(self._wide, what, ticks, ask, asked)
        self.error = None
        if not isinstance(value, int | float) or self.narrower is None or value == math.inf:
            return value
        if (error := self._truncation_error()) <= 1e-3 * SETTLED * (value if size is None else size):
            self.error = error if size is None else error / size * value
            return value
        check = self._run(self._narrow, what, ticks, ask, asked) if self._narrow else None
        if not isinstance(check, int | float):
            return None
        if abs(check - value) <= SETTLED * value:
            self.error = abs(check - value)
            return value
        if asked:
            self.job.note(f"Some true {what} are left out: they still change as the truncation grows.")
        return None

    def _run(
        self, truth: TrueDistance, what: str, ticks: int, ask: Callable[[TrueDistance], T], asked: bool
    ) -> T | None:
        if what in self.exhausted:
            return None
        survey, flow = truth.survey, truth.survey.flow
        plan = flow.plan(ticks, survey.count, survey.rows)
        if not asked and not flow.fits(plan):
            return None
        allowance = flow.seconds if asked else max(self._invested, GAMBLE * flow.seconds)
        self.job.stage(_subject(what, self.worst))
        try:
            with flow.allowing(allowance if flow.fits(plan) else GAMBLE * flow.seconds):
                return ask(truth)
        except LostInRounding:
            if asked:
                self.job.note(f"Some true {what} are left out: the distance is too small to tell from rounding.")
        except TooCostly as cost:
            self.exhausted.add(what)
            if asked:
                known = cost if flow.fits(plan) else TooCostly(plan.seconds, plan.gigabytes)
                _refuse(self.job, _subject(f"some {what}" if survey.readings else what, self.worst), known)
        return None

    def _truncation_error(self) -> float:
        """About how much the truncation can have changed any distance read so far."""
        if self.exterior is None or not isinstance(start := self.survey.start, Law):
            return math.inf
        exits = max((reading.exits for reading in self.survey.readings.values()), default=0.0)
        return exits + self.exterior.mass + start.outside + 1e-25

    @cached_property
    def _wide(self) -> TrueDistance:
        return TrueDistance(self.survey)

    @cached_property
    def _narrow(self) -> TrueDistance | None:
        survey = self.narrower and open_survey(self.report, self.job, *self.narrower, None)
        return TrueDistance(survey) if survey else None


def _expected_ticks(report: Report, kernel: UniformisedKernel, worst: bool) -> int:
    """A guess at the mixing time, for budgets only: the relaxation time, or the time to cross the space."""
    gap = report.gap.truth if report.gap.truth is not None else report.gap.upper
    relaxation = min(float(kernel.rate) / gap, 2.0 * HORIZON) if gap > 0 else 2.0 * HORIZON
    return math.ceil(max(1.0, relaxation, kernel.size / kernel.band / 2 if worst else 0))


def _subject(what: str, worst: bool) -> str:
    return f"{what} by exact stepping{' from every start (one `start` costs far less)' if worst else ''}"


def _refuse(job: Job, what: str, cost: TooCostly) -> None:
    if cost.seconds == math.inf:
        job.note(f"Skipped {what}: the time needed may be past the range of floats.")
    else:
        job.affords(what, max(cost.seconds, 1.5 * job.effort * SECONDS), 1.5 * cost.gigabytes)
