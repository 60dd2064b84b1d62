"""Enclosures of one step of a chain on reals, from every point of a box at once.

The proposal is y = m(x) + scale * z. The range of z is cut into pieces of known chance, and formulas in x
and z are enclosed over each box and piece. Unlike pairs of cells, this works on boxes of any width.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcbound.enclosure.sums import SumEncloser, far_encloser
from mcbound.formula.expr import Expr
from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval
from mcbound.theorems.reals.step_formulas import LEVEL, step_formulas, variables


def rounding(terms: int) -> float:
    """Return a relative error that covers a sum of so many positive terms, each a product of a few exponentials.

    The argument of an exponential is below 746 in size, or else the result is 0 or inf. So rounding it once costs a
    relative 373 EPS. No term here has more than four such roundings, which leaves 500 EPS for the exponentials' own
    errors and the products. Adding the terms costs EPS/2 each.
    """
    return (2000 + terms) * EPS


class Cut(NamedTuple):
    """Into how many pieces to cut each coordinate of z. The target is enclosed once for each block of pieces."""

    pieces: int
    blocks: int

    def fits(self, chain: RealChain) -> bool:
        """Return whether the blocks divide the pieces, and the pieces fit in memory."""
        whole = isinstance(self.pieces, int) and isinstance(self.blocks, int) and min(self) > 0
        return whole and self.pieces % self.blocks == 0 and self.pieces ** len(chain.space) <= 2**20

    @property
    def numbers(self) -> tuple[tuple[str, int], ...]:
        """What --explain prints of the cut."""
        return (("pieces of a step, on each axis", self.pieces), ("blocks of them", self.blocks))

    def operations(self, chain: RealChain, far: bool = False) -> int:
        """Return about how much work `enclose_step` does for each box. Order arithmetic counts five times."""
        size, terms = len(chain.space), chain.target.size
        light = 12 * size + (10 * terms if chain.steps.means else 0)
        return int(self.pieces**size * light + self.blocks**size * terms * (3 + 2 * size)) * (5 if far else 1)


@dataclass(frozen=True, eq=False)
class Step:
    """Enclosures of the `StepFormulas`, by box, block and piece of z."""

    chances: Interval
    """Of each piece, widened to cover the rounding of a sum over all of them."""
    rest: float
    """A bound on the chance that z is in no piece."""
    rise: Interval
    hastings: Interval
    ratio: Interval
    growth: Interval
    back: Interval
    accepted: Interval
    """The chance that the proposal is accepted."""

    @property
    def leaving(self) -> Interval:
        """The chance of leaving, from every point of a single box. 1e-300 covers underflow."""
        least, most = (self.accepted.lo * self.chances.lo).sum(), (self.accepted.hi * self.chances.hi).sum()
        return Interval(least - 1e-300, most + self.rest + 1e-300).clip(0.0, 1.0)


@np.errstate(all="ignore")
def enclose_step(
    chain: RealChain,
    boxes: Boxes,
    level: Interval | None,
    cut: Cut,
    log_v: Expr | None = None,
    radius: float | None = None,
) -> Step:
    """Enclose a step from each box, on which `level` encloses log h.

    With a radius, the boxes are directions, and the enclosures hold along them from that radius on.
    """
    space, steps = chain.space, chain.steps
    (edges, chance, rest), size, each = steps.pieces(cut.pieces), len(space), cut.pieces // cut.blocks
    ranks = product([np.arange(0, cut.pieces, each)] * size)[:, None] + product([np.arange(each)] * size)
    z, block = Interval(edges[ranks], edges[ranks + 1]), Interval(edges[ranks[:, :1]], edges[ranks[:, -1:] + 1])
    values = space.ranges(boxes.lo[:, None, None], boxes.hi[:, None, None])
    roles = {"z": z, "block": block, "middle": Interval(block.mid), "centre": Interval(boxes.centres[:, None, None])}
    for role, ranges in roles.items():
        values |= {name.value: ranges[..., k] for k, name in enumerate(variables(steps, role).values())}
    values[LEVEL] = Interval(math.nan) if level is None else level[:, None, None]
    over = SumEncloser(values) if radius is None else far_encloser(radius, values)
    formulas, shape = step_formulas(chain, log_v, radius is not None), (len(boxes), *ranks.shape[:2])
    rise, hastings, ratio, growth, back, support = (over(e).broadcast(shape) for e in formulas[:-1])
    inside, outside = np.ones(shape, dtype=bool), support.hi == 0
    for k, y in enumerate(map(over, formulas.y)):
        inside &= (y.lo >= space.low.hi[k]) & (y.hi <= space.high.lo[k])
        outside |= (y.hi <= space.low.lo[k]) | (y.lo >= space.high.hi[k])
    if not steps.means:
        back = Interval(steps.log_shape(np.clip(0.0, z.lo, z.hi)).sum(axis=2))
    least: Floats = np.where(inside, np.exp(np.minimum(np.fmax(ratio.lo, -np.inf), 0.0)), 0.0)
    most: Floats = np.where(outside, 0.0, np.exp(np.fmin(ratio.hi, 0.0)))
    error = rounding(cut.pieces**size)
    chances = Interval(chance.lo[ranks].prod(axis=2) * (1 - error), chance.hi[ranks].prod(axis=2) * (1 + error))
    return Step(chances, size * rest, rise, hastings, ratio, growth, back, Interval(least, most))
