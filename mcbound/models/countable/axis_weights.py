"""Positive weights along one axis: their logarithms on a window, and bounds on the tails that it leaves out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box
from mcbound.enclosure.series import FAR_STARTS, Series, series_of
from mcbound.formula.expr import substitute, var
from mcbound.models.countable.region import box_of, density_factors, is_box, is_positive, is_range
from mcbound.models.finite_chain import States
from mcbound.models.state_values import Evaluator
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Lattice

LONGEST = 1 << 22
"""States in the widest window that a search tries, at the default effort."""
_MOST_STATES = 1 << 28
"""No longer window fits in memory."""
_EXACT = 2**52
"""Up to here, a state and its neighbours are exact as floats."""


def evaluator_on(name: str, first: int, last: int) -> Evaluator:
    """The states of a window, at which formulas can be evaluated."""
    return Evaluator(States((name,), np.arange(first, last + 1)[:, None]))


class AxisWeights(ABC):
    """Positive weights on a range of integers.

    Everything is written for the upper tail. The lower tail is the mirror image's upper one.
    """

    box: Box

    @abstractmethod
    def logs(self, first: int, last: int) -> Logs:
        """The log weights on a window, up to a constant."""

    @abstractmethod
    def series(self, start: float) -> Series:
        """The weights from `start` up."""

    @property
    @abstractmethod
    def mirrored(self) -> "AxisWeights":
        """The same weights at -x."""

    @property
    def name(self) -> str:
        """The coordinate's name."""
        return self.box.names[0]

    @property
    def low(self) -> float:
        """The first state, or -inf."""
        return self.box.lo[0]

    @property
    def high(self) -> float:
        """The last state, or inf."""
        return self.box.hi[0]

    def has_window(self, window: tuple[int, int]) -> bool:
        """Whether these are the first and last of two or more states, which can all be listed."""
        within = is_range(window, max(self.low, -_EXACT), min(self.high, _EXACT))
        return within and 0 < window[1] - window[0] <= _MOST_STATES

    def describe(self, window: tuple[int, int]) -> str:
        """A window in words."""
        return f"{self.name} = {window[0]} to {window[1]}"

    def edges_from(self, start: float) -> Box:
        """The lower ends of the edges from `start` up."""
        return ray(self.name, start, self.high - 1)

    @cached_property
    def upper_tail_converges(self) -> bool | None:
        """Whether the upper tail has a finite sum; None if the ratio tests do not decide."""
        if self.high < math.inf:
            return True
        verdicts = (self.series(start).converges() for start in FAR_STARTS if start > self.low)
        return next((verdict for verdict in verdicts if verdict is not None), None)

    def _last(self, rising: bool) -> float:
        if self.low == self.high:
            return self.low
        return self.series(self.low).last_turn(rising)

    @cached_property
    def last_mode(self) -> float:
        """Past this state the weights only fall; inf if no such state was found."""
        return self._last(rising=True)

    @property
    def last_descent(self) -> float:
        """Past this state the weights never fall; inf if no such state was found."""
        return self._last(rising=False)

    def reach(self, start: int, nats: float) -> int:
        """How far above `start` the weights take to fall so far. A power law gets only a modest window."""
        margin = 8
        while start + margin < self.high and margin < LONGEST // 4:
            logs = self.logs(start, start + margin).values
            falls = logs.max() - logs[[margin // 2, margin]]
            if falls[1] > nats:
                return max(8, int(np.flatnonzero(logs >= logs.max() - nats)[-1]) + 1)
            if margin >= 4096 and margin > 8 * abs(start) and falls[1] < 1.25 * falls[0]:
                break
            margin *= 4 if margin < 4096 else 2
        return margin

    def above(self, last: int) -> float:
        """An upper bound on the weight above a state, over that state's own."""
        if last >= self.high:
            return 0.0
        return float((Interval(self.series(last).total()) - 1).hi)

    def masses(self, first: int, last: int) -> tuple[Interval, Interval, Interval]:
        """The window's log weights, and enclosures of the log weight below and above it."""
        logs = self.logs(first, last)
        inside = logs.enclosure()
        tails = Interval(0.0, self.mirrored.above(-first)), Interval(0.0, self.above(last))
        return inside, tails[0].log() + inside[0], tails[1].log() + inside[-1]

    def outside(self, first: int, last: int) -> float:
        """An upper bound on the weight outside a window, over the weight inside."""
        inside, below, above = self.masses(first, last)
        total = inside.log_sum_exp()
        return float(((below - total).exp() + (above - total).exp()).hi)


def mirror_box(box: Box) -> Box:
    """The range of -x."""
    return ray(box.names[0], -box.hi[0], -box.lo[0])


def mirror_density(density: Density, name: str) -> Density:
    """The density at -x."""
    return replace(density, formula=replace(density.formula, expr=substitute(density.formula.expr, {name: -var(name)})))


@dataclass(frozen=True, eq=False)
class DensityWeights(AxisWeights):
    """Weights that a formula gives."""

    density: Density
    box: Box

    def logs(self, first: int, last: int) -> Logs:
        """The log of the formula on a window."""
        return evaluator_on(self.name, first, last).logs(self.density)

    def series(self, start: float) -> Series:
        """The formula's values from `start` up."""
        return series_of(self.density.formula.expr, self.density.is_log, self.edges_from(start))

    @cached_property
    def mirrored(self) -> "DensityWeights":
        """The same weights at -x."""
        return DensityWeights(mirror_density(self.density, self.name), mirror_box(self.box))


def product_weights(density: Density, space: Lattice) -> list[AxisWeights]:
    """The density's factor along each axis, if it is a product of positive factors on a box."""
    box = box_of(space)
    if not is_box(space) or not is_positive(density, box):
        return []
    if len(box.names) == 1:
        return [DensityWeights(density, box)]
    return [DensityWeights(*factor) for factor in density_factors(density, box)]


def product_outside(weights: Sequence[AxisWeights], ranges: Sequence[tuple[int, int]]) -> float:
    """An upper bound on the sum of a product of weights outside the ranges, over its sum inside."""
    if not weights:
        return math.inf
    whole = Interval(1.0)
    for axis, ends in zip(weights, ranges, strict=True):
        whole = whole * (1 + Interval(0.0, axis.outside(*ends)))
    return float((whole - 1).hi) if whole.defined else math.inf
