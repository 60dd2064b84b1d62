"""The first passage on an infinite space, in floats, from a list of states. What the list may distort is left out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.first_passage import FirstPassage, PassageEstimate, average
from mcbound.estimates.limits import SETTLED, is_settled, limit
from mcbound.estimates.passage_law import PassageLaw, Time
from mcbound.job import Job
from mcbound.models.countable.projection import Projection, project
from mcbound.models.finite_chain import Law, States
from mcbound.models.hitting_sets import HittingSets
from mcbound.numerics.arrays import Floats, Ints
from mcbound.truncations.growth import CHEAP, FINE, Grown, grow
from mcbound.truncations.passage_lists import Ways

_DOUBLINGS = 3
_SHORT = (300, 2000)


class ProjectedEstimates:
    """The estimates for one set and one start, given a list whose traffic shows the relative error of the chance."""

    def __init__(self, ways: Ways, grown: Grown, starts: Ints, continuous_time: bool, job: Job) -> None:
        self.ways, self.grown, self.starts, self.continuous_time, self.job = ways, grown, starts, continuous_time, job
        self._quiet = Job(effort=job.effort / 5)

    def _on(self, projection: Projection, job: Job) -> FirstPassage:
        holding = None if self.continuous_time else np.append(projection.holding, 1.0)
        return FirstPassage(projection.edges, holding, job)

    def estimate(self, steps: Sequence[Time] | None, time_error: float) -> tuple[PassageEstimate, States]:
        """Return the figures, and the states of the quasi-stationary law. `time_error` is relative."""
        ways, projection, error = self.ways, self.grown.projection, self.grown.traffic.error
        passage, states, start = self._on(projection, self.job), projection.lattice.states, self._start(projection)
        if not ways.may_leave(projection):
            return passage.estimate(ways.hit(projection), start, steps), states
        support = start.log_mass > -np.inf
        sets, ended = HittingSets(projection.edges, ways.hit(projection), support), ways.sets(projection)
        found = average(passage.chances(sets, sets.on_the_way & ~sets.sure, support), start)
        chance = Estimate(found.value, found.value * error) if found and found.value > 0 and error <= SETTLED else None
        figures = self._by_each_time(passage, steps, chance.error if chance else math.inf, time_error > SETTLED)
        if not ended.sure[support].all() or (chance and chance.value + 3 * chance.error < 1 - SETTLED):
            return replace(figures, time=Estimate(math.inf), probability=chance, decay=0.0), states
        if time_error > SETTLED or not (time := average(passage.times(ended, support), start)):
            return replace(figures, probability=chance), states
        decay, quasi_stationary, states = self._decay()
        time, sure = Estimate(time.value, time.value * time_error), Estimate(1.0, error)
        return replace(figures, time=time, probability=sure, decay=decay, quasi_stationary=quasi_stationary), states

    @np.errstate(divide="ignore")
    def _start(self, projection: Projection) -> Law:
        return Law(np.log(self.ways.law(projection)))

    def _by_each_time(
        self, passage: FirstPassage, steps: Sequence[Time] | None, error: float, may_be_long: bool
    ) -> PassageEstimate:
        """The chance by each time. A list that was grown for very long runs is first cut short, which may do."""
        whole, short = self.grown.projection, PassageEstimate()
        nearest = whole.points[np.argsort(np.abs(whole.points - self.starts[0]).sum(axis=1), kind="stable")]
        for size in (size for size in _SHORT if may_be_long and size < len(whole) / 2):
            listed = project(whole.generator, np.vstack([self.starts, nearest[:size]]), self.job)
            short = self._confirmed(listed, self._on(listed, self._quiet), steps, math.inf, 1e-7)
            if len(short.by) >= (len(steps) if steps else 3) and None not in short.by:
                return short
        found = self._confirmed(whole, passage, steps, error, 1e-4)
        if None in found.by:
            self.job.note("Some chances by a given time are left out: they need more states, or more --effort.")
        return max(found, short, key=lambda figures: len(figures.by) - figures.by.count(None))

    def _confirmed(
        self, listed: Projection, passage: FirstPassage, steps: Sequence[Time] | None, error: float, share: float
    ) -> PassageEstimate:
        """The chances by each time, where the runs that left the list, or else `error`, are a small share."""
        found, law = passage.estimate(self.ways.hit(listed), self._start(listed), steps), self.ways.law(listed)
        lost: Sequence[float | None] = [error] * len(found.by)
        if any(value is not None and error > share * value for value in found.by):
            leaving = PassageLaw(HittingSets(listed.edges, listed.outside, law > 0), passage.holding, law, None, None)
            times = [Fraction(time) if self.continuous_time else int(time) for time in found.steps]
            lost = leaving.by(times, steps is not None, Job(effort=passage.job.effort))
        rows = [
            (time, value if value is not None and min(error, math.inf if x is None else x) <= share * value else None)
            for time, value, x in zip(found.steps, found.by, lost, strict=True)
        ]
        rows = [row for row in rows if steps or row[1] is not None]
        return PassageEstimate(steps=tuple(time for time, _ in rows), by=tuple(value for _, value in rows))

    def _decay(self) -> tuple[float | None, Floats | None, States]:
        """The limit of the decay rate on lists whose margins double, and the quasi-stationary law on the last."""
        ways, projection, rates = replace(self.ways, weight=None), self.grown.projection, []
        grown = Grown(projection, ways(projection))
        if grown.traffic.error < FINE**2:
            projection = project(projection.generator, grown.pruned(FINE, self.starts), self.job)
        tolerance = min(FINE, max(ways(projection).error, FINE**2))
        for _ in range(_DOUBLINGS + 1):
            live, states = ways.sets(projection).on_the_way, projection.lattice.states
            rate, quasi_stationary = self._on(projection, self._quiet).decay(
                live, ways.law(projection), self.job.detail
            )
            rates += [] if rate is None else [rate]
            if rate is None or len(rates) > _DOUBLINGS or limit(rates).error <= 1e-7 * rate:
                break
            most, tolerance = max(5 * CHEAP * self.job.effort, 2 * len(projection)), tolerance**2
            grown = grow(projection, ways, tolerance, most, projection.points, self.job)
            # A list that fell short of doubling still shows a rate that has stopped changing.
            if grown.projection is projection or (grown.traffic.error > tolerance and len(rates) > 1):
                break
            projection = grown.projection
        if rates and is_settled(found := limit(rates, squares=True)):
            return found.value, quasi_stationary, states
        self.job.note("A decay rate of `reach` is not given: it has not settled on the truncations.")
        return None, None, states
