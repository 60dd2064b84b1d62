"""The report on a countable chain that is not known to be reversible, from lists of states that follow its mass."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

from mcbound.analysis.comparison import SpectrumEstimate
from mcbound.analysis.countable.countable_analysis import CountableAnalysis
from mcbound.analysis.countable.list_distances import ListDistances
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.pipeline import Evidence, GapProofs, Listing, PathResults
from mcbound.errors import LimitError, NoStationaryLaw
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.countable.listed_observables import confirmed_observables
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.finite_chain import FiniteChain
from mcbound.results import Detail, Fact, Gap, Observable, Report
from mcbound.search.countable.law_lists import ListedLaw
from mcbound.search.countable.stationary_law import StationarySearch
from mcbound.theorems.decay import Decay
from mcbound.truncations.listed_chains import narrowed, recurrent_class, returning_chain
from mcbound.truncations.placement import around_mass
from mcbound.truncations.truncator import Truncator


class NetworkAnalysis(CountableAnalysis):
    """Means and distances come from the lists. Boxes serve the spectrum, the paths, and means that are not proved."""

    def __init__(self, chain: CountableChain, facts: Facts, search: StationarySearch, job: Job) -> None:
        super().__init__(chain, facts, job, search)
        self._search, self._pair = search, cache(self._chains)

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
        why = "the chain falls apart when it is cut to a box"
        with suppress(LimitError, NoStationaryLaw):
            try:
                is_placed = self.prepared()._boxes_hold_mode()
            except (LimitError, NoStationaryLaw):
                is_placed = False
            if not is_placed:
                placement = around_mass(self.chain, self.widest.chain)
                self.enlargements = Enlargements(Truncator(self.chain, self.facts, self.job), placement, self.job)
                self.enlargements.grow()
            if self._boxes_hold_mode():
                unseen = self.enlargements.placement.unseen
                if not unseen or getattr(self.spec.chain, "stationary", None):
                    return True
                why = f"no box can show the whole chain, as {unseen[0]}"
        self.job.note(f"The spectrum and the path constants are not given: {why}.")
        return False

    def _boxes_hold_mode(self) -> bool:
        """A box keeps its largest class, which may be a transient one."""
        return bool((self.enlargements.truncations[-1].chain.states.points == self.mode()).all(axis=1).any())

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

    def _chains(self, listed: ListedLaw) -> tuple[FiniteChain, FiniteChain]:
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
        # A list on which an observable is constant has not reached the states that make its mean.
        lists = {
            name: listed if listed and (bound.lower == bound.upper or self._varies(name, listed)) else None
            for name, (bound, listed) in self._search.means.items()
        }
        for listed in filter(None, dict.fromkeys(lists.values())):
            formulas = {name: formula for name, formula in self.spec.observe.items() if lists[name] is listed}
            found |= confirmed_observables(replace(self.spec, observe=formulas), *self._pair(listed), self.job)
        if len(found) < len(lists) and self._has_boxes:
            found = super().observables(gap) | found
        return {name: found.get(name, Observable()) for name in lists}

    def _varies(self, name: str, listed: ListedLaw) -> bool:
        values = listed.projection.values(self.spec.observe[name].expr).mid[listed.mass > 0]
        return bool(values.min() < values.max())

    @cached_property
    def _from_start(self) -> ListDistances:
        period = self.summary().period or 1
        return ListDistances(self._listed, self.starting_law, self.facts.reversible, period, self.job)

    def listing(self) -> Listing:
        """Return the list that holds the start if means over time are wanted, and otherwise that of the mass."""
        if self.wants_warm_up and (started := self._from_start.listing):
            return started
        wide, narrow = self._pair(self._listed)
        return Listing(wide, None, lambda: Listing(narrow, None))

    def distances(self, report: Report, decay: Decay) -> DistanceSources | None:
        """Return the distances by stepping on the list."""
        return self._from_start.sources(report, decay, self.least_holding)
