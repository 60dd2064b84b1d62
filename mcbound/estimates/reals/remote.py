"""Slow places beyond the bulk of the target: a mode is as hard to leave however little mass it holds.

Around each point far out at which the log target is level or nearly so, the chain is killed when it leaves a
small box. Since the box holds next to no mass, the gap is at most the rate at which that happens, the box's
Dirichlet eigenvalue.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import brentq

from mcbound.estimates.reals.essential import edge_at_slope
from mcbound.estimates.reals.modes import is_peak, level_points
from mcbound.formula.expr import const
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import RealAxis
from mcbound.truncations.reals.grid import RealGrid
from mcbound.truncations.reals.mass_partition import DEPTH, MassPartition, partition_mass
from mcbound.truncations.reals.partitioned_chain import PartitionedChain
from mcbound.truncations.reals.quadrature import in_blocks, leaving, likely_drift

RESOLUTION = {1: 1e-12, 2: 1e-6}
"""By dimension: a rate of escape may be too low by this much."""

_CELLS = {1: 160, 2: 16}
_PIECES = {1: 128, 2: 12}
_TRIALS = 6


@dataclass(frozen=True, eq=False)
class SlowPlace:
    """A point far out, and the rate at which the chain escapes from around it; NaN if floats cannot step there."""

    point: Floats
    rate: float


@np.errstate(all="ignore")
def slow_places(chain: PartitionedChain, steps: Steps, gap: float) -> list[SlowPlace]:
    """Return the places beyond the bulk from which a walk escapes at a lower rate than `gap`, slowest first.

    With a `gap` of 0 they are the modes that it all but never leaves.
    """
    size = len(chain.space)
    points = level_points(chain, np.array([_slope_for(steps, k, 1.2 * gap) for k in range(size)])).centres
    stuck = (np.spacing(np.abs(points)) > steps.spreads / 1000).any(axis=1)
    if len(lost := points[stuck][is_peak(chain, points[stuck], np.abs(points[stuck]) / 1000 + steps.spreads)]):
        return [SlowPlace(lost[log_at(chain.target, lost).argmax()], math.nan)]
    points = points[~stuck]
    if steps.means:
        # The Hastings ratio cancels against the target's, and so loses the digits of a large log.
        points = points[np.abs(log_at(chain.target, points)) < 1e10]
    points = points[:: 1 + len(points) * chain.target.size // 200_000]
    drifts = likely_drift(chain, points, 0.5, _PIECES[size])
    points, found = points[np.argsort(drifts)[: np.count_nonzero(drifts < (0.98 * gap or -1e-6))]], []
    for _ in range(_TRIALS):
        if not len(points):
            break
        near, wide = (box_around(chain, points[0], change, change) for change in (4.0, 40.0))
        rates = [_escape_rate(chain, box) for box in (near, wide)]
        rate = min(*rates, float(leaving(chain, points[:1], [np.empty(0)] * size)[0]))
        found += [SlowPlace(points[0], rate)] * (rate < (0.98 * gap or 1e-6))
        points = points[((points < wide.lo) | (points > wide.hi)).any(axis=1)]
    return sorted(found, key=lambda place: place.rate)


def _slope_for(steps: Steps, axis: int, edge: float) -> float:
    """The slope of the log target on which a symmetric walk has this edge of its spectrum, or nearly the highest."""
    edge = min(edge, 0.45)
    return float(brentq(lambda slope: edge_at_slope(steps, axis, slope) - edge, 0.0, 1e3 / steps.spreads[axis]))


def box_around(chain: PartitionedChain, point: Floats, fall: float, rise: float) -> Boxes:
    """Return the box that reaches along each axis until the log target has fallen or risen by so much.

    It never rises more than half way to the target's mode, so it stays light.
    """
    level, reaches = log_at(chain.target, point), 2.0 ** np.arange(0, 130, 0.25)
    rise = min(rise, float(log_at(chain.target, chain.partition.mode) - level) / 2)
    corners = np.array([point, point])
    for end in ends_of(chain.space):
        trials = np.tile(point, (len(reaches), 1))
        trials[:, end.axis] += end.side * reaches * 1e3 * np.spacing(np.abs(point).max())
        changes = log_at(chain.target, trials) - level
        # The last trial may overshoot a fall, but not a rise, whose far side could outweigh the whole box.
        past = np.append(np.flatnonzero((changes[:-1] < -fall) | (changes[1:] > rise)), -1)
        corners[int(end.side > 0), end.axis] = trials[past[0], end.axis]
    corners = chain.space.clip(corners)
    return Boxes(corners[:1], corners[1:])


def _escape_rate(chain: PartitionedChain, box: Boxes) -> float:
    """The box's Dirichlet eigenvalue; inf if a grid cannot tell, or the box is not light."""
    size = len(chain.space)
    grid = RealGrid(chain, list(np.linspace(box.lo[0], box.hi[0], _CELLS[size] + 1).T), math.inf)
    assert isinstance(chain.moves, Steps)
    coarse = (box.widths[0] > _CELLS[size] * chain.moves.spreads).any()
    if not len(grid) or (coarse and chain.moves.means) or grid.log_total > chain.partition.cells.total.lo - 4:
        return math.inf
    exits = [
        (block.moves * ((block.points < box.lo) | (block.points > box.hi)).any(axis=2)).sum(axis=1)
        for block in in_blocks(chain, grid.boxes.centres, list(np.vstack([box.lo, box.hi]).T), _PIECES[size])
    ]
    rates = np.exp(grid.log_rates)
    matrix = np.diag(rates.sum(axis=1) + np.concatenate(exits)) - np.exp((grid.log_rates + grid.log_rates.T) / 2)
    alive = np.ones(len(grid), dtype=bool)
    if coarse:
        # No step from the middle of a wide cell leaves the box, so the outermost cells kill instead.
        low, high = grid.boxes.lo == box.lo, grid.boxes.hi == box.hi
        alive = ~((low & (box.lo > chain.space.low.hi)) | (high & (box.hi < chain.space.high.lo))).any(axis=1)
    if not alive.any():
        return math.inf
    return max(float(eigvalsh(matrix[np.ix_(alive, alive)], subset_by_index=(0, 0))[0]), 0.0)


