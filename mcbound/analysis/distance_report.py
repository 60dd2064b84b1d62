"""The report's distances and mixing times, on any space: what the paths give, what is proved, and the truth."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from mcbound.analysis.comparison import Comparison, distance_comparison
from mcbound.analysis.record import shown_error
from mcbound.estimates.deviation import UNDERFLOW
from mcbound.estimates.estimate import Estimate
from mcbound.job import Job
from mcbound.results import Bound, Distance, Mixing, Report, Simulated, State, Status
from mcbound.spec.model import Spec
from mcbound.theorems.envelope import DistanceBound, LowerEnd, Time, distance_claim, mixing_claim

_CURVE_POINTS = 30
"""Times on the plotted curve, evenly spaced; as many again are spaced by ratio."""


class TrueDistances(Protocol):
    """Distances that are computed without any bound. None stands for one that is left out."""

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return a mixing time. They are asked for in order of falling epsilon."""

    def distance(self, time: Time, asked: bool) -> Estimate | None:
        """Return a distance. One that the user did not ask for is worth less work, and no note."""


class SimulatedDistances(Protocol):
    """Ranges that simulation gives, without any bound."""

    def mixing_time(self, epsilon: float) -> Simulated:
        """Return the range of a mixing time."""

    def distance(self, time: float) -> Simulated:
        """Return the range of a distance."""


@dataclass(frozen=True)
class DistanceSources:
    """All that the three columns come from."""

    truths: TrueDistances | None = None
    truths_again: Callable[[], TrueDistances] | None = None
    """More careful truths, for where a proof excludes the first."""
    bounds: Callable[[], Sequence[DistanceBound]] = tuple
    """Every bound found so far. Computing truths may add to them."""
    lower_ends: Callable[[], Sequence[LowerEnd]] = tuple
    tighten: Callable[[Fraction], None] = lambda epsilon: None
    """Looks for a better bound on one mixing time."""
    tighten_below: Callable[[Fraction], None] = lambda epsilon: None
    paths: DistanceBound | None = None
    paths_status: Status | None = None
    worst_start: Callable[[], State] = lambda: None
    cheap_times: Callable[[list[int | float]], list[Time] | None] = lambda mixing_times: None
    """The times to show, given the true mixing times, if the usual ones would be costly or say little."""
    simulated: SimulatedDistances | None = None

    def with_bounds(self, more: Sequence[DistanceBound]) -> "DistanceSources":
        """Return the same sources, with these bounds too."""
        return replace(self, bounds=lambda: [*self.bounds(), *more])


def report_distance(report: Report, spec: Spec, sources: DistanceSources | None, job: Job) -> None:
    """Fill `mixing`, `distance`, `worst_start`, `paths_status` and the plotted curve."""
    rows = _Rows(report, sources or DistanceSources())
    mixing = {epsilon: rows.mixing(epsilon) for epsilon in sorted(set(spec.epsilon), reverse=True)}
    report.mixing = [mixing[epsilon] for epsilon in spec.epsilon]
    report.worst_start, report.paths_status = rows.sources.worst_start(), rows.sources.paths_status
    wanted = list(spec.steps or (_default_times(report, sources) if sources else ()))
    distances = {time: rows.distance(time, spec.steps is not None) for time in sorted(wanted)}
    known = [time for time, row in distances.items() if row.truth is not None]
    times = known if spec.steps is None and len(known) > 1 else wanted
    report.distance = [distances[time] for time in times]
    rows.record_arguments(spec.epsilon, times, job)
    rows.record_lower_ends(mixing, {time: distances[time] for time in times})
    if report.detail and sources and wanted:
        curve = sorted(_curve_times(max(wanted), rows.continuous_time))
        report.detail.curve = [rows.distance(time, False) for time in curve]
    if (period := report.chain.period or 1) > 1 and any(row.truth == math.inf for row in report.mixing):
        job.note(
            f"The chain has period {period}, so its distance never falls to 0. "
            "With `lazy: 0.5` it would stay put half the time, and converge."
        )


