"""Bisect boxes until Taylor's theorem shows the drift to reach a goal, in the proposal's units about the mode.

Boxes are halved in asinh((x - mode) / scale). So they grow with their distance from the mode along each axis, and one
that touches an end of a range does not reach across the mass.
"""

import math

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.space_ends import PolarChart
from mcbound.numerics.arrays import Floats, Ints
from mcbound.search.reals.drift_boxes import BoundedBoxes, FarDrift, far_drift
from mcbound.theorems.reals.one_step import Cut
from mcbound.theorems.reals.outer_drift import Drift
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

COARSE, FINE = Cut(16, 0), Cut(56, 0)
_COARSE_LOSS = 0.2
"""About the most drift that the coarse cut misses."""
_BOXES, _FAR_BOXES, _BATCH = 36_000, 3000, 400
_FINEST = 0.004
"""The least side that is halved, in those units."""


def bisect_for_drift(chain: PartitionedChain, drift: Drift, boxes: Boxes, goal: float, budget: float) -> BoundedBoxes:
    """Return pieces that tile the boxes. Those that fall short of the goal are halved, the worst first."""
    mode, scales = chain.partition.mode, chain.steps.spreads

    def bounded(some: Boxes, owners: Ints) -> BoundedBoxes:
        thetas = drift.on(some, COARSE)
        again = (thetas < goal) & ((thetas > max(goal - _COARSE_LOSS, -0.05)) | (some.widths < scales / 8).all(axis=1))
        thetas[again] = drift.on(some[again], FINE)
        return BoundedBoxes(some, np.where(again[:, None], FINE, COARSE), thetas, owners)

    found = bounded(boxes, np.arange(len(boxes)))
    while budget > 0:
        lo, hi = (np.arcsinh((ends - mode) / scales) for ends in (found.boxes.lo, found.boxes.hi))
        middles = mode + scales * np.sinh(lo / 2 + hi / 2)
        sides = np.where((found.boxes.lo < middles) & (middles < found.boxes.hi), hi - lo, 0.0)
        rows = np.flatnonzero((found.thetas < goal) & (sides.max(axis=1) > _FINEST))
        if not len(rows):
            break
        # Boxes that are nearly good enough wait, or they would use up the budget.
        rows = rows[found.thetas[rows] < max(found.thetas[rows].min(), 0.0) + goal / 3]
        rows = rows[np.argsort(found.thetas[rows], kind="stable")[:_BATCH]]
        halves = _halves(found.boxes[rows], middles[rows], sides[rows].argmax(axis=1))
        new = bounded(halves, np.tile(found.owners[rows], 2))
        found = found[~np.isin(np.arange(len(lo)), rows)] + new
        budget -= 150 + len(halves) + 6 * np.count_nonzero(new.cuts[:, 0] == FINE.pieces)
    return found


def _halves(boxes: Boxes, middles: Floats, axes: Ints) -> Boxes:
    cut = np.arange(middles.shape[1]) == axes[:, None]
    return Boxes.join(
        Boxes(boxes.lo, np.where(cut, middles, boxes.hi)), Boxes(np.where(cut, middles, boxes.lo), boxes.hi)
    )


def near_drift(chain: PartitionedChain, drift: Drift, boxes: Boxes, goal: float, job: Job) -> BoundedBoxes:
    """Return pieces of bounded boxes, with the drift on each."""
    return bisect_for_drift(chain, drift, boxes, goal, _BOXES * job.effort)


def tail_drift(chain: PartitionedChain, drift: Drift, goal: float, job: Job) -> FarDrift:
    """Return the drift past the target's partition: on unbounded boxes, or else along directions."""
    polar, radius = PolarChart(chain.space), chain.partition.radius
    if not chain.space.unbounded.any():
        return far_drift(drift, radius, goal, job)
    outer = radius * 4.0 ** max(6, math.ceil(math.log(4096 * chain.steps.spreads.max() / radius, 4)))
    ends = bisect_for_drift(chain, drift, polar.shell(outer, math.inf), goal, _FAR_BOXES)
    none = ends[:0]
    found = FarDrift(ends, math.inf, none)
    if ends.least < goal:
        along = far_drift(drift, outer, goal, job, (0,))
        found = along if along.least > ends.least else found
    if not found.least > 0:
        return found
    shells = near_drift(chain, drift, polar.shells(radius, outer), min(goal, found.least), job)
    return FarDrift(found.shells + shells, found.radius, found.directions)
