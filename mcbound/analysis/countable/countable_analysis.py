"""The report on a countable chain: proofs from its formulas, estimates from its truncations."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from mcbound.analysis import record
from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.countable.countable_distance import (
    StartingLaw,
    countable_distances,
    countable_listing,
    will_serve,
)
from mcbound.analysis.countable.countable_spectrum import (
    around_regions,
    around_slow_state,
    estimate_shape,
    estimate_spectrum,
    is_trusted,
    settled,
)
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_evidence import acceptance
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, Listing, PathResults
from mcbound.analysis.reach_report import Passage
from mcbound.errors import NoStationaryLaw
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.countable.observable_limits import estimate_observables
from mcbound.estimates.limits import is_settled
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.period import true_holding, whole_period
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.starting_law import start_point
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, ChainSummary, Fact, Gap, Observable, PathBound, Report, State
from mcbound.search.countable.gap_proofs import prove_gap
from mcbound.search.countable.lattice_gap import LatticeGap
from mcbound.search.countable.path_constants import prove_constants
from mcbound.theorems.canonical_paths import implied_gap
from mcbound.theorems.countable.infinite_paths import gap_bound
from mcbound.theorems.decay import Decay
from mcbound.truncations.placement import place_truncations
from mcbound.truncations.truncator import Truncator

if TYPE_CHECKING:
    from mcbound.search.countable.stationary_law import StationarySearch


class CountableAnalysis(ChainAnalysis):
    """The steps of the pipeline for a chain on an infinite lattice."""

    def __init__(self, chain: CountableChain, facts: Facts, job: Job, search: "StationarySearch | None" = None) -> None:
        self.chain, self.spec, self.facts, self.job = chain, chain.spec, facts, job
        self._drift: LatticeGap | None = None
        self._for_gap: Enlargements | None = None
        self._is_trusted = False
        if search:
            self.search, self.stability = search, search.stability
            self.facts = replace(facts, law=search.law) if search.law.holds else facts

    def prepared(self) -> Self:
        """Return the analysis once its truncations are made, which may refute reversibility, or refuse the chain."""
        truncated = self.enlargements.truncations[-1].chain.reversible
        if not self.facts.reversible.holds and truncated.fails and self.chain.moves:
            self.facts = replace(self.facts, reversible=truncated)
        return self

    @cached_property
    def enlargements(self) -> Enlargements:
        """Truncations to growing boxes around the mass."""
        truncator = Truncator(self.chain, self.facts, self.job)
        found = Enlargements(truncator, place_truncations(truncator), self.job)
        found.grow()
        return found

    @property
    def widest(self) -> Truncation:
        """A truncation that shows the chain's structure."""
        return self.enlargements.truncations[-1]

    @cached_property
    def search(self) -> "StationarySearch | None":
        """The proofs that need only a Lyapunov function, if the chain's moves are formulas."""
        from mcbound.search.countable.stationary_law import StationarySearch

        generator = self.chain.generator
        return StationarySearch(self.chain, generator, self.facts, self.job) if generator else None

    def prove_gap(self) -> GapProofs:
        """Return the bounds of the theorems whose structure the chain has. They may settle a hypothesis too."""
        found = prove_gap(self.chain, self.facts, self.enlargements.placement, self.job)
        self._drift, self.facts = found.drift, found.facts
        return GapProofs(found.bounds, found.decays)

    def summary(self) -> ChainSummary:
        """Return the whole chain's structure, which is never a truncation's."""
        chain, facts, widest = self.chain, self.facts, self.widest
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
        point = self.starting_law.point
        return point[0] if len(point) == 1 else point

    @cached_property
    def starting_law(self) -> StartingLaw:
        """Where the chain starts."""
        has_point = not (self.spec.start and self.spec.start.weight)
        return StartingLaw(self.chain, start_point(self.spec) or (self.mode() if has_point else []), self.job)

    def mode(self) -> list[int]:
        """Return the first state of greatest mass."""
        mass = self.widest.chain
        return list(mass.states.points[int((mass.log_pi >= mass.log_pi.max() - 1e-9).argmax())].tolist())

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
        return self._spectrum_on(
            around_regions(self._for_gap or self.enlargements, [box for bound in used for box in bound.regions]), gap
        )

    def _spectrum_on(self, enlargements: Enlargements | None, gap: Gap) -> SpectrumEstimate | None:
        self._for_gap = enlargements or self.enlargements
        return None if enlargements is None else estimate_spectrum(enlargements, self.summary(), gap.upper == 0)

    def evidence(self, report: Report) -> Evidence:
        """Return the truncations' figures, the acceptance rate, the bottleneck and the arrays for plots."""
        enlargements, trusted = self.enlargements, is_trusted(report.gap, self.enlargements)
        rows = (self._for_gap or enlargements).rows(report.paths) if self.job.wants("spectrum", "paths") else []
        rate = (
            enlargements.limit(lambda truncation: acceptance(truncation.transitions, truncation.chain))
            if trusted
            else None
        )
        rate = rate.widened(enlargements.truncator.rate_error * rate.value) if rate and is_settled(rate) else None
        return Evidence(rate, rows, *estimate_shape(enlargements, report.gap.truth, report.paths))

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's limits over truncations."""
        trusted = self._is_trusted = is_trusted(gap, self.enlargements)
        return (
            estimate_observables(self.enlargements) if trusted else {name: Observable() for name in self.spec.observe}
        )

    def mean_bounds(self) -> dict[str, Bound]:
        """Return each observable's mean by the residual of a truncation, where the moves are formulas."""
        with suppress(NoStationaryLaw):  # As with `restrict`, where the report is about one class.
            return {name: bound for name, (bound, _) in self.search.means.items()} if self.search else {}
        return {}

    def listing(self) -> Listing | None:
        """Return a truncation that holds the mass, and the start too if means over time are wanted."""
        start = self.starting_law if self.wants_warm_up else None
        return countable_listing(self.enlargements, start) if self._is_trusted else None

    @property
    def wants_warm_up(self) -> bool:
        """Whether there are observables, and times at which to give their means."""
        return bool(self.spec.observe and (self.spec.steps or self.job.wants("distance")))

    def reach(self) -> dict[str, Passage]:
        """Return the first passage to each set, from lists of states that hold the ways to it."""
        from mcbound.analysis.countable.countable_passage import countable_reach

        cost = self.search.cost if self.stability and self.search else None
        return countable_reach(self.chain, self.facts.valid, self.starting_law, cost.drift if cost else None, self.job)

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the distances from truncations that hold both the start and the mass."""
        trusted = is_trusted(report.gap, self.enlargements)
        boxes = countable_distances(
            report, self.enlargements, self.starting_law, self.facts, self._drift, decay, trusted
        )
        lists = self._on_lists(report, decay) if self.chain.generator and not will_serve(boxes, self.job) else None
        if isinstance(boxes, str):
            if lists is None:
                self.job.note(f"Distances are not given: {boxes}.")
            return lists
        if lists is None:
            return boxes
        kept = [bound for bound in boxes.bounds() if bound.argument.proved]
        return replace(
            lists, bounds=lambda: [*kept, *lists.bounds()], paths=boxes.paths, paths_status=boxes.paths_status
        )

    def _on_lists(self, report: Report, decay: Decay) -> DistanceSources | None:
        """The distances on a list of states, if a Lyapunov function proves them. A list leaves out a box's corners."""
        from mcbound.analysis.countable.list_distances import ListDistances

        with suppress(NoStationaryLaw):
            if not self.stability and self.search and self.search.cost:
                period = report.chain.period or 1
                lists = ListDistances(self.search.listed, self.starting_law, self.facts.reversible, period, self.job)
                return lists.sources(report, decay, self.least_holding) if lists.listing else None
        return None


def _least_holding_seen(chain: CountableChain, least: Interval, widest: Truncation) -> float:
    """The least P(x, x) that was found at any state, given an enclosure of the infimum."""
    seen, lazy = true_holding(chain, widest), float(chain.spec.lazy)
    value = min(float(least.hi), lazy + (1 - lazy) * float((seen if len(seen) else widest.transitions.holding).min()))
    value = max(value, float(least.lo))  # A truncation's holding may have lost its digits.
    return float(f"{value:.12g}") if value > (1e-14 if least.lo > 0 else 2e-7) else 0.0
