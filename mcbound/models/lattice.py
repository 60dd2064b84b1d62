"""The states of a lattice within given ranges: counted first, then listed, then looked up by coordinates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import InputError, LimitError, TooManyStates
from mcbound.formula.expr import Expr, choose, conjuncts, every, nodes
from mcbound.job import Job
from mcbound.models.finite_chain import States
from mcbound.models.state_values import Evaluator
from mcbound.numerics.arrays import Bools, Ints
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Axis, Formula, Lattice

Ranges: TypeAlias = Sequence[tuple[int, int]]
"""A closed range for each axis."""

MAX_STATES = 12_000_000
MAX_ENTRIES = 60_000_000
"""States times coordinates, and transitions."""
MAX_COORDINATE = 2**51


def axis_size(axis: Axis) -> int | float:
    """The number of values that a coordinate takes, which may be inf."""
    return len(axis.values) if axis.values is not None else axis.high - axis.low + 1


def count_states(space: Lattice) -> int | float:
    """The size of the space before `where`."""
    permuted = {k for run in space.permutations for k in run}
    sizes = [axis_size(axis) for k, axis in enumerate(space.axes) if k not in permuted]
    if math.inf in sizes:
        return math.inf
    return math.prod(sizes) * math.prod(math.factorial(len(run)) for run in space.permutations)


def require_room(count: int, what: str, limit: int, job: Job) -> None:
    """Refuse a chain that has more of something than the limit, scaled by the effort, allows."""
    if count > limit * job.effort:
        shown = f"{count:,}" if count < 10**19 else f"{Decimal(count):.3e}"
        effort = -(-count // limit) if count <= 1000 * limit else None
        remedy = f", or pass --effort {effort}" if effort else ""
        error = TooManyStates(
            f"the chain has {shown} {what}, past the limit of {int(limit * job.effort):,}; make it smaller{remedy}"
        )
        error.effort = effort if effort and effort <= 10 and what in ("states", "transitions") else None
        raise error


@dataclass(frozen=True, eq=False)
class LatticeStates:
    """The states of a lattice that lie within some ranges."""

    space: Lattice
    ranges: Ranges
    points: Ints
    """In lexicographic order."""
    is_partial: bool = False
    """Whether states within the ranges may be missing from the list."""

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def states(self) -> States:
        """The states with the names of their coordinates."""
        return States(tuple(axis.name for axis in self.space.axes), self.points)

    @cached_property
    def evaluator(self) -> Evaluator:
        """Evaluates formulas at all the states."""
        return Evaluator(self.states)

    @cached_property
    def sizes(self) -> list[int]:
        """The number of values that each coordinate takes within the ranges."""
        return [_size(axis, ends) for axis, ends in zip(self.space.axes, self.ranges, strict=True)]

    @cached_property
    def strides(self) -> list[int]:
        """How far a state's key moves when each coordinate takes its next value."""
        return [math.prod(self.sizes[k + 1 :]) for k in range(len(self.sizes))]

    @cached_property
    def keys(self) -> Any:
        """Each state's place in the full box, as a Python integer where 64 bits are too few."""
        cells = math.prod(self.sizes)
        if cells == len(self):
            return np.arange(cells)
        keys = np.zeros(len(self), dtype=np.int64 if cells < 2**62 else object)
        for k, stride in enumerate(self.strides):
            keys += self.digits(k, self.points[:, k]).astype(keys.dtype) * stride
        return keys

    def digits(self, k: int, coordinates: Ints) -> Ints:
        """The place of each coordinate among the values that axis k takes here, or -1."""
        values = self.space.axes[k].values
        if values is None:
            places = coordinates.astype(np.int64) - self.ranges[k][0]
            return np.where((places >= 0) & (places < self.sizes[k]), places, -1)
        places = np.searchsorted(values, coordinates).clip(max=len(values) - 1)
        return np.where(np.array(values)[places] == coordinates, places, -1)

    def locate(self, keys: Any) -> Ints:
        """The row of the state with each key, or -1."""
        if self.strides[0] * self.sizes[0] == len(self):
            return np.asarray(keys)
        rows = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return np.where(self.keys[rows] == keys, rows, -1)

    def find(self, rows: Ints, changes: Mapping[int, Ints]) -> Ints:
        """The state that each of `rows` becomes once some axes take new coordinates, or -1."""
        keys, inside = self.keys[rows], np.ones(len(rows), dtype=bool)
        for k, coordinates in changes.items():
            digits = self.digits(k, coordinates)
            inside &= digits >= 0
            keys = keys + (digits - self.digits(k, self.points[rows, k])).astype(keys.dtype) * self.strides[k]
        return np.where(inside, self.locate(keys), -1)

    def beyond(self, rows: Ints, changes: Mapping[int, Ints]) -> Bools:
        """Which of the changed states lie in the space, though outside these ranges or missing from the list."""
        outside = self.find(rows, changes) < 0 if self.is_partial else np.zeros(len(rows), dtype=bool)
        allowed = np.ones(len(rows), dtype=bool)
        for k, coordinates in changes.items():
            axis = self.space.axes[k]
            listed = self.digits(k, coordinates) >= 0
            outside |= ~listed
            bounded = math.isfinite(axis.high - axis.low) and self.sizes[k] == axis_size(axis)
            allowed &= listed if bounded else (axis.low <= coordinates) & (coordinates <= axis.high)
        found = np.flatnonzero(outside & allowed)
        points = self.points[rows[found]].astype(np.int64)
        for k, coordinates in changes.items():
            points[:, k] = coordinates[found]
        result = np.zeros(len(rows), dtype=bool)
        result[found] = _admitted(self.space, points)
        return result

    @property
    def is_truncated(self) -> bool:
        """Whether the ranges leave out part of the space."""
        return any(ends != (axis.low, axis.high) for axis, ends in zip(self.space.axes, self.ranges, strict=True))

    def keep(self, which: Bools) -> "LatticeStates":
        """The marked states alone."""
        return self if which.all() else LatticeStates(self.space, self.ranges, np.asfortranarray(self.points[which]))


