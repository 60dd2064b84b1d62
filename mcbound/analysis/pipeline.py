"""The one route from a chain to its report: hypotheses, theorems, estimates, and the comparison of the last two.

Each family of chains supplies the steps, as a ChainAnalysis. Only this module and those that it calls, record
and the ones named for a part of the report, write to the report.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from mcbound.analysis import record
from mcbound.analysis.comparison import SpectrumEstimate, spectrum_comparisons
from mcbound.analysis.distance_report import DistanceSources, report_distance
from mcbound.analysis.law_report import report_laws, report_means_alone
from mcbound.analysis.observable_report import report_observables
from mcbound.analysis.reach_report import Absorbed, Passage, report_absorption, report_reach
from mcbound.estimates.estimate import Estimate
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.numerics.arrays import Floats
from mcbound.results import (
    Bound,
    ChainSummary,
    Cut,
    Detail,
    Fact,
    Gap,
    Observable,
    PathBound,
    Report,
    State,
    TruncationRow,
)
from mcbound.spec.model import Spec
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import DistanceBound


@dataclass(frozen=True)
class GapProofs:
    """What the theorems gave: bounds on the gap and on beta, and any decay that does not come by way of those."""

    bounds: list[Bound] = field(default_factory=list)
    decays: list[Decay] = field(default_factory=list)
    distances: list[DistanceBound] = field(default_factory=list)
    """Bounds on total variation from the spec's start that need no gap."""

    def __add__(self, other: "GapProofs") -> "GapProofs":
        return GapProofs(self.bounds + other.bounds, self.decays + other.decays, self.distances + other.distances)


@dataclass(frozen=True)
class PathResults:
    """A path system's name, its constants by name, and the arguments behind those that are proved."""

    name: str | None = None
    constants: dict[str, PathBound | None] = field(default_factory=dict)
    proofs: list[Bound] = field(default_factory=list)


@dataclass(frozen=True)
class Evidence:
    """The estimates on which no proof bears."""

    acceptance: Estimate | None = None
    truncations: list[TruncationRow] = field(default_factory=list)
    bottleneck: Cut | None = None
    detail: Detail | None = None


@dataclass(frozen=True, eq=False)
class Listing:
    """A chain whose states are listed, with its start: a finite chain, or a truncation that holds the mass."""

    chain: FiniteChain
    start: Law | None
    """None stands for the worst start."""
    narrower: "Callable[[], Listing] | None" = None
    """For a truncation, a smaller one. The difference between the two shows the error of a figure."""


