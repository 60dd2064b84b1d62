"""True distances and mixing times on reals, from two grids."""

import math
from fractions import Fraction

from mcbound.estimates.budgeted_distance import Budget
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import extrapolate
from mcbound.estimates.reals.refinement import refinements
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.grid_start import depth_of, started
from mcbound.truncations.reals.mass_partition import DEPTH, MassPartition
from mcbound.truncations.reals.mesh import meshes
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_DEPTH = {1: 30.0, 2: 12.0}
"""By dimension: distances need less of the tails than the gap does."""
_SHARE = {1: 0.45, 2: 0.6}
_SETTLED = {1: 0.01, 2: 0.05}
_QUADRATURE = {1: 1e-5, 2: 1e-3}
"""The relative error of what both grids share, such as the chance of leaving the start."""


class GridDistances:
    """Distances from a start on two grids, given only where the two agree. `thorough` grids are finer and deeper."""

    def __init__(
        self, chain: PartitionedChain, start: Floats | MassPartition, budget: Budget, thorough: bool = False
    ) -> None:
        self.size, self.job, self.whole = (size := len(chain.space)), budget.job, not chain.continuous_time
        depth, share = (DEPTH[size], 1.0) if thorough else (_DEPTH[size], _SHARE[size])
        kept = math.inf if size == 1 else depth + depth_of(chain, start)
        grids = refinements(chain, meshes(chain, (), start, depth), share * math.sqrt(self.job.effort), kept)[-2:]
        self.counts = [grid.shape[0] for grid in grids]
        chains = filter(None, (started(grid, start) for grid in grids))
        self.levels = [level for pair in chains if (level := budget.distances(*pair))]

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return a mixing time, or None if it has not settled. Ask in order of falling epsilon."""
        found = self._agreed([level.mixing_time(epsilon) for level in self.levels], float(self.whole), "mixing times")
        if not (found and self.whole):
            return found
        time, error = round(found.value), round(found.error)
        if time and not error:
            # Both grids may fall on one side of a distance that is within its error of epsilon.
            before = self.distance(time - 1, False)
            error = int(not before or before.value - before.error < epsilon)
        return Estimate(time, error)

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        """Return the distance at a time, or None if it has not settled."""
        distances = [level.distance(time, asked) for level in self.levels]
        found = self._agreed(distances, 0.0, "distances" if asked else None)
        if not found or found.value == 0:
            return found
        # A relative error in the rate of decay grows with the log of the distance.
        value = min(found.value, 1.0)
        return Estimate(value, found.error - _QUADRATURE[self.size] * value * math.log(value))

    def _agreed(self, values: list[Estimate | None], slack: float, what: str | None) -> Estimate | None:
        if None in values:
            return None
        if len(known := [one.value for one in values if one and one.value < math.inf]) == 2:
            change, shared = abs(known[1] - known[0]), _QUADRATURE[self.size] * known[1]
            if change <= slack:
                return Estimate(known[1], change + shared)
            if (found := extrapolate(known, self.counts)).error <= _SETTLED[self.size] * found.value:
                return Estimate(found.value, 3 * found.error + shared)
        if what:
            self.job.note(f"Some true {what} are left out: they still change as the grid is refined.")
        return None