class _Rows:
    """Makes each row, and remembers which argument gave its bound."""

    def __init__(self, report: Report, sources: DistanceSources) -> None:
        self.report, self.sources, self.continuous_time = report, sources, report.chain.time == "continuous"
        self._for_epsilon: dict[Fraction, DistanceBound] = {}
        self._for_time: dict[Time, DistanceBound] = {}

    def mixing(self, epsilon: Fraction) -> Mixing:
        paths, truths = self.sources.paths, self.sources.truths
        row = Mixing(float(epsilon), paths.mixing_time(epsilon, self.continuous_time) if paths else None)
        truth = truths.mixing_time(epsilon) if truths else None
        row.simulated = self.sources.simulated.mixing_time(float(epsilon)) if self.sources.simulated else None
        self.sources.tighten(epsilon)
        if best := self._least(lambda bound: bound.mixing_time(epsilon, self.continuous_time)):
            row.bound, self._for_epsilon[epsilon] = best
            if truths and truth and truth.value > row.bound:
                # Two times may differ by a whole step over a tie, so it is the distances that are compared.
                time = Fraction(row.bound) if self.continuous_time else int(row.bound)
                agreeing = self._agreeing(truths.distance(time, True), time, float(epsilon), True)[1]
                truth = truth if agreeing is truths else agreeing.mixing_time(epsilon)
        if truth:
            row.truth, row.error = truth.value, truth.error or shown_error(self.report, truth)
        return row

    def distance(self, time: Time, asked: bool) -> Distance:
        paths, truths = self.sources.paths, self.sources.truths
        row = Distance(float(time) if self.continuous_time else int(time), paths.distance(time) if paths else None)
        row.simulated = self.sources.simulated.distance(float(time)) if self.sources.simulated else None
        # Below the range of floats the truth adds nothing to the bound, so it is worth little work.
        early = self._least(lambda bound: bound.distance(time))
        truth = truths.distance(time, asked and not (early and early[0] < UNDERFLOW)) if truths else None
        if best := self._least(lambda bound: bound.distance(time)):
            row.bound, self._for_time[time] = best
            truth = self._agreeing(truth, time, row.bound, asked)[0] if truth else None
        if truth:
            row.truth, row.error = truth.value, truth.error or shown_error(self.report, truth)
        return row

    def record_lower_ends(self, mixing: dict[Fraction, Mixing], distances: dict[Time, Distance]) -> None:
        """Enter each row's lower end. This comes last, since all further stepping adds to the bound on rounding."""
        for epsilon, row in mixing.items():
            self.sources.tighten_below(epsilon)
            if below := _greatest(end.mixing_time(epsilon, self.continuous_time) for end in self.sources.lower_ends()):
                row.lower = below.lower
                self.report.proofs.append(below)
                if row.truth is not None and row.truth < math.inf:
                    Comparison("a mixing time", row.truth, (row.error or 0.0) + 1e-6 * row.truth, row.lower).require()
        for time, found in distances.items():
            if below := _greatest(end.distance(time, self.continuous_time) for end in self.sources.lower_ends()):
                found.lower = below.lower
                self.report.proofs.append(below)
                if found.truth is not None:
                    distance_comparison(time, Estimate(found.truth, found.error or 0.0), 1.0, found.lower).require()

    def record_arguments(self, epsilons: Sequence[Fraction], times: Sequence[Time], job: Job) -> None:
        """Enter the argument behind each of these rows' bounds or, if there is none, what stood in the way."""
        by_epsilon, by_time, timed = self._for_epsilon, self._for_time, self.continuous_time
        claims = [mixing_claim(by_epsilon[e], e, timed) for e in dict.fromkeys(epsilons) if e in by_epsilon]
        claims += [distance_claim(by_time[t], t, timed) for t in dict.fromkeys(times) if t in by_time]
        for bound in self.sources.bounds()[:1] if not (by_epsilon or by_time) else ():
            if (fact := bound.argument.obstacle) is not None:
                claims.append(bound.argument)
                job.note(f"Distances are not proved: the hypothesis that {fact.claim} stayed open: {fact.reason}.")
        self.report.proofs += claims

    def _least(self, figure: Callable[[DistanceBound], float | None]) -> tuple[float, DistanceBound] | None:
        """The least figure that a proved bound gives, with that bound."""
        found = [(figure(bound), bound) for bound in self.sources.bounds() if bound.argument.proved]
        return min(((x, bound) for x, bound in found if x is not None), key=lambda pair: pair[0], default=None)

    def _agreeing(
        self, truth: Estimate | None, time: Time, bound: float, asked: bool
    ) -> tuple[Estimate | None, TrueDistances]:
        """A true distance that its bound allows, and the source of it. Raises an internal error if there is none."""
        source = self.sources.truths
        assert source is not None
        if truth and not distance_comparison(time, truth, bound).agrees and self.sources.truths_again:
            source, first = self.sources.truths_again(), truth.value
            second = source.distance(time, asked)
            truth = second.widened(abs(second.value - first)) if second else None
        if truth:
            distance_comparison(time, truth, bound).require()
        return truth, source


