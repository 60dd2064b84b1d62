"""The report on a countable chain that is not known to be reversible, from lists of states that follow its mass."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.countable.countable_analysis import CountableAnalysis
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.analysis.pipeline import Evidence, GapProofs, Listing, PathResults
from mcbound.errors import LimitError, NoStationaryLaw
from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.countable.listed_observables import confirmed_observables
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.projection import Projection
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Floats
from mcbound.results import Detail, Fact, Gap, Observable, Report
from mcbound.search.countable.law_lists import ListedLaw, list_with_start
from mcbound.search.countable.stationary_law import StationarySearch
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.truncations.listed_chains import held_chain, narrowed, recurrent_class, returning_chain
from mcbound.truncations.placement import around_mass
from mcbound.truncations.truncator import Truncator


class NetworkAnalysis(CountableAnalysis):
    """Means and distances come from the lists. Boxes serve the spectrum, the paths, and means that are not proved."""

    def __init__(self, chain: CountableChain, facts: Facts, search: StationarySearch, job: Job) -> None:
        super().__init__(chain, facts, job, search)
        self._search = search

    @property
    def _listed(self) -> ListedLaw:
        return self._search.listed

    @cached_property
    def widest(self) -> Truncation:
        """The class of z on the list, which shows the chain's period and any cycle that it cannot reverse."""
        return recurrent_class(self.spec, self._listed.projection, self._listed.mass, self._listed.cycles.z)

    @cached_property
    def _has_boxes(self) -> bool:
        """Whether truncations to boxes can be made. One absorbing state has no spectrum to show on them."""
        if self.widest.chain.size == 1 and not self.widest.transitions.exits.any():
            return False
        with suppress(LimitError, NoStationaryLaw):
            return bool(self.prepared())
        with suppress(LimitError, NoStationaryLaw):
            placement = around_mass(self.chain, self.widest.chain)
            self.enlargements = Enlargements(Truncator(self.chain, self.facts, self.job), placement, self.job)
            self.enlargements.grow()
            return True
        self.job.note("The spectrum and the path constants are not given: the chain falls apart when cut to a box.")
        return False

    def prove_gap(self) -> GapProofs:
        """Return the proof of the gap, which is within reach if `stationary` is given."""
        wanted = getattr(self.spec.chain, "stationary", None) or self.job.wants("spectrum")
        return super().prove_gap() if wanted and self._has_boxes else GapProofs()

    def mode(self) -> list[int]:
        """Return the first state of greatest mass."""
        mass = self._listed.mass
        return list(self._listed.projection.points[int((mass >= mass.max() * (1 - 1e-9)).argmax())].tolist())

    def path_constants(self, gap: Gap) -> PathResults:
        """Return the limits of the path constants on boxes."""
        return super().path_constants(gap) if self._has_boxes else PathResults()

    @property
    def assumptions(self) -> tuple[Fact, ...]:
        """That the chain is valid and has one stationary law."""
        return self.facts.valid, self._search.law

    def estimate_spectrum(self, gap: Gap) -> SpectrumEstimate | None:
        """Return the limits of the spectrum on boxes."""
        return super().estimate_spectrum(gap) if self._has_boxes else None

    def evidence(self, report: Report) -> Evidence:
        """Return the figures of the boxes, and the stationary law for plots."""
        found = super().evidence(report) if self.job.wants("spectrum", "paths") and self._has_boxes else Evidence()
        if self.job.detail and found.detail is None:
            chain = self._pair(self._listed)[0]
            found = replace(
                found, detail=Detail(chain.states.names, chain.states.points.astype(float), None, chain.log_pi)
            )
        return found

    def _pair(self, listed: ListedLaw) -> tuple[FiniteChain, FiniteChain]:
        """The chain that returns to z instead of leaving the list, and the same on a narrower list."""
        lists = [
            (listed.projection, listed.mass),
            narrowed(listed.cycles, listed.grown, listed.cycles.z, 0.3),
        ]
        wide, narrow = (returning_chain(self.spec, *pair, listed.cycles.z, self.facts.reversible) for pair in lists)
        return wide, narrow

    def observables(self, gap: Gap) -> dict[str, Observable]:
        """Return each observable's figures from the list on which its mean is proved, or else from boxes."""
        found: dict[str, Observable] = {}
        lists = {name: listed for name, (_, listed) in self._search.means.items()}
        for listed in filter(None, dict.fromkeys(lists.values())):
            formulas = {name: formula for name, formula in self.spec.observe.items() if lists[name] is listed}
            found |= confirmed_observables(replace(self.spec, observe=formulas), *self._pair(listed), self.job)
        if len(found) < len(lists) and self._has_boxes:
            found = super().observables(gap) | found
        return {name: found.get(name, Observable()) for name in lists}

    @cached_property
    def _started(self) -> ListedLaw | None:
        """A list that holds the way from the start, as well as the mass."""
        start, epsilon = self.starting_law, float(min(self.spec.epsilon))
        return list_with_start(self._listed, start.points, start.masses, epsilon)

    def _listing(self, projection: Projection, mass: Floats) -> Listing:
        z, period = self._listed.cycles.z, self.summary().period or 1
        chain = held_chain(self.spec, projection, mass, z, self.facts.reversible, period)
        return Listing(chain, self.starting_law.on(chain.states))

    @cached_property
    def _from_start(self) -> Listing | None:
        if (listed := self._started) is None:
            return None
        narrower = cache(lambda: self._listing(*narrowed(listed.cycles, listed.grown, self.starting_law.points)))
        return replace(self._listing(listed.projection, listed.mass), narrower=narrower)

    def listing(self) -> Listing:
        """Return the list that holds the start if means over time are wanted, and otherwise that of the mass."""
        if self.spec.observe and self._from_start:
            return self._from_start
        wide, narrow = self._pair(self._listed)
        return Listing(wide, None, lambda: Listing(narrow, None))

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the distances by stepping, against the law that the residual encloses."""
        if (listed := self._started) is None or (wide := self._from_start) is None:
            self.job.note("Distances are not given: a truncation that holds both the start and the mass is too large.")
            return None
        exterior = listed.law.exterior(wide.chain.pi, listed.projection.transitions.exits) if listed.law else None
        if listed.law and exterior is None:
            self.job.note("Distances are not given: the stationary law is spread over too many states to enclose.")
            return None
        assert wide.start and wide.narrower
        sources = listed_sources(
            report, ListedChain(wide.chain, wide.start, exterior), decay, self.least_holding, self.job
        )
        if not isinstance(sources.truths, BudgetedDistances):
            return sources
        narrow, missed = wide.narrower(), exterior.mass + wide.start.outside if exterior else math.inf
        assert narrow.start
        resolution = min(1e3 * wide.start.outside, 2.0)
        return replace(
            sources, truths=TruncatedDistances(sources.truths, (narrow.chain, narrow.start), missed, resolution)
        )
