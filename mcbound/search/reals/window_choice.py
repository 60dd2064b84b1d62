"""Choose the window: the least part of the target's partition outside which the chain drifts inward fast enough."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells
from mcbound.models.reals.pointwise import log_at
from mcbound.numerics.arrays import Bools, Floats
from mcbound.search.reals.drift_bisection import FINE, near_drift, tail_drift
from mcbound.search.reals.drift_boxes import BoundedBoxes, FarDrift, far_drift, refine_for_drift
from mcbound.theorems.reals.outer_drift import Drift, DriftBoxes, Lyapunov
from mcbound.theorems.reals.sharing import shared
from mcbound.truncations.reals.mass_partition import MassPartition
from mcbound.truncations.reals.partitioned_chain import PartitionedChain
from mcbound.truncations.reals.quadrature import likely_drift

_SHALLOW, _DEEP = {1: 14.0, 2: 7.0}, {1: 60.0, 2: 17.0}
"""The window holds every cell above the first depth, and those above the second that drift too little."""
_SNUG = {1: 11.0, 2: 7.0}
"""The depth of the range that a note suggests, where the drift stays open."""
_ENOUGH = {1: 1.0, 2: 0.85}
"""A share of the goal. In the plane a deeper window costs more than a weaker drift."""
_PROVABLE = 0.55
"""About the share of the true drift that intervals reach in the plane."""
_RIM = 2.0
"""Where the window may end, log h varies by about this much along a side of a cell."""
_LEAST_FALL, _MOST_FALL, _PRICE = 4.5, 14.0, 0.05
"""How far log h falls to the window's edge, and the share of the drift that one more unit must add."""
_ON_A_BOX = 0.9
"""About the share of the drift that Taylor's theorem shows at a point which it also shows on a small box."""
_SHORT = 100
"""The operations in a target that is cheap to enclose."""
_SHELL = {1: (24, 0.03, 32), 2: (400, 0.8, 3)}
"""So many cells just outside are cut until log h varies by this little on each, or into this many pieces a side."""
_COARSE_SHELL = (200, 1.5, 2)
"""Where Taylor's theorem gave the drift, it also bounds what moves out of the window cost."""


@dataclass(frozen=True, eq=False)
class Region:
    """The cells of the target's partition that make up the window, and what was found of the drift outside them."""

    chain: PartitionedChain
    drift: Drift
    within: Bools
    """For each cell of the partition."""
    near: BoundedBoxes
    """Pieces of the partition's cells."""
    far: FarDrift
    theta: float
    """The check will find at least this much drift."""
    failure: str
    """Why theta is not positive, if it is not."""

    @cached_property
    def inside(self) -> Cells:
        """The cells of the window."""
        return self.chain.partition.cells[self.within]

    @property
    def rest(self) -> Bools:
        """The other cells that may hold mass."""
        return ~self.within & ~self.chain.partition.cells.empty

    @cached_property
    @np.errstate(all="ignore")
    def outside(self) -> Boxes:
        """The boxes that are not inside, cut finer near the window."""
        cells = self.chain.partition.cells[~self.within]
        count, variation, most = (
            _COARSE_SHELL if self.near.cuts[:, 0].any() > self.near.cuts[:, 1].any() else _SHELL[len(self.chain.space)]
        )
        near = np.isin(np.arange(len(cells)), np.argsort(-cells.mass.hi)[:count]) & ~cells.empty
        counts = np.minimum(np.ceil(cells.variation[near] / variation), most)
        return Boxes.join(cells.boxes[~near], cells.boxes[near].split(counts)[0])

    @cached_property
    def drift_boxes(self) -> DriftBoxes:
        """The witness of the drift outside."""
        return self.far.witness(self.near[~self.within[self.near.owners]])

    def widened(self) -> "Region":
        """Return the region twice as deep, on a line. The drift outside it is no less."""
        cells, depths = self.chain.partition.cells, self.chain.partition.depths
        wanted = self.within | (self.rest & (depths < 2 * depths[self.rest].min()))
        return replace(self, within=_in_hull(cells, wanted))


