"""The report on a chain with real coordinates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcbound.analysis.reals.distance import report_distance
from mcbound.analysis.reals.grids import Grids
from mcbound.analysis.reals.observe import estimate_observable
from mcbound.analysis.reals.paths import report_paths
from mcbound.analysis.reals.proofs import one_step, prove, reconciled
from mcbound.analysis.reals.spectrum import SpectrumEstimator, record_estimates
from mcbound.analysis.record import new_report, time_of
from mcbound.estimates.reals.estimate import Estimate, Figure
from mcbound.estimates.reals.refinement import ACCEPTANCE, GAP, Key, Refiner, grid_of, ladder
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.models.reals.proposals import NormalSteps
from mcbound.models.reals.real_chain import Gibbs, Independent, RealChain, real_chain, start_of
from mcbound.results import ChainSummary, Detail, Observable, Report, TruncationRow
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mesh import Ruler, cut_to


@np.errstate(all="ignore")
def analyse_reals(spec: Spec, job: Job) -> Report:
    """Return the report on a chain with real coordinates."""
    job.stage("the target's mass")
    chain = real_chain(spec)
    start, report = start_of(spec, chain), new_report(spec, _summary(spec, chain))
    if not job.affords("the estimates and proofs", 5e-4 * chain.target.size * len(chain.space) ** 2):
        return report
    grids = Grids(chain, spec.observe if job.wants("observe") else {}, job)
    estimator, step, decay = SpectrumEstimator(grids), one_step(spec, chain), Decay()
    report.observe = {name: Observable() for name in grids.observed}
    if spec.lengths:
        job.note("`lengths` is not used: on reals the paths' lengths are those of Theorem 5.")
    gaps: dict[Key, Figure] = {}
    guess = math.nan
    if grids.sound:
        # The proof by cells is steered by the estimate.
        spectral = job.wants("spectrum") or (job.wants("proof") and bool(step) and chain.survey.valid.holds)
        refiner, gaps = _estimate(report, estimator, spectral)
        guess = refiner.levels[-1][1].get(GAP, guess) / float(chain.pace) if refiner.levels else guess
        shown = _record_refinements(report, spec, grids, refiner) if job.wants("spectrum", "paths") else []
        if job.wants("paths"):
            report_paths(report, spec, chain, shown, grids.pilot, job)
    if job.wants("proof"):
        decay, cells = prove(report, estimator, step, guess)
        gaps = gaps and reconciled(report, estimator, gaps, cells)
    if gaps:
        record_estimates(report, grids, gaps)
    if job.detail and grids.sound:
        report.detail = _detail(grids.pilot, job)
    if job.wants("distance"):
        report_distance(report, spec, chain, start, decay, grids.sound, job)
    return report


def _summary(spec: Spec, chain: RealChain) -> ChainSummary:
    moves, discrete = chain.moves, not chain.continuous_time
    summary = ChainSummary(spec.kind, "continuous", time_of(spec), math.inf, True, 1 if discrete else None)
    if isinstance(moves, Gibbs):
        summary.reversible = True if moves.scan == "random" else None
        summary.holding = float(spec.lazy) if discrete else None
    elif chain.survey.valid.holds and isinstance(moves, NormalSteps | Independent):
        summary.ergodic = True
    return summary


def _estimate(report: Report, estimator: SpectrumEstimator, spectral: bool) -> tuple[Refiner, dict[Key, Figure]]:
    """Enter the figures that no proof bears on. Return the refiner, and the spectrum if it is wanted."""
    grids, job = estimator.grids, estimator.grids.job
    if grids.pilot.parted:
        job.note("The modes are so far apart that the gap is below 1e-300: the chain stays where it starts.")
    if not grids.chain.continuous_time:
        report.chain.holding = estimator.holding
    refiner = estimator.refiner(spectral, True)
    if not (spectral or job.wants("observe")):
        return refiner, {}
    found = refiner.settle(grids.usual())
    if isinstance(acceptance := found.get(ACCEPTANCE), Estimate):
        report.acceptance, report.acceptance_error = min(acceptance.value, 1.0), acceptance.error
    elif acceptance:
        job.note(f"The true acceptance rate is left out: {acceptance.reason}.")
    gaps = estimator.spectrum(refiner, found) if job.wants("spectrum") else {}
    if grids.observed and not (gaps and refiner.ceiling):
        estimator.find_slow_places(0.0)
    report.observe |= {name: estimate_observable(estimator, refiner, found, name) for name in grids.observed}
    return refiner, gaps


def _record_refinements(report: Report, spec: Spec, usual: Grids, refiner: Refiner) -> list[RealGrid]:
    """The grids that the truth came from, or those that the spec asks for."""
    chain, job, levels = usual.chain, usual.job, refiner.levels
    if spec.truncations or spec.window or not levels:
        measures: Sequence[Ruler] = cut_to(usual.rulers, chain.space.names, spec.window)
        grids = [
            grid_of(chain, measures, [count] * len(measures), math.inf)
            for count in spec.truncations or ()
            if job.affords(f"the refinement with {count:,} cells an axis", *_cost(chain, count ** len(measures)))
        ]
        alone = Refiner(chain, {}, math.inf, 1.0, job)
        levels = [
            (grid, alone.figures(replace(grid)) if job.wants("spectrum") and len(grid) > 1 else {})
            for grid in (grids if spec.truncations else ladder(chain, measures, 0.5)[:3])
        ]
    for grid, figures in levels:
        ranges = {
            name: (float(axis[0]), float(axis[-1])) for name, axis in zip(chain.space.names, grid.edges, strict=True)
        }
        gap = figures.get(GAP, math.nan) if job.wants("spectrum") else math.nan
        report.truncations.append(TruncationRow(max(grid.shape), len(grid), ranges, None if math.isnan(gap) else gap))
    return [grid for grid, _ in levels]


def _cost(chain: RealChain, cells: int) -> tuple[float, float]:
    """Seconds and gigabytes."""
    entries = 30 * cells if isinstance(chain.moves, Gibbs) else cells**2
    return 3e-7 * entries, 8e-8 * entries


def _detail(grid: RealGrid, job: Job) -> Detail:
    finite = grid.finite()
    slow = spectrum(finite, Job(frozenset({"spectrum"}), job.effort, True)).slow if finite else None
    return Detail(grid.chain.space.names, grid.boxes.centres, None, grid.log_pi, slow)
