"""Lists of states that hold a chain's ways from a start to a set."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mcbound.job import Job
from mcbound.models.countable.projection import Projection
from mcbound.models.hitting_sets import HittingSets, members
from mcbound.numerics.arrays import Bools, Floats
from mcbound.spec.model import Formula
from mcbound.truncations.growth import Traffic, share_of_ends, traffic, visits


@dataclass(frozen=True, eq=False)
class Ways:
    """Measures a projection by the runs that leave it, as a share of those that reach the set."""

    target: Formula
    start: Callable[[Projection], Floats]
    job: Job
    weight: Callable[[Projection], Floats] | None = None
    """What a run that leaves from each state counts for, if not 1."""

    def hit(self, projection: Projection) -> Bools:
        """Return the listed states of the set."""
        return np.append(members(self.target, projection.lattice.states), False)

    def sets(self, projection: Projection) -> HittingSets:
        """Return the states, sorted by whether a run from them ends at the set or outside the list."""
        return HittingSets(projection.edges, self.hit(projection) | projection.outside, self.law(projection) > 0)

    def may_leave(self, projection: Projection) -> bool:
        """Return whether a run can leave the list before it reaches the set."""
        edges = projection.edges
        return bool(projection.outside[edges.heads[self.sets(projection).on_the_way[edges.tails]]].any())

    def law(self, projection: Projection) -> Floats:
        """Return the starting law, with no mass outside the list."""
        return np.append(self.start(projection), 0.0)

    def visits(self, projection: Projection) -> tuple[HittingSets, Floats]:
        """Return the sorted states, and the expected visits to each."""
        sets = self.sets(projection)
        return sets, visits(projection, sets.on_the_way, self.law(projection)[None], self.job)[0]

    def __call__(self, projection: Projection) -> Traffic:
        """Return the traffic."""
        sets, seen = self.visits(projection)
        seen = share_of_ends(seen, sets.target & ~projection.outside)
        return traffic(projection, seen, sets.on_the_way, self.weight(projection) if self.weight else 1.0)

    def weighted(self, weight: Callable[[Projection], Floats]) -> "Ways":
        """Return the same measure with another weight."""
        return replace(self, weight=weight)
