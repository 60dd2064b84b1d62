"""A factor phi of a Lyapunov function on a plane, which is constant on each of some parallel half-lines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.cones import REACH, Vector
from mcbound.models.countable.lattice_walk import Shift
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval

LinearRange: TypeAlias = Callable[[Vector], Interval]
"""From whole weights w to the range of w . x on each of some sets of states."""

_LONGEST = 2**10
"""With a direction this short, its products with states within REACH are below 2^42, and so exact in floats."""


@dataclass(frozen=True)
class LineCorrection:
    """The function phi with log phi(x) = logs[normal . x - first] where direction . x >= start.

    Everywhere else, and where the index is outside `logs`, phi is 1. So phi is positive and takes finitely many values.
    """

    direction: Vector
    start: int
    first: int
    logs: tuple[float, ...]

    @property
    def normal(self) -> Vector:
        """The direction, turned anticlockwise through a right angle."""
        return -self.direction[1], self.direction[0]

    @property
    def is_well_formed(self) -> bool:
        """Whether the logs are finite, and the rest are whole numbers that floats handle exactly."""
        limits = [(by, _LONGEST) for by in self.direction] + [
            (x, 2 * _LONGEST * REACH) for x in (self.start, self.first)
        ]
        whole = all(isinstance(x, int) and abs(x) <= limit for x, limit in limits)
        return len(self.direction) == 2 and whole and all(map(math.isfinite, self.logs))

    def describe(self, names: Sequence[str], table: str) -> str:
        """Return phi as a formula of the named coordinates, where `table` names the logs."""
        along, across = (_linear(weights, names) for weights in (self.direction, self.normal))
        index = _linear((*self.normal, -self.first), (*names, ""))
        lines = f"{self.first} <= {across} <= {self.first + len(self.logs) - 1}"
        return f"exp({table}[{index}]) if {along} >= {self.start} and {lines} else 1"

    def log_increment(self, range_of: LinearRange, shift: Shift) -> Interval:
        """Enclose log phi(x + shift) - log phi(x) on each set of states."""
        sideways, forwards = int(np.dot(self.normal, shift)), int(np.dot(self.direction, shift))
        # With this many zeros on each side, `here` and `there` are both 0 at the first entry and at the last two.
        # Those entries then stand for all the lines further out.
        padding = abs(sideways) + 2
        here = np.pad(np.array(self.logs, float), padding)
        there = np.roll(here, -sideways)
        index = range_of(self.normal) - float(self.first - padding)
        slices = (np.clip([index.lo, index.hi], 0, len(here) - 2).astype(int) + np.array([[0], [1]])).T.ravel()

        def over_lines(values: Interval) -> Interval:
            return Interval(np.minimum.reduceat(values.lo, slices)[::2], np.maximum.reduceat(values.hi, slices)[::2])

        # The increment is one of four values, according to which of x and x + shift are past `start`.
        both, neither = Interval(there) - here, Interval(0.0)
        any_case = reduce(iv.hull, (both, neither, Interval(-here), Interval(there)))
        along = range_of(self.direction)
        past, before = along.lo + min(forwards, 0) >= self.start, along.hi + max(forwards, 0) < self.start
        return iv.select(past, over_lines(both), iv.select(before, neither, over_lines(any_case)))


def _linear(weights: Sequence[int], names: Sequence[str]) -> str:
    """Write a sum such as `2*i - j + 3`. The constant's name is empty."""
    terms = [
        f"{w}*{name}" if name and abs(w) != 1 else f"{'-' * (w < 0)}{name or abs(w)}"
        for w, name in zip(weights, names, strict=True)
        if w
    ]
    return " + ".join(terms).replace("+ -", "- ") or "0"
