"""Grow lists of states until the residual of the law on them is small enough for the means, or for the distances."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mcbound.models.countable.projection import Projection, project
from mcbound.models.elimination_order import ordering_of
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.budget import fits
from mcbound.numerics.ordering import GTH
from mcbound.theorems.countable import residual
from mcbound.theorems.countable.hitting_cost import HittingCost
from mcbound.theorems.countable.residual import EnclosedLaw
from mcbound.truncations.growth import CHEAP, FINE, MOST_STATES, Grown
from mcbound.truncations.regeneration import Regeneration

_WIDTH = 5e-5
"""The relative width of a mean for which a list may grow past the cheap size."""
_SHARE = 2e-4
"""Likewise, the error of a distance as a share of the least epsilon."""
_CYCLE = 1e3
"""With no Lyapunov function, a run that leaves the list is taken to cost this many jumps."""


@dataclass(frozen=True, eq=False)
class ListedLaw:
    """A list of states, how it was grown, the masses on it, and what their residual proves if there is a bound."""

    grown: Grown
    cycles: Regeneration
    mass: Floats
    law: EnclosedLaw | None

    @property
    def projection(self) -> Projection:
        """The chain on the list."""
        return self.grown.projection


def unproved_list(cycles: Regeneration, first: Projection) -> ListedLaw:
    """Return a list for the estimates alone."""
    cycles = replace(cycles, jumps=_CYCLE)
    grown = cycles.grow(first, FINE, CHEAP, cycles.z)
    grown = cycles.grow(grown.projection, _WIDTH / 10, MOST_STATES * cycles.job.effort / 8, cycles.z)
    return ListedLaw(grown, replace(cycles, is_fixed=True), cycles.masses[grown.projection], None)


def list_for_means(cycles: Regeneration, first: Projection, cost: HittingCost) -> ListedLaw:
    """Grow a list until the mean of each observable in the cost's f is narrow, as far as the effort allows."""

    def weight(listed: Projection) -> Floats:
        return cost.at(listed) / float(cost.drift.least)

    cycles = replace(cycles, z=cost.target, is_fixed=True, weight=weight)
    if first.rows(cost.target)[0] < 0:
        first = project(first.generator, np.vstack([first.points, cost.target]), cycles.job)
    grown = cycles.grow(first, FINE, CHEAP, cost.target)
    tolerance = math.inf
    for _ in range(8):
        found = _verified(cycles, grown, cost, lambda law: _widest(law) <= _WIDTH)
        assert found.law is not None
        width, error = _widest(found.law), grown.traffic.error
        if width <= _WIDTH or found.law.flow <= found.law.residual or not 1e-280 < error <= tolerance:
            break
        # A width of 1 or more tells nothing of how far there is to go, as when a rare event is not yet listed.
        tolerance = (
            error * _WIDTH / (2 * width) if width < 1 else _WIDTH / 10 if error > _WIDTH else max(error**2, 1e-290)
        )
        most = 5 * CHEAP if width >= 1 and error <= _WIDTH else MOST_STATES
        grown = cycles.grow(grown.projection, tolerance, most * cycles.job.effort, cost.target)
        if grown.projection is found.projection:
            break
    return found


def list_with_start(
    listed: ListedLaw, start: Ints, law: Callable[[Projection], Floats], epsilon: float
) -> ListedLaw | None:
    """Return a list on which to step from a start down to the distance epsilon, or None if it would be too large."""
    cycles, grown, coarse = replace(listed.cycles, start=law), listed.grown, _SHARE * epsilon
    kept, job = np.vstack([start, cycles.z]), cycles.job
    for tolerance, size in ((min(FINE, coarse), CHEAP), (coarse, MOST_STATES * job.effort)):
        if len(points := grown.pruned(tolerance, kept)) <= 1.2 * size:
            grown = cycles.grow(project(grown.projection.generator, points, job), tolerance, size, kept)
            if grown.traffic.error <= coarse:
                break
    if grown.projection is listed.projection or not grown.traffic.error < 0.5:
        return None
    if listed.law is None:
        return ListedLaw(grown, cycles, cycles.masses[grown.projection], None)
    allowed = coarse * float(listed.law.cost.drift.least)
    return _verified(cycles, grown, listed.law.cost, lambda law: law.residual <= allowed * law.mass.lo.sum())


def _verified(
    cycles: Regeneration, grown: Grown, cost: HittingCost, will_do: Callable[[EnclosedLaw], bool]
) -> ListedLaw:
    """Check the float guess. If rounding is what makes it too wide, eliminate instead."""
    projection, job = grown.projection, cycles.job
    job.stage(f"the residual on {len(projection):,} states")
    law = residual.verify(cost, residual.Witness(projection, guess := cycles.masses[projection]))
    if not (will_do(law) or law.residual < law.flow / 3):
        z = int(projection.rows(cost.target)[0])
        ordering = ordering_of(projection.redirected(z, projection.reached_from(z)))
        if fits(job, *ordering.cost(GTH, job)):
            exact = residual.verify(cost, residual.Witness(projection, order=ordering.order))
            law = exact if exact.flow < math.inf else law
    mass = law.mass.mid if law.flow < math.inf else guess
    return ListedLaw(grown, replace(cycles, is_stiff=np.abs(mass - guess).sum() > 1e-7 * mass.sum()), mass, law)


def _widest(law: EnclosedLaw) -> float:
    """The greatest width among the means and the normaliser, each over the mean of its own size."""
    total = law.normaliser
    widths = [float((total.hi - total.lo) / total.lo)]
    for formula, _ in law.cost.drift.weights:
        mean, size = law.mean("", formula), np.abs(law.projection.values(formula.expr).mid) @ law.mass.lo / total.lo
        widths.append((mean.upper - mean.lower) / max(size, 1e-290) if mean.upper > mean.lower + 1e-290 else 0.0)
    return max(widths) if not np.isnan(widths).any() else math.inf
