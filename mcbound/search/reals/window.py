"""The drift outside a window, and what the window's cells pay for it.

For any r(x, y) = 1/r(y, x) > 0, (f(x) -+ f(y))^2 >= f(x)^2 (1 - r) + f(y)^2 (1 - 1/r). Take r = V(y)/V(x)
on every pair that is not inside the window. Then a point outside gets the drift theta(x), the integral of
f_x(y) (1 - r) over all y, and a point inside gets W(x), the same integral over the y outside.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import Cells
from mcbound.models.reals.mass_partition import MassPartition
from mcbound.models.reals.real_chain import RealChain
from mcbound.models.reals.space_ends import Horizon, ends_of
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.search.reals.tail_drift import far_drift, proved_drift
from mcbound.theorems.reals.one_step import CLIP, ROUNDING, OneStep, deficit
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
"""So many cells just outside are cut until they swing by this little, or into this many pieces a side."""


@dataclass(frozen=True, eq=False)
class Window:
    step: OneStep
    survey: MassPartition
    inside: Cells
    outside: Cells
    theta: float
    """A lower bound on the drift at every point that is not inside."""
    fact: Fact

    def widened(self) -> "Window":
        """On a line: twice as deep. The drift outside it is no less."""
        depths = self.survey.total.lo - self.outside.mass.hi
        hull = (self.inside + self.outside[depths < 2 * depths.min()]).boxes.hull()
        more = _within(self.outside.boxes, hull)
        return replace(self, inside=self.inside + self.outside[more], outside=self.outside[~more])

    @cached_property
    def _others(self) -> Cells:
        """The cells outside, finer near the window, and one for all that lies past each infinite end."""
        cells, target = self.outside, self.step.target
        count, swing, most = _SHELL[len(target.space)]
        near = np.isin(np.arange(len(cells)), np.argsort(-cells.mass.hi)[:count])
        counts = np.minimum(np.ceil(cells.swing[near] / swing), most)
        cells = cells[~near] + target.on(cells.boxes[near].split(counts)[0])
        whole, mass = Boxes(target.space.low.lo[None], target.space.high.hi[None]), self.survey.beyond
        for end in ends_of(target.space):
            if not end.finite:
                box = end.beyond(whole, end.side * Horizon(target.space).origin[end.axis] + self.survey.radius / 2)
                unknown, no = Interval([-math.inf], [math.inf]), np.zeros(1, dtype=bool)
                cells += Cells(box, unknown, Interval([-math.inf], [np.fmin(mass, math.inf)]), box.widths, ~no, no)
        return cells

    @np.errstate(all="ignore")
    def edge_terms(self, cells: Cells) -> tuple[Floats, Floats]:
        """On cells that partition the window: upper bounds on -W, and on the chance of moving outside."""
        owed, exits = np.hstack([self._edge_terms(cells[k : k + 128]) for k in range(0, len(cells), 128)])
        slack = 1e-290 if len(self._others) else 0.0
        return owed * (1 + ROUNDING) + slack, np.minimum(exits * (1 + ROUNDING) + slack, 1.0)

    def _edge_terms(self, cells: Cells) -> Floats:
        steps, log_v, means = self.step.steps, self.step.log_v, self.step.steps.mean_boxes(cells.boxes)
        reach = steps.chance_most(means.hull(), self._others.boxes)[0]
        rest, far = float(reach[reach < 1e-17].sum()), self._others[reach >= 1e-17]
        volumes, back = far.boxes.log_volumes.hi, steps.log_most(steps.mean_boxes(far.boxes), cells.boxes).T
        forth = steps.log_most(means, far.boxes) if steps.means else back
        proposed = np.fmin(steps.chance_most(means, far.boxes), np.exp(forth + volumes))
        accepted = np.fmin(proposed, np.exp(back + (far.mass - cells.level[:, None]).hi))
        rise = far.level - cells.level[:, None]
        if log_v is None:
            growth = (rise * -self.step.power).hi
        else:
            here, there = (enclose(log_v, steps.space.ranges(c.boxes.lo, c.boxes.hi)) for c in (cells, far))
            growth = (there - here.broadcast(len(cells))[:, None]).hi
        loss = accepted * np.expm1(np.clip(np.fmin(growth, np.inf), 0.0, math.log(CLIP)))
        if log_v is None:
            loss = np.fmin(loss, deficit(rise, self.step.power) * (np.exp(back + volumes) if steps.means else proposed))
        return np.array([loss.sum(axis=1) + CLIP * rest, accepted.sum(axis=1) + rest])


@np.errstate(all="ignore")
def choose_window(chain: RealChain, step: OneStep, goal: float, job: Job) -> Window:
    """The least window outside which the drift comes near the goal, or as near as it ever does."""
    survey, space, size = chain.survey, chain.space, len(chain.space)
    job.stage("the drift in the tails")
    goal *= _ENOUGH[size]
    far = far_drift(step, survey.radius, goal, job)
    cells = survey.cells[~survey.cells.empty]
    depths, shallow = survey.total.lo - cells.mass.hi, _SHALLOW[size] + min(-math.log(goal), 25.0)
    goal, deep = min(goal, far), max(_DEEP[size], shallow)
    if far == math.inf and depths.max() <= _DEEP[2]:
        shallow = deep = math.inf
    elif size > 1 and step.log_v is None:
        # Intervals are dear in the plane, so aim only for a part of what floats show.
        rows = np.flatnonzero((depths > shallow) & (depths < 200))
        rows = rows[:: 1 + len(rows) // 400]
        hopes = _PROVABLE * likely_drift(chain, cells.boxes.centres[rows], step.power)
        goal = min(goal, hopes[depths[rows] > deep].min(initial=math.inf))
        shallow = depths[rows][hopes < goal].max(initial=shallow) if goal > 0 else shallow
    thetas = np.full(len(cells), -math.inf)
    if goal > 0:
        rows = np.argsort(-depths)[: np.count_nonzero(depths > shallow)]
        thetas[rows] = proved_drift(step, cells.boxes[rows], cells.level[rows], goal, job)
    attainable = min(goal, thetas[depths > deep].min(initial=math.inf))
    short = (thetas < 0.99 * attainable) & (attainable > 0)
    inside = depths <= depths[short].max(initial=shallow)
    if size == 1:
        inside = _within(cells.boxes, cells.boxes[inside].hull())
    theta = min(far, float(thetas[~inside].min(initial=math.inf)))
    subject = "the chain" if step.log_v is None else "the spec's `lyapunov`"
    claim = f"{subject} drifts inward everywhere outside the bulk of the target"
    if theta == math.inf:
        fact = Fact("the cells cover all the target's mass", True, "there is none outside them")
    elif theta > 0:
        tails = ", and by order arithmetic beyond them" * (far < math.inf)
        fact = Fact(claim, True, f"by intervals over {(~inside).sum():,} boxes and the proposals from them{tails}")
    else:
        place = "far out"
        if goal > 0:
            place = f"near {space.spell(cells.boxes.centres[~inside][np.argmin(thetas[~inside])])}"
        fact = Fact(claim, None, f"no inward drift was shown {place}{_remedy(survey)}")
    return Window(step, survey, cells[inside], cells[~inside], theta, fact)


def _remedy(survey: MassPartition) -> str:
    """A range that cuts off next to no mass, if there is one so snug that cells would cover it, with no drift."""
    cells, space = survey.cells[~survey.cells.empty], survey.density.space
    depths = survey.total.lo - cells.mass.hi
    box = cells.boxes[depths <= _SNUG[len(space)]].hull()
    inside = _within(cells.boxes, box)
    snug = depths[inside].max() <= _DEEP[2] and cells[~inside].total.hi < survey.total.lo - 4
    if inside.all() or not snug:
        return ""
    return f"; the chain confined to {space.spell_box(box)} would need none"


def _within(boxes: Boxes, hull: Boxes) -> Bools:
    return np.asarray(((boxes.lo >= hull.lo) & (boxes.hi <= hull.hi)).all(axis=1))
