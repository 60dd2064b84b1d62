"""The report on a countable chain: proofs from its formulas, estimates from its truncations."""

import math
from dataclasses import replace

from mcbound.analysis import record
from mcbound.analysis.countable.distance import countable_distance
from mcbound.analysis.countable.enlargements import Enlargements
from mcbound.analysis.countable.estimates import (
    enlargements_for_gap,
    estimate_shape,
    estimate_spectrum,
    is_trusted,
    settled,
)
from mcbound.analysis.countable.observables import estimate_observables
from mcbound.analysis.countable.proofs import GapProofs, prove_gap
from mcbound.analysis.finite import acceptance
from mcbound.errors import InputError
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.hypotheses.countable.period import true_holding, whole_period
from mcbound.hypotheses.countable.truncation import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import ChainSummary, Observable, PathBound, Report
from mcbound.theorems.canonical_paths import implied_gap
from mcbound.theorems.countable.infinite_paths import InfinitePaths
from mcbound.theorems.decay import Decay
from mcbound.truncations.placement import place_truncations
from mcbound.truncations.truncator import Truncator


def analyse_countable(chain: CountableChain, job: Job) -> Report:
    spec = chain.spec
    if spec.start and not (spec.start.point or spec.start.weight):
        raise InputError(
            "an infinite space has no worst start; give a state or a weight, or leave `start` out for the mode",
            spec.start.location,
        )
    job.stage("checking the formulas on the whole space")
    facts = lattice_facts(chain)
    truncator = Truncator(chain, facts, job)
    series = Enlargements(truncator, place_truncations(truncator), job)
    series.grow()
    widest = series.windows[-1]
    if not facts.reversible.holds and widest.chain.reversible.fails and chain.walk:
        facts = replace(facts, reversible=widest.chain.reversible)
    report = record.new_report(spec, ChainSummary(spec.kind, "countable", record.time_of(spec), math.inf))

    proofs = prove_gap(truncator, facts, series.layout, job) if job.wants("proof") else GapProofs(facts)
    facts = proofs.facts
    record.record_bounds(report, proofs.bounds, job)
    report.paths = series.path_name() if job.wants("paths") else None
    if report.paths:
        _constants(report, series, facts, report.paths, proofs.drift is None)
    least_holding = float(facts.holding.lo) if facts.holding else 0.0
    decay = (
        record.record_decay(report, least_holding, facts.reversible, job, *proofs.decays)
        if job.wants("proof")
        else Decay()
    )
    _summarise(report.chain, chain, facts, widest, job)

    trusted = is_trusted(report, series)
    spectral = enlargements_for_gap(report, series, proofs) if job.wants("spectrum") and trusted else None
    if job.wants("spectrum", "paths"):
        report.truncations = (spectral or series).rows(report.paths)
    if spectral:
        estimate_spectrum(report, spectral, report.chain.holding)
    estimate_shape(report, series)
    rate = series.limit(lambda window: acceptance(window.transitions, window.chain)) if trusted else None
    if rate and rate.settled:
        report.acceptance, report.acceptance_error = rate.value, rate.error + truncator.rate_error * rate.value
    if job.wants("observe"):
        report.observe = estimate_observables(series) if trusted else {name: Observable() for name in spec.observe}
    countable_distance(report, series, proofs, decay, least_holding, trusted)
    return report


def _summarise(summary: ChainSummary, chain: CountableChain, facts: Facts, widest: Truncation, job: Job) -> None:
    summary.reversible = False if widest.chain.reversible.fails else facts.reversible.verdict
    if summary.reversible is None and widest.chain.reversible.holds:
        job.note("Every truncation tried is reversible, but the whole chain is not proved to be.")
    if facts.holding:
        summary.period, summary.holding = whole_period(chain, widest), _least_holding_seen(chain, facts.holding, widest)
    if (summary.period or 1) > 1 or (all(fact.holds for fact in facts.basic) and (not facts.holding or summary.period)):
        summary.ergodic = (summary.period or 1) == 1
    doubt = next((fact for fact in facts.basic if not fact.holds), None)
    if doubt is not None and not any(doubt.reason in note for note in job.notes):
        job.note(f"The estimates assume that {doubt.claim}, which was not proved: {doubt.reason}.")


def _least_holding_seen(chain: CountableChain, least: Interval, widest: Truncation) -> float:
    """The least P(x, x) that was found at any state, given an enclosure of the infimum."""
    seen, lazy = true_holding(chain, widest), float(chain.spec.lazy)
    value = min(float(least.hi), lazy + (1 - lazy) * float((seen if len(seen) else widest.transitions.holding).min()))
    value = max(value, float(least.lo))  # A truncation's holding may have lost its digits.
    return float(f"{value:.12g}") if value > (1e-14 if least.lo > 0 else 2e-7) else 0.0


def _constants(report: Report, series: Enlargements, facts: Facts, paths: str, pivots: bool) -> None:
    chain, job = series.chain, series.job
    job.stage("the path constants of the whole chain")
    proved = InfinitePaths(chain, facts, series.layout, paths)
    proved.prove(report.gap.lower if pivots else 0.0, report.gap.upper)
    report.bounds.update(proved.bounds)
    record.record_bounds(report, [b for b in proved.proofs if b.quantity != "gap" or job.wants("proof")], job)
    unsettled = []
    for name in ("eta", "K", "kappa", *["lengths"] * bool(chain.spec.lengths)):
        if name not in proved.bounds and not series.layout.unseen:
            if (constant := settled(series.constant(paths, name))) is None:
                unsettled.append(name)
            else:
                report.bounds[name] = PathBound(constant, implied_gap(name, constant, chain.largest_rate), "estimated")
    if unsettled:
        job.note(f"No value for {', '.join(unsettled)}: not proved, and not settled on the truncations within reach.")
