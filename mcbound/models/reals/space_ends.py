"""The ends of the space. Each is sent to r = infinity, where order arithmetic encloses formulas."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from mcbound.enclosure.power_log import FAR
from mcbound.enclosure.sums import RADIUS, far_encloser, written_out
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import PI, Expr, call, meet, mul, rebuild, rewrite, substitute, terms_of, var
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

REMOTE = 2.0**200
"""An r at which only the leading order counts."""


def enclose_far(e: Expr, radius: Floats | float, others: dict[str, Interval]) -> Interval:
    """Enclose a formula for all r from `radius` on."""
    shape = np.broadcast_shapes(np.shape(radius), *(value.lo.shape for value in others.values()))
    return far_encloser(np.fmax(radius, FAR), others)(e).broadcast(shape).only(radius >= FAR)


@dataclass(frozen=True)
class End:
    """One end of one axis. There r is the coordinate's size, or at a finite end 1 / its distance from it."""

    space: Space
    axis: int
    side: int

    @property
    def name(self) -> str:
        """The name of the axis."""
        return self.space.names[self.axis]

    @property
    def value(self) -> Expr | None:
        """The end as the spec writes it; None if it is infinite."""
        axis = self.space.axes[self.axis]
        return axis.high if self.side > 0 else axis.low

    @property
    def finite(self) -> bool:
        """Whether the range ends here."""
        return self.value is not None

    @property
    def outermost(self) -> float:
        """The end, rounded outward."""
        return float(self.space.high.hi[self.axis] if self.side > 0 else self.space.low.lo[self.axis])

    def __str__(self) -> str:
        return f"{self.name} goes to {self.outermost:.8g}"

    def touches(self, boxes: Boxes) -> Bools:
        """Return which of the boxes reach this end."""
        return np.asarray((boxes.hi if self.side > 0 else boxes.lo)[:, self.axis] == self.outermost)

    def beyond(self, boxes: Boxes, radius: float = REMOTE) -> Boxes:
        """Return the boxes, with this axis's range replaced by that of r >= radius."""
        lo, hi = boxes.lo.copy(), boxes.hi.copy()
        inner = self.side * radius
        if self.finite:
            inner = self.outermost - self.side * max(1 / radius, 1e-12 * abs(self.outermost))
        lo[:, self.axis], hi[:, self.axis] = sorted((inner, self.outermost))
        return Boxes(lo, hi)

    @np.errstate(all="ignore")
    def enclose(self, e: Expr, boxes: Boxes, power: Fraction | int = 0) -> Interval:
        """Enclose e + power * log r, on boxes that reach this end."""
        near = (boxes.lo if self.side > 0 else boxes.hi)[:, self.axis]
        radius = (1.0 / abs(Interval(near) - self.outermost)).lo if self.finite else self.side * near
        e, others, r = _towards(e, self), self.space.ranges(boxes.lo, boxes.hi), var(RADIUS)
        found = enclose_far(e + power * call("log", r), radius, others)
        if power and e.depth < 10:
            # Logarithms hide that (1 + r)^-1 r stays away from 0.
            factors = (cancel(call("exp", term)) for term in terms_of(plain(e)))
            product = enclose_far(cancel(mul(*factors, r**power)), radius, others)
            found = iv.meet(found, product.log().only(found.defined))
        return found


def ends_of(space: Space) -> list[End]:
    """Return both ends of every axis."""
    return [End(space, axis, side) for axis in range(len(space)) for side in (-1, 1)]


@lru_cache(maxsize=256)
def _towards(e: Expr, end: End) -> Expr:
    r = var(RADIUS)
    if end.value is None:
        return substitute(e, {end.name: end.side * r})

    def rule(node: Expr) -> Expr | None:
        # 1 - x^2 at x = 1 - 1/r is positive only once its ones have cancelled.
        if node.op in ("log", "ln", "pow") and RADIUS in node.variables:
            inner = rewrite(node.args[0], rule)
            return rebuild(node, (meet(inner, cancel(inner)), *node.args[1:]))
        if node.op == "lgamma" and RADIUS in node.variables:
            # Its pole at 0 is that of a logarithm.
            inner = rewrite(node.args[0], rule)
            return meet(node, call("lgamma", inner + 1) - call("ln", inner))
        if node.op in ("sin", "cos") and RADIUS in node.variables:
            # Nor can sin(pi - 1/r) be seen to be.
            angle = substitute(node.args[0], {RADIUS: 1 / var(RADIUS)})
            angle = substitute(cancel(angle), {RADIUS: 0})
            turns = cancel(angle / PI + Fraction(node.op == "cos", 2)).integer
            if turns is not None:
                rest = cancel(node.args[0] - angle)
                return (-rest if turns % 2 else rest) * call("cos", call("between", 0, rest))
        return None

    return rewrite(substitute(e, {end.name: end.value - end.side / r}), rule)


