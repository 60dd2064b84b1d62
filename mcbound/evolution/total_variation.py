"""The distance to pi from one start, or the largest over all starts, at any time.

Searches follow a single start, the leader. The others are visited only to confirm the answer, and one that
turns out to be farther takes the lead. So the worst start is never a guess.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.evolution.semigroup import Semigroup
from mcbound.evolution.symmetry import Orbits
from mcbound.evolution.trajectories import Trajectories, crossing, stride
from mcbound.evolution.uniformisation import Ticks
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
    time: Ticks
    distance: float
    start: int | None
    """The farthest state, where the start is the worst."""
    ceiling: float
    """No start's computed distance is above this."""
    exits: float
    """The expected number of suppressed exits so far, as computed."""


class TotalVariation:
    def __init__(self, chain: FiniteChain, start: Law | Orbits, flow: Semigroup, period: int) -> None:
        self.chain, self.start, self.flow = chain, start, flow
        self.readings: dict[Ticks, DistanceAtTime] = {}
        self.floor = _periodic_floor(chain, start, period)
        """The limit of the distance."""
        self.leader: int | None = None
        self.slowest: int | None = None
        """The start that decided the last search."""
        self.worst = isinstance(start, Orbits)
        if isinstance(start, Law):
            first = Slab(0, np.exp(start.log_mass)[:, None], np.zeros(1)).flushed(1e-300)
            self.count, self.rows = 1, len(first.values)
        else:
            self.count = len(start.starts)
            self.rows = min(chain.size, WIDTH * chain.size // self.count)
            self.leader = int(start.starts[chain.log_pi[start.starts].argmin()])
            first = Slab.units(np.array([self.leader]))
        self._tracks = {self.leader: _Track(self, first)}

    @property
    def reached(self) -> int:
        """How far the leader has been followed."""
        return self._track.times[-1]

    @property
    def onset(self) -> int:
        """About when the leader began to mix: the last stride with 3/4 of its first distance left."""
        track = self._track
        return track.times[sum(distance >= 0.75 * track.distances[0] for distance in track.distances) - 1]

    def batches(self) -> Iterator[Slab]:
        """Every start's law at time 0."""
        if self.worst:
            yield from map(Slab.units, self.groups)
        else:
            yield self._tracks[None].walk.checkpoints.first

    def laws(self, time: Ticks) -> Iterator[Slab]:
        self.prepare(time)
        walks = self._walks if self.count > 1 else [self._track.walk]
        return (walk.laws(time) for walk in walks)

    def prepare(self, time: Ticks) -> None:
        self.flow.prepare(time, self.count, self.rows)

    def error(self, time: Ticks) -> float:
        """A bound on the L1 error of any start's computed law. Symmetries are exact only to their error."""
        first = 2 * (math.expm1(min(self.start.error, 1.0)) + LIBM)
        tick, legs = self.flow.error + (2 * first if self.worst else 0.0), self.flow.legs
        return first + (float(time) + legs) * tick + (legs + 1) * 2 * (self.chain.size + 2) * EPS

    def read(self, time: Ticks) -> DistanceAtTime:
        """The distance at this time, or at an earlier one by which it had come to rest."""
        reached = self._track.towards(time)
        while True:
            reading = self._reading(reached)
            if reached == time or (further := self._track.towards(time)) <= reached:
                return reading
            reached = further

    def first_below(self, level: float) -> Ticks | None:
        """When the distance first falls below the level; None if it comes to rest above it."""
        tried: dict[int | None, Ticks] = {}
        while self.leader not in tried:
            if (time := self._track.first_below(level)) is None:
                return None
            tried[self.leader] = time
            if self._reading(time).distance < level:
                break
        self.slowest = max(tried, key=tried.__getitem__)
        return tried[self.slowest]

    def _reading(self, time: Ticks) -> DistanceAtTime:
        if time not in self.readings:
            self.prepare(time)
            ceiling = self._track.distance(time)
            if self.count > 1:
                ceiling, guide = ceiling * (1 + TIE) + 4 * EPS, self._track.walk
                for group, walk in zip(self.groups, self._walks, strict=True):
                    if found := walk.farthest(time, ceiling, guide):
                        ceiling, self.leader = found[0], int(group[found[1]])
            exits = float(self._track.walk.laws(time).tally[0])
            self.readings[time] = DistanceAtTime(time, self._track.distance(time), self.leader, ceiling, exits)
        self.leader = self.readings[time].start
        return self.readings[time]

    @property
    def _track(self) -> "_Track":
        if self.leader not in self._tracks:
            self._tracks[self.leader] = _Track(self, Slab.units(np.array([self.leader])))
        return self._tracks[self.leader]

    @cached_property
    def groups(self) -> list[Ints]:
        """The starts, in batches."""
        assert isinstance(self.start, Orbits)
        width = max(1, min(WIDTH, BATCH // self.chain.size))
        return np.split(self.start.starts, range(width, self.count, width))

    @cached_property
    def _walks(self) -> list[Trajectories]:
        return [Trajectories(self.flow, self.chain.pi, slab, self.count) for slab in self.batches()]


class _Track:
    """One start, followed in growing strides until it comes to rest."""

    def __init__(self, survey: TotalVariation, start: Slab) -> None:
        self.survey, self.walk = survey, Trajectories(survey.flow, survey.chain.pi, start, 1)
        self.times, self.distances = [0], [self.distance(0)]

    def distance(self, time: Ticks) -> float:
        return float(self.walk.distances(self.walk.laws(time))[0])

    def towards(self, time: Ticks) -> Ticks:
        while self.times[-1] + stride(self.times[-1]) <= time and not self._at_rest():
            self._go_on()
        return min(time, self.times[-1]) if self._at_rest() else time

    def first_below(self, level: float) -> Ticks | None:
        while self.distances[-1] >= level:
            if self._at_rest():
                return None
            self._go_on()
        index = next(k for k, distance in enumerate(self.distances) if distance < level)
        if index == 0:
            return 0
        low, high = self.times[index - 1 : index + 1]
        return crossing(self.distance, level, low, high, self.survey.chain.continuous_time)

    def _go_on(self) -> None:
        time = self.times[-1] + stride(self.times[-1])
        self.survey.prepare(time)
        self.distances.append(self.distance(time))
        self.times.append(time)

    def _at_rest(self) -> bool:
        """Whether what is left above the floor is rounding, or is faint and has stopped falling."""
        now, before = (self.distances[k] - self.survey.floor for k in (-1, max(0, len(self.times) - 9)))
        return now < TIE or before / 2 < now < FAINT


def _periodic_floor(chain: FiniteChain, start: Law | Orbits, period: int) -> float:
    """How far the start is from giving each cyclic class the same mass."""
    if period == 1 or isinstance(start, Orbits) or np.isfinite(start.log_mass).sum() == 1:
        return 1 - 1 / period
    from scipy.sparse.csgraph import dijkstra

    assert chain.edges is not None
    depth = dijkstra(chain.edges.matrix(np.ones(len(chain.edges.heads))), indices=[0], unweighted=True)[0]
    masses = np.bincount(depth.astype(np.int64) % period, np.exp(start.log_mass), period)
    floor = float(np.maximum(masses - 1 / period, 0.0).sum())
    return floor if floor > TIE else 0.0
