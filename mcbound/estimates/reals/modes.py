"""Where the log target is level or nearly so beyond its bulk: modes, shelves and valleys, by branch and bound."""

import math
from functools import partial

import numpy as np

from mcbound.enclosure.sums import SumEncloser
from mcbound.estimates.reals.far_points import directions
from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.space_ends import PolarChart, ends_of
from mcbound.numerics.arrays import Bools, Floats
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

BULK = {1: 60.0, 2: 11.0}
"""By dimension: the depth down to which the usual grids can be trusted to see a slow place."""

_FARTHEST = 100
"""The search ends at 2 to this power."""
_ROUNDS = {1: 40, 2: 24}


@np.errstate(all="ignore")
def level_points(chain: PartitionedChain, limits: Floats) -> Boxes:
    """Return boxes beyond the bulk in which each slope of the log target may be within its limit, finest first."""
    target, size = chain.target, len(chain.space)
    fresh, found, batch = _outskirts(chain.partition), [], min(48, max(4, 20_000 // target.size))
    waiting, scores = fresh[:0], np.empty((3, 0))
    for _ in range(_ROUNDS[size]):
        gentlest, steepest = _slopes(chain, fresh)
        found.append(fresh[np.flatnonzero(gentle := (gentlest <= limits).all(axis=1))])
        loose = (steepest > 2 * limits).any(axis=1) | (gentlest == 0).all(axis=1)
        loose &= ((steepest * fresh.widths).sum(axis=1) > 1e-3) & (fresh.most_pieces >= 2).any(axis=1)
        fresh = fresh[np.flatnonzero(gentle & loose)]
        waiting, scores = Boxes.join(waiting, fresh), np.hstack([scores, _promise(chain, fresh)])
        if not len(waiting):
            break
        chosen = np.isin(np.arange(len(waiting)), np.argsort(-scores)[:, :batch])
        fresh, waiting, scores = waiting[chosen].split(8 // size)[0], waiting[~chosen], scores[:, ~chosen]
    boxes = Boxes.join(_summits(chain) if len(waiting) else waiting, *found[::-1])
    levels = log_at(target, boxes.centres)
    return boxes[(levels > -math.inf) & (levels < log_at(target, chain.partition.mode) - BULK[size] / 2)]


def _summits(chain: PartitionedChain) -> Boxes:
    """Tiny boxes at the modes that a compass search reaches from all around the bulk. Walls do not slow it."""
    at, size = partial(log_at, chain.target), len(chain.space)
    radii = 2.0 ** np.arange(0, 40, min(1 + chain.target.size // 100, 8))[:, None, None]
    offsets = (radii * directions(size) * chain.partition.strips.hull().widths).reshape(-1, size)
    points, reach = chain.space.clip(chain.partition.mode + offsets), np.abs(offsets).max(axis=1, keepdims=True) / 8
    pattern, rows = product([np.array([0.0, -1.0, 1.0])] * size), np.arange(len(points))
    for _ in range(160):
        trials = points[:, None] + reach[:, None] * pattern
        best = at(trials).argmax(axis=1)
        points, reach = trials[rows, best], reach / np.where(best == 0, 2, 1)[:, None]
    reach = np.maximum(reach, 16 * np.spacing(np.abs(points)))
    return Boxes(points - reach, points + reach)


def _promise(chain: PartitionedChain, boxes: Boxes) -> Floats:
    """Three scores, each of which gets a share of the cuts, so that a wall or a valley cannot starve a mode.

    They are how many times deeper a box's middle is than its top may be, how far the middle stands above the
    corners, and how high it is.
    """
    target, mode = chain.target, log_at(chain.target, chain.partition.mode)
    middles, corners = log_at(target, boxes.centres), log_at(target, np.array([boxes.lo, boxes.hi]))
    tops = SumEncloser(chain.space.ranges(boxes.lo, boxes.hi))(target.log).broadcast(len(boxes)).hi
    seen = np.maximum(middles, corners.max(axis=0))
    scores = [(mode - seen) / np.fmax(mode - tops, 1.0), middles - corners.mean(axis=0), middles]
    return np.nan_to_num(scores, nan=-math.inf, posinf=0.0)


def _outskirts(found: MassPartition) -> Boxes:
    space, cells = found.density.space, found.cells
    light = ~cells.empty & ((found.depths > BULK[len(space)] - 3) | (cells.mass.hi == math.inf))
    radii = 2.0 ** np.arange(math.log2(found.radius), _FARTHEST if space.unbounded.any() else 0, 2)
    return Boxes.join(cells.boxes[light], *(PolarChart(space).shell(r, 4 * r) for r in radii))


def _slopes(chain: PartitionedChain, boxes: Boxes) -> tuple[Floats, Floats]:
    """Bounds on the size of each slope. A climb that ends at an end of the space is a mode, so it counts as level."""
    over = SumEncloser(chain.space.ranges(boxes.lo, boxes.hi))
    slopes = [over(slope).broadcast(len(boxes)) for slope in chain.target.slopes]
    gentlest = np.array([np.fmax(np.fmax(slope.lo, -slope.hi), 0.0) for slope in slopes]).T
    steepest = np.array([np.fmin(np.maximum(-slope.lo, slope.hi), math.inf) for slope in slopes]).T
    for end in ends_of(chain.space):
        outward = slopes[end.axis].hi if end.side > 0 else -slopes[end.axis].lo
        gentlest[end.touches(boxes) & (outward > 0), end.axis] = 0.0
    gentlest[over(chain.target.support).broadcast(len(boxes)).hi == 0] = math.inf
    return gentlest, steepest


def is_peak(chain: PartitionedChain, points: Floats, reach: Floats, most: float = math.inf) -> Bools:
    """Return whether, at this distance along every axis, the target is 0 or its log is lower by 0 to `most`."""
    offsets = np.vstack([np.eye(points.shape[1]), -np.eye(points.shape[1])])
    falls = log_at(chain.target, points) - log_at(chain.target, points + offsets[:, None] * reach)
    return np.asarray(((falls == math.inf) | ((falls >= 0) & (falls <= most))).all(axis=0))