def _greatest(claims: Iterable[Bound | None]) -> Bound | None:
    """The proved claim with the greatest lower end."""
    return max((claim for claim in claims if claim and claim.proved), key=lambda claim: claim.lower, default=None)


def _default_times(report: Report, sources: DistanceSources) -> list[Time]:
    """Round times about the best known mixing times. A chain that never mixes settles in a few relaxation times."""
    continuous_time, gap = report.chain.time == "continuous", report.gap.truth or 0.0
    ranges = [row.simulated for row in report.mixing if row.simulated and row.truth is None]
    if simulated := [time for ends in ranges if (time := ends.high or ends.low)]:
        return default_steps(simulated, continuous_time)
    for column in ("truth", "bound", "paths"):
        if times := [time for row in report.mixing if (time := getattr(row, column)) and time < 1e280]:
            return (column == "truth" and sources.cheap_times(times)) or default_steps(times, continuous_time)
    return default_steps([1 / gap, 5 / gap] if gap > 1e-280 else [], continuous_time)


def default_steps(mixing_times: Iterable[int | float], continuous_time: bool) -> list[int | Fraction]:
    """Return a few round times before, among and after the mixing times."""
    times = sorted(Fraction(time) for time in mixing_times if 0 < time < math.inf)
    if not times:
        return [1, 10, 100, 1000]
    first, last = times[0], times[-1]
    if first == last:
        targets, digits = [last / 4, last / 2, last, last * 3 / 2], 1
    else:
        middle = first * Fraction(math.sqrt(min(last / first, Fraction(10**300))))
        targets = [first / 2, first, middle, last, last * min(last / first, Fraction(2))]
        digits = 1 if last > 3 * first else 2
    rounded = {_round(target, digits) for target in targets}
    if continuous_time:
        return sorted(rounded)
    steps = {max(1, round(time)) for time in rounded}
    return sorted(steps | {1, 2, 3} if len(steps) < 3 and last < 4 else steps)


def _round(time: Fraction, digits: int) -> Fraction:
    return Fraction(f"{float(time):.{digits - 1}e}")


def _curve_times(last: Time, continuous_time: bool) -> set[Time]:
    end = float(min(last, 10**280)) or 1.0
    first = end / 1000 if continuous_time else 1.0
    times = np.concatenate([np.linspace(0, end, _CURVE_POINTS + 1), np.geomspace(first, end, _CURVE_POINTS)])
    rounded = (_round(Fraction(time), 3) for time in times.tolist())
    return {time if continuous_time else round(time) for time in rounded}
