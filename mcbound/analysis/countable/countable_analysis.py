"""The report on a countable chain: proofs from its formulas, estimates from its truncations."""

import math
from dataclasses import replace

from mcbound.analysis import record
from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.countable.countable_distance import countable_distances, start_or_mode
from mcbound.analysis.countable.countable_spectrum import (
    around_regions,
    around_slow_state,
    estimate_shape,
    estimate_spectrum,
    is_trusted,
    settled,
)
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.finite_analysis import acceptance
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, PathResults
from mcbound.errors import InputError
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.countable.observable_limits import estimate_observables
from mcbound.estimates.limits import is_settled
from mcbound.hypotheses.countable.lattice_facts import lattice_facts
from mcbound.hypotheses.countable.period import true_holding, whole_period
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.interval import Interval
from mcbound.results import ChainSummary, Fact, Gap, Observable, PathBound, Report, State
from mcbound.search.countable.gap_proofs import prove_gap
from mcbound.search.countable.lattice_gap import LatticeGap
from mcbound.search.countable.path_constants import prove_constants
from mcbound.theorems.canonical_paths import implied_gap
from mcbound.theorems.countable.infinite_paths import gap_bound
from mcbound.theorems.decay import Decay
from mcbound.truncations.placement import place_truncations
from mcbound.truncations.truncator import Truncator


