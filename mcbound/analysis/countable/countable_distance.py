"""Distances on a countable chain, from truncations that hold both its start and its mass."""

import math
from dataclasses import replace

from mcbound.analysis.countable.countable_spectrum import BLURRED
from mcbound.analysis.distance_report import DistanceSources
from mcbound.analysis.listed_distance import listed_sources
from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.countable.enlargements import Enlargements
from mcbound.estimates.limits import SETTLED
from mcbound.estimates.truncated_distance import TruncatedDistances
from mcbound.hypotheses.countable.density_sum import share_outside
from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.countable.truncation import exterior_of
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.models.starting_law import point_law, start_point, start_row, weighted_law
from mcbound.results import Report
from mcbound.search.countable.lattice_gap import LatticeGap
from mcbound.spec.model import Density
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.countable import mass_outside
from mcbound.theorems.decay import Decay
from mcbound.truncations.mass_ranges import mass_ranges
from mcbound.truncations.placement import Placement, most_states


def start_or_mode(enlargements: Enlargements) -> list[int]:
    """Return the state that the spec starts from, or else the first of greatest mass."""
    mass = enlargements.truncations[-1].chain
    row = int((mass.log_pi >= mass.log_pi.max() - 1e-9).argmax())
    return start_point(enlargements.chain.spec) or list(mass.states.points[row].tolist())


def countable_distances(
    report: Report, enlargements: Enlargements, facts: Facts, drift: LatticeGap | None, decay: Decay, trusted: bool
) -> DistanceSources | None:
    """Return the sources of the distances, or None with a note. `trusted` says that truncations miss no mass."""
    chain, job, placement, spec = enlargements.chain, enlargements.job, enlargements.placement, enlargements.chain.spec
    weight, point = spec.start.weight if spec.start else None, start_or_mode(enlargements)
    start_ranges = weight and mass_ranges(Density(weight), chain.space, job)
    placement = placement.including(start_ranges if start_ranges else [(x, x) for x in point])
    if condition := drift.condition if drift and not chain.axis_weights else None:
        # The bound on the mass outside needs the box of the drift proof, which has its own margins.
        narrow = tuple((below // 4 + 1, above // 4 + 1) for below, above in placement.margins)
        placement = replace(placement.including(placement.ranges()).including(list(condition.box)), margins=narrow)
    factors = _margin_factors(
        placement, most_states(chain, job), (report.gap.truth or 0.0) * float(min(max(spec.steps or [0]), 10**300))
    )
    if len(factors) < 2:
        job.note("Distances are not given: a truncation that holds both the start and the mass is too large.")
        return None

    beyond = share_outside(Density(weight), chain.space, start_ranges, job) if weight and start_ranges else 0.0

    def started(factor: float) -> tuple[Truncation, FiniteChain, Law]:
        truncation = enlargements.truncator.truncate(placement.ranges(factor))
        finite = replace(truncation.chain, reversible=facts.reversible)
        if weight and start_ranges:
            return truncation, finite, weighted_law(weight, finite.states, min(beyond, 1.0))
        return truncation, finite, point_law(finite.size, start_row(spec, finite.states, point))

    truncation, finite, start = started(factors[0])
    mass = condition and mass_outside.verify(
        chain, facts, mass_outside.Witness(tuple(truncation.ranges), condition), job
    )
    exterior = exterior_of(chain, facts, truncation, mass.upper if mass and mass.proved else None)
    if mass and exterior:
        report.proofs.append(mass)
    if not (trusted or exterior or decay.uniform):
        job.note("Distances are not given: nothing is known of the stationary mass outside a truncation.")
        return None
    listed = ListedChain(finite, start, exterior)
    sources = listed_sources(report, listed, decay, float(facts.holding.lo) if facts.holding else 0.0, job)
    if not isinstance(sources.truths, BudgetedDistances):
        return sources
    known = trusted or (
        exterior and exterior.mass < 1e-9 and finite.pi_error < BLURRED and enlargements.truncator.rate_error <= SETTLED
    )
    resolution = min(1e3 * beyond, 2.0) if known else math.inf
    missed = exterior.mass + start.outside if exterior else math.inf
    return replace(sources, truths=TruncatedDistances(sources.truths, started(factors[1])[1:], missed, resolution))


def _margin_factors(placement: Placement, most: float, nats: float) -> list[float]:
    """Falling multiples of the margins that fit. A distance of e^-nats needs margins in proportion."""
    deep = 3 + min(nats, 700) / 5
    wanted = [deep, 0.7 * deep] * (nats > 20 and placement.size(deep) < 20_000) + [3, 2] * (placement.size(3) < 4000)
    return [factor for factor in (*wanted, 1.5, 1, 0.75, 0.5) if placement.size(factor) <= most]
