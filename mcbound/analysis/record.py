"""Entering results in a report. Only proved bounds reach `lower`, `upper` and `bound`."""

import math
from collections.abc import Iterable
from typing import Literal

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.errors import internal_error
from mcbound.estimates.estimate import Estimate
from mcbound.job import Job
from mcbound.results import Bound, Fact, Report
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay, decay_from_beta, decay_from_gap, decay_from_margin


def time_of(spec: Spec) -> Literal["discrete", "continuous"]:
    """Return the kind of time, as the report names it."""
    return "continuous" if spec.continuous_time else "discrete"


def shown_error(report: Report, estimate: Estimate) -> float | None:
    """Return an estimate's error for the report. A finite chain's figures have none but rounding."""
    return None if report.chain.is_listed else estimate.error


def _sharpest(bounds: Iterable[Bound], quantity: str) -> tuple[Bound, Bound] | None:
    """The proved bounds with the greatest lower end and the least upper end."""
    proved = [bound for bound in bounds if bound.quantity == quantity and bound.proved]
    if not proved:
        return None
    below, above = max(proved, key=lambda b: b.lower), min(proved, key=lambda b: b.upper)
    if below.lower > above.upper:
        raise internal_error(f"two proofs about the {quantity} disagree ({below.method}; {above.method})")
    return below, above


def record_bounds(report: Report, bounds: Iterable[Bound]) -> None:
    """Intersect the proved bounds with those already there. Keep the ones in use, and the ones left open."""
    known = list(dict.fromkeys([*report.proofs, *bounds]))
    used: set[Bound] = set()
    if gap := _sharpest(known, "gap"):
        report.gap.lower, report.gap.upper = gap[0].lower, gap[1].upper
        useful = [bound for bound, says in zip(gap, (gap[0].lower > 0, gap[1].upper < math.inf), strict=True) if says]
        report.gap.method = "; ".join(dict.fromkeys(bound.method for bound in useful)) or None
        used.update(useful)
    if beta := _sharpest(known, "beta"):
        report.beta.lower, report.beta.bound = beta[0].lower or None, min(beta[1].upper, 1.0)
        used.update(beta if beta[0].lower else beta[1:])
    if (rates := _sharpest(known, "contraction")) and rates[1].upper < 1:
        report.contraction = rates[1].upper
        used.add(rates[1])
    report.proofs = [b for b in known if b in used or b.quantity not in ("gap", "beta", "contraction") or not b.proved]
    report.proofs.sort(key=lambda bound: (bound.quantity != "gap", not bound.proved))


def note_open_hypotheses(report: Report, assumptions: Iterable[Fact], job: Job) -> None:
    """Say why the gap has no lower bound, if it has none, and what the estimates take on trust."""
    gap, obstacles = report.gap, []
    if gap.lower == 0 and 0 < gap.upper < 1e-280:
        job.note("The gap has no lower bound: it is below the range of floats.")
    elif gap.lower == 0 and gap.upper > 0:
        obstacles = [
            bound.obstacle for bound in report.proofs if bound.quantity == "gap" and bound.obstacle is not None
        ]
    for fact in obstacles:
        state = "is false" if fact.fails else "stayed open"
        job.note(f"The gap is not proved, because the hypothesis that {fact.claim} {state}: {fact.reason}.")
    doubt = next((fact for fact in assumptions if not fact.holds), None)
    if doubt is not None and doubt not in obstacles:
        job.note(f"The estimates assume that {doubt.claim}, which was not proved: {doubt.reason}.")


def record_decay(report: Report, least_holding: float, reversible: Fact, others: Iterable[Decay]) -> Decay:
    """Return the fastest decay that the report's proofs give, and enter it as the bound on beta."""
    decays = [Decay(), *(decay for decay in others if decay.proved)]
    continuous_time = report.chain.time == "continuous"
    if (gap := _sharpest(report.proofs, "gap")) and gap[0].lower > 0:
        facts = tuple(dict.fromkeys((*gap[0].facts, *[reversible] * reversible.holds)))
        decays.append(decay_from_gap(gap[0].lower, least_holding, reversible.holds, continuous_time, facts))
    # The norm of e^(tL) may pass beta^t between whole times, so in continuous time beta gives no decay.
    norms = [] if continuous_time else report.proofs
    if (beta := _sharpest(norms, "beta")) and beta[1].upper < 1:
        decays.append(decay_from_beta(beta[1].upper, beta[1].facts))
    if (margin := _sharpest(norms, "margin")) and margin[0].lower > 0:
        decays.append(decay_from_margin(margin[0].lower, margin[0].facts))
    best = max(decays, key=lambda decay: decay.rate * (1.01 if decay.uniform else 1))
    if best.rate > 0:
        record_bounds(report, [best.bound()])
        # Near 1 several bounds round to one float, and it is this one that has the digits.
        report.proofs += [best.bound()] * (best.bound() not in report.proofs and best.beta > 1 - 1e-4)
        report.beta.margin_lower = best.margin
    return best


def record_spectrum(report: Report, estimate: SpectrumEstimate) -> None:
    """Enter the true gap, beta and eigenvalues."""
    found, is_finite = estimate.spectrum, report.chain.is_listed
    if found.gap is not None:
        report.gap.truth, report.gap.truth_status = found.gap, "exact" if is_finite else "estimated"
        report.gap.error = None if is_finite else estimate.gap_error
    report.beta.truth, report.beta.margin = found.beta, found.beta_gap
    if found.beta_gap is not None and report.chain.time == "continuous":
        report.beta.margin = -math.expm1(-found.beta_gap)
    report.spectrum.slem, report.spectrum.relaxation_time = found.slem, found.relaxation_time
    report.spectrum.leading = found.leading
