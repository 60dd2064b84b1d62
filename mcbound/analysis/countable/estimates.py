"""What truncations say of a countable chain: its spectrum, its shape and its observables."""

import math
from functools import cache

from mcbound.analysis import record
from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.finite import detail, observables
from mcbound.chains.countable.holding import Holding
from mcbound.job import Job
from mcbound.results import Observable, Report
from mcbound.truth.bottleneck import bottleneck
from mcbound.truth.limits import SETTLED, Estimate
from mcbound.truth.spectrum import Spectrum, spectrum

_ROUGH = 0.06
"""An estimate that may have missed something still stands if a proof pins the gap this closely."""
BLURRED = 1e-2
"""An error in log pi past which a truncation says nothing."""


def is_trusted(report: Report, series: Enlargements) -> bool:
    if series.chain.profiles and BLURRED < series.windows[0].chain.pi_error < math.inf:
        series.job.note("No limits are estimated: the weights' logarithms are too large to keep their digits.")
        return False
    unseen = series.layout.unseen
    if not unseen or report.gap.upper <= report.gap.lower * (1 + _ROUGH):
        return True
    series.job.note(f"No limits are estimated, because truncations cannot show the whole chain: {unseen[0]}.")
    return False


def settled(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate and estimate.settled else None


def estimate_spectrum(report: Report, series: Enlargements, holding: Holding | None) -> None:
    job, gap = series.job, series.limit(series.gap, squares=True)
    gap = Estimate(0.0, 0.0) if report.gap.upper == 0 else gap
    if gap is None or not gap.settled:
        if gap is not None:
            last = series.values(series.gap)[-1]
            job.note(f"The true gap is not given: it has not settled, and is {last:.3g} on the widest truncation.")
        return
    continuous, reversible = holding is None, report.chain.reversible is True
    spectra = cache(lambda window: spectrum(window.chain, Job(only=frozenset(), effort=job.effort / 10)))
    losses: list[float | None]
    if holding and (holding.period or 1) > 1:
        losses = [0.0, 0.0]
    elif reversible and (not holding or gap.value <= 2 * holding.value or series.chain.proposal):
        losses = [gap.value, gap.value]
    else:
        losses = [
            settled(series.limit(lambda window: spectra(window).beta_gap, squares=True)),
            settled(series.limit(lambda window: spectra(window).slem_gap, squares=True)),
        ]
    beta, slem = (None if x is None else math.exp(-x) if continuous else 1 - x for x in losses)
    record.record_spectrum(report, Spectrum(gap.value, beta, losses[0], slem, losses[1]), "estimated")
    record.drop_contradicted(report, 3 * gap.error + 1e-6 * gap.value, job)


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


def estimate_observables(report: Report, series: Enlargements, trusted: bool) -> None:
    spec, job = series.chain.spec, series.job
    found = cache(lambda window: observables(spec, window.chain, job))

    def estimate(name: str, figure: str) -> Estimate | None:
        return series.limit(lambda window: getattr(found(window)[name], figure)) if trusted else None

    for name in spec.observe:
        mean, variance, time = (estimate(name, figure) for figure in ("mean", "variance", "autocorrelation_time"))
        spread = math.sqrt(max(settled(variance) or 0.0, 0.0))
        centre = mean.value if mean and (mean.settled or mean.error <= 1e-6 * spread) else None
        report.observe[name] = result = Observable(centre, settled(variance), settled(time))
        if trusted and (None in (result.mean, result.variance) or (time and not time.settled)):
            job.note(f"Some figures for `{name}` are not given: they have not settled, and may be infinite.")