class ChainAnalysis(ABC):
    """The steps that differ between kinds of space, in the order in which `run` takes them."""

    spec: Spec
    job: Job
    is_affordable = True
    no_single_law: str | None = None
    """Why the chain has no one stationary law, if it has none or several. Only `start`, `summary`, `reach`,
    `absorption` and, on a finite space, `listing` are then called."""

    stability: Bound | None = None
    """That the chain has exactly one stationary law, or why that is open, where it takes a proof of its own."""

    @cached_property
    def proofs(self) -> GapProofs:
        """The result of `prove_gap`, or nothing if no proof was asked for."""
        return self.prove_gap() if self.job.wants("proof") and self.is_affordable else GapProofs()

    @abstractmethod
    def prove_gap(self) -> GapProofs:
        """Return what each theorem that applies has proved, or why it could not."""

    @abstractmethod
    def summary(self) -> ChainSummary:
        """Return what is known of the whole chain's structure."""

    @abstractmethod
    def start(self) -> State:
        """Return the start, as the report shows it."""

    @abstractmethod
    def path_constants(self, gap: Gap) -> PathResults:
        """Return eta, K and kappa. `gap` is what has been proved so far."""

    @property
    @abstractmethod
    def reversible(self) -> Fact:
        """Whether the whole chain is reversible."""

    @property
    def least_holding(self) -> float:
        """A proved lower bound on every P(x, x)."""
        return 0.0

    @property
    def assumptions(self) -> tuple[Fact, ...]:
        """The hypotheses without which the estimates mean nothing."""
        return ()

    @abstractmethod
    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the gap and its relatives, or None with a note. The proved `gap` may only tell where to look."""

    def estimate_again(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the same from the region that the proofs used, or None with a note if that is out of reach."""
        return self.estimate_spectrum(gap)

    @abstractmethod
    def evidence(self, report: Report) -> Evidence:
        """Return the other estimates. The report so far may be read, to choose what to show."""

    @abstractmethod
    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's figures."""

    def mean_bounds(self) -> dict[str, Bound]:
        """Return what is proved of each observable's stationary mean, or why nothing is."""
        return {}

    def listing(self) -> Listing | None:
        """Return the states on which to compute the stationary law and the means over time, if there are such."""
        return None

    def simulated_means(self, times: Sequence[int | Fraction]) -> tuple[Floats, Floats] | None:
        """Return the observables' means at these rising times, and their errors, where there is no `listing`."""
        return None

    def reach(self) -> dict[str, Passage]:
        """Return what is proved and what is computed of the first passage to each set of `reach`."""
        return {}

    def absorption(self) -> Absorbed | None:
        """Return where the chain ends up from its transient states, and when, if that is worth a report."""
        return None

    @abstractmethod
    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the bounds on total variation and its truth, or None with a note if there are neither."""


def run(analysis: ChainAnalysis) -> Report:
    """Return the report, with the parts that the job asks for."""
    spec, job = analysis.spec, analysis.job
    report = Report(spec.source, spec.name, spec.params, ChainSummary(spec.kind, "finite", "discrete", 0))
    report.start, report.step = analysis.start(), list(getattr(spec.chain, "echoes", ()))
    if analysis.no_single_law is None:
        record.record_bounds(report, analysis.proofs.bounds)
    report.proofs[:0] = [analysis.stability] if analysis.stability else []
    report.chain = analysis.summary()
    if not analysis.is_affordable:
        return report
    if analysis.no_single_law is None:
        _report_convergence(report, analysis)
    else:
        job.note(f"{analysis.no_single_law} So the figures that need one stationary law are left out.")
    if job.wants("reach"):
        report_reach(report, analysis.reach() if spec.reach else {}, job)
        report_absorption(report, analysis.absorption(), job)
    if analysis.no_single_law and report.chain.space == "finite":
        report_means_alone(report, analysis)
    return report


def _report_convergence(report: Report, analysis: ChainAnalysis) -> None:
    spec, job = analysis.spec, analysis.job
    if job.wants("paths"):
        paths = analysis.path_constants(report.gap)
        report.paths, report.bounds = paths.name, report.bounds | paths.constants
        record.record_bounds(report, [b for b in paths.proofs if b.quantity != "gap" or job.wants("proof")])
    decay = Decay()
    if job.wants("proof"):
        decay = record.record_decay(report, analysis.least_holding, analysis.reversible, analysis.proofs.decays)
    record.note_open_hypotheses(report, analysis.assumptions, job)
    if job.wants("spectrum") and (spectrum := _compared_spectrum(analysis, report)):
        record.record_spectrum(report, spectrum)
    _record_evidence(report, analysis.evidence(report))
    if job.wants("observe"):
        report_observables(report, analysis)
    if job.wants("distance"):
        sources = analysis.distances(report, decay)
        if more := analysis.proofs.distances:
            sources = (sources or DistanceSources()).with_bounds(more)
        report_distance(report, spec, sources, job)
    report_laws(report, analysis)


def _compared_spectrum(analysis: ChainAnalysis, report: Report) -> SpectrumEstimate | None:
    """The estimate, made again if a proof excludes it. If the proof excludes that too, it is an internal error."""
    found = analysis.estimate_spectrum(report.gap)
    if found and not all(comparison.agrees for comparison in spectrum_comparisons(report, found)):
        found = analysis.estimate_again(report.gap)
    for comparison in spectrum_comparisons(report, found) if found else ():
        comparison.require()
    return found


def _record_evidence(report: Report, evidence: Evidence) -> None:
    report.truncations, report.bottleneck, report.detail = evidence.truncations, evidence.bottleneck, evidence.detail
    if rate := evidence.acceptance:
        report.acceptance, report.acceptance_error = rate.value, record.shown_error(report, rate)
