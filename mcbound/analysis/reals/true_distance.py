"""True distances and mixing times on reals, from two grids, and their test against the proved bounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from mcbound.analysis.comparison import Comparison
from mcbound.analysis.true_distance import Truths, open_survey
from mcbound.estimates.reals.estimate import Estimate, extrapolate
from mcbound.estimates.reals.refinement import ladder
from mcbound.job import Job
from mcbound.models.reals.mass_partition import DEPTH, MassPartition
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.results import Report
from mcbound.truncations.reals.grid_start import depth_of, started
from mcbound.truncations.reals.mesh import rulers

_DEPTH = {1: 30.0, 2: 12.0}
"""By dimension: distances need less of the tails than the gap does."""
_SHARE = {1: 0.45, 2: 0.6}
_SETTLED = {1: 0.01, 2: 0.05}
_QUADRATURE = {1: 1e-5, 2: 1e-3}
"""The relative error of what both grids share, such as the chance of leaving the start."""


class _Pair:
    """Figures on two grids, given only where the two agree."""

    def __init__(
        self, report: Report, chain: RealChain, start: Floats | MassPartition, job: Job, depth: float, share: float
    ) -> None:
        self.size, self.job, self.whole, self.levels = len(chain.space), job, not chain.continuous_time, []
        kept = math.inf if self.size == 1 else depth + depth_of(chain, start)
        grids = ladder(chain, rulers(chain, (), start, depth), share * math.sqrt(job.effort), kept)[-2:]
        self.counts = [grid.shape[0] for grid in grids]
        for grid in grids:
            pair = started(grid, start)
            if survey := pair and open_survey(report, job, *pair, None):
                self.levels.append(Truths(report, job, survey, None, None))

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        times = [level.mixing_time(epsilon) for level in self.levels]
        found = self._agreed(times, float(self.whole), "mixing times")
        return Estimate(round(found.value), round(found.error)) if found and self.whole else found

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        distances = [level.distance(time, asked) for level in self.levels]
        found = self._agreed(distances, 0.0, "distances" if asked else None)
        if not found or found.value == 0:
            return found
        # A relative error in the rate of decay grows with the log of the distance.
        value = min(found.value, 1.0)
        return Estimate(value, found.error - _QUADRATURE[self.size] * value * math.log(value))

    def _agreed(self, values: list[float | None], slack: float, what: str | None) -> Estimate | None:
        if None in values:
            return None
        if len(known := [value for value in values if value is not None and value < math.inf]) == 2:
            change, shared = abs(known[1] - known[0]), _QUADRATURE[self.size] * known[1]
            if change <= slack:
                return Estimate(known[1], change + shared)
            if (found := extrapolate(known, self.counts)).error <= _SETTLED[self.size] * found.value:
                return Estimate(found.value, 3 * found.error + shared)
        if what:
            self.job.note(f"Some true {what} are left out: they still change as the grid is refined.")
        return None


@dataclass(frozen=True, eq=False)
class GridDistances:
    """Estimates from a start. One that a proved bound excludes is made again on finer grids over all the mass."""

    report: Report
    chain: RealChain
    start: Floats | MassPartition
    job: Job

    @cached_property
    def _usual(self) -> _Pair:
        size = len(self.chain.space)
        return _Pair(self.report, self.chain, self.start, self.job, _DEPTH[size], _SHARE[size])

    @cached_property
    def _thorough(self) -> _Pair:
        return _Pair(self.report, self.chain, self.start, self.job, DEPTH[len(self.chain.space)], 1.0)

    def distance(self, time: int | Fraction, bound: float | None, asked: bool) -> Estimate | None:
        """Return the distance at a time, or None if it has not settled. Ask in order of time."""
        return self._tested(f"the distance at {float(time):g}", lambda pair: pair.distance(time, asked), bound)

    def mixing_time(self, epsilon: Fraction, bound: float | None) -> Estimate | None:
        """Return a mixing time, or None if it has not settled. Ask in order of falling epsilon."""

        def ask(pair: _Pair) -> Estimate | None:
            found = pair.mixing_time(epsilon)
            if found and pair.whole and found.value > 0 and found.error == 0:
                # Both grids may fall on one side of a distance that is within its error of epsilon.
                before = pair.distance(round(found.value) - 1, False)
                return found.widened(float(not before or before.value - before.error < epsilon))
            return found

        return self._tested(f"the mixing time to {float(epsilon):g}", ask, bound)

    def _tested(self, what: str, ask: Callable[[_Pair], Estimate | None], bound: float | None) -> Estimate | None:
        upper = math.inf if bound is None else bound
        if not (first := ask(self._usual)) or Comparison(what, first.value, first.error, 0.0, upper).agrees:
            return first
        if not (second := ask(self._thorough)):
            return None
        second = second.widened(abs(second.value - first.value))
        Comparison(what, second.value, second.error, 0.0, upper).require()
        return second
