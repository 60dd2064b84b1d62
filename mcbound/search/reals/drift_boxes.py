"""Find boxes, and cuts of the step from each, on which intervals show the drift to reach a goal."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.space_ends import PolarChart
from mcbound.numerics.arrays import Floats, Ints
from mcbound.theorems.reals.one_step import Cut
from mcbound.theorems.reals.outer_drift import Drift, DriftBoxes

SECONDS_AN_OPERATION = 4e-8

_TRIES = {
    1: ((4096, 1, 1), (256, 32, 1), (512, 64, 4), (4096, 256, 2), (256, 256, 8), (256, 256, 8)),
    2: ((24, 1, 1), (16, 8, 1), (20, 10, 2), (24, 12, 2), (24, 12, 2), (40, 20, 1), *[(40, 20, 2)] * 3),
}
"""By dimension: the pieces and blocks of z, and the pieces into which each side of a failed box is cut."""
_FAR_TRIES = ((24, 1, 1), (24, 1, 4), (24, 1, 4))
"""Far out a regression is nearly linear over a step, so blocks would only cost time."""
_SECONDS = {1: 0.7, 2: 5.5}
"""For each try. A long likelihood gets more."""
_OCTAVES = {1: (0, 2, 4, 8, 20), 2: (0, 6)}
"""How much further out to try order arithmetic."""


@dataclass(frozen=True, eq=False)
class BoundedBoxes:
    """Boxes, each with its cut, the bound on the drift that this gave, and the first box that it is a part of."""

    boxes: Boxes
    cuts: Ints
    thetas: Floats
    owners: Ints

    @staticmethod
    def untried(boxes: Boxes) -> "BoundedBoxes":
        """Return the boxes with no cut and no bound. The check accepts that where the target is 0."""
        count = len(boxes)
        return BoundedBoxes(boxes, np.zeros((count, 2), dtype=int), np.full(count, -math.inf), np.arange(count))

    def __getitem__(self, rows: Any) -> "BoundedBoxes":
        return BoundedBoxes(self.boxes[rows], self.cuts[rows], self.thetas[rows], self.owners[rows])

    def __add__(self, other: "BoundedBoxes") -> "BoundedBoxes":
        boxes, cuts = Boxes.join(self.boxes, other.boxes), np.vstack([self.cuts, other.cuts])
        return BoundedBoxes(boxes, cuts, np.append(self.thetas, other.thetas), np.append(self.owners, other.owners))

    @property
    def least(self) -> float:
        """The bound on all of them together."""
        return float(self.thetas.min(initial=math.inf))


def refine_for_drift(drift: Drift, boxes: Boxes, goal: float, job: Job, radius: float | None = None) -> BoundedBoxes:
    """Return pieces that tile the boxes, having tried ever harder on those that fall short of the goal, worst first.

    A piece may get a worse bound than the box that it came from. So the whole tree is kept, with the node that gives
    each leaf its best bound, and the pieces returned are the outermost of those nodes.
    """
    chain, size, far = drift.chain, len(drift.chain.space), radius is not None
    seconds = job.effort * max(_SECONDS[size], min(chain.target.size / 1500, 10.0))
    tree, leaves = BoundedBoxes.untried(boxes), np.arange(len(boxes))
    parents, best = np.full(len(boxes), -1), leaves.copy()
    for pieces, blocks, parts in (
        _FAR_TRIES if far and size > 1 and chain.target.regression.terms and not chain.steps.means else _TRIES[size]
    ):
        cut, thetas = Cut(pieces, blocks), tree.thetas[best[leaves]]
        each = SECONDS_AN_OPERATION * cut.operations(chain, far) * parts ** (size - far)
        failed = leaves[np.argsort(thetas, kind="stable")[: np.count_nonzero(thetas < goal)]]
        if (blocks == 1 and chain.steps.means) or not len(tried := failed[: int(seconds / each)]):
            continue
        children, rows = tree.boxes[tried].split(parts)
        found, above, new = drift.on(children, cut, radius), tried[rows], len(parents) + np.arange(len(children))
        best = np.append(best, np.where(found > tree.thetas[best[above]], new, best[above]))
        tree += BoundedBoxes(children, np.tile(cut, (len(children), 1)), found, tree.owners[above])
        parents = np.append(parents, above)
        leaves = np.concatenate([new, failed[len(tried) :], leaves[thetas >= goal]])
    return tree[_outermost(np.unique(best[leaves]), parents)]


def _outermost(nodes: Ints, parents: Ints) -> Ints:
    """Those nodes of a tree that lie within none of the others. A root's parent is -1."""
    above, within = parents[nodes], np.zeros(len(nodes), dtype=bool)
    while (above >= 0).any():
        within |= np.isin(above, nodes)
        above = np.where(above >= 0, parents[above], -1)
    return nodes[~within]


@dataclass(frozen=True, eq=False)
class FarDrift:
    """The drift past the target's partition: on shells of boxes out to `radius`, and along directions from there."""

    shells: BoundedBoxes
    radius: float
    directions: BoundedBoxes

    @property
    def least(self) -> float:
        """The bound on all of that."""
        return min(self.shells.least, self.directions.least)

    def witness(self, near: BoundedBoxes) -> DriftBoxes:
        """Return the witness, given the boxes between the window and the shells."""
        both = near + self.shells
        return DriftBoxes(both.boxes, both.cuts, self.radius, self.directions.boxes, self.directions.cuts)


def far_drift(drift: Drift, radius: float, goal: float, job: Job, octaves: tuple[int, ...] = ()) -> FarDrift:
    """Return the drift past a radius: by order arithmetic from as near as that works, and on boxes up to there."""
    space = drift.chain.space
    polar, found = PolarChart(space), []
    none = BoundedBoxes.untried(polar.shells(radius, radius))
    if not space.unbounded.any():
        return FarDrift(none, radius, none)
    for outer in (radius * 2.0**octave for octave in octaves or _OCTAVES[len(space)]):
        found.append(FarDrift(none, outer, refine_for_drift(drift, polar.directions(16), goal, job, outer / 2)))
        if found[-1].least >= 0.995 * goal:
            break
    best = max(found, key=lambda far: far.least)
    if not best.least > 0:
        return best
    return replace(best, shells=refine_for_drift(drift, polar.shells(radius, best.radius), goal, job))
