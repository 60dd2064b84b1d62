"""An independence sampler's importance weight, target/proposal, and where it is greatest, by branch and bound."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import meet
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells, LogDensity
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.space_ends import Horizon, enclose_far, plain
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Formula

_TOLERANCE = {1: 1e-7, 2: 1e-4}
_ROUNDS, _BATCH = 24, 200


@dataclass(frozen=True, eq=False)
class Weight:
    """The weight of two densities as they are written, with neither normalised."""

    target: MassPartition
    proposal: MassPartition

    @cached_property
    def density(self) -> LogDensity:
        """The weight, in forms of which some stay finite where both densities vanish.

        So a high value counts only where the target is shown to be positive.
        """
        # Where `where` fails the target is 0, so the proposal needs no regard to it.
        h, g = self.target.density, replace(self.proposal.density, where=None)
        short = plain(h.bare) - plain(g.log)
        log = meet(h.log - g.log, short, cancel(short) if h.size < 300 else short)
        return LogDensity(h.space, Density(Formula(log, ""), True), "target/proposal", Formula(h.support, ""))

    @property
    def cells(self) -> Cells:
        """Cells that are finest where the weight may be greatest."""
        return self._search[0]

    @property
    def supremum(self) -> Interval:
        """From a level that the log weight exceeds on a whole cell, to one that it exceeds nowhere."""
        cells, far = self._search
        top = cells[np.argsort(-cells.level.lo)[:_BATCH]]
        solid = self.target.density.on(top.boxes).mass.lo > -math.inf
        return Interval(top.level.lo[solid].max(initial=-math.inf), max(far, cells.level.hi.max()))

    @cached_property
    @np.errstate(all="ignore")
    def _search(self) -> tuple[Cells, float]:
        """The cells, and a bound on the log weight beyond them."""
        weight, size = self.density, len(self.density.space)
        cells, far = self._out_to_the_horizon(weight.on(self.target.cells.boxes))
        for _ in range(_ROUNDS):
            open_ = cells.level.hi > cells.level.lo.max() + _TOLERANCE[size]
            if not len(rows := np.flatnonzero(open_ & (cells.boxes.most_pieces >= 2).any(axis=1))):
                break
            chosen = np.isin(np.arange(len(cells)), rows[np.argsort(-cells.level.hi[rows])[:_BATCH]])
            cells = cells[~chosen] + weight.on(cells.boxes[chosen].split(8 // size)[0])
        return cells, far

    def _out_to_the_horizon(self, cells: Cells) -> tuple[Cells, float]:
        """The cells, with more out to a radius past which the weight is low, and a bound on its log there."""
        weight, space, horizon = self.density, self.density.space, Horizon(self.density.space)
        if not space.unbounded.any():
            return cells, -math.inf
        radii, directions = self.target.radius * 2.0 ** np.array([0, 8, 32]), horizon.directions(256)
        found = enclose_far(horizon.chart(weight.log), radii[:, None] / 2, space.ranges(directions.lo, directions.hi))
        tops = np.fmin(found.hi, math.inf).max(axis=1)
        reach = min([*np.flatnonzero(tops <= cells.level.lo.max()), len(radii) - 1])
        inner = 2.0 ** np.arange(math.log2(radii[0]), math.log2(radii[reach]), 2)
        shells = Boxes.join(cells.boxes[:0], *(horizon.shell(r, 4 * r) for r in inner))
        return cells + weight.on(shells), float(tops[reach])
