"""What truncations say of a countable chain: its spectrum and its shape."""

import math
from collections.abc import Sequence
from functools import cache

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.finite_analysis import detail
from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.limits import SETTLED, is_settled
from mcbound.estimates.spectrum import Spectrum, spectrum
from mcbound.job import Job
from mcbound.models.lattice import Ranges
from mcbound.results import ChainSummary, Cut, Detail, Gap
from mcbound.truncations.far_mass import stickiest_state

_ROUGH = 0.06
"""An estimate that may have missed something still stands if a proof pins the gap this closely."""
BLURRED = 1e-2
"""An error in log pi past which a truncation says nothing."""


def is_trusted(proved: Gap, series: Enlargements) -> bool:
    """Return whether the truncations can stand for the whole chain. If not, a note says why."""
    if series.chain.axis_weights and BLURRED < series.windows[0].chain.pi_error < math.inf:
        series.job.note("No limits are estimated: the weights' logarithms are too large to keep their digits.")
        return False
    if (error := series.truncator.rate_error) > SETTLED:
        series.job.note(f"No limits are estimated: the proposal's sum is known only to within {error:.1%}.")
        return False
    unseen = series.layout.unseen
    if not unseen or proved.upper <= proved.lower * (1 + _ROUGH):
        return True
    series.job.note(f"No limits are estimated, because truncations cannot show the whole chain: {unseen[0]}.")
    return False


def settled(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate and is_settled(estimate) else None


def around_slow_state(series: Enlargements, proved: Gap, state: Sequence[int] | None) -> Enlargements | None:
    """Return truncations that hold a state at which the chain may be slow. None, with a note, if too large."""
    if series.chain.proposal and proved.upper > proved.lower * (1 + _ROUGH):
        state = stickiest_state(series.chain, series.windows[-1])
    if (found := series.including([[(x, x) for x in state]] if state else [])) is None:
        where = list(state or ())
        series.job.note(f"The true gap is not given: the chain may be slow near {where}, too far out to include.")
    return found


def around_regions(series: Enlargements, regions: Sequence[Ranges]) -> Enlargements | None:
    """Return truncations that hold the boxes which a proof used. None, with a note, if too large."""
    if (found := series.including(regions)) is None:
        ends = zip(series.chain.space.axes, regions[0], strict=True)
        where = ", ".join(f"{axis.name} = {first} to {last}" for axis, (first, last) in ends)
        series.job.note(
            f"The true gap is not given: the proof found the chain slow on {where}, too far out to include."
        )
    return found


def estimate_spectrum(series: Enlargements, summary: ChainSummary, has_no_gap: bool) -> SpectrumEstimate | None:
    """Return the gap, beta and the relaxation time, each as its limit over the truncations."""
    # No truncation shows a gap of 0. Where a theorem gives that exact value, nothing is estimated.
    job, gap = series.job, Estimate(0.0, 0.0) if has_no_gap else series.limit(series.gap, squares=True)
    if gap is None or not is_settled(gap):
        if gap is not None:
            last = series.values(series.gap)[-1]
            job.note(f"The true gap is not given: it has not settled, and is {last:.3g} on the widest truncation.")
        return None
    holding, continuous = summary.holding, summary.time == "continuous"
    spectra = cache(lambda window: spectrum(window.chain, Job(only=frozenset(), effort=job.effort / 10)))
    losses: list[float | None]
    if (summary.period or 1) > 1:
        losses = [0.0, 0.0]
    elif summary.reversible and (holding is None or gap.value <= 2 * holding or series.chain.proposal):
        losses = [gap.value, gap.value]
    else:
        losses = [
            settled(series.limit(lambda window: spectra(window).beta_gap, squares=True)),
            settled(series.limit(lambda window: spectra(window).slem_gap, squares=True)),
        ]
    beta, slem = (None if x is None else math.exp(-x) if continuous else 1 - x for x in losses)
    # Extrapolations differ by less than they err, so the difference is tripled.
    error = 3 * gap.error + series.truncator.rate_error * gap.value
    beta_error = error if losses[0] == gap.value else 3 * SETTLED * (losses[0] or 0.0)
    return SpectrumEstimate(Spectrum(gap.value, beta, losses[0], slem, losses[1]), error, beta_error)


def estimate_shape(series: Enlargements, true_gap: float | None, paths: str | None) -> tuple[Cut | None, Detail | None]:
    """Return the bottleneck, if the slow mode lives among the mass, and the arrays for plots."""
    job, window = series.job, series.windows[min(1, len(series.windows) - 1)]
    slow = (
        spectrum(window.chain, Job(effort=job.effort / 10, detail=job.detail)).slow if job.wants("spectrum") else None
    )
    gap = series.gap(window) if slow is not None else None
    is_slowest = gap and true_gap and abs(gap / true_gap - 1) < SETTLED
    cut = bottleneck(window.chain, slow, job) if slow is not None and is_slowest else None
    congestion = series.constants(window, paths).congestion if job.detail and paths else None
    return cut if cut and cut.mass > 1e-6 else None, detail(window.chain, slow, congestion) if job.detail else None
