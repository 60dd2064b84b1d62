"""The report on a finite chain."""

import math
from collections.abc import Callable

import numpy as np

from mcbound.analysis import record
from mcbound.analysis.comparison import compare_spectrum
from mcbound.analysis.distance import report_distance
from mcbound.errors import LimitError
from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.norm import Modulus
from mcbound.estimates.observables import observe
from mcbound.estimates.spectrum import Spectrum, spectrum
from mcbound.hypotheses.assemble import whole_chain
from mcbound.hypotheses.irreducible import period
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.models.starting_law import point_law, start_row, weighted_law
from mcbound.models.state_values import Sites
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.paths.choose import path_system
from mcbound.results import ChainSummary, Detail, Observable, Report
from mcbound.search.finite_gap import finite_bounds
from mcbound.search.pivot_bisection import pivot_bound
from mcbound.spec.model import Spec
from mcbound.theorems.canonical_paths import PathConstants, path_bounds
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import independence_bounds

_LONG_LINE = 2000
_VERY_LONG_LINE = 100_000
_LARGEST_LOG = 1e11
_LOG_SLOW = -7.0
_EIGENVALUE_ERROR = 1e-6
"""The relative accuracy below which the solvers give no gap."""


def _is_line(chain: FiniteChain) -> bool:
    return chain.edges is not None and chain.edges.line is not None


def analyse_finite(spec: Spec, table: Transitions, job: Job) -> Report:
    chain, table = whole_chain(spec, table.whole(), job)
    _check_digits(table, chain, job)
    report = record.new_report(spec, _summary(spec, chain))
    if table.may_hold and not spec.lazy and period(table) > 1:
        report.chain.period = report.chain.ergodic = None
        job.note("The period is not known: the chain holds with a chance that could not be told from 0.")
    start = _start(report, spec, chain)
    report.acceptance = acceptance(table, chain)

    found = _spectrum(spec, table, chain, job) if job.wants("spectrum") else Spectrum()
    record.record_spectrum(report, found, "exact")
    if found.slow is not None:
        report.bottleneck = bottleneck(chain, found.slow, job)
    elif job.wants("spectrum") and _is_line(chain) and chain.size <= _VERY_LONG_LINE:
        report.bottleneck = bottleneck(chain, np.arange(chain.size, dtype=float), job)
    constants = _paths(report, spec, chain, job)
    if job.detail:
        report.detail = detail(chain, found.slow, constants.congestion)
    decay = Decay()
    if job.wants("proof"):
        decay = _prove(report, spec, table, chain, found, constants, job)
        error = _EIGENVALUE_ERROR * (found.gap or 0)
        compare_spectrum(report, error, error)
    report_distance(report, spec, job, chain, start, decay=decay, least_holding=chain.least_holding)
    if job.wants("observe"):
        report.observe = observables(spec, chain, job)
    return report


def _check_digits(table: Transitions, chain: FiniteChain, job: Job) -> None:
    """Rates come from differences of log weights, and a float near 1e16 holds no difference below 1."""
    if table.weights is not None and abs(top := table.weights.values.max()) > _LARGEST_LOG:
        raise LimitError(
            f"the log of the target is {top:.3g} even at its mode, too large for floats to hold its "
            "differences; take a constant off it"
        )
    if (lowest := chain.log_pi.min()) < -_LARGEST_LOG:
        job.note(
            f"log pi falls to {lowest:.3g}, where floats lose its differences, so figures that are not proved "
            "may be wrong. Narrow the ranges to where the mass is."
        )


def _spectrum(spec: Spec, table: Transitions, chain: FiniteChain, job: Job) -> Spectrum:
    """A slow independence sampler's eigenvalues crowd at 1, where iteration stalls. Liu gives them exactly."""
    ratio = table.log_least_ratio
    if ratio is None or chain.operator is None or ratio.hi > _LOG_SLOW or ratio.hi - ratio.lo > 1e-6:
        return spectrum(chain, job)
    gap = math.exp(float(ratio.mid)) * float(1 - spec.lazy)
    if gap < 1e-300:
        job.note("No value is given for the gap: it is past the floats.")
        return Spectrum()
    modulus = Modulus.of(gap, chain.continuous_time)
    return Spectrum(gap, *modulus, *modulus)


def _summary(spec: Spec, chain: FiniteChain) -> ChainSummary:
    summary = ChainSummary(spec.kind, "finite", record.time_of(spec), chain.size, chain.reversible.verdict)
    summary.ergodic = chain.period == 1
    if chain.holding is not None:
        summary.period, summary.holding = chain.period, float(chain.holding.min())
    return summary


def _start(report: Report, spec: Spec, chain: FiniteChain) -> Law | None:
    if spec.start and spec.start.weight:
        report.start = {"weight": spec.start.weight.text}
        return weighted_law(spec.start.weight, chain.states)
    if spec.start and spec.start.point:
        row = start_row(spec, chain.states)
        report.start = chain.states.show(row)
        return point_law(chain.size, row)
    report.start = "worst"
    return None


def log_lengths(spec: Spec, chain: FiniteChain) -> Callable[[Ints], Interval] | None:
    def at(rows: Ints) -> Interval:
        assert spec.lengths is not None
        logs = Sites(chain.states, rows).logs(spec.lengths)
        return logs.enclosure()

    return at if spec.lengths else None


def _paths(report: Report, spec: Spec, chain: FiniteChain, job: Job) -> PathConstants:
    system = path_system(chain, spec.paths, job) if job.wants("paths") else None
    if system is None:
        return PathConstants()
    constants = path_bounds(chain, system, job, tuned=job.wants("proof"), log_lengths=log_lengths(spec, chain))
    report.paths = system.name
    report.bounds.update(constants.bounds)
    report.proofs += [bound for bound in constants.proofs if bound.quantity != "gap"]
    return constants


def _prove(
    report: Report, spec: Spec, table: Transitions, chain: FiniteChain, found: Spectrum, paths: PathConstants, job: Job
) -> Decay:
    bounds, decays = list(paths.proofs), []
    if table.log_least_ratio is not None:
        more, decay = independence_bounds(table.log_least_ratio, 1 - spec.lazy, spec.continuous_time, chain.facts)
        bounds, decays = bounds + more, [decay]
    if _is_line(chain) and job.affords("the pivots of the gap's proof", 6e-7 * chain.size):
        bounds.append(pivot_bound(chain, found.gap))
    # On a long line the pivots have the gap, and beta follows from it unless some state never holds.
    longest = _LONG_LINE if chain.least_holding > 0 or chain.continuous_time else _VERY_LONG_LINE
    if not decays and not (_is_line(chain) and chain.size > longest):
        bounds += finite_bounds(chain, found.gap, found.beta, found.slow, job)
    record.record_bounds(report, bounds, job)
    return record.record_decay(report, chain.least_holding, chain.reversible, job, *decays)


def acceptance(table: Transitions, chain: FiniteChain) -> float | None:
    return None if table.accepted is None else min(1.0, float(chain.pi @ table.accepted))


def observables(spec: Spec, chain: FiniteChain, job: Job) -> dict[str, Observable]:
    values = {name: Sites(chain.states).values(formula).mid for name, formula in spec.observe.items()}
    return observe(chain, values, job) if values else {}


def detail(chain: FiniteChain, slow: Floats | None, congestion: Floats | None) -> Detail:
    states = chain.states
    edges = None if congestion is None or chain.edges is None else (chain.edges.tails, chain.edges.heads)
    return Detail(states.names, np.asarray(states.points, float), states.labels, chain.log_pi, slow, edges, congestion)
