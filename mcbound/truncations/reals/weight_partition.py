"""Find where an independence sampler's importance weight is greatest, by branch and bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.enclosure.branch_and_bound import branch_and_bound
from mcbound.models.reals.density import Cells, LogDensity
from mcbound.models.reals.importance_weight import importance_weight, log_weight_beyond
from mcbound.models.reals.space_ends import PolarChart
from mcbound.numerics.arrays import Ints
from mcbound.truncations.reals.mass_partition import MassPartition

_TOLERANCE = {1: 1e-7, 2: 1e-4}
_ROUNDS, _BATCH = 24, 200


@dataclass(frozen=True, eq=False)
class WeightPartition:
    """The weight target/proposal, on cells that are finest where it may be greatest."""

    target: MassPartition
    proposal: MassPartition

    @property
    def density(self) -> LogDensity:
        """The weight."""
        return importance_weight(self.target.density, self.proposal.density)

    @cached_property
    def radius(self) -> float:
        """A radius past which the weight is lower than on some cell, or else the last one tried."""
        for radius in (self.target.radius * 2.0**octaves for octaves in (0, 8, 32)):
            if log_weight_beyond(self.density, radius) <= self._inner.level.lo.max():
                break
        return radius

    @cached_property
    def _inner(self) -> Cells:
        return self.density.on(self.target.cells.boxes)

    @cached_property
    @np.errstate(all="ignore")
    def cells(self) -> Cells:
        """Cells that cover the space out to `radius`."""
        weight, size = self.density, len(self.density.space)

        def highest(cells: Cells) -> Ints:
            unsettled = cells.level.hi > cells.level.lo.max() + _TOLERANCE[size]
            rows = np.flatnonzero(unsettled & (cells.boxes.most_pieces >= 2).any(axis=1))
            return np.sort(rows[np.argsort(-cells.level.hi[rows])[:_BATCH]])

        first = self._inner + weight.on(PolarChart(weight.space).shells(self.target.radius, self.radius))
        return branch_and_bound(first, highest, lambda cells: weight.on(cells.boxes.split(8 // size)[0]), _ROUNDS)
