"""A lower bound theta on the drift outside the cells, for the comparison with a chain on cells.

The drift at x is the integral of f_x(y) (1 - r(x, y)) over y, where r(x, y) is V(y)/V(x), held between 1/CLIP and CLIP.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from mcbound.enclosure.sums import SumEncloser
from mcbound.formula.expr import Expr
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.real_chain import RealChain
from mcbound.models.reals.space_ends import PolarChart, enclose_far, ends_of
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval, up
from mcbound.theorems.reals.one_step import Cut, enclose_step, rounding
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.taylor_step import taylor_step

CLIP = 200.0
"""Any limit would do: holding r to it keeps r(x, y) r(y, x) = 1, which is all that the theorem needs."""

_BATCH = 7_500_000
"""The operations in one batch of boxes, which bounds its memory."""


@dataclass(frozen=True)
class Lyapunov:
    """The function V: h^-power for the target h, with 0 < power < 1, or e^log if `log` is given."""

    power: float
    log: Expr | None = None


@dataclass(frozen=True, eq=False)
class DriftBoxes:
    """Boxes out to a radius and directions beyond it. Each has a row of `cuts`: the `Cut` with which to enclose it.

    A cut with no blocks stands for Taylor's theorem. If the radius is inf, the boxes reach the ends of the space.
    """

    boxes: Boxes
    cuts: Ints
    radius: float
    directions: Boxes
    direction_cuts: Ints

    @property
    def vectors(self) -> tuple[tuple[str, Floats], ...]:
        """The arrays that --explain lists."""
        cuts = np.vstack([self.cuts, self.direction_cuts]).astype(float)
        boxes = (
            *self.boxes.listed("the boxes for theta"),
            *self.directions.listed("the directions x/|x| beyond them, in the max norm"),
        )
        return (
            *boxes,
            ("for each, the pieces into which a step is cut on an axis, and the blocks that they form", cuts),
        )


def least_drift(chain: RealChain, v: Lyapunov, inside: Boxes, witness: DriftBoxes) -> float:
    """Return theta; inf if the target is 0 outside the cells, and -inf unless the witness covers all that is there."""
    space, boxes, directions = chain.space, witness.boxes, witness.directions
    shapes = (witness.cuts.shape, witness.direction_cuts.shape) == ((len(boxes), 2), (len(directions), 2))
    if not (shapes and boxes.lo.shape == boxes.hi.shape == (len(boxes), len(space))):
        return -math.inf
    both = Boxes.join(inside, boxes)
    if witness.radius == math.inf:
        tiled = not len(directions) and both.same_region(Boxes(space.low.lo[None], space.high.hi[None]))
    else:
        tiled = Cover(both, witness.radius).tiles(space) and _tile_the_directions(space, directions)
    if not tiled:
        return -math.inf
    drift, theta = shared(Drift, chain, v), math.inf
    for some, cuts, radius in ((boxes, witness.cuts, None), (directions, witness.direction_cuts, witness.radius / 2)):
        for cut in np.unique(cuts, axis=0):
            theta = min(theta, float(drift.on(some[(cuts == cut).all(axis=1)], Cut(*cut.tolist()), radius).min()))
    return theta


def _tile_the_directions(space: Space, directions: Boxes) -> bool:
    """Whether, for each infinite end, the directions that point to it tile their face."""
    if not (directions.lo.shape == directions.hi.shape == (len(directions), len(space))):
        return False
    for end in (end for end in ends_of(space) if not end.finite):
        faces = []
        for boxes in (directions, PolarChart(space).directions(1)):
            face = boxes[(boxes.lo[:, end.axis] == end.side) & (boxes.hi[:, end.axis] == end.side)]
            # A face has no volume, so it is given some.
            faces.append(Boxes(face.lo, face.hi + (np.arange(len(space)) == end.axis)))
        if not faces[0].same_region(faces[1]):
            return False
    return True


@dataclass(frozen=True, eq=False)
class Drift:
    """Lower bounds on the drift. It remembers each, so that to check a box which a search has tried costs nothing."""

    chain: RealChain
    v: Lyapunov
    _known: dict[object, float] = field(default_factory=dict)

    def on(self, boxes: Boxes, cut: Cut, radius: float | None = None) -> Floats:
        """Return a lower bound on each box; or, with a radius, along each box of directions from there on."""
        keys = [(cut, radius, *corners) for corners in np.hstack([boxes.lo, boxes.hi]).tolist()]
        new = np.flatnonzero([key not in self._known for key in keys])
        if len(new):
            self._known.update(zip((keys[k] for k in new), self._bound(boxes[new], cut, radius).tolist(), strict=True))
        return np.array([self._known[key] for key in keys])

    @np.errstate(all="ignore")
    def _bound(self, boxes: Boxes, cut: Cut, radius: float | None) -> Floats:
        chain, space, level = self.chain, self.chain.space, None
        if radius is None and cut.blocks == 0:
            return self._by_taylor(boxes, cut.pieces)
        if radius is None and not space.holds(boxes):
            return np.full(len(boxes), -math.inf)
        if radius is None:
            cells = chain.target.on(boxes)
            level, empty = cells.level, cells.empty
        else:
            support = PolarChart(space).chart(chain.target.support)
            empty = enclose_far(support, radius, space.ranges(boxes.lo, boxes.hi)).hi == 0
        thetas, rows = np.where(empty, math.inf, -math.inf), np.flatnonzero(~empty)
        if cut.fits(chain) and 0 < self.v.power < 1:
            size = max(1, _BATCH // cut.operations(chain, radius is not None))
            for batch in (rows[k : k + size] for k in range(0, len(rows), size)):
                thetas[batch] = np.fmax(self._sum(boxes[batch], level and level[batch], cut, radius), -math.inf)
        return thetas

    def _by_taylor(self, boxes: Boxes, pieces: int) -> Floats:
        """The same sum as below, for V = h^-power and a symmetric proposal. Only a step uphill is a gain."""
        chain, power, thetas = self.chain, self.v.power, np.full(len(boxes), -math.inf)
        if self.v.log is None and 0 < power < 1 and not chain.steps.means and Cut(pieces, 1).fits(chain):
            size = max(1, 60_000 // pieces ** len(chain.space))
            for rows in (slice(k, k + size) for k in range(0, len(boxes), size)):
                step = taylor_step(chain, boxes[rows], pieces)
                growth = np.clip(up(np.fmax(step.rise.lo, 0.0) * -power), -math.log(CLIP), 0.0)
                gain, loss = step.inside * -np.expm1(growth), greatest_loss(step.rise, power)
                thetas[rows] = gain @ step.chances.lo - loss @ step.chances.hi - (step.rest + 1e-290)
        support = SumEncloser(chain.space.ranges(boxes.lo, boxes.hi))(chain.target.support)
        return np.where(support.hi == 0, math.inf, thetas)

    def _sum(self, boxes: Boxes, level: Interval | None, cut: Cut, radius: float | None) -> Floats:
        """The gains from the pieces on which V falls, less the losses from the others and from z in no piece."""
        step = enclose_step(self.chain, boxes, level, cut, self.v.log, radius)
        growth = step.growth.hi if self.v.log is not None else up(step.rise.lo * -self.v.power)
        growth = np.clip(np.fmin(growth, np.inf), -math.log(CLIP), math.log(CLIP))
        gain = step.accepted.lo * -np.expm1(np.minimum(growth, 0.0))
        loss = step.accepted.hi * np.expm1(np.maximum(growth, 0.0))
        if self.v.log is None:
            loss = np.fmin(loss, np.exp(step.hastings.hi) * greatest_loss(step.rise, self.v.power))
        total = (gain * step.chances.lo - loss * step.chances.hi).sum(axis=(1, 2))
        return np.asarray(total - (step.rest * CLIP + 1e-290))


def greatest_loss(rise: Interval, power: float) -> Floats:
    """Return the most that e^t (e^(-power t) - 1) can be, or 0, for t in each interval.

    For V = h^-power and a symmetric proposal, that is what a step which changes log h by t takes from the drift.
    """
    peak = math.log1p(-power) / power
    t = np.minimum(np.clip(peak, np.fmax(rise.lo, -np.inf), np.fmin(rise.hi, np.inf)), 0.0)
    return np.asarray(up(np.exp((1 - power) * t) * -np.expm1(power * t), rounding(1)))
