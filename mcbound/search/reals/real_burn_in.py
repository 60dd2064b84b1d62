"""Witnesses for the distance from a point or a density on the reals."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.real_chain import RealChain
from mcbound.search.reals.drift_boxes import SECONDS_AN_OPERATION
from mcbound.search.reals.stepping_cells import stepping_cells
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve
from mcbound.theorems.reals import density_burn_in, point_burn_in, stepped_burn_in
from mcbound.theorems.reals.one_step import Cut
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_CUTS = {1: (Cut(16_384, 16_384), Cut(4096, 512), Cut(1024, 128)), 2: (Cut(256, 256), Cut(256, 64), Cut(128, 32))}
_SECONDS = 0.3
_START_CELLS = {1: 4000, 2: 30_000}
_TARGET_CELLS = 1000
_RESTS = np.append(0.5 ** np.arange(2, 42, 1.5), 0.0)
_STEPPED_CELLS = (400, 1200, 3600)
_PRODUCTS = 1.5e9
"""The most entries of the matrix on cells, times steps, for one try."""
_FEW_STEPS, _MOST_STEPS = 100, 1000


def finest_cut(chain: RealChain) -> Cut:
    """Return the finest cut of a step from one box that takes little time."""
    cuts = _CUTS[len(chain.space)]
    return next((cut for cut in cuts if SECONDS_AN_OPERATION * cut.operations(chain) < _SECONDS), cuts[-1])


def point_witness(chain: PartitionedChain) -> point_burn_in.Witness:
    """Return the witness for the distance from a point."""
    return point_burn_in.Witness(finest_cut(chain), chain.partition.cover(_TARGET_CELLS))


def from_point(chain: PartitionedChain, start: Boxes) -> Callable[[Decay], Curve]:
    """Return the bound on the distance from a point of this box, as a function of the bound on beta."""
    witness = point_witness(chain)
    return partial(point_burn_in.verify, chain, chain.partition.valid, start, witness=witness)


def from_density(chain: PartitionedChain, start: MassPartition) -> Callable[[Decay], Curve]:
    """Return the same from a density. Its cells are cut finer, and most where they hold most."""
    size, light = len(chain.space), start.depths > 30
    count, weights = min(_START_CELLS[size], 10_000_000 // chain.target.size), np.exp(-start.depths[~light] / 3)
    pieces = np.ceil((count * weights / weights.sum()) ** (1 / size))
    boxes = Boxes.join(start.cells.boxes[light], start.cells.boxes[~light].split(pieces[:, None])[0])
    witness = density_burn_in.Witness(Cover(boxes, start.radius), chain.partition.cover(_TARGET_CELLS), _RESTS)
    return partial(density_burn_in.verify, chain, (chain.partition.valid, start.valid), start.density, witness=witness)


class SteppedSearch:
    """Steps the law of a chain on a line over finer and finer cells, while a mixing time's bound is loose."""

    def __init__(
        self, chain: PartitionedChain, start: Boxes | MassPartition, decay: Decay, least: Fraction, job: Job
    ) -> None:
        self.chain, self.start, self.job, self.least = chain, start, job, float(least)
        self.decay = decay if decay.proved else Decay()
        self.found: list[Curve] = []
        self._untried = [count for count in _STEPPED_CELLS if count * chain.target.size < 1e7 * job.effort]

    def tighten(self, epsilon: Fraction, known: float, truth: float | None) -> None:
        """Try to better the bound `known` on a mixing time. The estimate `truth` only says how long to try."""
        self._refine(epsilon, known, truth)
        least = min((curve.distance(2**40) for curve in self.found if curve.argument.proved), default=1.0)
        if known == math.inf and float(epsilon) == self.least <= least < 1:
            self.job.note(
                f"The steps to TV < {self.least:g} are not proved: with no proved rate, the bound on the distance "
                f"stopped falling at {least:.2g}."
            )

    def _refine(self, epsilon: Fraction, known: float, truth: float | None) -> None:
        chain = self.chain
        while self._untried:
            count, effort = self._untried[0], self.job.effort
            steps = int(effort * min(_MOST_STEPS, _PRODUCTS / count**2))
            if (truth or 0.0) > steps or not self._may_gain(epsilon, known, truth):
                return
            if truth is not None and self.decay.rate > 0:
                # By then the gap does better than further steps would.
                steps = min(steps, max(math.ceil(1.5 * truth), _FEW_STEPS))
            del self._untried[0]
            if cells := stepping_cells(chain, self.start, count, self.least):
                witness = stepped_burn_in.Witness(*cells, steps, self.least / 20)
                self.found.append(
                    stepped_burn_in.verify(chain, chain.partition.valid, self._start, self.decay, witness)
                )

    def _may_gain(self, epsilon: Fraction, known: float, truth: float | None) -> bool:
        """Finer cells cost nine times as much and lose a third as much, so they must be needed and show promise."""
        if not self.found:
            return truth is None or known > truth
        times = [curve.mixing_time(epsilon, self.chain.continuous_time) for curve in self.found]
        best = min([known, *(time for time in times if time is not None)])
        goal = math.ceil(2 * truth + 3) if truth is not None else _MOST_STEPS
        if best <= goal:
            return False
        if self.decay.rate > 0:
            return self._untried[0] < _STEPPED_CELLS[-1] or times[-1] == best < known / 4
        return self.found[-1].distance(goal) < min(3 * float(epsilon), 0.9)

    @property
    def _start(self) -> Boxes | stepped_burn_in.DensityStart:
        if isinstance(start := self.start, Boxes):
            return start
        return stepped_burn_in.DensityStart(start.density, start.valid, start.cover(_TARGET_CELLS))
