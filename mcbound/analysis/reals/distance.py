"""Distances and mixing times on reals: what the paths give, what is proved, and what grids show."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from mcbound.analysis.distance import curve_times, default_steps, time_scales
from mcbound.analysis.reals.true_distance import GridDistances
from mcbound.formula.exact import exact, interval
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound, Distance, Mixing, Report
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.reals.burn_in import Burn, Time, first_below, from_density, from_point
from mcbound.theorems.reals.one_step import OneStep

Curve = Callable[[Time], float]


def report_distance(
    report: Report, spec: Spec, chain: RealChain, start: Floats | MassPartition, decay: Decay, sound: bool, job: Job
) -> None:
    """Enter the distances and mixing times in the report. Without `sound` grids they have no truth."""
    worst = spec.start is not None and spec.start.point is None and spec.start.weight is None
    if worst:
        report.start = "worst"
        job.note(
            "On reals the worst start has no true distances, and bounds only for an independence sampler; "
            "name a point as `start` for more."
        )
    elif spec.start and spec.start.weight:
        report.start = {"weight": spec.start.weight.text}
    elif isinstance(start, np.ndarray):
        report.start = chain.space.show(start)
    paths, proved = _curves(report, spec, chain, None if worst else start, decay, job)
    truths = GridDistances(report, chain, start, job) if sound and not worst else None
    rows = _Rows(report, chain.continuous_time, paths, proved, truths)
    mixing = {epsilon: rows.mixing(epsilon) for epsilon in sorted(set(spec.epsilon), reverse=True)}
    report.mixing = [mixing[epsilon] for epsilon in spec.epsilon]
    times = spec.steps or default_steps(time_scales(report), chain.continuous_time)
    distances = {time: rows.distance(time, spec.steps is not None) for time in sorted(times)}
    report.distance = [distances[time] for time in times]
    if report.detail:
        report.detail.curve = [rows.distance(t, False) for t in sorted(curve_times(max(times), chain.continuous_time))]


@dataclass(frozen=True)
class _Argument:
    """A proved bound on total variation at every time."""

    proof: Bound
    curve: Curve


@dataclass(frozen=True)
class _Rows:
    report: Report
    continuous_time: bool
    paths: Curve | None
    proved: list[_Argument]
    truths: GridDistances | None

    def mixing(self, epsilon: Fraction) -> Mixing:
        """The row for an epsilon. Its bound is entered among the proofs, with the argument that gave it."""
        row = Mixing(float(epsilon), self.paths and first_below(self.paths, epsilon, self.continuous_time))
        times = [(first_below(one.curve, epsilon, self.continuous_time), one.proof) for one in self.proved]
        if known := [(time, proof) for time, proof in times if time is not None]:
            row.bound, proof = min(known, key=lambda pair: pair[0])
            numbers = (("epsilon", float(epsilon)), *proof.numbers)
            self.report.proofs.append(replace(proof, quantity="mixing", lower=0.0, upper=row.bound, numbers=numbers))
        if self.truths and (truth := self.truths.mixing_time(epsilon, row.bound)):
            row.truth, row.error = truth.value if self.continuous_time else round(truth.value), truth.error
        return row

    def distance(self, time: int | Fraction, asked: bool) -> Distance:
        row = Distance(float(time) if self.continuous_time else int(time), self.paths and self.paths(time))
        row.bound = min((one.curve(time) for one in self.proved), default=None)
        if self.truths and (truth := self.truths.distance(time, row.bound, asked)):
            row.truth, row.error = truth.value, truth.error
        return row


def _curves(
    report: Report, spec: Spec, chain: RealChain, start: Floats | MassPartition | None, decay: Decay, job: Job
) -> tuple[Curve | None, list[_Argument]]:
    """Total variation by Theorem 5's best constant, and as proved."""
    gaps = [bound.gap for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    burn = _burn(spec, chain, start) if start is not None and (decay.rate > 0 or any(gaps)) else None
    paths, proved = None, []
    if burn and gaps:
        rate = decay_from_gap(max(gaps), report.chain.holding or 0.0, True, chain.continuous_time, ())
        paths, report.paths_status = partial(burn.distance, rate), "estimated"
    if decay.rate > 0 and burn:
        report.proofs.append(proof := burn.bound(decay))
        proved = [_Argument(proof, partial(burn.distance, decay))] * proof.proved
        for fact in (fact for fact in proof.facts if not (fact.holds or decay.uniform)):
            job.note(f"Distances are not proved: the hypothesis that {fact.claim} stayed open: {fact.reason}.")
    if decay.rate > 0 and decay.uniform:
        proved.append(_Argument(decay.bound(), partial(decay.distance, math.inf)))
    return paths, proved


def _burn(spec: Spec, chain: RealChain, start: Floats | MassPartition) -> Burn | None:
    if isinstance(start, MassPartition):
        return from_density(chain, start)
    if not isinstance(chain.moves, Steps):
        return None
    point = Boxes(start[None], start[None])
    if spec.start and spec.start.point:
        ends = [interval(exact(coordinate)) for coordinate in spec.start.point]
        point = Boxes(np.array([[end.lo for end in ends]]), np.array([[end.hi for end in ends]]))
    return from_point(chain, OneStep(chain.target, chain.moves), point)
