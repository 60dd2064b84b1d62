"""Bounds on a Metropolis step from every point of a cell into each other cell, for the chain with its `lazy`.

With target h and proposal q, a move from x to y has density f_x(y) = min(q(x, y), h(y) q(y, x) / h(x)).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.density import Cells
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, down, up

_DEEPEST = 700.0
_ROWS = 32
UNDERFLOW = 1e-300


@dataclass(frozen=True, eq=False)
class CellKernel:
    """A step from the first `inner` boxes of a cover that tiles the space. A move to any other point is an exit."""

    chain: RealChain
    cover: Cover
    inner: int

    @cached_property
    def _unscaled(self) -> Cells:
        return self.chain.target.on(self.cover.boxes)

    def scaled(self, logs: Interval) -> Interval:
        """Return logs of h or of its mass, on the scale that makes the total about 1. Each end is small or infinite."""
        found = logs - float(self._unscaled.total.lo)
        lo = np.where(found.lo >= -_DEEPEST, np.minimum(found.lo, _DEEPEST), -np.inf)
        return Interval(lo, np.where(found.hi <= _DEEPEST, np.maximum(found.hi, -_DEEPEST), np.inf))

    @cached_property
    def level(self) -> Interval:
        """The log of h on each box."""
        return self.scaled(self._unscaled.level)

    @cached_property
    def _log_mass(self) -> Interval:
        return self.scaled(self._unscaled.mass)

    @cached_property
    def _log_beyond(self) -> float:
        return float(self.scaled(Interval(-math.inf, log_mass_beyond(self.chain.target, self.cover.radius))).hi)

    @cached_property
    def mass(self) -> Interval:
        """The integral of h over each inner cell."""
        return self._log_mass[: self.inner].exp()

    @cached_property
    def outside(self) -> Interval:
        """Its integral over all the rest."""
        return self._log_mass[self.inner :].exp().sum() + Interval(-math.inf, self._log_beyond).exp()

    @property
    def error(self) -> float:
        """The relative error of an exponential here, and of a sum of products of them over the cells.

        Unless it underflows, its argument comes of at most 4 additions with results under 3,000 in size. They err by
        6,000 EPS in all, which leaves 2,000 EPS for `exp` and a few products.
        """
        return (8000 + 2 * len(self.cover.boxes)) * EPS

    @cached_property
    def _means(self) -> Boxes:
        return self.chain.steps.mean_boxes(self.cover.boxes)

    @cached_property
    def _log_volumes(self) -> Interval:
        boxes, clip = self.cover.boxes, self.chain.space.clip
        return Interval(Boxes(clip(boxes.lo), clip(boxes.hi)).log_volumes.lo, boxes.log_volumes.hi)

    def _proposals(self, boxes: Boxes, means: Boxes) -> tuple[Interval, Interval]:
        """Log q from these boxes to each of the cover's, and back."""
        steps, to = self.chain.steps, self.cover.boxes
        forth = Interval(steps.log_least(means, to), steps.log_most(means, to))
        if not steps.means:
            return forth, forth
        return forth, Interval(steps.log_least(self._means, boxes).T, steps.log_most(self._means, boxes).T)

    def _chances(self, least: Floats, most: Floats) -> Interval:
        """From bounds on logs without `lazy`. A tiny lower end is dropped, since subnormal floats are slow."""
        rate = Interval.of(self.chain.proposal_rate)
        lo = np.exp(np.where(least > -690.0, least, -np.inf)) * (rate.lo * (1 - self.error))
        return Interval(
            lo * (lo > UNDERFLOW), np.exp(np.maximum(most, -690.0)) * (rate.hi * (1 + self.error)) + UNDERFLOW
        )

    @np.errstate(all="ignore")
    def moves(self, boxes: Boxes, means: Boxes, level: Interval) -> tuple[Interval, Floats]:
        """Return from each box the chance of moving into each inner cell, and a bound on that of an exit."""
        (forth, back), to, mass, volumes = self._proposals(boxes, means), self.level, self._log_mass, self._log_volumes
        inward = back.lo - level.hi[:, None]
        # Either f or f/h is bounded over the cell: the first is sharp uphill, and the second downhill.
        least = np.fmax(
            np.minimum(forth.lo, inward + to.lo) + volumes.lo, np.minimum(forth.lo - to.hi, inward) + mass.lo
        )
        found = self._chances(least, np.fmin(forth.hi + volumes.hi, back.hi - level.lo[:, None] + mass.hi))
        far = (self.chain.steps.log_peak - level + self._log_beyond).exp().hi * (1 + self.error)
        exits = found.hi[:, self.inner :].sum(axis=1) + (far if self.chain.space.unbounded.any() else 0.0)
        return found[:, : self.inner], np.fmin(exits, 1.0)

    @np.errstate(all="ignore")
    def first_move(self, start: Boxes, level: Interval) -> Interval:
        """Return f_x(y)/h(y) on each inner cell, for every x in one box."""
        forth, back = (q[0] for q in self._proposals(start, self.chain.steps.mean_boxes(start)))
        least = np.minimum(forth.lo - self.level.hi, back.lo - level.hi)
        return self._chances(least, np.fmin(forth.hi - self.level.lo, back.hi - level.lo))[: self.inner]

    @cached_property
    def step(self) -> tuple[Interval, Floats]:
        """The chance of ending in each inner cell from each, holding included, and a bound on the chance of an exit."""
        size, boxes = self.inner, self.cover.boxes
        lo, hi, exits = np.empty((size, size)), np.empty((size, size)), np.empty(size)
        for first in range(0, size, _ROWS):
            rows = slice(first, min(first + _ROWS, size))
            found, exits[rows] = self.moves(boxes[rows], self._means[rows], self.level[rows])
            lo[rows], hi[rows] = found.lo, found.hi
        for ends in (lo, hi):
            np.fill_diagonal(ends, 0.0)
        stays = self.holding(Interval(lo, hi), exits)
        np.fill_diagonal(lo, stays.lo)
        np.fill_diagonal(hi, stays.hi)
        return Interval(lo, hi), exits

    def holding(self, moves: Interval, exits: Floats) -> Interval:
        """Return the chance of none of these moves, and no exit. It is widened by `error`, like the moves."""
        least, most = 1.0 - up(moves.hi.sum(axis=1) + exits), 1.0 - moves.lo.sum(axis=1)
        return Interval(np.maximum(down(least, self.error), 0.0), up(most, self.error))
