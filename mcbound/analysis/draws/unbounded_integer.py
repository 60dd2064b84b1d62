"""The report on a step of draws on one unbounded integer."""

from dataclasses import replace

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, Listing, PathResults
from mcbound.analysis.record import time_of
from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.countable.listed_observables import confirmed_observables
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.job import Job
from mcbound.models.draws.integer_transitions import IntegerStep
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.models.starting_law import point_law, start_point, start_row
from mcbound.results import ChainSummary, Detail, Fact, Gap, Observable, Report, State
from mcbound.search.draws.integer_ranges import enclosing_ranges
from mcbound.spec.model import Spec
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.theorems.draws.moment_drift import Moments


class UnboundedIntegerAnalysis(ChainAnalysis):
    """Stability by the drift of the square, distances by stepping on a range, and truths from two ranges."""

    def __init__(self, spec: Spec, chain: IntegerStep, job: Job) -> None:
        self.spec, self.job = spec, job
        if not (point := start_point(spec)):
            raise Unlisted("its start is not one state")
        (self._start,) = point
        job.stage("a range that holds the mass")
        self._wide, self._narrow = enclosing_ranges(spec, Moments(chain), self._start, job)
        self._is_aperiodic = bool(self._wide.holds or spec.lazy or spec.continuous_time)
        self.stability = self._wide.stability if job.wants("proof") else None
        for key in (key for key in ("reach", "lengths", "truncations", "restrict") if getattr(spec, key)):
            job.note(f"`{key}` is not used: for a step of draws it needs a finite range.")

    def _from_start(self, chain: FiniteChain) -> tuple[FiniteChain, Law]:
        return chain, point_law(chain.size, start_row(self.spec, chain.states, [self._start]))

    def prove_gap(self) -> GapProofs:
        """Return nothing: the distances need no gap."""
        return GapProofs()

    def summary(self) -> ChainSummary:
        """Return the kind of space and of time, and the period if holding shows it."""
        period = 1 if self._is_aperiodic and not self.spec.continuous_time else None
        return ChainSummary(self.spec.kind, "countable", time_of(self.spec), float("inf"), period=period)

    def start(self) -> State:
        """Return the spec's start."""
        return self._start

    def path_constants(self, gap: Gap) -> PathResults:
        """Return nothing, since the jumps have no bound."""
        return PathResults()

    @property
    def reversible(self) -> Fact:
        """That reversibility is open."""
        return Fact(REVERSIBLE, None, "only a truncation is listed")

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return nothing, since a truncation's spectrum need not be near the chain's."""
        return None

    def evidence(self, report: Report) -> Evidence:
        """Return the stationary law, for plots."""
        chain = self._wide.chain
        arrays = Detail(chain.states.names, chain.states.points.astype(float), None, chain.log_pi)
        return Evidence(detail=arrays if self.job.detail else None)

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's figures, where the narrower range confirms them."""
        if not self.spec.observe:
            return {}
        if not self._wide.holds_moments:
            self.job.note("The means are not given: they may come from rare steps to states too far out to list.")
            return {name: Observable() for name in self.spec.observe}
        return confirmed_observables(self.spec, self._wide.closed, self._narrow.closed, self.job)

    def listing(self) -> Listing | None:
        """Return the two ranges, unless the means over time would miss what lies beyond them."""
        if self.spec.observe and not self._wide.holds_moments:
            return None
        return Listing(*self._from_start(self._wide.chain), lambda: Listing(*self._from_start(self._narrow.chain)))

    def distances(self, report: Report, decay: Decay) -> DistanceSources:
        """Return the distances by stepping."""
        exterior = self._wide.exterior
        assert exterior
        sources = listed_sources(
            report, ListedChain(*self._from_start(self._wide.chain), exterior), decay, 0.0, self.job
        )
        if not isinstance(sources.truths, BudgetedDistances):
            return sources
        narrow = self._from_start(self._narrow.chain)
        truths = TruncatedDistances(sources.truths, lambda: narrow, exterior.mass, 0.0, self._is_aperiodic)
        return replace(sources, truths=truths)
