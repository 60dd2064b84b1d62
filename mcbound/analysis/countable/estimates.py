"""What truncations say of a countable chain: its spectrum and its shape."""

import math
from collections.abc import Sequence
from functools import cache

from mcbound.analysis import record
from mcbound.analysis.comparison import Comparison, compare_spectrum
from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.countable.proofs import GapProofs
from mcbound.analysis.finite import detail
from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.limits import SETTLED, Estimate
from mcbound.estimates.spectrum import Spectrum, spectrum
from mcbound.job import Job
from mcbound.results import Report
from mcbound.truncations.far_mass import stickiest_state

_ROUGH = 0.06
"""An estimate that may have missed something still stands if a proof pins the gap this closely."""
BLURRED = 1e-2
"""An error in log pi past which a truncation says nothing."""


def is_trusted(report: Report, series: Enlargements) -> bool:
    if series.chain.axis_weights and BLURRED < series.windows[0].chain.pi_error < math.inf:
        series.job.note("No limits are estimated: the weights' logarithms are too large to keep their digits.")
        return False
    if (error := series.truncator.rate_error) > SETTLED:
        series.job.note(f"No limits are estimated: the proposal's sum is known only to within {error:.1%}.")
        return False
    unseen = series.layout.unseen
    if not unseen or report.gap.upper <= report.gap.lower * (1 + _ROUGH):
        return True
    series.job.note(f"No limits are estimated, because truncations cannot show the whole chain: {unseen[0]}.")
    return False


def settled(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate and estimate.settled else None


def enlargements_for_gap(report: Report, series: Enlargements, proofs: GapProofs) -> Enlargements | None:
    """Truncations that hold every place where a proof found the chain slow. None, with a note, if too large."""
    job, wider = series.job, series
    state: Sequence[int] | None = proofs.drift.slow_state if proofs.drift else None
    if series.chain.proposal and report.gap.upper > report.gap.lower * (1 + _ROUGH):
        state = stickiest_state(series.chain, series.windows[-1])
    if state:
        if (found := series.including([[(x, x) for x in state]])) is None:
            job.note(f"The true gap is not given: the chain may be slow near {list(state)}, too far out to include.")
            return None
        wider = found
    gap = wider.limit(wider.gap, squares=True)
    if not gap or not gap.settled or report.gap.upper == 0:
        return wider
    if Comparison("the gap", gap.value, _error(gap), report.gap.lower, report.gap.upper).agrees:
        return wider
    used = [bound for bound in proofs.bounds if bound.quantity == "gap" and bound.upper == report.gap.upper]
    regions = [region for bound in used for region in bound.regions]
    if (found := wider.including(regions)) is None:
        ends = zip(series.chain.space.axes, regions[0], strict=True)
        where = ", ".join(f"{axis.name} = {first} to {last}" for axis, (first, last) in ends)
        job.note(f"The true gap is not given: the proof found the chain slow on {where}, too far out to include.")
    return found


def _error(gap: Estimate) -> float:
    """Extrapolations differ by less than they err, so the difference is tripled. Eigensolvers add the rest."""
    return 3 * gap.error + 1e-6 * abs(gap.value)


def estimate_spectrum(report: Report, series: Enlargements, holding: float | None) -> None:
    """Enter the gap, beta and the relaxation time, each as the limit over the truncations."""
    # No truncation shows a gap of 0. Where a theorem gives that exact value, nothing is estimated.
    job, gap = series.job, Estimate(0.0, 0.0) if report.gap.upper == 0 else series.limit(series.gap, squares=True)
    if gap is None or not gap.settled:
        if gap is not None:
            last = series.values(series.gap)[-1]
            job.note(f"The true gap is not given: it has not settled, and is {last:.3g} on the widest truncation.")
        return
    continuous, reversible = holding is None, report.chain.reversible is True
    spectra = cache(lambda window: spectrum(window.chain, Job(only=frozenset(), effort=job.effort / 10)))
    losses: list[float | None]
    if (report.chain.period or 1) > 1:
        losses = [0.0, 0.0]
    elif reversible and (holding is None or gap.value <= 2 * holding or series.chain.proposal):
        losses = [gap.value, gap.value]
    else:
        losses = [
            settled(series.limit(lambda window: spectra(window).beta_gap, squares=True)),
            settled(series.limit(lambda window: spectra(window).slem_gap, squares=True)),
        ]
    beta, slem = (None if x is None else math.exp(-x) if continuous else 1 - x for x in losses)
    record.record_spectrum(report, Spectrum(gap.value, beta, losses[0], slem, losses[1]), "estimated")
    report.gap.error = 3 * gap.error + series.truncator.rate_error * gap.value
    compare_spectrum(report, _error(gap), _error(gap) if losses[0] == gap.value else 3 * SETTLED * (losses[0] or 0.0))


def estimate_shape(report: Report, series: Enlargements) -> None:
    """The arrays for plots, and the bottleneck where the slow mode lives among the mass."""
    job, window = series.job, series.windows[min(1, len(series.windows) - 1)]
    slow = (
        spectrum(window.chain, Job(effort=job.effort / 10, detail=job.detail)).slow if job.wants("spectrum") else None
    )
    gap = series.gap(window) if slow is not None else None
    if slow is not None and gap and report.gap.truth and abs(gap / report.gap.truth - 1) < SETTLED:
        cut = bottleneck(window.chain, slow, job)
        report.bottleneck = cut if cut and cut.mass > 1e-6 else None
    if job.detail:
        congestion = series.constants(window, report.paths).congestion if report.paths else None
        report.detail = detail(window.chain, slow, congestion)