def choose_region(chain: PartitionedChain, v: Lyapunov, goal: float, job: Job) -> Region:
    """Return the least window outside which the drift comes near the goal, or as near as it ever does."""
    job.stage("the drift in the tails")
    drift = shared(Drift, chain, v)
    if len(chain.space) == 1 or chain.steps.means or v.log is not None:
        return _region(chain, drift, goal, job)
    found = _by_bisection(_with_a_fine_rim(chain), drift, goal * _ENOUGH[2], job)
    # Taylor's theorem says nothing across a jump. The other enclosures do, but are dear for a long sum.
    if found.theta >= goal / 2 or found.far.directions.least <= 0 or chain.target.size > _SHORT * job.effort:
        return found
    return max(found, _region(chain, drift, 0.7 * goal, job), key=lambda region: region.theta)


@np.errstate(all="ignore")
def _with_a_fine_rim(chain: PartitionedChain) -> PartitionedChain:
    """The chain with smaller cells where the window may end, so that it holds little more than it must."""
    cells = chain.partition.cells
    counts = np.minimum(np.ceil(np.nan_to_num(cells.variation, posinf=0.0) / _RIM), 4)
    rim = (chain.partition.depths < _DEEP[2]) & (counts > 1).any(axis=1)
    finer = cells[~rim] + chain.target.on(cells.boxes[rim].split(counts[rim])[0]) if rim.any() else cells
    return replace(chain, partition=replace(chain.partition, cells=finer))


