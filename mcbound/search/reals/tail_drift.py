"""Lower bounds on the drift, the integral of f_x(y) (1 - V(y)/V(x)), on boxes and out to infinity."""

import math

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.space_ends import Horizon, enclose_far
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.theorems.reals.one_step import Cut, OneStep

_TRIES = {
    1: ((4096, 1, 1), (256, 32, 1), (512, 64, 4), (4096, 256, 2), (256, 256, 8), (256, 256, 8)),
    2: ((24, 1, 1), (16, 8, 1), (20, 10, 2), (24, 12, 2), (24, 12, 2), (40, 20, 1), *[(40, 20, 2)] * 3),
}
"""By dimension: the pieces and blocks of z, and the pieces into which each side of a failed box is cut."""
_SECONDS = {1: 0.7, 2: 5.5}
"""For each try. A long likelihood gets more."""
_OCTAVES = {1: (0, 2, 4, 8, 20), 2: (0, 6)}
"""How much further out to try order arithmetic."""


def proved_drift(
    step: OneStep, boxes: Boxes, level: Interval | None, goal: float, job: Job, radius: float | None = None
) -> Floats:
    """Try ever harder on the boxes that fall short of the goal, worst first, while the budget lasts."""
    size, settled = boxes.lo.shape[1], np.full(len(boxes), math.inf)
    owners, thetas = np.arange(len(boxes)), np.full(len(boxes), -math.inf)
    seconds = job.effort * max(_SECONDS[size], min(step.target.size / 1500, 10.0))
    for pieces, blocks, parts in _TRIES[size]:
        if blocks == 1 and step.steps.means:
            continue
        cut = Cut(pieces, blocks)
        each = step.seconds(cut, radius is not None) * parts ** (size - (radius is not None))
        failed = np.argsort(thetas, kind="stable")[: np.count_nonzero(thetas < goal)]
        tried = failed[: int(seconds / each)]
        if not len(tried):
            continue
        np.minimum.at(settled, owners[thetas >= goal], thetas[thetas >= goal])
        (children, parents), waiting = boxes[tried].split(parts), failed[len(tried) :]
        found = step.drift(children, level and level[owners[tried][parents]], cut, radius)
        boxes = Boxes.join(children, boxes[waiting])
        owners = np.append(owners[tried][parents], owners[waiting])
        thetas = np.append(np.fmax(found, thetas[tried][parents]), thetas[waiting])
    np.minimum.at(settled, owners, thetas)
    return settled


def far_drift(step: OneStep, radius: float, goal: float, job: Job) -> float:
    """Past the radius: by order arithmetic from as near as that works, and on boxes up to there."""
    space = step.target.space
    if not space.unbounded.any():
        return math.inf
    horizon, found = Horizon(space), []
    directions = horizon.directions(16)
    ranges = space.ranges(directions.lo, directions.hi)
    directions = directions[enclose_far(horizon.chart(step.target.support), radius / 2, ranges).hi != 0]
    for octaves in _OCTAVES[len(space)]:
        thetas = proved_drift(step, directions, None, goal, job, radius * 2.0 ** (octaves - 1))
        found.append((float(thetas.min(initial=math.inf)), -octaves))
        if found[-1][0] >= 0.995 * goal:
            break
    theta, nearness = max(found)
    if theta > 0 and nearness:
        shells = (horizon.shell(r, 4 * r) for r in radius * 2.0 ** np.arange(0, -nearness, 2))
        cells = step.target.on(Boxes.join(*shells))
        cells = cells[~cells.empty]
        theta = min(theta, float(proved_drift(step, cells.boxes, cells.level, goal, job).min(initial=math.inf)))
    return theta
