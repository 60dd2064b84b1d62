"""Distances and mixing times on reals: what the paths give, what is proved, and what grids show."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from mcbound.analysis.distance import curve_times, default_steps, time_scales
from mcbound.analysis.true_distance import Truths, open_survey
from mcbound.bounds.decay import Decay, decay_from_gap
from mcbound.bounds.reals.burn_in import Burn, Time, first_below, from_density, from_point
from mcbound.bounds.reals.step import OneStep
from mcbound.chains.reals.boxes import Boxes
from mcbound.chains.reals.kernel import RealChain
from mcbound.chains.reals.mesh import rulers
from mcbound.chains.reals.start import depth_of, started
from mcbound.chains.reals.steps import Steps
from mcbound.chains.reals.survey import Survey
from mcbound.formula.exact import exact, interval
from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.results import Distance, Mixing, Report
from mcbound.spec.model import Spec
from mcbound.truth.reals.refinement import extrapolate, ladder

Curve = Callable[[Time], float]

_DEPTH = {1: 30.0, 2: 12.0}
"""By dimension: distances need less of the tails than the gap does."""
_SHARE = {1: 0.45, 2: 0.6}
_SETTLED = {1: 0.01, 2: 0.05}


def report_distance(
    report: Report, spec: Spec, chain: RealChain, start: Floats | Survey, decay: Decay, sound: bool, job: Job
) -> None:
    worst = spec.start is not None and spec.start.point is None and spec.start.weight is None
    if worst:
        report.start = "worst"
        job.note("On reals only an independence sampler has bounds from the worst start; name a `start` for more.")
    elif spec.start and spec.start.weight:
        report.start = {"weight": spec.start.weight.text}
    elif isinstance(start, np.ndarray):
        report.start = chain.space.show(start)
    paths, proved = _curves(report, spec, chain, None if worst else start, decay, job)
    truths = _Truths(report, chain, start, job) if sound and not worst else None
    mixing = {}
    for epsilon in sorted(set(spec.epsilon), reverse=True):
        by_paths, bound = (curve and first_below(curve, epsilon, chain.continuous_time) for curve in (paths, proved))
        mixing[epsilon] = Mixing(
            float(epsilon), by_paths, bound, _below(truths.mixing_time(epsilon) if truths else None, bound, job)
        )
    report.mixing = [mixing[epsilon] for epsilon in spec.epsilon]

    def rows(times: Iterable[int | Fraction], asked: bool) -> dict[int | Fraction, Distance]:
        found = {}
        for time in sorted(times):
            by_paths, bound = (curve and curve(time) for curve in (paths, proved))
            truth = _below(truths.distance(time, asked) if truths else None, bound, job)
            found[time] = Distance(float(time) if chain.continuous_time else int(time), by_paths, bound, truth)
        return found

    times = spec.steps or default_steps(time_scales(report), chain.continuous_time)
    distances = rows(times, spec.steps is not None)
    report.distance = [distances[time] for time in times]
    if report.detail:
        report.detail.curve = list(rows(curve_times(max(times), chain.continuous_time), False).values())


def _curves(
    report: Report, spec: Spec, chain: RealChain, start: Floats | Survey | None, decay: Decay, job: Job
) -> tuple[Curve | None, Curve | None]:
    """Total variation by Theorem 5's best constant, and as proved."""
    gaps = [bound.gap for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    burn = _burn(spec, chain, start) if start is not None and (decay.rate > 0 or any(gaps)) else None
    paths, proved = None, []
    if burn and gaps:
        rate = decay_from_gap(max(gaps), report.chain.holding or 0.0, True, chain.continuous_time, ())
        paths, report.paths_status = partial(burn.distance, rate), "estimated"
    if decay.rate > 0 and burn:
        report.proofs.append(proof := burn.bound(decay))
        proved = [partial(burn.distance, decay)] * proof.proved
        for fact in (fact for fact in proof.facts if not (fact.holds or decay.uniform)):
            job.note(f"Distances are not proved: the hypothesis that {fact.claim} stayed open: {fact.reason}.")
    if decay.rate > 0 and decay.uniform:
        proved.append(partial(decay.distance, math.inf))
    return paths, (lambda time: min(curve(time) for curve in proved)) if proved else None


def _burn(spec: Spec, chain: RealChain, start: Floats | Survey) -> Burn | None:
    if isinstance(start, Survey):
        return from_density(chain, start)
    if not isinstance(chain.moves, Steps):
        return None
    point = Boxes(start[None], start[None])
    if spec.start and spec.start.point:
        ends = [interval(exact(coordinate)) for coordinate in spec.start.point]
        point = Boxes(np.array([[end.lo for end in ends]]), np.array([[end.hi for end in ends]]))
    return from_point(chain, OneStep(chain.target, chain.moves), point)


def _below(truth: int | float | None, bound: int | float | None, job: Job) -> int | float | None:
    if truth is None or bound is None or truth <= bound:
        return truth
    if truth <= 1.01 * bound:
        return bound
    job.note("A computed distance or mixing time is left out: the proved bound is below it.")
    return None


class _Truths:
    """Figures on two grids, given only where the two agree."""

    def __init__(self, report: Report, chain: RealChain, start: Floats | Survey, job: Job) -> None:
        size = len(chain.space)
        self.job, self.settled, self.levels = job, _SETTLED[size], []
        self.whole = not chain.continuous_time
        measures = rulers(chain, (), start, _DEPTH[size])
        depth = math.inf if size == 1 else _DEPTH[size] + depth_of(chain, start)
        grids = ladder(chain, measures, _SHARE[size] * math.sqrt(job.effort), depth)[-2:]
        self.counts = [grid.shape[0] for grid in grids]
        for grid in grids:
            pair = started(grid, start)
            if survey := pair and open_survey(report, job, *pair, None):
                self.levels.append(Truths(report, job, survey, None, None))

    def mixing_time(self, epsilon: Fraction) -> int | float | None:
        found = self._agreed([level.mixing_time(epsilon) for level in self.levels], float(self.whole), "mixing times")
        return round(found) if found is not None and self.whole else found

    def distance(self, time: int | Fraction, asked: bool) -> float | None:
        found = self._agreed(
            [level.distance(time, asked) for level in self.levels], 0.0, "distances" if asked else None
        )
        return found and min(found, 1.0)

    def _agreed(self, values: list[Any], slack: float, what: str | None) -> float | None:
        if len(values) == 2 and None in values:
            return None
        if len(values) == 2 and abs(values[1] - values[0]) <= slack:
            return float(values[1])
        if len(values) == 2 and (found := extrapolate(values, self.counts))[1] <= self.settled * found[0]:
            return found[0]
        if what:
            self.job.note(f"Some true {what} are left out: they still change as the grid is refined.")
        return None
