"""The report on a finite chain."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from mcbound.analysis import record, surfer_proofs, transient_states
from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.finite_passage import FinitePassage
from mcbound.analysis.listed_distance import listed_sources
from mcbound.analysis.listed_evidence import acceptance, detail
from mcbound.analysis.monotone_proofs import MonotoneProofs
from mcbound.analysis.pipeline import ChainAnalysis, Evidence, GapProofs, Listing, PathResults
from mcbound.analysis.reach_report import Absorbed, Passage
from mcbound.analysis.row_numbers import note_row_numbers
from mcbound.errors import LimitError
from mcbound.estimates.bottleneck import bottleneck
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.observables import observables
from mcbound.estimates.path_estimates import log_lengths
from mcbound.estimates.spectrum import Spectrum, independence_spectrum, spectrum
from mcbound.hypotheses.assemble import check_rates, whole_chain, with_transients
from mcbound.hypotheses.irreducible import period
from mcbound.hypotheses.restrict import kept_transitions
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.assembly import without_law
from mcbound.models.finite_chain import FiniteChain, Law, States, WholeChain
from mcbound.models.starting_law import point_law, start_row, weighted_law
from mcbound.models.state_values import Evaluator
from mcbound.models.transitions import Transitions
from mcbound.paths.choose import path_system
from mcbound.results import Bound, ChainSummary, Fact, Gap, Observable, Report, State
from mcbound.search.finite_gap import finite_bounds
from mcbound.search.path_lengths import PathConstants, path_bounds
from mcbound.search.pivot_bisection import pivot_bound
from mcbound.spec.model import GibbsSpec, MetropolisSpec, Spec, lattice_of
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.theorems.finite import finite_mean
from mcbound.theorems.independence import independence_bounds

_LONG_LINE = 2000
_VERY_LONG_LINE = 100_000
_LARGEST_LOG = 1e11


def _is_line(chain: FiniteChain) -> bool:
    return chain.size > 1 and chain.edges is not None and chain.edges.line is not None


class FiniteAnalysis(ChainAnalysis):
    """The steps of the pipeline for a chain whose states are all listed.

    `chain` and `transitions` are its closed class, which has the gap, and `whole` has any transient states too.
    """

    def __init__(self, spec: Spec, transitions: Transitions, job: Job) -> None:
        self.spec, self.job = spec, job
        kept = kept_transitions(spec, transitions.whole(), job)
        check_rates(spec, kept)
        is_cut = len(kept.states) < len(transitions.states)
        if is_cut and spec.restrict != "start" and spec.start and spec.start.weight:
            job.note("The start's weights are taken on that class alone.")
        self._start, self._law = _start(spec, kept.states)
        self._passage = FinitePassage(spec, kept, self._start, self._law, job)
        note_row_numbers(spec, kept.states, job)
        self._constants, found = PathConstants(), self._passage.classes
        if (count := int(found.closed.sum())) > 1:
            self.no_single_law = (
                f"The chain is reducible: its classes are {found.describe(kept.states)}. "
                f"Each of the {count:,} closed ones has a stationary law of its own."
            )
            return
        self.chain, self.transitions = whole_chain(spec, kept, stationary_witness, job)
        _check_digits(self.transitions, self.chain, job)
        self.whole = self.chain
        if len(found) > 1:
            self.whole = with_transients(spec, kept, self.chain)
            job.note(transient_states.explanation(self.whole, self.chain))

    @cached_property
    def _spectrum(self) -> Spectrum:
        if not self.job.wants("spectrum") or self.chain.size == 1:
            return Spectrum()
        known = independence_spectrum(self.chain, self.transitions.log_least_ratio, self.spec.lazy, self.job)
        return known or spectrum(self.chain, self.job)

    def prove_gap(self) -> GapProofs:
        """Return the bounds of the theorems on finite chains, which take the true spectrum as a hint."""
        if self.chain.size == 1:
            return GapProofs()
        prove = partial(_prove, self.spec, self.transitions, self.chain, self._spectrum, self.job)
        found = surfer_proofs.gap_proofs(self.spec, self.chain, prove) + _by_coupling(self.spec, self.job)
        return self._monotone.gap_proofs(found)

    @cached_property
    def _monotone(self) -> MonotoneProofs:
        return MonotoneProofs(self.chain, self._spectrum, self.job)

    def summary(self) -> ChainSummary:
        """Return the chain's size, reversibility, period and least holding."""
        spec, size = self.spec, len(self._passage.transitions.states)
        summary = ChainSummary(spec.kind, "finite", record.time_of(spec), size, ergodic=False)
        if self.no_single_law:
            return summary
        chain = self.whole
        summary.reversible, summary.ergodic = chain.reversible.verdict, chain.period == 1 and chain is self.chain
        if chain.holding is not None:
            summary.period, summary.holding = chain.period, float(chain.holding.min())
        if self.transitions.may_hold and not spec.lazy and period(self.transitions) > 1:
            summary.period = summary.ergodic = None
            self.job.note("The period is not known: the chain holds with a chance that could not be told from 0.")
        return summary

    def start(self) -> State:
        """Return the start, which is the worst unless the spec names one."""
        return self._start

    def path_constants(self, gap: Gap) -> PathResults:
        """Return the constants of the spec's path system, tuned too if proofs are wanted."""
        spec, chain, job = self.spec, self.chain, self.job
        if chain.size == 1 or (system := path_system(chain, spec.paths, job)) is None:
            return PathResults()
        self._constants = path_bounds(
            chain, system, job, tuned=job.wants("proof"), log_lengths=log_lengths(spec, chain)
        )
        return PathResults(system.name, self._constants.bounds, self._constants.proofs)

    @property
    def reversible(self) -> Fact:
        """Whether detailed balance holds exactly."""
        return self.chain.reversible

    @property
    def least_holding(self) -> float:
        """A lower bound on every P(x, x)."""
        return self.chain.least_holding

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate:
        """Return the spectrum, whose only error is the solver's."""
        if self.whole is self.chain:
            return SpectrumEstimate(self._spectrum)
        return SpectrumEstimate(transient_states.spectrum(self._spectrum, self.chain, self._passage.transient_decay()))

    def evidence(self, report: Report) -> Evidence:
        """Return the acceptance rate, the bottleneck and the arrays for plots."""
        chain, job, slow = self.chain, self.job, self._spectrum.slow
        cut, rate = None, acceptance(self.transitions, chain)
        if slow is not None:
            cut = bottleneck(chain, slow, job)
        elif job.wants("spectrum") and _is_line(chain) and chain.size <= _VERY_LONG_LINE:
            cut = bottleneck(chain, np.arange(chain.size, dtype=float), job)
        arrays = detail(chain, slow, self._constants.congestion) if job.detail else None
        if arrays and self.whole is not chain:
            arrays = detail(self.whole, None, None)
        return Evidence(None if rate is None else Estimate(rate), [], cut, arrays)

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's figures, by sums over the states."""
        return observables(self.spec, self.chain, self.job)

    def mean_bounds(self) -> dict[str, Bound]:
        """Return an enclosure of each observable's sum over the states."""
        values = Evaluator(self.chain.states).values
        return {name: finite_mean.verify(self.chain, name, values(f)) for name, f in self.spec.observe.items()}

    def listing(self) -> Listing:
        """Return the chain itself. With several closed classes, its log pi is NaN."""
        if self.no_single_law:
            return Listing(without_law(self.spec, self._passage.transitions), self._law)
        return Listing(self.whole, self._law)

    def distances(self, report: Report, decay: Decay) -> DistanceSources:
        """Return the distances by exact stepping."""
        law, closed = self._law, self.whole.log_pi > -np.inf
        if not closed.all():
            if law is None or self.chain.size == 1 or np.any(law.log_mass[~closed] > -np.inf):
                times = self._passage.absorption_times if self.chain.size == 1 and self.job.wants("proof") else None
                return transient_states.sources(report, ListedChain(self.whole, law), times, self.job)
            law = replace(law, log_mass=law.log_mass[closed])
        sources = listed_sources(report, ListedChain(self.chain, law), decay, self.least_holding, self.job)
        if self.job.wants("proof") and self.chain.size > 1:
            sources = self._monotone.distance_sources(sources)
        return surfer_proofs.distance_sources(self.spec, self.chain, sources, self.job)

    def reach(self) -> dict[str, Passage]:
        """Return the first passage to each set."""
        return self._passage.reach()

    def absorption(self) -> Absorbed | None:
        """Return where the transient states lead, unless that is to one class in which the chain moves on."""
        return self._passage.absorption() if self.no_single_law or self.chain.size == 1 else None


