"""Choose the window: the least part of the target's partition outside which the chain drifts inward fast enough."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells
from mcbound.numerics.arrays import Bools, Floats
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
_SHELL = {1: (24, 0.03, 32), 2: (400, 0.8, 3)}
"""So many cells just outside are cut until log h varies by this little on each, or into this many pieces a side."""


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
        count, variation, most = _SHELL[len(self.chain.space)]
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


@np.errstate(all="ignore")
def choose_region(chain: PartitionedChain, v: Lyapunov, goal: float, job: Job) -> Region:
    """Return the least window outside which the drift comes near the goal, or as near as it ever does."""
    partition, size, drift = chain.partition, len(chain.space), shared(Drift, chain, v)
    job.stage("the drift in the tails")
    far = far_drift(drift, partition.radius, goal * _ENOUGH[size], job)
    # A cell without mass has no depth, so every comparison leaves it out.
    cells, depths = partition.cells, np.where(partition.cells.empty, math.nan, partition.depths)
    goal, shallow, deep = _aims(chain, v, depths, goal * _ENOUGH[size], far.least)
    rows = np.argsort(-depths)[: np.count_nonzero(depths > shallow) * (goal > 0)]
    tried = refine_for_drift(drift, cells.boxes[rows], goal, job)
    near = replace(tried, owners=rows[tried.owners])
    near += BoundedBoxes.untried(cells.boxes)[~np.isin(np.arange(len(cells)), rows)]
    thetas = np.full(len(cells), math.inf)
    np.minimum.at(thetas, near.owners, np.where(cells.empty[near.owners], math.inf, near.thetas))
    attainable = min(goal, thetas[depths > deep].min(initial=math.inf))
    short = (thetas < 0.99 * attainable) & (attainable > 0)
    within = depths <= depths[short].max(initial=shallow)
    within = _in_hull(cells, within) if size == 1 else within
    theta, failure = min(far.least, float(thetas[~within].min(initial=math.inf))), ""
    if not theta > 0:
        worst = cells.boxes.centres[np.argmin(np.where(within, math.inf, thetas))]
        place = f"near {chain.space.spell(worst)}" if goal > 0 else "far out"
        failure = f"no inward drift was shown {place}{_remedy(partition)}"
    return Region(chain, drift, within, near, far, theta, failure)


def _aims(chain: PartitionedChain, v: Lyapunov, depths: Floats, goal: float, far: float) -> tuple[float, float, float]:
    """The drift to aim for, the depth that the window must reach, and the depth that it may reach."""
    size = len(chain.space)
    shallow = _SHALLOW[size] + min(-math.log(goal), 25.0)
    goal, deep = min(goal, far), max(_DEEP[size], shallow)
    if far == math.inf and np.nanmax(depths) <= _DEEP[2]:
        return goal, math.inf, math.inf
    if size > 1 and v.log is None:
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