@np.errstate(all="ignore")
def _by_bisection(chain: PartitionedChain, drift: Drift, goal: float, job: Job) -> Region:
    """The window is where h is above a level, since each cell that is rough or deep costs the chain on cells dearly."""
    cells, far = chain.partition.cells, tail_drift(chain, drift, goal, job)
    falls = np.fmin(cells.level.lo.max() - log_at(chain.target, cells.boxes.centres), 1e300)
    # A cell that seems empty at its centre, or holds much mass on a low plain, goes by its mass.
    falls = np.where(cells.empty, math.nan, np.minimum(falls, chain.partition.depths + 4))
    near, goal = BoundedBoxes.untried(cells.boxes), min(goal, far.least)
    within = falls <= _LEAST_FALL
    if far.least == math.inf and np.nanmax(falls) <= _MOST_FALL:
        within = ~cells.empty
    elif goal > 0:
        rows = np.flatnonzero(~within & (falls < 200))
        rows = rows[np.argsort(falls[rows])][:: 1 + len(rows) // 600]
        hopes = _ON_A_BOX * drift.on(Boxes(cells.boxes.centres[rows], cells.boxes.centres[rows]), FINE)
        # Each unit of depth must pay for itself in drift.
        beyond = np.minimum(np.minimum.accumulate(np.append(hopes, goal)[::-1])[::-1], goal)
        edges = np.append(_LEAST_FALL, falls[rows])
        best = np.argmax(np.where(edges <= _MOST_FALL, beyond * np.exp(-_PRICE * edges), -math.inf))
        goal, within = beyond[best], falls <= edges[best]
        rows = np.flatnonzero(~within & ~cells.empty & (goal > 0))
        tried = near_drift(chain, drift, cells.boxes[rows], goal, job)
        near = replace(tried, owners=rows[tried.owners]) + near[~np.isin(np.arange(len(cells)), rows)]
    thetas = _least_by_cell(cells, near)
    attainable = min(goal, thetas[falls > _MOST_FALL].min(initial=math.inf))
    within |= (thetas < 0.95 * attainable) & (attainable > 0)
    return _judged(Region(chain, drift, within, near, far, 0.0, ""), thetas)


def _least_by_cell(cells: Cells, near: BoundedBoxes) -> Floats:
    thetas = np.full(len(cells), math.inf)
    np.minimum.at(thetas, near.owners, np.where(cells.empty[near.owners], math.inf, near.thetas))
    return thetas


def _judged(region: Region, thetas: Floats) -> Region:
    """The region with its theta, given the drift on each cell of the partition."""
    chain, outside = region.chain, np.where(region.within, math.inf, thetas)
    theta, failure = min(region.far.least, float(outside.min())), ""
    if not theta > 0:
        lightest = np.lexsort((chain.partition.depths, outside))[0]
        worst = chain.space.spell(chain.partition.cells.boxes.centres[lightest])
        place = f"near {worst}" if region.far.least > 0 and outside[lightest] > -math.inf else "far out"
        failure = f"no inward drift was shown {place}{_remedy(chain.partition)}"
    return replace(region, theta=theta, failure=failure)


@np.errstate(all="ignore")
def _region(chain: PartitionedChain, drift: Drift, goal: float, job: Job) -> Region:
    partition, size, goal = chain.partition, len(chain.space), goal * _ENOUGH[len(chain.space)]
    far = far_drift(drift, partition.radius, goal, job)
    # A cell without mass has no depth, so every comparison leaves it out.
    cells, depths = partition.cells, np.where(partition.cells.empty, math.nan, partition.depths)
    goal, shallow, deep = _aims(chain, drift, depths, goal, far.least)
    rows = np.argsort(-depths)[: np.count_nonzero(depths > shallow) * (goal > 0)]
    tried = refine_for_drift(drift, cells.boxes[rows], goal, job)
    near = replace(tried, owners=rows[tried.owners])
    near += BoundedBoxes.untried(cells.boxes)[~np.isin(np.arange(len(cells)), rows)]
    thetas = _least_by_cell(cells, near)
    attainable = min(goal, thetas[depths > deep].min(initial=math.inf))
    short = (thetas < 0.99 * attainable) & (attainable > 0)
    within = depths <= depths[short].max(initial=shallow)
    within = _in_hull(cells, within) if size == 1 else within
    return _judged(Region(chain, drift, within, near, far, 0.0, ""), thetas)


def _aims(chain: PartitionedChain, drift: Drift, depths: Floats, goal: float, far: float) -> tuple[float, float, float]:
    """The drift to aim for, the depth that the window must reach, and the depth that it may reach."""
    size, v = len(chain.space), drift.v
    shallow = _SHALLOW[size] + min(-math.log(goal), 25.0)
    goal, deep = min(goal, far), max(_DEEP[size], shallow)
    if far == math.inf and np.nanmax(depths) <= _DEEP[2]:
        return goal, math.inf, math.inf
    if size > 1 and v.log is None and goal > 0:
        # Intervals are dear in the plane, so aim only for a part of what floats show.
        rows = np.flatnonzero((depths > shallow) & (depths < 200))
        rows = rows[:: 1 + len(rows) // 400]
        hopes = _PROVABLE * likely_drift(chain, chain.partition.cells.boxes.centres[rows], v.power)
        goal = min(goal, hopes[depths[rows] > deep].min(initial=math.inf))
        shallow = depths[rows][hopes < goal].max(initial=shallow) if goal > 0 else shallow
    return goal, shallow, deep


def _remedy(partition: MassPartition) -> str:
    """A range that cuts off next to no mass, if there is one so snug that cells would cover it, with no drift."""
    cells, space, depths = partition.cells, partition.density.space, partition.depths
    bulk = depths <= _SNUG[len(space)]
    inside = _in_hull(cells, bulk)
    snug = depths[inside].max() <= _DEEP[2] and cells[~inside].total.hi < cells.total.lo - 4
    if (inside | cells.empty).all() or not snug:
        return ""
    return f"; the chain confined to {space.spell_box(cells.boxes[bulk].hull())} would need none"


def _in_hull(cells: Cells, chosen: Bools) -> Bools:
    """The cells that may hold mass, within the least box around the chosen ones."""
    boxes, hull = cells.boxes, cells.boxes[chosen].hull()
    return np.asarray(((boxes.lo >= hull.lo) & (boxes.hi <= hull.hi)).all(axis=1) & ~cells.empty)
