"""Distances on a countable chain from a list of states, against the law that its residual encloses."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

from mcbound.analysis.countable.countable_distance import StartingLaw
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.analysis.pipeline import Listing
from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.job import Job
from mcbound.models.countable.projection import Projection
from mcbound.numerics.arrays import Floats
from mcbound.results import Fact, Report
from mcbound.search.countable.law_lists import ListedLaw, list_with_start
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.truncations.listed_chains import held_chain, narrowed


@dataclass(frozen=True, eq=False)
class ListDistances:
    """The list of the mass, widened to hold the way from the start."""

    mass: ListedLaw
    start: StartingLaw
    reversible: Fact
    period: int
    job: Job

    @cached_property
    def _listed(self) -> ListedLaw | None:
        epsilon = float(min(self.start.chain.spec.epsilon))
        return list_with_start(self.mass, self.start.points, self.start.masses, epsilon)

    def _listing(self, projection: Projection, mass: Floats) -> Listing:
        chain = held_chain(self.start.chain.spec, projection, mass, self.mass.cycles.z, self.reversible, self.period)
        return Listing(chain, self.start.on(chain.states))

    @cached_property
    def listing(self) -> Listing | None:
        """The chain on that list with its start, or None if the list would be too large."""
        if (listed := self._listed) is None:
            return None
        narrower = cache(lambda: self._listing(*narrowed(listed.cycles, listed.grown, self.start.points)))
        return replace(self._listing(listed.projection, listed.mass), narrower=narrower)

    def sources(self, report: Report, decay: Decay, least_holding: float) -> DistanceSources | None:
        """Return the distances by stepping, or None with a note."""
        if (listed := self._listed) is None or (wide := self.listing) is None:
            self.job.note("Distances are not given: a truncation that holds both the start and the mass is too large.")
            return None
        exterior = listed.law.exterior(wide.chain.pi, listed.projection.transitions.exits) if listed.law else None
        if listed.law and exterior is None:
            self.job.note("Distances are not given: the stationary law is spread over too many states to enclose.")
            return None
        assert wide.start and wide.narrower
        sources = listed_sources(report, ListedChain(wide.chain, wide.start, exterior), decay, least_holding, self.job)
        if not isinstance(sources.truths, BudgetedDistances):
            return sources
        narrow, missed = wide.narrower(), exterior.mass + wide.start.outside if exterior else math.inf
        assert narrow.start
        resolution = min(1e3 * wide.start.outside, 2.0)
        knows_period = bool(report.chain.period)
        narrower = narrow.chain, narrow.start
        truths = TruncatedDistances(sources.truths, lambda: narrower, missed, resolution, knows_period)
        return replace(sources, truths=truths)
