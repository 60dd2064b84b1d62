"""The report on a chain with real coordinates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcbound.analysis.reals.distance import report_distance
from mcbound.analysis.reals.paths import report_paths
from mcbound.analysis.record import drop_contradicted, new_report, record_bounds, record_decay, record_spectrum, time_of
from mcbound.bounds.decay import Decay
from mcbound.bounds.independence import independence_bounds
from mcbound.bounds.reals.ends import end_bounds
from mcbound.bounds.reals.gap import REVERSIBLE, cell_bounds
from mcbound.bounds.reals.ratio import least_ratio
from mcbound.bounds.reals.step import OneStep
from mcbound.chains.reals.grid import Grid
from mcbound.chains.reals.kernel import Gibbs, Independent, RealChain, real_chain, start_of
from mcbound.chains.reals.mesh import Ruler, cut_to, rulers
from mcbound.chains.reals.steps import NormalSteps, Steps
from mcbound.errors import InputError
from mcbound.formula.calculus import log_of
from mcbound.formula.enclose import enclose
from mcbound.formula.expr import Expr
from mcbound.formula.floats import evaluate
from mcbound.job import Job
from mcbound.numerics.arrays import EPS
from mcbound.results import Bound, ChainSummary, Detail, Observable, Report, Truncation
from mcbound.spec.model import Spec
from mcbound.truth.reals.essential import essential_edge, extreme_leaving
from mcbound.truth.reals.refinement import ACCEPTANCE, GAP, MARGIN, SETTLED, SLEM, Key, Refiner, grid_of, ladder
from mcbound.truth.spectrum import Spectrum, spectrum


@np.errstate(all="ignore")
def analyse_reals(spec: Spec, job: Job) -> Report:
    job.stage("the target's mass")
    chain = real_chain(spec)
    start, pace = start_of(spec, chain), float(chain.pace)
    report = new_report(spec, _summary(spec, chain))
    if not job.affords("the estimates and proofs", 5e-4 * chain.target.size * len(chain.space) ** 2):
        return report
    observed = spec.observe if job.wants("observe") else {}
    measures = rulers(chain, [formula.expr for formula in observed.values()])
    pilot = ladder(chain, measures, 0.5)[1]
    sound = _holds_the_mass(pilot, job)
    if spec.lengths:
        job.note("`lengths` is not used: on reals the paths' lengths are those of Theorem 5.")
    if sound and pilot.parted:
        job.note("The modes are so far apart that the gap is below 1e-300: the chain stays where it starts.")
    ceiling, hardest = math.inf, chain.survey.mode
    if not isinstance(chain.moves, Gibbs) and len(pilot):
        edges = [ruler.edges(1000) for ruler in measures] if len(measures) == 1 else pilot.edges
        ceiling, hardest = essential_edge(pilot, edges)
        if sound and not chain.continuous_time:
            report.chain.holding = round(1 - pace * extreme_leaving(pilot, edges, 1)[0], 6)
    step = OneStep(chain.target, chain.moves, _log_lyapunov(spec, chain)) if isinstance(chain.moves, Steps) else None
    ends = end_bounds(chain, step, hardest) if step and job.wants("spectrum", "proof") else []
    if any(bound.proved and bound.upper == 0 for bound in ends):
        ceiling = 0.0
    # The proof by cells is steered by the estimate.
    spectral = job.wants("spectrum") or (job.wants("proof") and bool(step) and chain.survey.valid.holds)
    refiner = Refiner(chain, measures, observed, pace * ceiling, report.chain.holding or 0.0, job, spectral)
    if sound and (spectral or job.wants("observe")):
        _record_truth(report, refiner, refiner.settle(), job)
    report.observe |= {name: Observable() for name in observed if name not in report.observe}
    grids = _record_refinements(report, spec, refiner, sound, job)
    if job.wants("paths") and sound:
        report_paths(report, spec, chain, grids, pilot, job)
    decay = Decay()
    if job.wants("proof"):
        guess = refiner.levels[-1][1].get(GAP, math.nan) / pace if refiner.levels else math.nan
        decay = _prove(report, chain, step, ends, guess if guess > 0 else ceiling, job)
        noise = 1e-14 if report.gap.upper else 1e-9
        drop_contradicted(report, SETTLED[len(measures)] * (report.gap.truth or 0.0) + noise, job)
    if job.detail and sound:
        report.detail = _detail(pilot, job)
    if job.wants("distance"):
        report_distance(report, spec, chain, start, decay, sound, job)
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


def _holds_the_mass(grid: Grid, job: Job) -> bool:
    """Whether a grid's mass is what intervals allow. If not, no estimate is given."""
    survey = grid.chain.survey
    if not survey.contained:
        job.note(f"No estimates are given: the target's mass reaches past {survey.radius:.2g}, and may be infinite.")
        return False
    spikes = survey.cells.boxes[survey.cells.mass.hi == math.inf]
    shares = np.exp(survey.density.at(spikes.centres) + spikes.log_volumes.hi - survey.cells.total.lo)
    if survey.singular and shares.sum() > SETTLED[len(grid.edges)]:
        place = grid.chain.space.spell(spikes.centres[shares.argmax()])
        job.note(f"No estimates are given: the target's mass piles up near {place}, and may be infinite.")
        return False
    cells = survey.finer(500)
    seen = cells[cells.mass.hi < cells.total.lo + 3].total
    if len(grid) < 2 or not cells.total.lo - 0.1 <= grid.log_total <= seen.hi + 0.1:
        job.note("No estimates are given: intervals show mass that the grids miss. The target is too narrow or rough.")
        return False
    if (level := abs(grid.log_total)) > 1e10:
        job.note(
            f"The estimates may be off by a share of {10 * EPS * level:.1g}, from rounding: the log target "
            f"is about {level:.1g} in size. Centre the coordinates, so that its terms do not cancel."
        )
    return True


