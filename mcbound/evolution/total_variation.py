"""The total variation distance to pi at any time, from one start or from the worst.

To save work, track the start that was worst so far, and check the rest only at the end. A start that turns out to be
farther is tracked from then on, so the worst start is never a guess.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.evolution.crossing import Steps, first_time_below, stride
from mcbound.evolution.semigroup import Semigroup
from mcbound.evolution.symmetry import Orbits
from mcbound.evolution.trajectories import Trajectories
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.numerics.arrays import EPS, LIBM, Ints
from mcbound.numerics.banded import WIDTH, Slab

TIE = 1e-12
"""Distances this close, relatively, count as equal."""

FAINT = 1e-7
"""Below this, the difference between a law and pi has lost half its digits."""

BATCH = 2**20
"""About how many floats a batch of laws holds."""


@dataclass(frozen=True)
class DistanceAtTime:
    """The computed distance at one time, with what a proof needs in order to bound its error."""

    time: Steps
    distance: float
    start: int | None
    """The farthest state, where the start is the worst."""
    ceiling: float
    """No start's computed distance is above this."""
    exits: float
    """The expected number of suppressed exits so far, as computed."""


class TotalVariation:
    """The computed distances of one chain, from a given start or from the worst of several.

    The chain may have transient states, where log pi is -inf. `period` is then that of its closed class.
    """

    def __init__(self, chain: FiniteChain, start: Law | Orbits, semigroup: Semigroup, period: int) -> None:
        self.chain, self.start, self.semigroup = chain, start, semigroup
        self.known: dict[Steps, DistanceAtTime] = {}
        self._period = period
        self.tracked: int | None = None
        """The state that has been the worst start so far."""
        self.slowest: int | None = None
        """The start that decided the last search."""
        self.worst = isinstance(start, Orbits)
        if isinstance(start, Law):
            first = Slab(0, np.exp(start.log_mass)[:, None], np.zeros(1)).flushed(1e-300)
            self.count, self.rows = 1, len(first.values)
        else:
            self.count = len(start.starts)
            self.rows = min(chain.size, WIDTH * chain.size // self.count)
            self.tracked = int(start.starts[chain.log_pi[start.starts].argmin()])
            first = Slab.units(np.array([self.tracked]))
        self._starts = {self.tracked: _TrackedStart(self, first)}

    @cached_property
    def floor(self) -> float:
        """The limit of the distance. From a transient start it takes stepping, which may raise TooCostly."""
        start, period = self.start, self._period
        if period == 1 or isinstance(start, Orbits):
            return 1 - 1 / period
        if len(log_pi := self.chain.log_pi[start.log_mass > -np.inf]) == 1 and log_pi[0] > -np.inf:
            return 1 - 1 / period
        return _periodic_floor(self.chain, start, period, self.semigroup)

    @property
    def reached(self) -> int:
        """How far the tracked start has been followed."""
        return self._current.times[-1]

    @property
    def onset(self) -> int:
        """About when the tracked start began to mix: the last time visited with 3/4 of its first distance left."""
        current = self._current
        return current.times[sum(distance >= 0.75 * current.distances[0] for distance in current.distances) - 1]

    def batches(self) -> Iterator[Slab]:
        """Yield every start's law at time 0, in batches."""
        if self.worst:
            yield from map(Slab.units, self.groups)
        else:
            yield self._starts[None].run.checkpoints.first

    def laws(self, time: Steps) -> Iterator[Slab]:
        """Return every start's law at this time, in batches."""
        self.prepare(time)
        batches = self._batches if self.count > 1 else [self._current.run]
        return (batch.laws(time) for batch in batches)

    def prepare(self, time: Steps) -> None:
        """Build the powers of the kernel that would speed the way to this time."""
        self.semigroup.prepare(time, self.count, self.rows)

    def error(self, time: Steps) -> float:
        """Return a bound on the L1 error of any start's computed law. Symmetries are exact only to their error."""
        # The start has the error of its logs and of one exp, and rescaling it to sum to 1 at most doubles that.
        first = 2 * (math.expm1(min(self.start.error, 1.0)) + LIBM)
        step, runs = self.semigroup.error + (2 * first if self.worst else 0.0), self.semigroup.runs
        # Each run of steps may round its time up to a whole step, and ends by rescaling a sum over the states.
        return first + (float(time) + runs) * step + (runs + 1) * 2 * (self.chain.size + 2) * EPS

    def at(self, time: Steps) -> DistanceAtTime:
        """Return the distance at this time, or at an earlier one by which it had stopped falling."""
        reached = self._current.towards(time)
        while True:
            found = self._computed(reached)
            if reached == time or (further := self._current.towards(time)) <= reached:
                return found
            reached = further

    def first_below(self, level: float) -> Steps | None:
        """Return the first time at which the distance is below the level, or None if it stops falling above it."""
        tried: dict[int | None, Steps] = {}
        while self.tracked not in tried:
            if (time := self._current.first_below(level)) is None:
                return None
            tried[self.tracked] = time
            if self._computed(time).distance < level:
                break
        self.slowest = max(tried, key=tried.__getitem__)
        return tried[self.slowest]

    def _computed(self, time: Steps) -> DistanceAtTime:
        if time not in self.known:
            self.prepare(time)
            ceiling = self._current.distance(time)
            if self.count > 1:
                ceiling, guide = ceiling * (1 + TIE) + 4 * EPS, self._current.run
                for group, batch in zip(self.groups, self._batches, strict=True):
                    if found := batch.farthest(time, ceiling, guide):
                        ceiling, self.tracked = found[0], int(group[found[1]])
            exits = float(self._current.run.laws(time).tally[0])
            self.known[time] = DistanceAtTime(time, self._current.distance(time), self.tracked, ceiling, exits)
        self.tracked = self.known[time].start
        return self.known[time]

    @property
    def _current(self) -> "_TrackedStart":
        if self.tracked not in self._starts:
            self._starts[self.tracked] = _TrackedStart(self, Slab.units(np.array([self.tracked])))
        return self._starts[self.tracked]

    @cached_property
    def groups(self) -> list[Ints]:
        """The starts, in batches."""
        assert isinstance(self.start, Orbits)
        width = max(1, min(WIDTH, BATCH // self.chain.size))
        return np.split(self.start.starts, range(width, self.count, width))

    @cached_property
    def _batches(self) -> list[Trajectories]:
        return [Trajectories(self.semigroup, self.chain.pi, slab, self.count) for slab in self.batches()]


class _TrackedStart:
    """One start, followed in growing strides until it comes to rest."""

    def __init__(self, owner: TotalVariation, start: Slab) -> None:
        self.owner, self.run = (
            owner,
            Trajectories(owner.semigroup, owner.chain.pi, start, 1),
        )
        self.times, self.distances = [0], [self.distance(0)]

    def distance(self, time: Steps) -> float:
        return float(self.run.distances(self.run.laws(time))[0])

    def towards(self, time: Steps) -> Steps:
        while self.times[-1] + stride(self.times[-1]) <= time and not self._at_rest():
            self._go_on()
        return min(time, self.times[-1]) if self._at_rest() else time

    def first_below(self, level: float) -> Steps | None:
        def distance(time: Steps) -> float:
            return self.distances[self.times.index(int(time))] if time in self.times else self.distance(time)

        return first_time_below(distance, level, self.owner.chain.continuous_time, 0, self._after)

    def _after(self, time: int) -> int | None:
        """The next time to visit, unless the distance has come to rest."""
        if time == self.times[-1]:
            if self._at_rest():
                return None
            self._go_on()
        return self.times[self.times.index(time) + 1]

    def _go_on(self) -> None:
        time = self.times[-1] + stride(self.times[-1])
        self.owner.prepare(time)
        self.distances.append(self.distance(time))
        self.times.append(time)

    def _at_rest(self) -> bool:
        """Whether what is left above the floor is rounding, or is faint and has stopped falling."""
        now, before = (self.distances[k] - self.owner.floor for k in (-1, max(0, len(self.times) - 9)))
        return now < TIE or before / 2 < now < FAINT


def _periodic_floor(chain: FiniteChain, start: Law, period: int, semigroup: Semigroup) -> float:
    """How far the start is from giving each cyclic class the same mass, once it has left the transient states."""
    from scipy.sparse.csgraph import dijkstra

    assert chain.edges is not None
    closed, law, steps = chain.log_pi > -np.inf, np.exp(start.log_mass), 1
    while law[~closed].sum() > TIE / 10:
        semigroup.prepare(steps, 1, chain.size)
        law = semigroup.advance(Slab(0, law[:, None], np.zeros(1)), steps).normalised().padded(0, chain.size)[:, 0]
        steps *= 2
    graph = chain.edges.matrix(np.ones(len(chain.edges.heads)))
    depth = dijkstra(graph, indices=[int(closed.argmax())], unweighted=True)[0][closed]
    masses = np.bincount(depth.astype(np.int64) % period, law[closed], period)
    floor = float(np.maximum(masses - 1 / period, 0.0).sum())
    return floor if floor > TIE else 0.0