@np.errstate(all="ignore")
def delay_from(chain: PartitionedChain, place: SlowPlace) -> float:
    """Return about the most that a slow place adds to the autocorrelation time of a function of size 1 there.

    That is its share of the mass times the wait to leave it. A wait too long to measure is judged by the valley
    on the way to the mode, along the best of the straight path and those that follow the axes.
    """
    point, mode, at = place.point, chain.partition.mode, partial(log_at, chain.target)
    corners = [point, *np.where(np.eye(len(point)), mode, point)]
    floor = max(at(np.linspace([point, corner], [corner, mode], 2000)).min() for corner in corners)
    wait = np.exp(at(point) - floor + at(point) - at(mode)) / np.maximum(place.rate, RESOLUTION[len(point)])
    return float(np.nan_to_num(wait, nan=math.inf, posinf=math.inf))


def partition_within(chain: PartitionedChain, box: Boxes) -> MassPartition:
    """Return the partition of the target's mass within a box, by which grids can reach and resolve it."""
    ends = zip(chain.space.names, box.lo[0].tolist(), box.hi[0].tolist(), strict=True)
    axes = tuple(RealAxis(name, const(Fraction(lo)), const(Fraction(hi))) for name, lo, hi in ends)
    return partition_mass(replace(chain.target, space=Space(axes)))


def basin(chain: PartitionedChain, place: SlowPlace) -> MassPartition:
    """Return the partition of the mass around a slow place, out to where the target climbs towards the bulk."""
    return partition_within(chain, box_around(chain, place.point, DEPTH[len(chain.space)], 1.0))
