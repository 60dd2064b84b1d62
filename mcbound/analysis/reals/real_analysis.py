"""The report on a chain with real coordinates."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, PathResults
from mcbound.analysis.reals.real_distance import real_distances
from mcbound.analysis.record import time_of
from mcbound.errors import LimitError
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import Figure, Unsettled
from mcbound.estimates.reals.grid_evidence import grid_detail, grid_row, shown_grids
from mcbound.estimates.reals.grid_families import Grids
from mcbound.estimates.reals.real_observables import estimate_observable
from mcbound.estimates.reals.real_paths import linear_paths
from mcbound.estimates.reals.real_spectrum import SpectrumEstimator, as_spectrum
from mcbound.estimates.reals.refinement import ACCEPTANCE, GAP, Key, Refiner
from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE
from mcbound.hypotheses.reals.refusals import log_lyapunov
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.proposals import NormalSteps, Steps
from mcbound.models.reals.real_chain import Gibbs
from mcbound.results import ChainSummary, Fact, Gap, Observable, PathBound, Report, State, TruncationRow
from mcbound.search.reals.real_gap import independence_sampler_bounds, walk_bounds
from mcbound.spec.model import GibbsSpec, Spec
from mcbound.theorems.canonical_paths import implied_gap
from mcbound.theorems.decay import Decay
from mcbound.theorems.reals.cell_comparison import drift_claim
from mcbound.theorems.reals.outer_drift import Lyapunov
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.partitioned_chain import (
    PartitionedProposal,
    partitioned_chain,
    start_of,
)

if TYPE_CHECKING:
    from mcbound.analysis.samplers.normal_proofs import NormalProofs


def _normal_proofs(spec: Spec) -> "NormalProofs | None":
    """The proofs for a Gibbs sampler on a normal target. One too ill-conditioned for them is left to the grids."""
    if not isinstance(spec.chain, GibbsSpec):
        return None
    from mcbound.analysis.samplers.normal_proofs import NormalProofs
    from mcbound.models.samplers.normal_gibbs import normal_gibbs

    chain = normal_gibbs(spec)
    try:
        return NormalProofs(spec, chain) if chain else None
    except LimitError:
        return None


class RealAnalysis(ChainAnalysis):
    """The steps of the pipeline for a chain with real coordinates."""

    def __init__(self, spec: Spec, job: Job) -> None:
        job.stage("the target's mass")
        self._normal = _normal_proofs(spec)
        self.spec, self.job, self.chain = spec, job, (chain := partitioned_chain(spec))
        self._start = start_of(spec, chain)
        self.is_affordable = job.affords("the estimates and proofs", 5e-4 * chain.target.size * len(chain.space) ** 2)
        self.grids = Grids(chain, spec.observe if job.wants("observe") else {}, job)
        self.estimator, self._walks = SpectrumEstimator(self.grids), isinstance(chain.moves, Steps)
        v = spec.lyapunov if self._walks else None
        self._log_v = log_lyapunov(v, chain.space, chain.partition.heavy.boxes.centres) if v else None
        self._cells: Boxes | None = None
        if spec.lengths:
            job.note("`lengths` is not used: on reals the paths' lengths are those of Theorem 5.")

    @cached_property
    def _refined(self) -> tuple[Refiner, dict[Key, Figure]]:
        """The refiner, and its limits over the usual grids. The proof by cells is steered by them."""
        job = self.job
        spectral = job.wants("spectrum") or (job.wants("proof") and self._walks and self.chain.partition.valid.holds)
        if self.grids.pilot.parted:
            job.note("The modes are so far apart that the gap is below 1e-300: the chain stays where it starts.")
        refiner = self.estimator.refiner(spectral, True)
        return refiner, refiner.settle(self.grids.usual()) if spectral or job.wants("observe") else {}

    @cached_property
    def _shown(self) -> list[tuple[RealGrid, dict[Key, float]]]:
        return shown_grids(self.spec, self.grids, self._refined[0])

    @property
    def _seen_gap(self) -> float:
        """The gap on the finest grid, without `lazy`; NaN if there is none."""
        levels = self._refined[0].levels if self.grids.sound else []
        return levels[-1][1].get(GAP, math.nan) / float(self.chain.proposal_rate) if levels else math.nan

    def prove_gap(self) -> GapProofs:
        """Return the bounds from cells and from the ends of the space, or an independence sampler's."""
        chain, estimator, job = self.chain, self.estimator, self.job
        if self._normal:
            return self._normal.prove(self._start if isinstance(self._start, np.ndarray) else None, job)
        if isinstance(chain.moves, Gibbs):
            job.note("The gap is not proved: a Gibbs sampler on two reals has a proof only if its target is normal.")
            return GapProofs()
        if isinstance(chain.moves, PartitionedProposal):
            bound, decay = independence_sampler_bounds(chain, estimator.weight, job)
            return GapProofs([bound, decay.bound()] if decay.facts else [bound], [decay])
        seen = self._seen_gap
        bounds, decay, self._cells = walk_bounds(
            chain, self._log_v, estimator.hardest[1], lambda: seen if seen > 0 else estimator.essential.edge.value, job
        )
        return GapProofs(bounds, [decay])

    def summary(self) -> ChainSummary:
        """Return the chain's structure. Its least holding is an estimate."""
        spec, chain, moves, discrete = self.spec, self.chain, self.chain.moves, not self.chain.continuous_time
        summary = ChainSummary(spec.kind, "continuous", time_of(spec), math.inf, True, 1 if discrete else None)
        if isinstance(moves, Gibbs):
            summary.reversible = True if moves.scan == "random" else None
            summary.holding = float(spec.lazy) if discrete else None
        has_gap = any(bound.quantity == "gap" and bound.proved and bound.lower > 0 for bound in self.proofs.bounds)
        if has_gap or (chain.partition.valid.holds and isinstance(moves, NormalSteps | PartitionedProposal)):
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
        chain, job = self.chain, self.job
        if not self.grids.sound:
            return PathResults()
        if isinstance(chain.moves, Gibbs):
            job.note("No path constants: Theorem 5 needs moves with a density, and a Gibbs step on two reals has none.")
            return PathResults()
        found = linear_paths(self.spec, chain, self._rows, [grid for grid, _ in self._shown], self.grids.pilot, job)
        results, rate = PathResults("linear"), float(chain.proposal_rate) if chain.continuous_time else 1.0
        for name, (value, edge) in found.items():
            implied = implied_gap(name, value, rate) if value < math.inf else 0.0
            results.constants[name] = PathBound(value, implied, "estimated", edge)
        return results

    @property
    def reversible(self) -> Fact:
        """That a Metropolis chain is reversible. The proofs for a Gibbs sampler bound beta themselves."""
        is_gibbs = isinstance(self.chain.moves, Gibbs)
        return Fact(REVERSIBLE.claim, None, "no proof needs it") if is_gibbs else REVERSIBLE

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over grids, lowered to what the chain does beyond them."""
        return self._spectrum(self.estimator.spectrum(*self._refined)) if self.grids.sound else None

    def estimate_again(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over grids that follow the proof's cells. Other proofs look where the estimate did."""
        if self._cells is None:
            return self.estimate_spectrum(gap)
        return self._spectrum(self.estimator.on(self.grids.following(self._cells)))

    def _spectrum(self, figures: dict[Key, Figure]) -> SpectrumEstimate | None:
        found = as_spectrum(self.grids, figures)
        return SpectrumEstimate(*found) if found else None

    @cached_property
    def _rows(self) -> list[TruncationRow]:
        return [grid_row(grid, figures if self.job.wants("spectrum") else {}) for grid, figures in self._shown]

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
            detail=grid_detail(self.grids.pilot, job) if job.detail else None,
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
        guess = self._gap_in_the_bulk() if self._walks and self.job.wants("proof") else math.nan
        return real_distances(report, self.spec, self.chain, self._start, decay, self.grids.sound, guess, self.job)

    def _gap_in_the_bulk(self) -> float:
        """A guess, without `lazy`, for a chain whose proof lacks only the drift; otherwise NaN."""
        bounds, claim = self.proofs.bounds, drift_claim(Lyapunov(0.5, self._log_v))
        if not any(fact.claim == claim and not fact.holds for bound in bounds for fact in bound.facts):
            return math.nan
        upper = min(1.0, *(bound.upper for bound in bounds if bound.proved), math.inf) / float(self.chain.proposal_rate)
        return self._seen_gap if self._seen_gap > upper / 100 else upper / 2