def _size(axis: Axis, ends: tuple[int, int]) -> int:
    return len(axis.values) if axis.values is not None else ends[1] - ends[0] + 1


def whole_ranges(space: Lattice) -> Ranges:
    """The ranges that hold all of a finite space."""
    return [(int(axis.low), int(axis.high)) for axis in space.axes]


def list_states(space: Lattice, ranges: Ranges, job: Job) -> LatticeStates:
    """List the states an axis at a time, so that a constraint prunes a huge box before it is allocated."""
    reach = max(abs(end) for ends in ranges for end in ends)
    if reach > MAX_COORDINATE:
        raise LimitError("a coordinate passes 2^51; shift or rescale it")
    dtype = next(t for t in (np.int8, np.int32, np.int64) if reach < np.iinfo(t).max)
    limit = min(MAX_STATES, MAX_ENTRIES // len(ranges))
    if space.where is None:
        axes = tuple(Axis(a.name, *ends, a.values) for a, ends in zip(space.axes, ranges, strict=True))
        require_room(int(count_states(Lattice(axes, space.permutations))), "states", limit, job)
    points, constraints = np.zeros((1, 0), dtype=dtype), _constraints_by_axis(space)
    for k, (axis, ends) in enumerate(zip(space.axes, ranges, strict=True)):
        count = len(points) * _size(axis, ends)
        if space.where is not None:
            require_room(count, "candidate states or more", limit, job)
        values = (
            np.array(axis.values, dtype) if axis.values is not None else np.arange(ends[0], ends[1] + 1, dtype=dtype)
        )
        points = np.column_stack([np.repeat(points, len(values), axis=0), np.tile(values, len(points))])
        for run in (run for run in space.permutations if k in run):
            points = points[(points[:, run.start : k] != points[:, k:]).all(axis=1)]
        if constraints[axis.name] and k + 1 < len(ranges):
            points = points[_may_hold(space, every(constraints[axis.name]), ranges, points)]
    lattice = LatticeStates(space, ranges, np.asfortranarray(points)).keep(_admitted(space, points, listed=True))
    if space.where is not None and not len(lattice):
        raise InputError("no state satisfies `where`; loosen it or widen the ranges", space.where.location)
    return lattice


def states_among(space: Lattice, points: Ints) -> LatticeStates:
    """List those of the points, one a row, that are states. Any other state counts as beyond the list."""
    inside = np.abs(points).max(axis=1, initial=0) < MAX_COORDINATE
    for axis, column in zip(space.axes, points.T, strict=True):
        inside &= (axis.low <= column) & (column <= axis.high) if axis.values is None else np.isin(column, axis.values)
    points = points[inside].astype(np.int64)
    points = points[np.lexsort(points.T[::-1])]
    points = points[np.diff(points, axis=0, prepend=points[:1] - 1).any(axis=1)]
    points = points[_admitted(space, points)] if len(points) else points
    ranges = [
        (int(axis.low), int(axis.high)) if axis.values else (int(column.min()), int(column.max()))
        for axis, column in zip(space.axes, points.T, strict=True)
        if len(points)
    ]
    return LatticeStates(space, ranges, np.asfortranarray(points), True)


def _constraints_by_axis(space: Lattice) -> dict[str, list[Expr]]:
    """The parts of `where` that each axis bears on. Only those can fail once it is fixed."""
    found: dict[str, list[Expr]] = {axis.name: [] for axis in space.axes}
    for condition in conjuncts(choose(space.where.expr, 1, 0)) if space.where else ():
        for name in condition.variables or [space.axes[0].name]:
            found[name].append(condition)
    return found


def _may_hold(space: Lattice, condition: Expr, ranges: Ranges, points: Ints) -> Bools:
    """False where no choice of the remaining coordinates can satisfy the condition."""
    names = [axis.name for axis in space.axes]
    free = {name: Interval(*ends) for name, ends in zip(names, ranges, strict=True) if name in condition.variables}
    chunk = max(256, 20_000_000 // sum(1 for _ in nodes(condition)))
    found = np.ones(len(points), dtype=bool)
    for start in range(0, len(points), chunk):
        fixed = {name: Interval(column) for name, column in zip(names, points[start : start + chunk].T, strict=False)}
        found[start : start + chunk] = enclose(condition, free | fixed, names).hi != 0
    return found


def _admitted(space: Lattice, points: Ints, listed: bool = False) -> Bools:
    found = np.ones(len(points), dtype=bool)
    for run in () if listed else space.permutations:
        found &= (np.sort(points[:, run.start : run.stop]) == np.arange(len(run))).all(axis=1)
    if space.where is not None:
        evaluator = Evaluator(States(tuple(axis.name for axis in space.axes), points))
        condition = Formula(choose(space.where.expr, 1, 0), space.where.text, space.where.location)
        found &= evaluator.integers(condition) != 0
    return found
