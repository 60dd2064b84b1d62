"""A guess at the stationary law on a list of states, from the visits between two returns to its busiest state."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mcbound.errors import NoStationaryLaw
from mcbound.hypotheses.irreducible import classes
from mcbound.hypotheses.restrict import reducible
from mcbound.job import Job
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.countable.projection import Projection, project
from mcbound.models.countable.region import origin_of
from mcbound.models.lattice import list_states, states_among
from mcbound.models.starting_law import start_point
from mcbound.numerics.arrays import Floats, Ints
from mcbound.truncations.attractors import resting_points
from mcbound.truncations.growth import Grown, Traffic, grow, neighbourhood, share_of_ends, traffic, visits

_NEARBY, _EXPLORED = 3000, 25_000
"""The states to list around the start before looking for the mass elsewhere, and in all."""
ROUGH = 1e-4
"""The share of the jumps that may leave a list which only has to show where the mass is."""


@dataclass(eq=False)
class Regeneration:
    """Measures projections by the cycles from a state z back to it."""

    chain: CountableChain
    z: Ints
    """One row. Unless `is_fixed`, it moves to any state that is visited far more often."""
    job: Job
    is_fixed: bool = False
    weight: Callable[[Projection], Floats] | None = None
    """What a unit of flow out of each state costs."""
    jumps: float = 1.0
    """Without `weight`, the loss is this times the share of the jumps that leave."""
    is_stiff: bool = False
    """Whether floats have been seen to lose the digits of the masses."""
    start: Callable[[Projection], Floats] | None = None
    """A law whose way to z must be listed too."""
    masses: dict[Projection, Floats] = field(default_factory=dict)
    """The guess at pi/pi(z) on the last projection measured."""
    solved: dict[object, Floats] = field(default_factory=dict)

    def __call__(self, projection: Projection) -> Traffic:
        """Return the traffic of a cycle, per unit of its time, and that of the way from the start."""
        row, seen = self._visits(projection)
        for _ in range(0 if self.is_fixed else 4):
            if seen[0, :-1].max() <= 10:
                break
            self.z = projection.points[[seen[0, :-1].argmax()]]
            row, seen = self._visits(projection)
        live, log_leaving = np.arange(len(projection) + 1) != row, projection.edges.log_leaving[:-1]
        with np.errstate(all="ignore"):
            seen[0, row] = 1.0
            mass = np.nan_to_num(seen[0, :-1] * np.exp(log_leaving[row] - log_leaving), posinf=1e300)
            mass[row], self.masses = 1.0, {projection: mass}
            cost = (
                self.weight(projection) * np.exp(log_leaving[row]) / mass.sum()
                if self.weight
                else self.jumps / seen[0].sum()
            )
        found = traffic(projection, seen[0], live | True, cost)
        return (
            found + traffic(projection, share_of_ends(seen[1], ~live | projection.outside), live)
            if self.start
            else found
        )

    def _visits(self, projection: Projection) -> tuple[int, Floats]:
        edges, row = projection.edges, self._row(projection)
        sources = np.zeros((2 if self.start else 1, edges.size))
        first = slice(edges.indptr[row], edges.indptr[row + 1])
        sources[0, edges.heads[first]] = np.exp(edges.log_rates[first] - edges.log_leaving[row])
        if self.start:
            sources[1, :-1] = self.start(projection)
        # The same list is often measured again with other weights.
        if (key := (projection, row, self.start)) not in self.solved:
            self.solved.clear()
            self.solved[key] = visits(projection, ~projection.mark(row) & ~projection.outside, sources, self.job)
        return row, self.solved[key].copy()

    def _row(self, projection: Projection) -> int:
        """The row of z, which must lie in any closed class that there is."""
        found, row = classes(projection.transitions), max(0, int(projection.rows(self.z)[0]))
        if found.closed.sum() > 1 or (self.is_fixed and found.closed.any() and not found.closed[found.labels[row]]):
            error = reducible(self.chain.spec, projection.transitions)
            raise NoStationaryLaw(error.message, error.location)
        if found.closed.any() and not found.closed[found.labels[row]]:
            row = int(found.closed[found.labels].argmax())
        self.z = projection.points[[row]]
        return row

    def grow(self, first: Projection, tolerance: float, most: float, kept: Ints) -> Grown:
        """Grow a projection by this measure."""
        return grow(first, self, tolerance, most, np.vstack([kept, self.z]), self.job)


def around(generator: FormulaGenerator, points: Ints, job: Job) -> Projection:
    """Return the projection onto some points and their near neighbours."""
    radii = np.full(points.shape[1], (30, 6, 2, 1)[min(points.shape[1], 4) - 1])
    near = neighbourhood(generator, points, radii, 5000 + 3 * len(points), points)
    return project(generator, points if near is None else near, job)


def some_state(chain: CountableChain, job: Job) -> Ints:
    """Return the start if it is a state, or else a state near the origin, as one row."""
    origin = list(origin_of(chain.space).values())
    if len(found := states_among(chain.space, np.array([start_point(chain.spec) or origin])).points):
        return found
    axes, radius = chain.space.axes, 1
    while True:
        ranges = [
            (int(axis.low), int(axis.high))
            if axis.values
            else (int(max(axis.low, x - radius)), int(min(axis.high, x + radius)))
            for axis, x in zip(axes, origin, strict=True)
        ]
        if len(
            found := states_among(chain.space, list_states(replace(chain.space, where=None), ranges, job).points).points
        ):
            return found[[np.abs(found - origin).sum(axis=1).argmin()]]
        radius *= 2


def explore(chain: CountableChain, generator: FormulaGenerator, job: Job) -> tuple[Regeneration, Grown]:
    """Return a rough list of the states that hold the mass, as far as a small list can show it."""
    job.stage("finding the mass")
    seed = some_state(chain, job)
    cycles = Regeneration(chain, seed, job)
    grown = cycles.grow(around(generator, seed, job), ROUGH, _NEARBY, seed[:0])
    first = grown.projection
    if grown.traffic.error > ROUGH or np.abs(cycles.z - seed).max() > 200:
        peaks = states_among(
            chain.space, resting_points(chain.space, chain.target, chain.moves, slides=False)[:1]
        ).points
        if len(peaks) and first.rows(peaks)[0] < 0:
            cycles.z, first = peaks, around(generator, peaks, job)
    is_done = first is grown.projection and grown.traffic.error <= ROUGH
    return cycles, grown if is_done else cycles.grow(first, ROUGH, _EXPLORED, seed[:0])