def _check_digits(transitions: Transitions, chain: FiniteChain, job: Job) -> None:
    """Rates come from differences of log weights, and a float near 1e16 holds no difference below 1."""
    if transitions.weights is not None and abs(top := transitions.weights.values.max()) > _LARGEST_LOG:
        raise LimitError(
            f"the log of the target is {top:.3g} even at its mode, too large for floats to hold its "
            "differences; take a constant off it"
        )
    if (lowest := chain.log_pi.min()) < -_LARGEST_LOG:
        job.note(
            f"log pi falls to {lowest:.3g}, where floats lose its differences, so figures that are not proved "
            "may be wrong. Narrow the ranges to where the mass is."
        )


def _start(spec: Spec, states: States) -> tuple[State, Law | None]:
    """The start as the report shows it, and its law unless it is the worst."""
    if spec.start and spec.start.weight:
        return {"weight": spec.start.weight.text}, weighted_law(spec.start.weight, states)
    if spec.start and spec.start.point:
        row = start_row(spec, states)
        return states.show(row), point_law(len(states), row)
    return "worst", None


def _prove(spec: Spec, transitions: Transitions, chain: WholeChain, found: Spectrum, job: Job) -> GapProofs:
    bounds: list[Bound] = []
    decays = []
    if transitions.log_least_ratio is not None:
        bounds, decay = independence_bounds(
            transitions.log_least_ratio, 1 - spec.lazy, spec.continuous_time, chain.facts
        )
        decays = [decay]
    if _is_line(chain) and job.affords("the pivots of the gap's proof", 6e-7 * chain.size):
        bounds.append(pivot_bound(chain, found.gap))
    # On a long line the pivots have the gap, and beta follows from it unless some state never holds.
    longest = _LONG_LINE if chain.least_holding > 0 or chain.continuous_time else _VERY_LONG_LINE
    if not decays and not (_is_line(chain) and chain.size > longest):
        bounds += finite_bounds(chain, found.gap, found.beta, found.slow, job)
    return GapProofs(bounds, decays)


def _by_coupling(spec: Spec, job: Job) -> GapProofs:
    """What path coupling proves, with no word of a failure, since a listed chain has other proofs.

    Where it succeeds the support is one class, so `restrict` cuts nothing and no state is transient.
    """
    if not isinstance(spec.chain, GibbsSpec | MetropolisSpec) or len(lattice_of(spec).axes) < 2:
        return GapProofs()
    from mcbound.search.samplers.coupling_search import coupling_bounds

    bounds, distances = coupling_bounds(spec, Job(effort=job.effort / 20))
    # The list gives a better upper end for the gap.
    return GapProofs([b for b in bounds if b.proved and (b.quantity != "gap" or b.lower > 0)], [], distances)
