"""The drift outside a window, and what the window's cells pay for it.

For any r(x, y) = 1/r(y, x) > 0, (f(x) -+ f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r). Take r = V(y)/V(x)
on every pair that is not inside the window. Then a point outside gets the drift theta(x), the integral of
f_x(y) (1 - r) over all y, and a point inside gets W(x), the same integral over the y outside.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.bounds.reals_step import CLIP, ROUNDING, OneStep, deficit
from mcbound.chains.reals.boxes import Boxes
from mcbound.chains.reals.density import Cells
from mcbound.chains.reals.ends import Horizon, enclose_far, ends_of
from mcbound.chains.reals.survey import Survey
from mcbound.formula.enclose import enclose
from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Fact

_TRIES = {
    1: ((True, 4096, 1), (False, 128, 1), (False, 512, 4), (False, 4096, 8), (False, 512, 64)),
    2: ((True, 24, 1), (True, 24, 6), (False, 24, 1), (False, 32, 2), (False, 32, 6)),
}
"""By dimension, cheapest first: whether one slope serves all pieces, the pieces of z, and those of a box."""
_SECONDS = {1: 1.0, 2: 5.0}
"""For each try."""
_SHALLOW, _DEEP = {1: 14.0, 2: 7.0}, {1: 60.0, 2: 16.0}
"""The window holds every cell above the first depth, and those above the second that drift too little."""
_SHELL = {1: (0.03, 24), 2: (0.8, 3)}
"""Cells just outside are cut until they swing by this little, or into this many pieces a side."""


@dataclass(frozen=True, eq=False)
class Window:
    step: OneStep
    survey: Survey
    inside: Cells
    outside: Cells
    theta: float
    """A lower bound on the drift at every point that is not inside."""
    fact: Fact

    @cached_property
    def _others(self) -> Cells:
        """The cells outside, finer near the window, and one for all that lies past each infinite end."""
        cells, target = self.outside, self.step.target
        swing, most = _SHELL[len(target.space)]
        near = cells.mass.hi > np.quantile(self.inside.mass.hi, 0.02, method="higher") - 6
        counts = np.minimum(np.ceil(cells.swing[near] / swing), most)
        cells = cells[~near] + target.on(cells.boxes[near].split(counts)[0])
        whole, mass = Boxes(target.space.low.lo[None], target.space.high.hi[None]), self.survey.beyond
        for end in ends_of(target.space):
            if not end.finite:
                box = end.beyond(
                    whole, end.side * Horizon(target.space).origin[end.axis] + self.survey.radius / 2
                )
                unknown, no = Interval([-math.inf], [math.inf]), np.zeros(1, dtype=bool)
                cells += Cells(
                    box, unknown, Interval([-math.inf], [np.fmin(mass, math.inf)]), box.widths, ~no, no
                )
        return cells

    @np.errstate(all="ignore")
    def edge_terms(self, cells: Cells) -> tuple[Floats, Floats]:
        """On cells that partition the window: upper bounds on -W, and on the chance of moving outside."""
        steps, others, log_v = self.step.steps, self._others, self.step.log_v
        means, owed, exits = steps.mean_boxes(cells.boxes), np.zeros(len(cells)), np.zeros(len(cells))
        reach = steps.chance_most(means.hull(), others.boxes)[0] if len(others) else np.empty(0)
        rest, others = float(reach[reach < 1e-17].sum()), others[reach >= 1e-17]
        for far in (others[k : k + 256] for k in range(0, len(others), 256)):
            volumes, back = (
                far.boxes.log_volumes.hi,
                steps.log_most(steps.mean_boxes(far.boxes), cells.boxes).T,
            )
            forth = steps.log_most(means, far.boxes) if steps.means else back
            proposed = np.fmin(steps.chance_most(means, far.boxes), np.exp(forth + volumes))
            accepted = np.fmin(proposed, np.exp(back + (far.mass - cells.level[:, None]).hi))
            rise = far.level - cells.level[:, None]
            if log_v is None:
                growth = -rise.lo / 2
            else:
                here, there = (
                    enclose(log_v, steps.space.ranges(c.boxes.lo, c.boxes.hi)) for c in (cells, far)
                )
                growth = (there - here.broadcast(len(cells))[:, None]).hi
            loss = accepted * np.expm1(np.clip(np.fmin(growth, np.inf), 0.0, math.log(CLIP)))
            if log_v is None:
                loss = np.fmin(loss, deficit(rise) * (np.exp(back + volumes) if steps.means else proposed))
            owed, exits = owed + loss.sum(axis=1), exits + accepted.sum(axis=1)
        slack = 1e-290 if len(self._others) else 0.0
        return (owed + CLIP * rest) * (1 + ROUNDING) + slack, np.minimum(
            (exits + rest) * (1 + ROUNDING) + slack, 1.0
        )


@np.errstate(all="ignore")
def choose_window(step: OneStep, survey: Survey, goal: float, job: Job) -> Window:
    """The least window outside which the drift comes near the goal, or as near as it ever does."""
    space, size = step.target.space, len(step.target.space)
    job.stage("the drift in the tails")
    far, radius = (
        _far_drift(step, survey.radius, goal, job) if space.unbounded.any() else (math.inf, survey.radius)
    )
    shells = [
        Horizon(space).shell(r, 4 * r)
        for r in 2.0 ** np.arange(math.log2(survey.radius), math.log2(radius), 2)
    ]
    cells = survey.cells + step.target.on(Boxes.join(*shells)) if shells else survey.cells
    surveyed = (np.arange(len(cells)) < len(survey.cells))[~cells.empty]
    cells = cells[~cells.empty]
    depths = survey.total.lo - cells.mass.hi
    shallow = _SHALLOW[size] + min(-math.log(goal), 25.0)
    thetas = np.full(len(cells), -math.inf)
    if far > 0:
        rows = np.flatnonzero((depths > shallow) | ~surveyed)
        rows = rows[np.argsort(-depths[rows])]
        thetas[rows] = _drift(step, cells.boxes[rows], cells.level[rows], min(goal, far), job)
    optional = surveyed & (depths <= max(_DEEP[size], shallow))
    attainable = min(goal, far, thetas[~optional].min(initial=math.inf))
    inside = optional & ((thetas < 0.99 * attainable) if attainable > 0 else (depths <= shallow))
    inside |= surveyed & (depths <= shallow)
    if size == 1:
        hull = cells.boxes[inside].hull()
        inside = surveyed & (cells.boxes.lo[:, 0] >= hull.lo[0]) & (cells.boxes.hi[:, 0] <= hull.hi[0])
    theta = min(far, float(thetas[~inside].min(initial=math.inf)))
    function = "V = h^(-1/2)" if step.log_v is None else "the spec's `lyapunov`"
    claim = f"{function} drifts inward everywhere outside the window"
    if theta == math.inf:
        fact = Fact("the cells cover all the target's mass", True, "there is none outside them")
    elif theta > 0:
        tails = ", and by order arithmetic beyond them" * (far < math.inf)
        fact = Fact(
            claim, True, f"by intervals over {(~inside).sum():,} boxes and the proposals from them{tails}"
        )
    else:
        place = (
            f"near {space.spell(cells.boxes.centres[~inside][np.argmin(thetas[~inside])])}"
            if far > 0
            else "far out"
        )
        fact = Fact(
            claim, None, f"no positive drift was shown {place}; a bounded range or a `lyapunov` may help"
        )
    return Window(step, survey, cells[inside], cells[~inside & surveyed], theta, fact)


def _drift(
    step: OneStep, boxes: Boxes, level: Interval | None, goal: float, job: Job, radius: float | None = None
) -> Floats:
    """Try ever harder on the boxes that fall short of the goal, in their order, while the budget lasts."""
    size, thetas = boxes.lo.shape[1], np.full(len(boxes), -math.inf)
    for wide, count, pieces in _TRIES[size]:
        if wide and step.steps.means:
            continue
        each = step.seconds(count, wide, radius is not None) * pieces ** (size - (radius is not None))
        rows = np.flatnonzero(thetas < goal)[: int(_SECONDS[size] * job.effort / each)]
        if len(rows):
            parts, parents = boxes[rows].split(pieces)
            least = np.full(len(rows), math.inf)
            np.minimum.at(
                least, parents, step.drift(parts, level and level[rows][parents], count, wide, radius)
            )
            thetas[rows] = np.fmax(thetas[rows], least)
    return thetas


def _far_drift(step: OneStep, radius: float, goal: float, job: Job) -> tuple[float, float]:
    """A lower bound on the drift past some radius, at least this one; and that radius."""
    space = step.target.space
    horizon, found = Horizon(space), []
    directions = horizon.directions(16)
    support = enclose_far(
        horizon.chart(step.target.support), radius / 2, space.ranges(directions.lo, directions.hi)
    )
    directions = directions[support.hi != 0]
    for further in radius * 2.0 ** np.array([0, 8, 20] if len(space) == 1 else [0, 8]):
        found.append(
            (float(_drift(step, directions, None, goal, job, further / 2).min(initial=math.inf)), further)
        )
        if found[-1][0] >= 0.995 * goal:
            break
    return max(found, key=lambda pair: (pair[0], -pair[1]))
