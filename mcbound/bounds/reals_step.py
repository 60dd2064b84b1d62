"""Proved bounds on one step of a chain on reals, from every point of a box at once.

The proposal is y = m(x) + scale * z. The range of z is cut into pieces of known chance, and formulas in x
and z are enclosed over each box and piece. Unlike pairs of cells, this works on boxes of any width.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.chains.reals.boxes import Boxes, product
from mcbound.chains.reals.density import Cells, LogDensity
from mcbound.chains.reals.ends import Horizon, enclose_far
from mcbound.chains.reals.steps import Steps
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import derivative
from mcbound.formula.enclose import enclose
from mcbound.formula.expr import ZERO, Expr, add, call, meet, substitute, var
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

CLIP = 200.0
"""V(y)/V(x) is held between 1/CLIP and CLIP. That keeps it antisymmetric, which is all the theorem needs."""
ROUNDING = 1e-11
"""A relative error that covers a sum of many floats, each from a few operations."""

_LEVEL = "|level|"
_FLOATS = 4e7


def deficit(rise: Interval) -> Floats:
    """The most that e^(t/2) - e^t, or 0, can be for t in each interval. It peaks at 1/4."""
    t = np.minimum(np.clip(-math.log(4), np.fmax(rise.lo, -np.inf), np.fmin(rise.hi, np.inf)), 0.0)
    return np.asarray(np.exp(t / 2) * -np.expm1(t / 2) * (1 + ROUNDING))


@dataclass(frozen=True, eq=False)
class _Pieces:
    """One row a box, one column a piece of z."""

    chances: Interval
    rest: float
    rise: Interval
    """log h(y) - log h(x)"""
    hastings: Interval
    """log q(y, x) - log q(x, y)"""
    ratio: Interval
    """Their sum."""
    growth: Interval
    """log V(y) - log V(x)"""
    back: Interval
    """log q(y, x), less its peak"""
    inside: Bools
    outside: Bools

    @property
    def accept_least(self) -> Floats:
        return np.where(self.inside, np.exp(np.minimum(np.fmax(self.ratio.lo, -np.inf), 0.0)), 0.0)

    @property
    def accept_most(self) -> Floats:
        return np.where(self.outside, 0.0, np.exp(np.fmin(self.ratio.hi, 0.0)))


@dataclass(frozen=True, eq=False)
class OneStep:
    target: LogDensity
    steps: Steps
    log_v: Expr | None = None
    """None for V = h^(-1/2)."""

    @cached_property
    def _z(self) -> list[Expr]:
        return [var(f"|z{k}|") for k in range(len(self.target.space))]

    @cached_property
    def _y(self) -> dict[str, Expr]:
        parts = zip(
            self.target.space.names, self.steps.mean_formulas, self.steps.written, self._z, strict=True
        )
        return {name: mean + scale.expr * z for name, mean, scale, z in parts}

    def _change(self, f: Expr, reach: int | None) -> Expr:
        """f(y) - f(x). With a `reach` of z, one slope serves for all the pieces, which is far cheaper."""
        moves = {name: y - var(name) for name, y in self._y.items()}
        slope = [derivative(f, name) for name in moves]
        along = {name: var(name) + call("between", 0, 1) * move for name, move in moves.items()}
        if reach:
            scales = zip(moves, self.steps.written, strict=True)
            along = {name: var(name) + call("between", -reach, reach) * scale.expr for name, scale in scales}
        terms = (
            Expr("mul", (move, substitute(part, along)))
            for move, part in zip(moves.values(), slope, strict=True)
        )
        sloped = call("given", substitute(f, along), add(*terms))
        return sloped if reach else meet(sloped, Expr("add", (substitute(f, self._y), -f)))

    def _formulas(self, reach: int | None) -> list[Expr]:
        log, back, hastings = self.target.log, ZERO, ZERO
        rise = ratio = self._change(log, reach)
        if not reach:
            # The cell's own level is known even at an end where the formula is singular.
            rise = ratio = meet(rise, Expr("add", (substitute(log, self._y), -var(_LEVEL))))
        if self.steps.means:
            parts = zip(self._y, self.steps.mean_formulas, self.steps.written, strict=True)
            back = add(
                *(((var(name) - substitute(m, self._y)) / scale.expr) ** 2 / -2 for name, m, scale in parts)
            )
            hastings = back + add(*(z**2 / 2 for z in self._z))
            whole = substitute(log, self._y) - log + hastings
            ratio = call("given", whole, cancel(whole)) if self.target.size < 300 else whole
        growth = ZERO if self.log_v is None else self._change(self.log_v, reach)
        return [rise, hastings, ratio, growth, back]

    def _pieces(
        self, boxes: Boxes, level: Interval | None, count: int, wide: bool, radius: float | None
    ) -> _Pieces:
        space, (edges, chance, rest) = self.target.space, self.steps.pieces(count)
        z, chances = Boxes.grid([edges] * len(space)), product([chance.lo] * len(space)).prod(axis=1)
        most = product([chance.hi] * len(space)).prod(axis=1)
        values = space.ranges(boxes.lo[:, None], boxes.hi[:, None])
        values |= {var.value: Interval(z.lo[:, k], z.hi[:, k]) for k, var in enumerate(self._z)}
        values[_LEVEL] = Interval(math.nan) if level is None else level[:, None]

        def over(e: Expr) -> Interval:
            found = (
                enclose(e, values) if radius is None else enclose_far(Horizon(space).chart(e), radius, values)
            )
            return found.broadcast((len(boxes), len(z)))

        rise, hastings, ratio, growth, back = self._formulas(math.ceil(edges[-1]) + 1 if wide else None)
        rises, turns = over(rise), over(hastings)
        ratios = iv.meet(rises + turns, over(ratio)) if self.steps.means else rises
        landing = [over(y) for y in self._y.values()]
        inside = np.all(
            [(y.lo >= space.low.hi[k]) & (y.hi <= space.high.lo[k]) for k, y in enumerate(landing)], axis=0
        )
        outside = np.any(
            [(y.hi <= space.low.lo[k]) | (y.lo >= space.high.hi[k]) for k, y in enumerate(landing)], axis=0
        )
        outside |= over(substitute(self.target.support, self._y)).hi == 0
        growths = rises * -0.5 if self.log_v is None else over(growth)
        chances = Interval(chances * (1 - ROUNDING), most * (1 + ROUNDING))
        backs = (
            over(back)
            if self.steps.means
            else Interval(self.steps.log_shape(np.clip(0.0, z.lo, z.hi)).sum(axis=1))
        )
        return _Pieces(chances, len(space) * rest, rises, turns, ratios, growths, backs, inside, outside)

    def seconds(self, count: int, wide: bool, far: bool = False) -> float:
        """About what `drift` costs for each box."""
        size = 30 if wide else 30 + self.target.size * (2 + len(self._z)) * (3 if self.steps.means else 1)
        return count ** len(self._z) * size * (3e-7 if far else 3e-8)

    @np.errstate(all="ignore")
    def drift(
        self, boxes: Boxes, level: Interval | None, count: int, wide: bool, radius: float | None = None
    ) -> Floats:
        """A lower bound on the integral of f_x(y) (1 - V(y)/V(x)), on each box.

        With a radius, the boxes are directions, and the bound holds along them from that radius on.
        """
        rows = max(1, int(_FLOATS * 3e-8 / self.seconds(count, wide, radius is not None) / 4))
        found = []
        for block in (slice(k, k + rows) for k in range(0, len(boxes), rows)):
            p = self._pieces(boxes[block], level and level[block], count, wide, radius)
            growth = np.clip(np.fmin(p.growth.hi, np.inf), -math.log(CLIP), math.log(CLIP))
            gain = p.accept_least * -np.expm1(np.minimum(growth, 0.0))
            loss = p.accept_most * np.expm1(np.maximum(growth, 0.0))
            if self.log_v is None:
                loss = np.fmin(loss, np.exp(p.hastings.hi) * deficit(p.rise))
            found.append(gain @ p.chances.lo - loss @ p.chances.hi - p.rest * CLIP)
        return np.concatenate(found)

    @np.errstate(all="ignore")
    def leaving(self, cell: Cells) -> tuple[Interval, float]:
        """From one cell: the chance of leaving, and a bound on the log of the integral of f_x(y)^2 / h(y)."""
        affordable = (1e7 / self.target.size) ** (1 / len(self._z))
        count = 2 * int(min(max(affordable, 64), 16_000 if len(self._z) == 1 else 300) / 2)
        p = self._pieces(cell.boxes, cell.level, count, False, None)
        chance = Interval((p.accept_least @ p.chances.lo)[0], (p.accept_most @ p.chances.hi)[0] + p.rest)
        # The integrand is q(x, y) q(y, x) e^-|log ratio| / h(x).
        mismatch = np.fmax(np.fmax(p.ratio.lo, -p.ratio.hi), 0.0)
        terms = np.where(p.outside, 0.0, np.exp(np.fmin(p.back.hi, 0.0) - mismatch))
        square = (
            Interval((terms @ p.chances.hi)[0] + p.rest + 1e-300).log() + self.steps.log_peak - cell.level[0]
        )
        return chance.clip(0.0, 1.0), float(square.hi)
