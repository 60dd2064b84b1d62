"""Coordinate paths: fix the coordinates in order, stepping to the next value that an axis takes.

While it moves along axis k, a path has its target's earlier coordinates and its source's later ones. So the
mass of the sources is carried forward an axis at a time, and that of the targets backward, each with the
length it has travelled, and an edge's load is a product of the two.

Arrays cover the box around the states. While axis k is swept they have the shape (its values, the rest), the
rest being axes k + 1, ..., 0, ..., k - 1; one transpose then brings the next axis to the front.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcbound.errors import InputError
from mcbound.models.finite_chain import Edges, FiniteChain, States
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.logspace import log_add, log_cumsum, scan_depth
from mcbound.paths.system import MISSING, Loads, PathSystem


class Moments(NamedTuple):
    """The logs of a mass, and of the sum over it of mass times length."""

    mass: Floats
    length: Floats


def axis_values(states: States) -> list[Floats]:
    """The values that each coordinate takes, ascending."""
    return [np.unique(column) for column in states.points.T]


class Coordinate(PathSystem):
    """The paths that correct one coordinate at a time, in order."""

    name = "coordinate"
    ascending = False
    """Whether `sweep` counts only the pairs whose source comes before its target."""

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        super().__init__(chain, edges)
        self.values = axis_values(self.states)
        self.shape = [len(values) for values in self.values]
        self.cells = math.prod(self.shape)
        if self.cells > max(8 * chain.size, 100_000):
            raise InputError(
                f"{self.name} paths need states that fill a box, and these fill little of theirs; "
                "use `paths: geodesic`, which suits every chain"
            )
        state = self._states_in_box()
        self.box_mass = np.append(self.log_pi, -np.inf)[state]
        self.steps: list[tuple[Ints, Ints]] = []
        """For each axis that varies, the edges up it and the edges down it."""
        for size in filter(lambda size: size > 1, self.shape):
            state = state.reshape(size, -1)
            self.steps.append((self._between(state[:-1], state[1:]), self._between(state[1:], state[:-1])))
            state = state.T
        if any(steps.min() == MISSING for pair in self.steps for steps in pair):
            self._refuse_missing_edges()

    @property
    def seconds(self) -> float:
        """About how long `loads` takes."""
        return len(self.steps) * (8e-4 + 2.5e-7 * self.cells)

    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths."""
        # The spare last entry is where MISSING points.
        plain, weighted = np.full((2, len(log_lengths) + 1), -np.inf)
        for _, steps, load in self.sweep(np.append(log_lengths, 0.0)):
            plain[steps], weighted[steps] = load
        depth = sum(2 * scan_depth(len(up)) + 8 for up, _ in self.steps)
        return Loads(plain[:-1], weighted[:-1], self.rounding(2 * depth + 8, log_lengths))

    def sweep(self, log_lengths: Floats) -> Iterator[tuple[tuple[int, int], Ints, Moments]]:
        """For each axis and direction (0 is up), the edges and what crosses them."""
        targets = self._targets(log_lengths)
        still = self.box_mass
        moved = Moments(*np.full((2, self.cells), -np.inf))
        for axis, (up, down) in enumerate(self.steps):
            still, *rest = (array.reshape(len(up) + 1, -1) for array in (still, *moved))
            moved = Moments(*rest)
            everyone = Moments(log_add(moved.mass, still), moved.length)
            rising = _carry(everyone, log_lengths[up], 1)
            falling = _carry(moved if self.ascending else everyone, log_lengths[down], -1)
            above, below = targets.pop()
            rising, falling = _cross(rising, log_lengths[up]), _cross(falling, log_lengths[down])
            yield (axis, 0), up, _join(rising, above)
            yield (axis, 1), down, _join(falling, below)
            still, moved = still.T, Moments(*(array.T for array in _arrive(moved, rising, falling)))

    def _targets(self, log_lengths: Floats) -> list[tuple[Moments, Moments]]:
        """From the last axis to the first, the targets that lie beyond each edge up, and each edge down."""
        found = []
        here = Moments(self.box_mass, np.full(self.cells, -np.inf))
        for up, down in reversed(self.steps):
            here = Moments(*(array.reshape(-1, len(up) + 1).T.copy() for array in here))
            above, below = _carry(here, log_lengths[up], -1), _carry(here, log_lengths[down], 1)
            found.append((above, below))
            here = _arrive(here, _cross(below, log_lengths[down]), _cross(above, log_lengths[up]))
        return found

    def _states_in_box(self) -> Ints:
        """The state at each point of the box, or MISSING."""
        index = np.arange(len(self.states), dtype=self.edges.heads.dtype)
        if self.cells == len(index):
            return index
        cell = np.zeros(len(index), dtype=np.int64)
        for values, column in zip(self.values, self.states.points.T, strict=True):
            cell = cell * len(values) + np.searchsorted(values, column)
        state = np.full(self.cells, MISSING, dtype=index.dtype)
        state[cell] = index
        return state

    def _between(self, tails: Ints, heads: Ints) -> Ints:
        found = self.find(tails.ravel(), heads.ravel()).reshape(tails.shape)
        return np.where((tails == MISSING) | (heads == MISSING), MISSING, found)

    def _refuse_missing_edges(self) -> None:
        for (axis, direction), _, load in self.sweep(np.zeros(len(self.edges.heads) + 1)):
            # A symmetric system crosses each of these edges both ways.
            for way in (0, 1) if self.ascending else (direction,):
                crossed = np.flatnonzero((self.steps[axis][way] == MISSING) & (load.mass > -np.inf))
                if len(crossed):
                    ends = [self._show(axis, int(crossed[0]) + step * load.mass.shape[1]) for step in (0, 1)]
                    raise self.refusal(ends[way], ends[1 - way])

    def _show(self, axis: int, position: int) -> object:
        """The point at a position in the layout for one of the axes that vary."""
        first = [k for k, size in enumerate(self.shape) if size > 1][axis]
        before = math.prod(self.shape[:first])
        cell = position % before * (self.cells // before) + position // before
        if self.cells == len(self.states):
            return self.states.show(cell)
        return [
            values[cell // math.prod(self.shape[k + 1 :]) % len(values)].item() for k, values in enumerate(self.values)
        ]


def _carry(starting: Moments, log_lengths: Floats, direction: int) -> Moments:
    """What reaches each edge when everything travels up the axis (1) or down it (-1)."""
    mass = log_cumsum(starting.mass[::direction][:-1], 0)
    length = starting.length[::direction][:-1].copy()
    length[1:] = log_add(length[1:], mass[:-1] + log_lengths[::direction][:-1])
    return Moments(mass[::direction], log_cumsum(length, 0)[::direction])


def _cross(moments: Moments, log_lengths: Floats) -> Moments:
    return Moments(moments.mass, log_add(moments.length, moments.mass + log_lengths))


def _join(sources: Moments, targets: Moments) -> Moments:
    length = log_add(sources.length + targets.mass, sources.mass + targets.length)
    return Moments(sources.mass + targets.mass, length)


def _arrive(staying: Moments, rising: Moments, falling: Moments) -> Moments:
    """Add to each point, in place, what has just crossed the edges into it."""
    for total, from_below, from_above in zip(staying, rising, falling, strict=True):
        total[1:] = log_add(total[1:], from_below)
        total[:-1] = log_add(total[:-1], from_above)
    return staying