def _record_truth(report: Report, refiner: Refiner, found: dict[Key, float | None], job: Job) -> None:
    report.acceptance = found.get(ACCEPTANCE) and min(found[ACCEPTANCE] or 0.0, 1.0)
    for name, formula in refiner.observables.items():
        if found.get(("variance", name)) == 0 and not _is_constant(formula.expr, refiner.chain):
            job.note(f"The figures of {name} are left out: it is constant on the grids, which may miss it.")
            continue
        report.observe[name] = Observable(
            *(found.get((part, name)) for part in ("mean", "variance", "autocorrelation time"))
        )
    if not job.wants("spectrum") or (gap := found.get(GAP) if refiner.ceiling > 0 else 0.0) is None:
        return
    gap = min(gap, refiner.ceiling)
    if gap == 0:
        job.note("The gap is 0: the chain is slow far out or at an end, so it does not converge at a geometric rate.")
    margin = found.get(MARGIN, -math.expm1(-gap) if refiner.chain.continuous_time else min(gap, 1.0))
    modulus = found.get(SLEM, margin)
    rates = [m and -math.log1p(-m) if refiner.chain.continuous_time else m for m in (margin, modulus)]
    beta, slem = (None if m is None else 1 - m for m in (margin, modulus))
    record_spectrum(report, Spectrum(gap, beta, rates[0], slem, rates[1]), "estimated")


def _is_constant(e: Expr, chain: RealChain) -> bool:
    """Wherever the target may have mass."""
    boxes = chain.survey.cells.boxes[~chain.survey.cells.empty]
    values = enclose(e, chain.space.ranges(boxes.lo, boxes.hi))
    return not e.variables or bool(values.lo.min() == values.hi.max())


def _record_refinements(report: Report, spec: Spec, refiner: Refiner, sound: bool, job: Job) -> list[Grid]:
    """The grids that the truth came from, or those that the spec asks for."""
    chain, levels = refiner.chain, refiner.levels
    if not (sound and job.wants("spectrum", "paths")):
        return []
    if spec.truncations or spec.window or not levels:
        measures: Sequence[Ruler] = cut_to(refiner.rulers, chain.space.names, spec.window)
        grids = [
            grid_of(chain, measures, [count] * len(measures), math.inf)
            for count in spec.truncations or ()
            if job.affords(f"the refinement with {count:,} cells an axis", *_cost(chain, count ** len(measures)))
        ]
        alone = Refiner(chain, measures, {}, math.inf, 1.0, job, True)
        levels = [
            (grid, alone.figures(replace(grid)) if job.wants("spectrum") and len(grid) > 1 else {})
            for grid in (grids if spec.truncations else ladder(chain, measures, 0.5)[:3])
        ]
    for grid, figures in levels:
        ranges = {
            name: (float(axis[0]), float(axis[-1])) for name, axis in zip(chain.space.names, grid.edges, strict=True)
        }
        gap = figures.get(GAP, math.nan) if job.wants("spectrum") else math.nan
        report.truncations.append(Truncation(max(grid.shape), len(grid), ranges, None if math.isnan(gap) else gap))
    return [grid for grid, _ in levels]


def _cost(chain: RealChain, cells: int) -> tuple[float, float]:
    """Seconds and gigabytes."""
    entries = 30 * cells if isinstance(chain.moves, Gibbs) else cells**2
    return 3e-7 * entries, 8e-8 * entries


def _prove(report: Report, chain: RealChain, step: OneStep | None, ends: list[Bound], guess: float, job: Job) -> Decay:
    decay = Decay()
    if step:
        bounds = [bound for bound in ends if bound.proved]
        ceiling = min((bound.upper for bound in bounds), default=math.inf) / float(chain.pace)
        seconds = chain.target.size * (1e-3 if len(chain.space) == 1 else 1e-2)
        if ceiling > 1e-16 and job.affords("the proof by cells", seconds):
            more, decay = cell_bounds(chain, step, min(guess, ceiling), ceiling, job)
            bounds += more
        record_bounds(report, bounds, job)
    elif isinstance(chain.moves, Independent):
        ratio, facts = least_ratio(chain.survey, chain.moves.survey)
        bounds, decay = independence_bounds(ratio, chain.pace, chain.continuous_time, facts)
        record_bounds(report, bounds, job)
        if report.gap.lower == 0 < report.gap.upper and bounds[0].proved:
            job.note("The gap is not proved to be positive: intervals found no bound on target/proposal.")
    else:
        job.note("The gap is not proved: a Gibbs step on two reals moves along a line, so it has no density.")
    if report.gap.lower > 0:
        report.chain.ergodic = True
    return record_decay(report, 0.0, REVERSIBLE, job, decay)


def _log_lyapunov(spec: Spec, chain: RealChain) -> Expr | None:
    if spec.lyapunov is None:
        return None
    points = chain.survey.heavy.boxes.centres
    log = log_of(spec.lyapunov.expr, True)
    if (bad := ~(evaluate(log, chain.space.columns(points)) + np.zeros(len(points)) > -math.inf)).any():
        message = f"`lyapunov` is not positive at {chain.space.spell(points[bad][0])}; it must be, everywhere"
        raise InputError(message, spec.lyapunov.location)
    return log


def _detail(grid: Grid, job: Job) -> Detail:
    finite = grid.finite()
    slow = spectrum(finite, Job(frozenset({"spectrum"}), job.effort, True)).slow if finite else None
    return Detail(grid.chain.space.names, grid.boxes.centres, None, grid.log_pi, slow)
