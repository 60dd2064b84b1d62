"""Proposals y = m(x) + scale * z, where each coordinate of z is standard normal or uniform on [-1, 1]."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from mcbound.enclosure.enclose import Encloser, enclose
from mcbound.formula.calculus import derivative
from mcbound.formula.exact import intervals
from mcbound.formula.expr import Expr, var
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Formula

SLACK = 45 * EPS
"""A relative error for a log density of the proposal. The few operations in one need less than LIBM + 8 EPS."""


@dataclass(frozen=True, eq=False)
class Steps(ABC):
    """A proposal y = m(x) + scale * z. Without `means`, m(x) is x."""

    space: Space
    written: tuple[Formula, ...]
    """The scales."""
    means: tuple[Formula, ...] | None = None

    variance: ClassVar[float]
    """Of each z."""
    log_height: ClassVar[Interval]
    """Of z's density at 0."""

    @abstractmethod
    def log_shape(self, z: Floats) -> Floats:
        """Return the log of z's density over that at 0."""

    @abstractmethod
    def pieces(self, count: int) -> tuple[Floats, Interval, float]:
        """Return the edges of so many ranges of z, the chance of each, and a bound on the chance of none."""

    @cached_property
    def scales(self) -> Interval:
        """The scale on each axis."""
        return intervals(scale.expr for scale in self.written)

    @cached_property
    def spreads(self) -> Floats:
        """Each coordinate's standard deviation."""
        return np.asarray(self.scales.mid * math.sqrt(self.variance))

    @cached_property
    def log_peak(self) -> Interval:
        """The log of the greatest value of the proposal's density."""
        return (self.log_height - self.scales.log()).sum()

    @cached_property
    def mean_formulas(self) -> list[Expr]:
        """The formula m on each axis."""
        return [mean.expr for mean in self.means] if self.means else [var(name) for name in self.space.names]

    def mean_boxes(self, boxes: Boxes) -> Boxes:
        """Return boxes that hold the means from these boxes; unbounded where a mean may be undefined."""
        if not self.means:
            return boxes
        over, centres = Encloser(self.space.ranges(boxes.lo, boxes.hi)), boxes.centres
        lo, hi = np.empty((2, *centres.shape))
        for k, mean in enumerate(self.mean_formulas):
            sloped = enclose(mean, self.space.ranges(centres, centres)).only(over(mean).defined)
            for j, name in enumerate(self.space.names):
                sloped = sloped + over(derivative(mean, name)) * (over.values[name] - centres[:, j])
            found = iv.meet(over(mean), sloped)
            lo[:, k], hi[:, k] = np.fmax(found.lo, -np.inf), np.fmin(found.hi, np.inf)
        return Boxes(lo, hi)

    @np.errstate(all="ignore")
    def log_least(self, means: Boxes, to: Boxes) -> Floats:
        """Return a lower bound on log q, from each box of means to each box."""
        total = np.full((len(means), len(to)), self.log_peak.lo - SLACK * abs(self.log_peak.lo))
        for k, scale in enumerate(self.scales.lo):
            farthest = np.maximum(to.hi[:, k] - means.lo[:, k, None], means.hi[:, k, None] - to.lo[:, k])
            total += self.log_shape(farthest * ((1 + SLACK) / scale))
        return total

    @np.errstate(all="ignore")
    def log_most(self, means: Boxes, to: Boxes) -> Floats:
        """Return an upper bound on log q, from each box of means to each box."""
        total = np.full((len(means), len(to)), self.log_peak.hi + SLACK * abs(self.log_peak.hi))
        for k, scale in enumerate(self.scales.hi):
            nearest = np.maximum(to.lo[:, k] - means.hi[:, k, None], means.lo[:, k, None] - to.hi[:, k])
            total += self.log_shape(np.maximum(nearest, 0.0) * ((1 - SLACK) / scale))
        return total

    @cached_property
    def _table(self) -> tuple[Floats, Floats, float]:
        edges, chances, rest = self.pieces(2048)
        return edges, np.append(0.0, np.cumsum(chances.hi)), rest

    @np.errstate(all="ignore")
    def chance_most(self, means: Boxes, to: Boxes) -> Floats:
        """Return an upper bound on the chance of proposing within each box, from each box of means."""
        edges, below, rest = self._table
        total = np.ones((len(means), len(to)))
        for k in range(len(self.space)):
            ends = to.lo[:, k] - means.hi[:, k, None], to.hi[:, k] - means.lo[:, k, None]
            # Mirrored into the lower half, where the sums are small and so keep their digits.
            lo, hi = np.minimum(ends[0], -ends[1]), np.minimum(ends[1], -ends[0])
            # The edges are at most 9 in size, so 1e-9 covers the rounding of a quotient near one.
            first = np.searchsorted(edges[1:], lo / self.scales.mid[k] - 1e-9)
            last = np.searchsorted(edges[:-1], hi / self.scales.mid[k] + 1e-9)
            # Each of the two running sums errs by less than len(below) EPS/2 of the greater.
            total *= np.minimum(below[last] * (1 + 4 * len(below) * EPS) - below[first] + rest, 1.0)
        return total


class NormalSteps(Steps):
    """A proposal in which z is standard normal."""

    variance = 1.0
    log_height = Interval.around(-math.log(2 * math.pi) / 2, SLACK)

    def log_shape(self, z: Floats) -> Floats:
        """Return -z^2/2."""
        return z * z * -0.5

    def pieces(self, count: int) -> tuple[Floats, Interval, float]:
        """Return ranges that are finest near 0. Mills' ratio bounds the chance of none, with a fifth to spare."""
        reach = 5.3 if count < 100 else 9.0
        edges = reach * np.sinh(np.linspace(-2, 2, count + 1)) / math.sinh(2)
        half, middle = (Interval(edges[1:]) - edges[:-1]) / 2.0, (Interval(edges[1:]) + edges[:-1]) / 2.0
        # Over its value at the middle m, the density at m + t averages between e^(-t^2/2) and cosh(m t).
        shape = Interval(-(half**2 / 2.0).hi, ((middle * half) ** 2 / 2.0).hi) - middle**2 / 2.0
        return edges, 2.0 * half * (shape + self.log_height).exp(), math.exp(-(reach**2) / 2) / reach


class UniformSteps(Steps):
    """A proposal in which z is uniform on [-1, 1]."""

    variance = 1 / 3
    log_height = Interval.around(-math.log(2), SLACK)

    def log_shape(self, z: Floats) -> Floats:
        """Return 0 on [-1, 1], and -inf elsewhere."""
        return np.where(np.abs(z) <= 1, 0.0, -np.inf)

    def pieces(self, count: int) -> tuple[Floats, Interval, float]:
        """Return equal ranges."""
        edges = np.linspace(-1.0, 1.0, count + 1)
        return edges, (Interval(edges[1:]) - edges[:-1]) / 2.0, 0.0
