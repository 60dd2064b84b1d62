"""Positive weights along one axis: where their mass lies, and how much of it any window leaves out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.extent import FARTHEST
from mcbound.enclosure.points import Logs
from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import Box
from mcbound.enclosure.series import FAR_STARTS, Series, series_of
from mcbound.enclosure.thresholds import thresholds
from mcbound.formula.expr import substitute, var
from mcbound.models.countable.region import box_of, density_factors, is_box, is_positive
from mcbound.models.finite_chain import States
from mcbound.models.state_values import Sites
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Lattice

LONGEST = 1 << 22
"""States in the widest window."""


def sites_on(name: str, first: int, last: int) -> Sites:
    return Sites(States((name,), np.arange(first, last + 1)[:, None]))


class AxisWeights(ABC):
    """Everything is written for the upper tail. The lower tail is the mirror image's upper one."""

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
    @abstractmethod
    def landmarks(self) -> set[int]:
        """Where a formula changes branch."""

    @property
    def name(self) -> str:
        return self.box.names[0]

    @property
    def low(self) -> float:
        return self.box.lo[0]

    @property
    def high(self) -> float:
        return self.box.hi[0]

    def edges_from(self, start: float) -> Box:
        """The lower ends of the edges from `start` up."""
        return ray(self.name, start, self.high - 1)

    @cached_property
    def upper_tail_converges(self) -> bool | None:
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
        return self._last(rising=False)

    @cached_property
    def modes(self) -> tuple[int, int]:
        """A range that holds every mode, or failing that the heaviest state among a few probed."""
        ends = [end for end in (-self.mirrored.last_mode, self.last_mode) if abs(end) < FARTHEST]
        if len(ends) < 2:
            middle = int(min(max(ends[0] if ends else 0, self.low), self.high))
            first, last = int(max(self.low, middle - 4096)), int(min(self.high, middle + 4096))
            ends.append(first + int(self.logs(first, last).values.argmax()))
        return int(min(ends)), int(max(ends))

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

    def margins(self, core: tuple[int, int], nats: float) -> tuple[int, int]:
        return self.mirrored.reach(-core[0], nats), self.reach(core[1], nats)

    def window(self, core: tuple[int, int], margins: tuple[float, float]) -> tuple[int, int]:
        return int(max(self.low, core[0] - math.ceil(margins[0]))), int(min(self.high, core[1] + math.ceil(margins[1])))

    def near_ends(self, first: int, last: int) -> tuple[int, int]:
        """A window taken on to a finite end that is not far off, which spares bounding a tail."""
        near = max(last - first, 3000)
        return int(self.low) if first - self.low <= near else first, int(
            self.high
        ) if self.high - last <= near else last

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
    return ray(box.names[0], -box.hi[0], -box.lo[0])


def mirror_density(density: Density, name: str) -> Density:
    return replace(density, formula=replace(density.formula, expr=substitute(density.formula.expr, {name: -var(name)})))


@dataclass(frozen=True, eq=False)
class DensityWeights(AxisWeights):
    density: Density
    box: Box

    def logs(self, first: int, last: int) -> Logs:
        return sites_on(self.name, first, last).logs(self.density)

    def series(self, start: float) -> Series:
        return series_of(self.density.formula.expr, self.density.is_log, self.edges_from(start))

    @cached_property
    def mirrored(self) -> "DensityWeights":
        return DensityWeights(mirror_density(self.density, self.name), mirror_box(self.box))

    @cached_property
    def landmarks(self) -> set[int]:
        return thresholds(self.density.formula.expr, self.box, 0)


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
