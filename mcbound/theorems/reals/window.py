"""A window of cells, and bounds on the moves from its cells to the rest of the space."""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_mass_beyond
from mcbound.models.reals.density import Cells
from mcbound.models.reals.real_chain import RealChain
from mcbound.models.reals.space_ends import PolarChart, ends_of
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.theorems.reals.one_step import rounding
from mcbound.theorems.reals.outer_drift import CLIP, Lyapunov, greatest_loss
from mcbound.theorems.reals.taylor_step import taylor_step

_ROWS = 128
_SMALL_LOSS = 0.02
_NEGLIGIBLE = 1e-17
"""A box that is proposed less often than this counts as always accepted, with the greatest loss."""


@dataclass(frozen=True, eq=False)
class Window:
    """The part of a witness that every theorem on cells has."""

    inside: Boxes
    """The cells. Those on which the target is 0 are dropped, and the others numbered in this order."""
    outside: Boxes
    """With the cells, these tile the space out to `radius`."""
    radius: float
    v: Lyapunov
    """It weighs the moves that leave the window. Only lower bounds depend on it."""
    banded: bool
    """The cells are in order on a line, and only those within a step of each other are paired."""
    looseness: float
    """A cell is loose if the enclosure of its log mass is this wide or wider."""
    enough: float = math.inf
    """What a cell's d + W has over this goes to raise its rates to other cells. See mean_rates.py."""

    def tiles(self, chain: RealChain) -> bool:
        """Return whether the boxes tile the space, and the other claims above are true."""
        space = chain.space
        if not (space.holds(self.inside) and space.holds(self.outside) and 0 < self.v.power < 1):
            return False
        ordered = len(space) == 1 and (np.diff(self.inside.lo[:, 0]) > 0).all()
        return (ordered or not self.banded) and Cover(Boxes.join(self.inside, self.outside), self.radius).tiles(space)


def outer_cells(chain: RealChain, outside: Boxes, radius: float) -> Cells:
    """Return the target on the boxes outside, and on one more box for all that lies past each infinite end."""
    space, cells = chain.space, chain.target.on(outside)
    cells, whole = cells[~cells.empty], Boxes(space.low.lo[None], space.high.hi[None])
    level, mass = Interval([-math.inf], [math.inf]), Interval([-math.inf], [log_mass_beyond(chain.target, radius)])
    for end in (end for end in ends_of(space) if not end.finite):
        # It overlaps the boxes, so that no rounding leaves a gap. That does no harm to upper bounds.
        box = end.beyond(whole, end.side * PolarChart(space).origin[end.axis] + radius / 2)
        cells += Cells(box, level, mass, box.widths, defined=np.array([True]), empty=np.array([False]))
    return cells


@np.errstate(all="ignore")
def outward_moves(chain: RealChain, v: Lyapunov, cells: Cells, outer: Cells) -> tuple[Floats, Floats]:
    """Return two upper bounds for all x in each cell: on the chance of moving outside, and on -W(x).

    W(x) is the integral of f_x(y) (1 - V(y)/V(x)) over the y outside.
    """
    parts = [_outward_moves(chain, v, cells[k : k + _ROWS], outer) for k in range(0, len(cells), _ROWS)]
    underflow = 1e-290 if len(outer) else 0.0
    exits, losses = np.hstack(parts) * (1 + rounding(len(outer))) + underflow
    if len(chain.space) > 1 and v.log is None and not chain.steps.means:
        # At the window's edge nearly every step downhill leaves it, and to count them all is the closer bound.
        edge = np.flatnonzero(losses > _SMALL_LOSS)
        for rows in (edge[k : k + _ROWS] for k in range(0, len(edge), _ROWS)):
            step = taylor_step(chain, cells.boxes[rows], 20)
            every = greatest_loss(step.rise, v.power) @ step.chances.hi + (step.rest + 1e-290)
            losses[rows] = np.fmin(losses[rows], every)
    return np.minimum(exits, 1.0), losses


def _outward_moves(chain: RealChain, v: Lyapunov, cells: Cells, outer: Cells) -> Floats:
    steps, means = chain.steps, chain.steps.mean_boxes(cells.boxes)
    reach = steps.chance_most(means.hull(), outer.boxes)[0]
    rest, near = float(reach[reach < _NEGLIGIBLE].sum()), outer[~(reach < _NEGLIGIBLE)]
    volumes, back = near.boxes.log_volumes.hi, steps.log_most(steps.mean_boxes(near.boxes), cells.boxes).T
    forth = steps.log_most(means, near.boxes) if steps.means else back
    # f_x(y) is the lesser of q(x, y) and q(y, x) h(y)/h(x). Each is integrated over a box of y.
    proposed = np.fmin(steps.chance_most(means, near.boxes), np.exp(forth + volumes))
    accepted = np.fmin(proposed, np.exp(back + (near.mass - cells.level[:, None]).hi))
    rise = near.level - cells.level[:, None]
    if v.log is None:
        growth = (rise * -v.power).hi
    else:
        here, there = (enclose(v.log, chain.space.ranges(c.boxes.lo, c.boxes.hi)) for c in (cells, near))
        growth = (there - here.broadcast(len(cells))[:, None]).hi
    loss = accepted * np.expm1(np.clip(np.fmin(growth, np.inf), 0.0, math.log(CLIP)))
    if v.log is None:
        loss = np.fmin(loss, greatest_loss(rise, v.power) * (np.exp(back + volumes) if steps.means else proposed))
    return np.array([accepted.sum(axis=1) + rest, loss.sum(axis=1) + CLIP * rest])
