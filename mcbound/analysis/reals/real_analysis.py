"""The report on a chain with real coordinates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, PathResults
from mcbound.analysis.reals.grids import Grids
from mcbound.analysis.reals.observe import estimate_observable
from mcbound.analysis.reals.paths import linear_paths
from mcbound.analysis.reals.proofs import one_step, prove
from mcbound.analysis.reals.real_distance import real_distances
from mcbound.analysis.reals.spectrum import SpectrumEstimator, as_spectrum
from mcbound.analysis.record import time_of
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.estimate import Figure, Unsettled
from mcbound.estimates.reals.refinement import ACCEPTANCE, GAP, Key, Refiner, grid_of, ladder
from mcbound.estimates.spectrum import spectrum
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import NormalSteps
from mcbound.models.reals.real_chain import Gibbs, Independent, RealChain, real_chain, start_of
from mcbound.results import ChainSummary, Detail, Fact, Gap, Observable, Report, State, TruncationRow
from mcbound.search.reals.partitions import REVERSIBLE
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mesh import Ruler, cut_to


class RealAnalysis(ChainAnalysis):
    """The steps of the pipeline for a chain with real coordinates."""

    def __init__(self, spec: Spec, job: Job) -> None:
        job.stage("the target's mass")
        self.spec, self.job, self.chain = spec, job, (chain := real_chain(spec))
        self._start = start_of(spec, chain)
        self.is_affordable = job.affords("the estimates and proofs", 5e-4 * chain.target.size * len(chain.space) ** 2)
        self.grids = Grids(chain, spec.observe if job.wants("observe") else {}, job)
        self.estimator, self._step = SpectrumEstimator(self.grids), one_step(spec, chain)
        self._cells: Boxes | None = None
        if spec.lengths:
            job.note("`lengths` is not used: on reals the paths' lengths are those of Theorem 5.")

    @cached_property
    def _refined(self) -> tuple[Refiner, dict[Key, Figure]]:
        """The refiner, and its limits over the usual grids. The proof by cells is steered by them."""
        job = self.job
        spectral = job.wants("spectrum") or (job.wants("proof") and bool(self._step) and self.chain.survey.valid.holds)
        if self.grids.pilot.parted:
            job.note("The modes are so far apart that the gap is below 1e-300: the chain stays where it starts.")
        refiner = self.estimator.refiner(spectral, True)
        return refiner, refiner.settle(self.grids.usual()) if spectral or job.wants("observe") else {}

    @cached_property
    def _shown(self) -> list[tuple[RealGrid, dict[Key, float]]]:
        return _refinements(self.spec, self.grids, self._refined[0])

    def prove_gap(self) -> GapProofs:
        """Return the bounds from cells and from the ends of the space, or an independence sampler's."""
        levels = self._refined[0].levels if self.grids.sound else []
        guess = levels[-1][1].get(GAP, math.nan) / float(self.chain.pace) if levels else math.nan
        bounds, decay, self._cells = prove(self.estimator, self._step, guess)
        return GapProofs(bounds, [decay])

    def summary(self) -> ChainSummary:
        """Return the chain's structure. Its least holding is an estimate."""
        spec, chain, moves, discrete = self.spec, self.chain, self.chain.moves, not self.chain.continuous_time
        summary = ChainSummary(spec.kind, "continuous", time_of(spec), math.inf, True, 1 if discrete else None)
        if isinstance(moves, Gibbs):
            summary.reversible = True if moves.scan == "random" else None
            summary.holding = float(spec.lazy) if discrete else None
        has_gap = any(bound.quantity == "gap" and bound.proved and bound.lower > 0 for bound in self.proofs.bounds)
        if has_gap or (chain.survey.valid.holds and isinstance(moves, NormalSteps | Independent)):
            summary.ergodic = True
        if discrete and self.is_affordable and self.grids.sound:
            summary.holding = self.estimator.holding
        return summary

    def start(self) -> State:
        """Return the start, which is the mode unless the spec names one."""
        start = self.spec.start
        if start and not start.point:
            return {"weight": start.weight.text} if start.weight else "worst"
        assert isinstance(self._start, np.ndarray)
        return self.chain.space.show(self._start)

    def path_constants(self, gap: Gap) -> PathResults:
        """Return estimates of the constants of Theorem 5."""
        if not self.grids.sound:
            return PathResults()
        return linear_paths(
            self.spec, self.chain, self._rows, [grid for grid, _ in self._shown], self.grids.pilot, self.job
        )

    @property
    def reversible(self) -> Fact:
        """That a Metropolis chain is reversible. No other has a proof to which this could matter."""
        return REVERSIBLE

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over grids, lowered to what the chain does beyond them."""
        return as_spectrum(self.grids, self.estimator.spectrum(*self._refined)) if self.grids.sound else None

    def estimate_again(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over grids that follow the proof's cells. Other proofs look where the estimate did."""
        if self._cells is None:
            return self.estimate_spectrum(gap)
        return as_spectrum(self.grids, self.estimator.on(self.grids.following(self._cells)))

    @cached_property
    def _rows(self) -> list[TruncationRow]:
        return [_row(grid, figures if self.job.wants("spectrum") else {}) for grid, figures in self._shown]

    def evidence(self, report: Report) -> Evidence:
        """Return the grids' figures, the acceptance rate and the arrays for plots."""
        if not self.grids.sound:
            return Evidence()
        job, rate = self.job, self._refined[1].get(ACCEPTANCE)
        if isinstance(rate, Unsettled):
            job.note(f"The true acceptance rate is left out: {rate.reason}.")
        return Evidence(
            Estimate(min(rate.value, 1.0), rate.error) if isinstance(rate, Estimate) else None,
            self._rows if job.wants("spectrum", "paths") else [],
            detail=_detail(self.grids.pilot, job) if job.detail else None,
        )

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's limits over grids that hold its moments."""
        if not self.grids.sound:
            return {name: Observable() for name in self.grids.observed}
        refiner, found = self._refined
        if self.grids.observed and not (self.job.wants("spectrum") and refiner.ceiling):
            self.estimator.find_slow_places(0.0)
        return {name: estimate_observable(self.estimator, refiner, found, name) for name in self.grids.observed}

    def distances(self, report: Report, decay: Decay) -> DistanceSources:
        """Return the bounds from the start, and the distances on grids."""
        return real_distances(report, self.spec, self.chain, self._start, decay, self.grids.sound, self.job)


def _refinements(spec: Spec, usual: Grids, refiner: Refiner) -> list[tuple[RealGrid, dict[Key, float]]]:
    """The grids that the truth came from, or those that the spec asks for, each with its figures."""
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
    return levels


def _row(grid: RealGrid, figures: dict[Key, float]) -> TruncationRow:
    ends = zip(grid.chain.space.names, grid.edges, strict=True)
    ranges, gap = {name: (float(axis[0]), float(axis[-1])) for name, axis in ends}, figures.get(GAP, math.nan)
    return TruncationRow(max(grid.shape), len(grid), ranges, None if math.isnan(gap) else gap)


def _cost(chain: RealChain, cells: int) -> tuple[float, float]:
    """Seconds and gigabytes."""
    entries = 30 * cells if isinstance(chain.moves, Gibbs) else cells**2
    return 3e-7 * entries, 8e-8 * entries


def _detail(grid: RealGrid, job: Job) -> Detail:
    finite = grid.finite()
    slow = spectrum(finite, Job(frozenset({"spectrum"}), job.effort, True)).slow if finite else None
    return Detail(grid.chain.space.names, grid.boxes.centres, None, grid.log_pi, slow)
