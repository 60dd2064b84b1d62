"""What a target does towards one end of one axis, by order arithmetic. There r is as in `End`."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.enclosure.sums import RADIUS
from mcbound.formula.expr import Expr, var
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.space_ends import REMOTE, End, ends_of
from mcbound.numerics.arrays import Bools, Floats

BY_ORDERS = "by order arithmetic"

_SLOWLY = Fraction(1, 64)
"""The power of r by which to show that something tends to 0 or to infinity. Any positive power would do."""


@dataclass(frozen=True, eq=False)
class Strips:
    """An end of an axis (side -1 or 1), and boxes whose ranges on the other axis give strips that run to it."""

    axis: int
    side: int
    boxes: Boxes

    def end(self, space: Space) -> End | None:
        """Return the end; None if the space has no such end, or the boxes are not in the space."""
        found = [end for end in ends_of(space) if (end.axis, end.side) == (self.axis, self.side)]
        return found[0] if found and space.holds(self.boxes) and len(self.boxes) else None

    @property
    def vectors(self) -> tuple[tuple[str, Floats], ...]:
        """The arrays that --explain lists. On a line the boxes play no part."""
        return self.boxes.listed("the boxes that give the strips") if self.boxes.lo.shape[-1] > 1 else ()


def grows_without_limit(log: Expr, end: End, boxes: Boxes) -> Bools:
    """Return, for each strip, whether a formula is shown to tend to infinity along it."""
    return np.asarray(end.enclose(log, end.beyond(boxes), -_SLOWLY).lo > -math.inf)


def greatest_far_out(e: Expr, end: End) -> float:
    """Return a bound on the size of a formula wherever r >= REMOTE, whatever the other coordinate; inf if none."""
    return float(np.fmin(abs(end.enclose(e, _tail(end))).hi[0], math.inf))


def tends_to_zero(e: Expr, end: End) -> bool:
    """Return whether a formula is shown to tend to 0 towards the end, uniformly in the other coordinate."""
    return greatest_far_out(e * var(RADIUS) ** _SLOWLY, end) < math.inf


@np.errstate(all="ignore")
def tail_slope(target: LogDensity, strips: Strips) -> float:
    """Return a bound s on the size of the log target's slope far out towards an infinite end; inf if there is none.

    The target must also have mass there. Then that axis's marginal is positive there, and its log has slope at most s.
    """
    end = strips.end(target.space)
    if end is None or end.finite or not end.enclose(target.log, _tail(end)).defined[0]:
        return math.inf
    steepest, far = greatest_far_out(target.slopes[end.axis], end), end.beyond(strips.boxes)
    first = Boxes(np.maximum(far.lo, -2 * REMOTE), np.minimum(far.hi, 2 * REMOTE))
    solid = steepest < math.inf and target.space.holds(first) and (target.on(first).mass.lo > -math.inf).any()
    return steepest if solid else math.inf


def _tail(end: End) -> Boxes:
    return end.beyond(Boxes(end.space.low.lo[None], end.space.high.hi[None]))
