"""Witnesses for the distance from a point or a density on the reals."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.real_chain import RealChain
from mcbound.search.reals.drift_boxes import SECONDS_AN_OPERATION
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve
from mcbound.theorems.reals import density_burn_in, point_burn_in
from mcbound.theorems.reals.one_step import Cut
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_CUTS = {1: (Cut(16_384, 16_384), Cut(4096, 512), Cut(1024, 128)), 2: (Cut(256, 256), Cut(256, 64), Cut(128, 32))}
_SECONDS = 0.3
_START_CELLS = {1: 4000, 2: 30_000}
_TARGET_CELLS = 1000
_RESTS = np.append(0.5 ** np.arange(2, 42, 1.5), 0.0)


def finest_cut(chain: RealChain) -> Cut:
    """Return the finest cut of a step from one box that takes little time."""
    cuts = _CUTS[len(chain.space)]
    return next((cut for cut in cuts if SECONDS_AN_OPERATION * cut.operations(chain) < _SECONDS), cuts[-1])


def from_point(chain: PartitionedChain, start: Boxes) -> Callable[[Decay], Curve]:
    """Return the bound on the distance from a point of this box, as a function of the bound on beta."""
    witness = point_burn_in.Witness(finest_cut(chain), chain.partition.cover(_TARGET_CELLS))
    return partial(point_burn_in.verify, chain, chain.partition.valid, start, witness=witness)


def from_density(chain: PartitionedChain, start: MassPartition) -> Callable[[Decay], Curve]:
    """Return the same from a density. Its cells are cut finer, and most where they hold most."""
    size, light = len(chain.space), start.depths > 30
    count, weights = min(_START_CELLS[size], 10_000_000 // chain.target.size), np.exp(-start.depths[~light] / 3)
    pieces = np.ceil((count * weights / weights.sum()) ** (1 / size))
    boxes = Boxes.join(start.cells.boxes[light], start.cells.boxes[~light].split(pieces[:, None])[0])
    witness = density_burn_in.Witness(Cover(boxes, start.radius), chain.partition.cover(_TARGET_CELLS), _RESTS)
    return partial(density_burn_in.verify, chain, (chain.partition.valid, start.valid), start.density, witness=witness)
