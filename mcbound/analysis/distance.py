"""The report's distances and mixing times: what the paths give, what is proved, and the truth."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from mcbound.analysis.comparison import Comparison
from mcbound.analysis.true_distance import Truths, open_survey
from mcbound.estimates.deviation import AGREEMENT, UNDERFLOW
from mcbound.evolution.total_variation import FAINT
from mcbound.job import Job
from mcbound.models.finite_chain import Exterior, FiniteChain, Law
from mcbound.results import Distance, Mixing, Report
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay, decay_from_gap
from mcbound.theorems.envelope import Envelope, start_envelope
from mcbound.theorems.stepping import DistanceBounds

_ROUNDING = 1e-6
"""The relative error of a true distance that is not faint."""

CURVE_POINTS = 30
"""Times on the plotted curve, evenly spaced; as many again are spaced by ratio."""


def report_distance(
    report: Report,
    spec: Spec,
    job: Job,
    chain: FiniteChain,
    start: Law | None,
    *,
    decay: Decay,
    least_holding: float = 0.0,
    exterior: Exterior | None = None,
    narrower: tuple[FiniteChain, Law] | None = None,
    resolution: float = 0.0,
) -> bool:
    """Fill `distance`, `mixing`, `worst_start`, `paths_status` and the curve. No start means the worst.

    On a countable space `chain` is a wide truncation, `narrower` a second one to check the truth against,
    and `exterior` what lies outside the first. `least_holding` is a proved lower bound. True distances below
    `resolution`, and the times to reach them, are left out: the result says whether any were.
    """
    if not job.wants("distance"):
        return False
    whole = report.chain.space == "finite" or exterior is not None
    survey = open_survey(report, job, chain, start, exterior)
    truths = Truths(report, job, survey, exterior, narrower) if survey else None
    bounds = DistanceBounds(chain, start, survey, decay, exterior, whole) if job.wants("proof") else None
    paths = _paths_envelope(report, job, chain, start, least_holding, exterior, whole)
    rows = _Rows(chain.continuous_time, paths, bounds, truths, resolution)

    mixing = {epsilon: rows.mixing(epsilon) for epsilon in sorted(set(spec.epsilon), reverse=True)}
    report.mixing = [mixing[epsilon] for epsilon in spec.epsilon]
    if rows.slowest is not None:
        report.worst_start = chain.states.show(rows.slowest)

    spread = _spread(report, truths)
    if spec.steps is None:
        distances = rows.distances(spread, asked=False)
        known = [time for time, row in distances.items() if row.truth is not None]
        times = known if len(known) > 1 else list(distances)
    else:
        distances, times = rows.distances(spec.steps, asked=True), list(spec.steps)
    report.distance = [distances[time] for time in times]
    if bounds:
        report.proofs += bounds.proofs(spec.epsilon, times)
        if reason := bounds.obstacle():
            job.note(f"Distances are not proved: {reason}.")
    if job.detail and report.detail:
        curve = curve_times(max(spec.steps or spread), chain.continuous_time)
        report.detail.curve = list(rows.distances(curve, asked=False).values())
    if (period := report.chain.period or 1) > 1 and any(row.truth == math.inf for row in report.mixing):
        job.note(
            f"The chain has period {period}, so its distance never falls to 0. "
            "With `lazy: 0.5` it would stay put half the time, and converge."
        )
    return rows.withheld


def default_steps(mixing_times: Iterable[int | float], continuous_time: bool) -> list[int | Fraction]:
    """A few round times before, among and after the mixing times."""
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


class _Rows:
    def __init__(
        self,
        continuous_time: bool,
        paths: Envelope | None,
        bounds: DistanceBounds | None,
        truths: Truths | None,
        resolution: float,
    ) -> None:
        self.continuous_time, self.resolution, self.withheld = continuous_time, resolution, False
        self.paths, self.bounds, self.truths = paths, bounds, truths
        self.slowest: int | None = None
        """The start that is last to come within the largest epsilon."""

    def mixing(self, epsilon: Fraction) -> Mixing:
        row, bounds = Mixing(float(epsilon)), self.bounds
        if self.paths:
            row.paths = self.paths.mixing_time(epsilon, self.continuous_time)
        if self.truths:
            found = self.truths.mixing_time(epsilon)
            if self.slowest is None and found is not None:
                self.slowest = self.truths.survey.slowest
            if bounds and found != math.inf:
                self.truths.attempt(lambda: bounds.tighten(epsilon, found is not None), found is not None)
            if found is not None and epsilon >= self.resolution:
                row.truth, row.error = found, self.truths.error
            self.withheld |= found is not None and epsilon < self.resolution
        if bounds:
            row.bound = bounds.mixing_time(epsilon)
        if self.truths and row.truth is not None and row.bound is not None and row.truth > row.bound:
            # Two times may differ by a whole step over a tie, so it is the distances that are compared.
            time = Fraction(row.bound) if self.continuous_time else int(row.bound)
            _compare(time, self.truths.distance(time, True), float(epsilon), self.truths.error)
        return row

    def distances(self, times: Iterable[int | Fraction], asked: bool) -> dict[int | Fraction, Distance]:
        rows = {time: Distance(float(time) if self.continuous_time else int(time)) for time in sorted(times)}
        for time, row in rows.items():
            row.paths = self.paths.distance(time) if self.paths else None
            if self.truths:
                # Below the range of floats the truth adds nothing to the bound, so it is worth little work.
                early = self.bounds.distance(time) if self.bounds else None
                found = self.truths.distance(time, asked and (early is None or early >= UNDERFLOW))
                if found is not None and found >= self.resolution:
                    row.truth, row.error = found, self.truths.error
                self.withheld |= found is not None and found < self.resolution
            if self.bounds and (bound := self.bounds.distance(time)) is not None:
                row.bound = bound
                _compare(time, row.truth, bound, row.error)
        return rows


def _compare(time: int | Fraction, truth: float | None, bound: float, error: float | None) -> None:
    if truth is not None:
        rounding = (AGREEMENT if truth < FAINT else _ROUNDING) * truth
        Comparison(f"the distance at time {float(time):g}", truth, rounding + (error or 0.0), upper=bound).require()


def _paths_envelope(
    report: Report,
    job: Job,
    chain: FiniteChain,
    start: Law | None,
    least_holding: float,
    exterior: Exterior | None,
    whole: bool,
) -> Envelope | None:
    """Proposition 1 with the best of eta, K and kappa. Sets the status of what it gives."""
    found = [bound for name in ("eta", "K", "kappa") if (bound := report.bounds.get(name))]
    if not found:
        return None
    best = max(found, key=lambda bound: (bound.gap, bound.status == "proved"))
    holding_proved = least_holding > 0 or not report.chain.holding or report.chain.space == "finite"
    holding = least_holding if holding_proved else report.chain.holding or 0.0
    reversible = report.chain.reversible is True
    decay = decay_from_gap(best.gap, holding, reversible, chain.continuous_time, ())
    if best.gap > 0 and holding == 0 and report.chain.period == 1:
        job.note("The paths give no mixing time: that needs every state to hold, as `lazy` would ensure.")
    envelope = start_envelope(chain, start, decay, exterior)
    sound = whole and envelope.bound().proved and (chain.reversible.holds or not reversible)
    report.paths_status = best.status if sound and holding_proved else "estimated"
    return envelope


def _spread(report: Report, truths: Truths | None) -> list[int | Fraction]:
    scales, continuous_time = time_scales(report), report.chain.time == "continuous"
    if truths and scales and scales[0] in [row.truth for row in report.mixing]:
        if truths.dear and not continuous_time:  # The distances at the mixing times are known already.
            return sorted({int(min(scales)) // 2, *map(int, scales)})
        if len(scales) == 1:
            scales.append(float(truths.survey.onset / truths.survey.flow.kernel.rate))
    return default_steps(scales, continuous_time)


def time_scales(report: Report) -> list[int | float]:
    """The best known mixing times. A chain that never mixes still settles, in a few relaxation times."""
    for column in ("truth", "bound", "paths"):
        times = [time for row in report.mixing if (time := getattr(row, column)) and time < 1e280]
        if times:
            return times
    gap = report.gap.truth or 0.0
    return [1 / gap, 5 / gap] if gap > 1e-280 else []


def _round(time: Fraction, digits: int) -> Fraction:
    return Fraction(f"{float(time):.{digits - 1}e}")


def curve_times(last: int | Fraction, continuous_time: bool) -> set[int | Fraction]:
    end = float(min(last, 10**280)) or 1.0
    first = end / 1000 if continuous_time else 1.0
    times = np.concatenate([np.linspace(0, end, CURVE_POINTS + 1), np.geomspace(first, end, CURVE_POINTS)])
    rounded = (_round(Fraction(time), 3) for time in times.tolist())
    return {time if continuous_time else round(time) for time in rounded}
