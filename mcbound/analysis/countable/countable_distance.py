"""Distances on a countable chain, from truncations that hold both its start and its mass."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mcbound.analysis.countable.countable_spectrum import BLURRED
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.analysis.pipeline import Listing
from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.limits import SETTLED
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.hypotheses.countable.density_sum import share_outside
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.countable.truncation import exterior_of
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.projection import Projection
from mcbound.models.finite_chain import FiniteChain, Law, States
from mcbound.models.lattice import Ranges, list_states, states_among
from mcbound.models.starting_law import point_law, start_row, weighted_law
from mcbound.numerics.arrays import Floats, Ints
from mcbound.results import Report
from mcbound.search.countable.lattice_gap import LatticeGap
from mcbound.spec.model import Density
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.countable import mass_outside
from mcbound.theorems.decay import Decay
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement, most_states
from mcbound.truncations.regeneration import some_state

_STIFF = 20
"""The ratio of the greatest rate on a box to the mean rate, past which a list may be far quicker to step."""


@dataclass(frozen=True, eq=False)
class StartingLaw:
    """The spec's weights if it has such, and otherwise one point."""

    chain: CountableChain
    point: list[int]
    job: Job

    @cached_property
    def _weight(self) -> Density | None:
        start = self.chain.spec.start
        return Density(start.weight) if start and start.weight else None

    @cached_property
    def ranges(self) -> Ranges:
        """A box that holds nearly all of it."""
        return mass_ranges(self._weight, self.chain.space, self.job) if self._weight else [(x, x) for x in self.point]

    @cached_property
    def beyond(self) -> float:
        """A bound on its mass outside that box."""
        return share_outside(self._weight, self.chain.space, self.ranges, self.job) if self._weight else 0.0

    @cached_property
    def points(self) -> Ints:
        """The points of that box to which it may give mass, one a row."""
        if self._weight is None:
            listed = states_among(self.chain.space, np.array([self.point]))
            if not len(listed):
                start_row(self.chain.spec, States((), some_state(self.chain, self.job)), self.point)
            return listed.points
        listed = list_states(self.chain.space, self.ranges, self.job)
        return listed.points[listed.evaluator.logs(self._weight).values > -np.inf].astype(np.int64)

    def masses(self, projection: Projection) -> Floats:
        """Return its mass at each listed state."""
        return np.exp(self.on(projection.lattice.states).log_mass)

    def on(self, states: States) -> Law:
        """Return its law on some states, which must include those points."""
        if self._weight:
            return weighted_law(self._weight.formula, states, min(self.beyond, 1.0))
        return point_law(len(states), start_row(self.chain.spec, states, self.point))


def countable_listing(enlargements: Enlargements, start: StartingLaw | None) -> Listing:
    """Return two truncations that hold the mass, and the start too if one is given and it fits."""
    placement = enlargements.placement.including(start.ranges) if start else enlargements.placement
    factors = _margin_factors(placement, most_states(enlargements.chain, enlargements.job), 0.0)

    def started(factor: float, start: StartingLaw) -> Listing:
        finite = enlargements.truncator.truncate(placement.ranges(factor)).chain
        return Listing(finite, start.on(finite.states))

    if start and len(factors) > 1:
        return replace(started(factors[0], start), narrower=partial(started, factors[1], start))
    *_, narrow, wide = (truncation.chain for truncation in enlargements.truncations[:1] + enlargements.truncations)
    return Listing(wide, None, lambda: Listing(narrow, None))


def countable_distances(
    report: Report,
    enlargements: Enlargements,
    starting: StartingLaw,
    facts: Facts,
    drift: LatticeGap | None,
    decay: Decay,
    trusted: bool,
) -> DistanceSources | str:
    """Return the sources of the distances, or why there are none. `trusted` says that truncations miss no mass."""
    chain, job, spec = enlargements.chain, enlargements.job, enlargements.chain.spec
    placement = enlargements.placement.including(starting.ranges)
    if condition := drift.condition if drift and not chain.axis_weights else None:
        # The bound on the mass outside needs the box of the drift proof, which has its own margins.
        narrow = tuple((below // 4 + 1, above // 4 + 1) for below, above in placement.margins)
        placement = replace(placement.including(placement.ranges()).including(list(condition.box)), margins=narrow)
    factors = _margin_factors(
        placement, most_states(chain, job), (report.gap.truth or 0.0) * float(min(max(spec.steps or [0]), 10**300))
    )
    if len(factors) < 2:
        return "a truncation that holds both the start and the mass is too large"

    def started(factor: float) -> tuple[Truncation, FiniteChain, Law]:
        truncation = enlargements.truncator.truncate(placement.ranges(factor))
        finite = replace(truncation.chain, reversible=facts.reversible)
        return truncation, finite, starting.on(finite.states)

    truncation, finite, start = started(factors[0])
    mass = condition and mass_outside.verify(
        chain, facts, mass_outside.Witness(tuple(truncation.ranges), condition), job
    )
    exterior = exterior_of(chain, facts, truncation, mass.upper if mass and mass.proved else None)
    if mass and exterior:
        report.proofs.append(mass)
    if not (trusted or exterior or decay.uniform):
        return "nothing is known of the stationary mass outside a truncation"
    listed = ListedChain(finite, start, exterior)
    sources = listed_sources(report, listed, decay, float(facts.holding.lo) if facts.holding else 0.0, job)
    if not isinstance(sources.truths, BudgetedDistances):
        return sources
    known = trusted or (
        exterior and exterior.mass < 1e-9 and finite.pi_error < BLURRED and enlargements.truncator.rate_error <= SETTLED
    )
    resolution = min(1e3 * starting.beyond, 2.0) if known else math.inf
    missed = exterior.mass + start.outside if exterior else math.inf
    truths = TruncatedDistances(
        sources.truths, lambda: started(factors[1])[1:], missed, resolution, bool(report.chain.period)
    )
    return replace(sources, truths=truths)


def will_serve(sources: DistanceSources | str, job: Job) -> bool:
    """Return whether a box gives the proofs that are wanted, and is not slow to step because of its fastest corner."""
    if isinstance(sources, str) or not isinstance(sources.truths, TruncatedDistances):
        return False
    stepped = sources.truths.wide
    semigroup, chain = stepped.laws.semigroup, stepped.laws.chain
    if job.wants("proof") and sources.truths.outside == math.inf:
        return False
    is_stiff = chain.edges is not None and chain.edges.leaving.max() > _STIFF * (chain.pi @ chain.edges.leaving)
    steps = 8 * stepped.budget.expected_steps(semigroup.kernel, worst=False)
    return not is_stiff or semigroup.plan(steps, 1, 1).seconds < semigroup.seconds / 10


def _margin_factors(placement: Placement, most: float, nats: float) -> list[float]:
    """Falling multiples of the margins that fit. A distance of e^-nats needs margins in proportion."""
    deep = 3 + min(nats, 700) / 5
    wanted = [deep, 0.7 * deep] * (nats > 20 and placement.size(deep) < 20_000) + [3, 2] * (placement.size(3) < 4000)
    return [factor for factor in (*wanted, 1.5, 1, 0.75, 0.5) if placement.size(factor) <= most]