def plain(e: Expr) -> Expr:
    """Return a log density with the logs of its products spread out, for `cancel`.

    The spread forms may hold log u for log |u|. That is harmless in a sum of logs. It is not so in an exp, which
    would cancel it to u, nor in the log of a maximum or of a sum, where the sign of u counts: those stay whole.
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "meet":
            return node if node.args[0].op in ("min", "max", "logaddexp") else plain(node.args[0])
        if node.op in ("if", "given"):
            return rebuild(node, (node.args[0], *map(plain, node.args[1:])))
        return None if node.op in ("add", "mul", "div") else node

    return rewrite(e, rule)


@dataclass(frozen=True, eq=False)
class PolarChart:
    """Polar coordinates for what lies far out. An unbounded coordinate is origin + r w, and the largest |w| is 1.

    Boxes of directions keep each w, and each bounded coordinate itself, under the coordinate's name.
    """

    space: Space

    @property
    def origin(self) -> Floats:
        """A finite end of each range, or 0 if it has none."""
        low, high = self.space.low.lo, self.space.high.hi
        return np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0.0))

    @property
    def radii(self) -> Floats:
        """The radii at which cells may end. The least is so far above |origin| that origin + r keeps r's digits."""
        least = 64 * 2.0 ** np.ceil(np.log2(max(1.0, *np.abs(self.origin) * self.space.unbounded)))
        return np.asarray(least * 2.0 ** np.array([0, 6, 14, 26, 58, 250]))

    def chart(self, e: Expr) -> Expr:
        """Return a formula in terms of r and the directions."""
        far = zip(self.space.names, map(Fraction, self.origin.tolist()), self.space.unbounded, strict=True)
        return _charted(e, tuple((name, origin) for name, origin, unbounded in far if unbounded))

    def directions(self, pieces: int) -> Boxes:
        """Return boxes that tile the directions: a face for each infinite end, cut into so many pieces."""
        space, sides = self.space, []
        lo = np.where(space.unbounded, -1.0 * np.isinf(space.low.lo), space.low.lo)
        hi = np.where(space.unbounded, 1.0 * np.isinf(space.high.hi), space.high.hi)
        for end in ends_of(space):
            if not end.finite:
                edges = [np.linspace(a, b, pieces + 1) for a, b in zip(lo, hi, strict=True)]
                edges[end.axis] = np.full(2, float(end.side))
                sides.append(Boxes.grid(edges))
        return Boxes.join(*sides)

    def shell(self, inner: float, outer: float) -> Boxes:
        """Return boxes that tile the points with r between two radii, or with r up to `outer` if `inner` is 0."""
        space = self.space
        marks = self.origin[:, None] + np.array([-outer, -inner, 0.0, inner, outer])
        marks = np.where(space.unbounded[:, None], marks, [-math.inf] * 3 + [math.inf] * 2)
        boxes = Boxes.grid([np.unique(row) for row in np.clip(marks.T, space.low.lo, space.high.hi).T])
        far = (np.abs(boxes.centres - self.origin) >= inner)[:, space.unbounded]
        return boxes[np.flatnonzero(far.any(axis=1) | (inner == 0))]

    def shells(self, inner: float, outer: float) -> Boxes:
        """Return the same points in shells that grow fourfold. The ratio of the radii is a power of 4."""
        radii = 2.0 ** np.arange(math.log2(inner), math.log2(outer), 2)
        return Boxes.join(Boxes(*np.empty((2, 0, len(self.space)))), *(self.shell(r, 4 * r) for r in radii))


@lru_cache(maxsize=64)
def _charted(e: Expr, origins: tuple[tuple[str, Fraction], ...]) -> Expr:
    return written_out(e, {name: origin + var(RADIUS) * var(name) for name, origin in origins})
