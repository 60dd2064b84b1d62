"""Proved bounds on one step of a chain on reals, from every point of a box at once.

The proposal is y = m(x) + scale * z. The range of z is cut into pieces of known chance, and formulas in x
and z are enclosed over each box and piece. Unlike pairs of cells, this works on boxes of any width.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcbound.enclosure.sums import SumEncloser, composed, far_encloser
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import ZERO, Expr, add, call, const, meet, nodes, substitute, terms_of, var
from mcbound.models.reals.boxes import Boxes, product
from mcbound.models.reals.density import Cells, LogDensity
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.space_ends import Horizon
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

CLIP = 200.0
"""V(y)/V(x) is held between 1/CLIP and CLIP. That keeps it antisymmetric, which is all the theorem needs."""
ROUNDING = 1e-11
"""A relative error that covers a sum of many floats, each from a few operations."""

_LEVEL = "|level|"
_SECONDS = 0.3
"""For one batch of boxes, which bounds its memory too."""


def deficit(rise: Interval, power: float) -> Floats:
    """The most that a step which changes log h by t can lose, e^t (e^(-power t) - 1), for t in each interval."""
    peak = math.log(1 - power) / power
    t = np.minimum(np.clip(peak, np.fmax(rise.lo, -np.inf), np.fmin(rise.hi, np.inf)), 0.0)
    return np.asarray(np.exp((1 - power) * t) * -np.expm1(power * t) * (1 + ROUNDING))


class Cut(NamedTuple):
    """How finely to cut each coordinate of z. The target is enclosed once for each block of pieces."""

    pieces: int
    blocks: int


_LEAVING = {1: (Cut(16_384, 16_384), Cut(4096, 512), Cut(1024, 128)), 2: (Cut(256, 256), Cut(256, 64), Cut(128, 32))}


@dataclass(frozen=True, eq=False)
class _Pieces:
    """By box, block and piece of z."""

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
    """None for V = h^-power."""

    @property
    def power(self) -> float:
        """1/2 gives the most drift. In the plane cells are the weaker part, and they pay less for a flatter V."""
        return 0.5 if len(self.target.space) == 1 else 0.3125

    def _named(self, role: str) -> dict[str, Expr]:
        """One variable for each coordinate: z, its block, the block's middle, or the box's centre."""
        return {name: var(f"|{role} {name}|") for name in self.target.space.names}

    def _proposal(self, role: str) -> dict[str, Expr]:
        parts = zip(self._named(role).items(), self.steps.mean_formulas, self.steps.written, strict=True)
        return {name: mean + scale.expr * z for (name, z), mean, scale in parts}

    def _change(self, f: Expr, far: bool) -> Expr:
        """f(y) - f(x): directly, by the slope between them, and by the slopes about the two centres."""
        y, block, centre = self._proposal("z"), self._proposal("block"), self._named("centre")
        slopes = {name: derivative(f, name) for name in y}
        along = {name: var(name) + call("between", 0, 1) * (block[name] - var(name)) for name in y}
        sloped = _dot((y[name] - var(name), composed(slopes[name], along)) for name in y)
        there = composed(f, block)
        # A cell's own level is known even at an end where the formula is singular.
        here = meet(f, var(_LEVEL)) if f is self.target.log and not far else f
        forms = [call("given", composed(f, along), sloped), _minus(there, here)]
        if not (far or self.steps.means):
            middle = {name: substitute(e, centre) for name, e in self._proposal("middle").items()}
            landed = {name: composed(slope, block) for name, slope in slopes.items()}
            across = _dot((var(name) - centre[name], _minus(landed[name], slopes[name])) for name in y)
            within = _dot((y[name] - self._proposal("middle")[name], landed[name]) for name in y)
            centred = Expr("add", (_minus(composed(f, middle), composed(f, centre)), across, within))
            forms.append(call("given", _minus(there, f), centred))
        return meet(*forms)

    def _formulas(self, far: bool) -> list[Expr]:
        """Those of _Pieces, in order; then the support at y, and y itself."""
        log, y, back, hastings = self.target.log, self._proposal("z"), ZERO, ZERO
        rise = ratio = self._change(log, far)
        if self.steps.means:
            parts = zip(y, self.steps.mean_formulas, self.steps.written, strict=True)
            back = add(*(((var(name) - substitute(m, y)) / scale.expr) ** 2 / -2 for name, m, scale in parts))
            hastings = back + add(*(z**2 / 2 for z in self._named("z").values()))
            whole, centre = substitute(log, y) - log + hastings, self._named("centre")
            forms = [whole, Expr("add", (rise, hastings))]
            # A normal prior cancels against a Crank-Nicolson proposal, once square roots have been squared.
            prior = add(*filter(_is_polynomial, terms_of(log)))
            exact = cancel(cancel(substitute(prior, y) - prior + hastings))
            forms.append(call("given", hastings, Expr("add", (exact, self._change(log - prior, far)))))
            if not far:
                across = _dot((var(name) - centre[name], derivative(whole, name)) for name in y)
                forms.append(call("given", whole, Expr("add", (substitute(whole, centre), across))))
            ratio = meet(*forms)
        growth = (
            Expr("mul", (const(Fraction(-self.power)), rise)) if self.log_v is None else self._change(self.log_v, far)
        )
        found = Expr("list", (rise, hastings, ratio, growth, back, composed(self.target.support, y), *y.values()))
        return list((Horizon(self.target.space).chart(found) if far else found).args)

    @cached_property
    def _near(self) -> list[Expr]:
        return self._formulas(False)

    @cached_property
    def _far(self) -> list[Expr]:
        return self._formulas(True)

    def _pieces(self, boxes: Boxes, level: Interval | None, cut: Cut, radius: float | None) -> _Pieces:
        space, (edges, chance, rest) = self.target.space, self.steps.pieces(cut.pieces)
        size, each = len(space), cut.pieces // cut.blocks
        ranks = product([np.arange(0, cut.pieces, each)] * size)[:, None] + product([np.arange(each)] * size)
        z, block = (Interval(edges[ranks], edges[ranks + 1]), Interval(edges[ranks[:, :1]], edges[ranks[:, -1:] + 1]))
        values = space.ranges(boxes.lo[:, None, None], boxes.hi[:, None, None])
        roles = {
            "z": z,
            "block": block,
            "middle": Interval(block.mid),
            "centre": Interval(boxes.centres[:, None, None]),
        }
        for role, ranges in roles.items():
            values |= {name.value: ranges[..., k] for k, name in enumerate(self._named(role).values())}
        values[_LEVEL] = Interval(math.nan) if level is None else level[:, None, None]
        over = SumEncloser(values) if radius is None else far_encloser(radius, values)
        shape = (len(boxes), *ranks.shape[:2])
        rise, hastings, ratio, growth, back, support = [
            over(e).broadcast(shape) for e in (self._near if radius is None else self._far)[:6]
        ]
        inside, outside = np.ones(shape, dtype=bool), support.hi == 0
        for k, y in enumerate(map(over, (self._near if radius is None else self._far)[6:])):
            inside &= (y.lo >= space.low.hi[k]) & (y.hi <= space.high.lo[k])
            outside |= (y.hi <= space.low.lo[k]) | (y.lo >= space.high.hi[k])
        if not self.steps.means:
            back = Interval(self.steps.log_shape(np.clip(0.0, z.lo, z.hi)).sum(axis=2))
        chances = Interval(
            chance.lo[ranks].prod(axis=2) * (1 - ROUNDING), chance.hi[ranks].prod(axis=2) * (1 + ROUNDING)
        )
        return _Pieces(chances, size * rest, rise, hastings, ratio, growth, back, inside, outside)

    def seconds(self, cut: Cut, far: bool = False) -> float:
        """About what `drift` costs for each box."""
        size, terms = len(self.target.space), self.target.size
        light = 12 * size + (10 * terms if self.steps.means else 0)
        operations: int = cut.pieces**size * light + cut.blocks**size * terms * (3 + 2 * size)
        return operations * (2e-7 if far else 4e-8)

    @np.errstate(all="ignore")
    def drift(self, boxes: Boxes, level: Interval | None, cut: Cut, radius: float | None = None) -> Floats:
        """A lower bound on the integral of f_x(y) (1 - V(y)/V(x)), on each box.

        With a radius, the boxes are directions, and the bound holds along them from that radius on.
        """
        rows, found = max(1, int(_SECONDS / self.seconds(cut, radius is not None))), []
        for batch in (slice(k, k + rows) for k in range(0, len(boxes), rows)):
            p = self._pieces(boxes[batch], level and level[batch], cut, radius)
            growth = np.clip(np.fmin(p.growth.hi, np.inf), -math.log(CLIP), math.log(CLIP))
            gain = p.accept_least * -np.expm1(np.minimum(growth, 0.0))
            loss = p.accept_most * np.expm1(np.maximum(growth, 0.0))
            if self.log_v is None:
                loss = np.fmin(loss, np.exp(p.hastings.hi) * deficit(p.rise, self.power))
            found.append((gain * p.chances.lo - loss * p.chances.hi).sum(axis=(1, 2)) - p.rest * CLIP)
        return np.concatenate(found)

    @np.errstate(all="ignore")
    def leaving(self, cell: Cells) -> tuple[Interval, float]:
        """From one cell: the chance of leaving, and a bound on the log of the integral of f_x(y)^2 / h(y)."""
        cuts = _LEAVING[len(self.target.space)]
        cut = next((cut for cut in cuts if self.seconds(cut) < _SECONDS), cuts[-1])
        p = self._pieces(cell.boxes, cell.level, cut, None)
        chance = Interval((p.accept_least * p.chances.lo).sum(), (p.accept_most * p.chances.hi).sum() + p.rest)
        # The integrand is q(x, y) q(y, x) e^-|log ratio| / h(x).
        mismatch = np.fmax(np.fmax(p.ratio.lo, -p.ratio.hi), 0.0)
        terms = np.where(p.outside, 0.0, np.exp(np.fmin(p.back.hi, 0.0) - mismatch))
        square = Interval((terms * p.chances.hi).sum() + p.rest + 1e-300).log() + self.steps.log_peak - cell.level[0]
        return chance.clip(0.0, 1.0), float(square.hi)


def _is_polynomial(e: Expr) -> bool:
    return all(
        node.op in ("var", "add", "mul") or not node.variables or (node.op == "pow" and (node.args[1].integer or 0) > 0)
        for node in nodes(e)
    )


def _minus(a: Expr, b: Expr) -> Expr:
    """With no terms collected, so that a long sum is enclosed once wherever it appears."""
    return Expr("add", (a, Expr("mul", (const(-1), b))))


def _dot(pairs: Iterable[tuple[Expr, Expr]]) -> Expr:
    return Expr("add", (ZERO, *(Expr("mul", pair) for pair in pairs)))
