"""What truncations say of a countable chain: its spectrum and its shape."""

import math
from collections.abc import Sequence
from functools import cache

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.listed_evidence import detail
from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.eigenvalues import true_slem
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.generator import generator_of
from mcbound.estimates.limits import SETTLED, is_settled
from mcbound.estimates.norm import true_beta
from mcbound.estimates.spectrum import Spectrum, slow_function, spectrum
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.lattice import Ranges
from mcbound.results import ChainSummary, Cut, Detail, Gap
from mcbound.truncations.far_mass import stickiest_state

_ROUGH = 0.06
"""An estimate that may have missed something still stands if a proof pins the gap this closely."""
BLURRED = 1e-2
"""An error in log pi past which a truncation says nothing."""


def is_trusted(proved: Gap, enlargements: Enlargements) -> bool:
    """Return whether the truncations can stand for the whole chain. If not, a note says why."""
    if enlargements.chain.axis_weights and BLURRED < enlargements.truncations[0].chain.pi_error < math.inf:
        enlargements.job.note("No limits are estimated: the weights' logarithms are too large to keep their digits.")
        return False
    if (error := enlargements.truncator.rate_error) > SETTLED:
        enlargements.job.note(f"No limits are estimated: the proposal's sum is known only to within {error:.1%}.")
        return False
    unseen = enlargements.placement.unseen
    if not unseen or proved.upper <= proved.lower * (1 + _ROUGH):
        return True
    enlargements.job.note(f"No limits are estimated, because truncations cannot show the whole chain: {unseen[0]}.")
    return False


def settled(estimate: Estimate | None) -> float | None:
    """Return an estimate's value, if it has settled."""
    return estimate.value if estimate and is_settled(estimate) else None


def around_slow_state(enlargements: Enlargements, proved: Gap, state: Sequence[int] | None) -> Enlargements | None:
    """Return truncations that hold a state at which the chain may be slow. None, with a note, if too large."""
    if enlargements.chain.proposal and proved.upper > proved.lower * (1 + _ROUGH):
        state = stickiest_state(enlargements.chain, enlargements.truncations[-1])
    if (found := enlargements.including([[(x, x) for x in state]] if state else [])) is None:
        where = list(state or ())
        enlargements.job.note(f"The true gap is not given: the chain may be slow near {where}, too far out to include.")
    return found


def around_regions(enlargements: Enlargements, regions: Sequence[Ranges]) -> Enlargements | None:
    """Return truncations that hold the boxes which a proof used. None, with a note, if too large."""
    if (found := enlargements.including(regions)) is None:
        ends = zip(enlargements.chain.space.axes, regions[0], strict=True)
        where = ", ".join(f"{axis.name} = {first} to {last}" for axis, (first, last) in ends)
        enlargements.job.note(
            f"The true gap is not given: the proof found the chain slow on {where}, too far out to include."
        )
    return found


def estimate_spectrum(enlargements: Enlargements, summary: ChainSummary, has_no_gap: bool) -> SpectrumEstimate | None:
    """Return the gap, beta and the relaxation time, each as its limit over the truncations."""
    # No truncation shows a gap of 0. Where a theorem gives that exact value, nothing is estimated.
    job, gap = (
        enlargements.job,
        Estimate(0.0, 0.0) if has_no_gap else enlargements.limit(enlargements.gap, squares=True),
    )
    if gap is None or not is_settled(gap):
        if gap is not None:
            last = enlargements.values(enlargements.gap)[-1]
            job.note(f"The true gap is not given: it has not settled, and is {last:.3g} on the widest truncation.")
        return None
    holding, continuous = summary.holding, summary.time == "continuous"
    losses: list[float | None]
    if (summary.period or 1) > 1:
        losses = [0.0, 0.0]
    elif summary.reversible and (holding is None or gap.value <= 2 * holding or enlargements.chain.proposal):
        losses = [gap.value, gap.value]
    elif summary.reversible is False and enlargements.truncations[-1].chain.edges:
        losses = [_beta_gap(enlargements), _decay_rate(enlargements)]
    else:
        spectra = cache(lambda truncation: spectrum(truncation.chain, _quiet(job.effort / 10)))
        losses = [
            settled(enlargements.limit(lambda truncation: spectra(truncation).beta_gap, squares=True)),
            settled(enlargements.limit(lambda truncation: spectra(truncation).slem_gap, squares=True))
            or _decay_rate(enlargements),
        ]
    beta, slem = (None if x is None else math.exp(-x) if continuous else 1 - x for x in losses)
    # Extrapolations differ by less than they err, so the difference is tripled.
    error = 3 * gap.error + enlargements.truncator.rate_error * gap.value
    beta_error = error if losses[0] == gap.value else 3 * SETTLED * (losses[0] or 0.0)
    return SpectrumEstimate(Spectrum(gap.value, beta, losses[0], slem, losses[1]), error, beta_error)


def _quiet(effort: float) -> Job:
    """A job whose notes are dropped: what one truncation lacks is no news about the chain."""
    return Job(only=frozenset(), effort=effort)


def _beta_gap(enlargements: Enlargements) -> float | None:
    """1 - beta, or -log beta in continuous time, for a chain that is not reversible."""

    def on(truncation: Truncation) -> float | None:
        chain = truncation.chain
        if chain.period > 1:
            return 0.0
        return true_beta(
            chain, generator_of(chain), enlargements.gap(truncation), _quiet(enlargements.job.effort / 10)
        ).gap

    return settled(enlargements.costly_limit(on, squares=True))


def _decay_rate(enlargements: Enlargements) -> float | None:
    """The decay rate, with the whole budget: a reader takes the gap for it otherwise. None, with a note."""
    job = enlargements.job
    hint: complex | None = None

    @cache
    def on(truncation: Truncation) -> float | None:
        nonlocal hint
        if not (chain := truncation.chain).edges:
            return None
        modulus, leading = true_slem(chain, generator_of(chain), enlargements.gap(truncation), _quiet(job.effort), hint)
        hint = leading[0] if leading else None
        return modulus.gap

    if (rate := settled(enlargements.costly_limit(on, squares=True))) is None:
        last = "".join(f" The widest that gave a rate had {x:.3g}." for x in enlargements.values(on)[-1:])
        job.note(
            f"The decay rate and the relaxation time are not given: they have not settled on the truncations.{last}"
        )
    return rate


def estimate_shape(
    enlargements: Enlargements, true_gap: float | None, paths: str | None
) -> tuple[Cut | None, Detail | None]:
    """Return the bottleneck, if the slow mode lives among the mass, and the arrays for plots."""
    job, truncation = enlargements.job, enlargements.truncations[min(1, len(enlargements.truncations) - 1)]
    slow = (
        slow_function(truncation.chain, Job(effort=job.effort / 10, detail=job.detail))
        if job.wants("spectrum")
        else None
    )
    gap = enlargements.gap(truncation) if slow is not None else None
    is_slowest = gap and true_gap and abs(gap / true_gap - 1) < SETTLED
    cut = bottleneck(truncation.chain, slow, job) if slow is not None and is_slowest else None
    congestion = enlargements.constants(truncation, paths).congestion if job.detail and paths else None
    return cut if cut and cut.mass > 1e-6 else None, detail(truncation.chain, slow, congestion) if job.detail else None
