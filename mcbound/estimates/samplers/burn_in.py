"""A sampler's burn-in from both sides, by simulation, or what was seen that rules one out.

Pairs that all stay in one mode meet quickly, whatever lies elsewhere. So the upper side is given only once runs from
every other mode that holds mass have met the runs from the start, and the lag is long beside all of those waits.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.estimates.samplers.improper import improper_sign
from mcbound.estimates.samplers.lagged_coupling import Meetings, crossing_times, lagged_pairs
from mcbound.estimates.samplers.other_modes import Mode, find_modes
from mcbound.estimates.samplers.statistic_distance import LowerCurve, lower_curve, settling_time
from mcbound.numerics.arrays import Floats
from mcbound.results import Simulated
from mcbound.simulation.replicates import Replicates
from mcbound.spec.model import Reals, Spec, space_of

_PAIRS, _RUNS, _SEARCH = 10.0, 4.0, 2.0
"""Seconds of CPU for the pairs, for the independent runs, and for each search of the target."""
_PILOT, _FEWEST, _MOST = 12, 40, 2000
"""Pairs in a pilot, and the fewest and the most in the estimate."""
_LONGEST = 2e6
"""More steps than this are not waited for, unless the effort is raised."""


@dataclass(frozen=True, eq=False)
class Settled:
    """The time that runs need to forget their start, and states that they then reach."""

    time: float
    states: Floats


class Unmixed(Exception):
    """What shows that the sampler has not mixed. `is_slow` says that no more than patience may be lacking."""

    def __init__(self, why: str, is_slow: bool = False) -> None:
        self.why, self.is_slow = why, is_slow


class BurnIn:
    """The simulated distances from one start or, with `is_worst`, from the slowest of several."""

    share = 1.0
    """The share of the usual seconds that the pairs and the runs get."""

    def __init__(self, spec: Spec, replicates: Replicates, starts: list[Floats], is_worst: bool) -> None:
        self.spec, self.replicates, self.starts, self.is_worst = spec, replicates, starts, is_worst
        self._longest = replicates.longest(_PAIRS * self.share, 2 * _FEWEST)
        if not spec.continuous_time:
            self._longest = min(self._longest, math.ceil(_LONGEST * replicates.job.effort))
        self.meetings: list[Meetings] = []
        self.settled: Settled | None = None
        self.unmixed: Unmixed | None = None
        self.no_coupling = replicates.simulator.no_coupling
        try:
            self.settled = self._uncoupled() if self.no_coupling else self._coupled()
        except Unmixed as found:
            self.unmixed, self.meetings = found, []

    def _span(self, time: float) -> str:
        return f"time {time:.3g}" if self.spec.continuous_time else f"{time:,.0f} steps"

    def _uncoupled(self) -> Settled:
        """The means are to come from runs that begin in every mode, so that they disagree if the modes do."""
        replicates, start = self.replicates, self.starts[0]
        time, is_still = settling_time(replicates, start, _RUNS)
        if not is_still:
            raise Unmixed(f"its runs were still drifting after {self._span(time)}", True)
        run = replicates.simulator.run
        ends = np.array(
            replicates.each("pilot runs", _PILOT, lambda _, rng: run(start, np.array([time]), rng).states[0])
        )
        return Settled(time, np.vstack([*(mode.state for mode in self._rivals(ends, time)), *self.starts, ends]))

    def _coupled(self) -> Settled:
        first = self._longest * 1e-5 if self.spec.continuous_time else 8.0
        try:
            pilot = self._pilot(self.starts[0], first)
        except Unmixed as found:
            chain = self.spec.chain
            if not (found.is_slow and hasattr(getattr(chain, "proposal", chain), "moves")):
                raise
            # Listed moves share only their random choice, which need not bring two runs together.
            self.no_coupling = f"these moves may have no usable coupling, since {found.why}"
            return self._uncoupled()
        lag = pilot.lag
        for mode in self._rivals(pilot.ends, lag):
            times = crossing_times(
                self.replicates, f"pairs from {mode.description}", mode.state, pilot.ends[:_PILOT], self._longest
            )
            if times.max() == math.inf:
                others = "the others" if self.is_worst else "the runs from the start"
                raise Unmixed(f"runs from {mode.description} did not meet {others} in {self._span(self._longest)}")
            lag = max(lag, 2 * float(times.max()))
        pilots = [self._pilot(start, lag) for start in self.starts] if lag > pilot.lag or self.is_worst else [pilot]
        self.meetings = [self._pairs(start, found) for start, found in zip(self.starts, pilots, strict=True)]
        usual = max(float(np.median(found.times)) for found in self.meetings)
        return Settled(max(usual, lag / 20), self.meetings[0].ends)

    def _rivals(self, settled: Floats, time: float) -> list[Mode]:
        """The states from which runs must meet the settled ones, which took this long to reach."""
        spec, replicates = self.spec, self.replicates
        simulator, seconds = replicates.simulator, _SEARCH * replicates.job.effort
        replicates.job.stage("looking for other modes")
        self._refuse_improper(settled)
        modes = find_modes(spec, simulator, settled, replicates.stream("modes"), seconds)
        if self.is_worst:
            return modes + [Mode(start, math.inf, "an extreme state") for start in self.starts[1:]]
        return [mode for mode in modes if mode.log_share > math.log(min(float(min(spec.epsilon)), 0.01) / 10)]

    def _refuse_improper(self, states: Floats) -> None:
        replicates, seconds = self.replicates, _SEARCH * self.replicates.job.effort
        if sign := improper_sign(self.spec, replicates.simulator, states, replicates.stream("tails"), seconds):
            raise Unmixed(f"the target may be improper, since {sign}")

    def _pilot_size(self, lag: float) -> int:
        return _PILOT

    def _pilot(self, start: Floats, lag: float) -> Meetings:
        """A few pairs, at the first lag that is at least twice each of their meeting times."""
        is_real = isinstance(space_of(self.spec.chain), Reals)
        while True:
            lag = self.replicates.rounded(min(lag, self._longest))
            count = self._pilot_size(lag)
            found = lagged_pairs(self.replicates, f"pairs at lag {lag:,.0f}", start, lag, lag, count)
            # On the reals a run that has never moved meets its partner at once, and is nowhere near the target.
            stuck = int((found.ends == start).all(axis=1).sum()) * is_real
            slowest = found.times.max() * (1 if lag == self._longest else 2)
            if slowest <= lag and not stuck:
                return found
            if lag == self._longest:
                self._refuse_improper(found.ends)
                faulty, fault = (
                    (stuck, "runs never moved") if stuck else (np.isinf(found.times).sum(), "pairs did not meet")
                )
                raise Unmixed(f"{faulty} of {count} {fault} in {self._span(lag)}", True)
            lag *= 3

    def _patience(self, lag: float) -> float:
        """How long a pair is given to meet."""
        return min(30 * lag, 5 * self._longest)

    def _pairs(self, start: Floats, pilot: Meetings) -> Meetings:
        length, limit = pilot.lag + 2 * float(pilot.times.mean()), self._patience(pilot.lag)
        count = self.replicates.affordable(
            _PAIRS * self.share / len(self.starts), length, _FEWEST, _MOST, 2e-8 * len(start)
        )
        found = lagged_pairs(self.replicates, "coupled pairs", start, pilot.lag, limit, count)
        if apart := int(np.isinf(found.times).sum()):
            raise Unmixed(f"{apart} of {count:,} pairs did not meet in {self._span(limit)}, though the rest did", True)
        return found

    @cached_property
    def slowest_start(self) -> Floats:
        """The start whose pairs were slowest to meet."""
        waits = [found.times.mean() for found in self.meetings]
        return self.starts[int(np.argmax(waits)) if waits else 0]

    @cached_property
    def _lower(self) -> LowerCurve | None:
        replicates, start = self.replicates, self.slowest_start
        if self.meetings:
            times = np.concatenate([found.times for found in self.meetings])
            last = replicates.rounded(1.5 * max(times.max(), self.meetings[0].lag / 4))
            return lower_curve(replicates, start, float(np.quantile(times, 0.98)), last, _RUNS * self.share)
        if self.settled:
            return lower_curve(replicates, start, self.settled.time, 2 * self.settled.time, _RUNS)
        if not (self.unmixed and self.unmixed.is_slow):
            return None
        # The last law is not pi. But it is no further from pi than any earlier one, so half the distance to it stands.
        last = min(self._longest, replicates.longest(_RUNS * self.share, 100))
        found = lower_curve(replicates, start, last / 2, last, _RUNS * self.share)
        return LowerCurve(found.times, found.distances / 2)

    def distance(self, time: float) -> Simulated:
        """Return the range of the distance at a time."""
        low = self._lower.distance(time) if self._lower else None
        return _range(low, max((found.distance(time) for found in self.meetings), default=None))

    def mixing_time(self, epsilon: float) -> Simulated:
        """Return the range of a mixing time."""
        timed, job = self.spec.continuous_time, self.replicates.job
        highs = [high for found in self.meetings if (high := found.mixing_time(epsilon, timed)) is not None]
        high = max(highs) if highs and len(highs) == len(self.meetings) else None
        if self.meetings and high is None:
            job.note(f"The pairs are too few to vouch for a distance of {epsilon:g}; --effort runs more of them.")
        return _range(self._lower.mixing_time(epsilon, timed) if self._lower else None, high)


def _range(low: int | float | None, high: int | float | None) -> Simulated:
    """An upper side that the lower one contradicts is not to be believed."""
    return Simulated(low, None if low is not None and high is not None and high < low else high)