class CountableAnalysis(ChainAnalysis):
    """The steps of the pipeline for a chain on an infinite lattice."""

    def __init__(self, chain: CountableChain, job: Job) -> None:
        self.chain, self.spec, self.job = chain, (spec := chain.spec), job
        if spec.start and not (spec.start.point or spec.start.weight):
            raise InputError(
                "an infinite space has no worst start; give a state or a weight, or leave `start` out for the mode",
                spec.start.location,
            )
        job.stage("checking the formulas on the whole space")
        self.facts = lattice_facts(chain)
        truncator = Truncator(chain, self.facts, job)
        self.enlargements = self._for_gap = Enlargements(truncator, place_truncations(truncator), job)
        self.enlargements.grow()
        truncated = self.enlargements.truncations[-1].chain.reversible
        if not self.facts.reversible.holds and truncated.fails and chain.walk:
            self.facts = replace(self.facts, reversible=truncated)
        self._drift: LatticeGap | None = None

    def prove_gap(self) -> GapProofs:
        """Return the bounds of the theorems whose structure the chain has. They may settle a hypothesis too."""
        found = prove_gap(self.chain, self.facts, self.enlargements.placement, self.job)
        self._drift, self.facts = found.drift, found.facts
        return GapProofs(found.bounds, found.decays)

    def summary(self) -> ChainSummary:
        """Return the whole chain's structure, which is never a truncation's."""
        chain, facts, widest = self.chain, self.facts, self.enlargements.truncations[-1]
        summary = ChainSummary(self.spec.kind, "countable", record.time_of(self.spec), math.inf)
        summary.reversible = False if widest.chain.reversible.fails else facts.reversible.verdict
        if summary.reversible is None and widest.chain.reversible.holds:
            self.job.note("Every truncation tried is reversible, but the whole chain is not proved to be.")
        if facts.holding:
            summary.period = whole_period(chain, widest)
            summary.holding = _least_holding_seen(chain, facts.holding, widest)
        is_known = all(fact.holds for fact in facts.basic) and (not facts.holding or summary.period)
        if (summary.period or 1) > 1 or is_known:
            summary.ergodic = (summary.period or 1) == 1
        return summary

    def start(self) -> State:
        """Return the start, which is the mode unless the spec names one."""
        if self.spec.start and self.spec.start.weight:
            return {"weight": self.spec.start.weight.text}
        point = start_or_mode(self.enlargements)
        return point[0] if len(point) == 1 else point

    def path_constants(self, gap: Gap) -> PathResults:
        """Return the constants that can be proved for the whole chain, and the limits of the others."""
        chain, enlargements = self.chain, self.enlargements
        if (paths := enlargements.path_name()) is None:
            return PathResults()
        self.job.stage("the path constants of the whole chain")
        proved, proofs = {}, []
        for constant in prove_constants(chain, self.facts, enlargements.placement, paths, self.proofs.bounds):
            implied, edge = gap_bound(chain, constant), constant.regions[0][0] if constant.regions else None
            proved[constant.quantity] = PathBound(constant.upper, implied.lower, constant.status, edge)
            proofs += [constant, implied] if constant.upper < math.inf else [constant]
        names = ["eta", "K", "kappa", *["lengths"] * bool(self.spec.lengths)]
        limits = {
            n: settled(enlargements.constant(paths, n))
            for n in names
            if not (n in proved or enlargements.placement.unseen)
        }
        if unsettled := ", ".join(name for name, limit in limits.items() if limit is None):
            self.job.note(f"No value for {unsettled}: not proved, and not settled on the truncations within reach.")
        estimated = {
            name: PathBound(limit, implied_gap(name, limit, chain.largest_rate), "estimated")
            for name, limit in limits.items()
            if limit is not None
        }
        return PathResults(paths, {**proved, **estimated}, proofs)

    @property
    def reversible(self) -> Fact:
        """Whether detailed balance holds on the whole space."""
        return self.facts.reversible

    @property
    def least_holding(self) -> float:
        """A lower bound on every P(x, x)."""
        return float(self.facts.holding.lo) if self.facts.holding else 0.0

    @property
    def assumptions(self) -> tuple[Fact, ...]:
        """That the chain is valid and irreducible, and has a stationary law."""
        return self.facts.basic

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over truncations that hold any state at which a proof failed."""
        slow = self._drift.slow_state if self._drift else None
        return self._spectrum_on(
            around_slow_state(self.enlargements, gap, slow) if is_trusted(gap, self.enlargements) else None, gap
        )

    def estimate_again(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits over truncations that hold the region from which the gap's upper end came."""
        used = [bound for bound in self.proofs.bounds if bound.quantity == "gap" and bound.upper == gap.upper]
        return self._spectrum_on(around_regions(self._for_gap, [box for bound in used for box in bound.regions]), gap)

    def _spectrum_on(self, enlargements: Enlargements | None, gap: Gap) -> SpectrumEstimate | None:
        self._for_gap = enlargements or self.enlargements
        return None if enlargements is None else estimate_spectrum(enlargements, self.summary(), gap.upper == 0)

    def evidence(self, report: Report) -> Evidence:
        """Return the truncations' figures, the acceptance rate, the bottleneck and the arrays for plots."""
        enlargements, trusted = self.enlargements, is_trusted(report.gap, self.enlargements)
        rows = self._for_gap.rows(report.paths) if self.job.wants("spectrum", "paths") else []
        rate = (
            enlargements.limit(lambda truncation: acceptance(truncation.transitions, truncation.chain))
            if trusted
            else None
        )
        rate = rate.widened(enlargements.truncator.rate_error * rate.value) if rate and is_settled(rate) else None
        return Evidence(rate, rows, *estimate_shape(enlargements, report.gap.truth, report.paths))

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's limits over truncations."""
        trusted = is_trusted(gap, self.enlargements)
        return (
            estimate_observables(self.enlargements) if trusted else {name: Observable() for name in self.spec.observe}
        )

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the distances from truncations that hold both the start and the mass."""
        trusted = is_trusted(report.gap, self.enlargements)
        return countable_distances(report, self.enlargements, self.facts, self._drift, decay, trusted)


def _least_holding_seen(chain: CountableChain, least: Interval, widest: Truncation) -> float:
    """The least P(x, x) that was found at any state, given an enclosure of the infimum."""
    seen, lazy = true_holding(chain, widest), float(chain.spec.lazy)
    value = min(float(least.hi), lazy + (1 - lazy) * float((seen if len(seen) else widest.transitions.holding).min()))
    value = max(value, float(least.lo))  # A truncation's holding may have lost its digits.
    return float(f"{value:.12g}") if value > (1e-14 if least.lo > 0 else 2e-7) else 0.0
