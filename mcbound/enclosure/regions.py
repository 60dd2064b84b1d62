"""Boxes, bounded or not: a formula's enclosure on each, and which of its branches apply there."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.power_log import FAR, PowerLogEncloser
from mcbound.formula.expr import COMPARISONS, Expr, compare, nodes, rebuild, rewrite
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

EXACT_WHOLE = 2.0**52
"""Below this, floats hold a whole number and the next one exactly."""


@dataclass(frozen=True)
class Box:
    """A product of closed ranges, whose ends may be infinite. With `integer`, only its whole points count."""

    names: Sequence[str]
    lo: Sequence[float]
    hi: Sequence[float]
    integer: bool = True


@dataclass(frozen=True, eq=False)
class BoxArray:
    """Many boxes, with a row for each box and a column for each coordinate."""

    lo: Floats
    hi: Floats

    def __len__(self) -> int:
        return len(self.lo)

    def __getitem__(self, rows: Any) -> "BoxArray":
        return BoxArray(self.lo[rows], self.hi[rows])

    def __add__(self, other: "BoxArray") -> "BoxArray":
        return BoxArray(np.concatenate([self.lo, other.lo]), np.concatenate([self.hi, other.hi]))


def _enclosers(names: Sequence[str], lo: Floats, hi: Floats, integer: bool) -> Iterator[tuple[Bools, Encloser]]:
    """The boxes in groups, each with its Encloser: on the scale of the farthest coordinate, if any is far."""
    near, far = np.minimum(np.abs(lo), np.abs(hi)), np.maximum(np.abs(lo), np.abs(hi))
    reach = np.where(((lo >= FAR) | (hi <= -FAR)) & (far / 1.25 > near), far, 0.0)
    axis = np.where(reach.max(axis=1, initial=0) > 0, reach.argmax(axis=1) if names else 0, -1)
    whole = names if integer else ()
    for k in np.unique(axis):
        group = axis == k
        values = {name: Interval(lo[group, j], hi[group, j]) for j, name in enumerate(names)}
        yield group, Encloser(values, whole) if k < 0 else PowerLogEncloser(values, whole, names[k])


def _enclose_all(es: Sequence[Expr], names: Sequence[str], lo: Floats, hi: Floats, integer: bool) -> Interval:
    low, high = np.empty((2, len(es), len(lo)))
    for group, encloser in _enclosers(names, lo, hi, integer):
        for k, e in enumerate(es):
            low[k, group], high[k, group] = encloser(e).lo, encloser(e).hi
    return Interval(low, high)


def enclose_boxes(e: Expr, names: Sequence[str], lo: Floats, hi: Floats, integer: bool = False) -> Interval:
    """Enclose e on each box. `lo` and `hi` have a row for each box and a column for each name."""
    return _enclose_all([e], names, lo, hi, integer)[0]


def branch_tests(node: Expr) -> list[Expr]:
    """Return the formulas whose values decide which piece of a piecewise node applies."""
    if node.op in ("min", "max") and len(node.args) <= 4:
        return [compare("le", a, b) for a in node.args for b in node.args if a is not b]
    if node.op == "abs":
        return [compare("le", 0, node.args[0]), compare("le", node.args[0], 0)]
    return [node] if node.op in COMPARISONS or node.op in ("floor", "mod") else []


def resolve(e: Expr, decided: dict[Expr, float]) -> Expr:
    """Return e with these tests replaced by their values, and each `abs`, `min` and `max` that they decide taken."""

    def holds(a: Expr | int, b: Expr | int) -> bool:
        test = compare("le", a, b)
        return decided.get(test, test.rational) == 1

    def rule(node: Expr) -> Expr | None:
        if node in decided:
            return Expr("const", (), Fraction(decided[node]))
        if node.op == "abs" and (holds(0, node.args[0]) or holds(node.args[0], 0)):
            return rewrite(node.args[0] if holds(0, node.args[0]) else -node.args[0], rule)
        if node.op in ("min", "max"):
            for a in node.args:
                if all(holds(*((a, b) if node.op == "min" else (b, a))) for b in node.args if b is not a):
                    return rewrite(a, rule)
        return rebuild(node, node.args) if node.op == "fold" else None

    return rewrite(e, rule)


def pieces(e: Expr, names: Sequence[str], lo: Floats, hi: Floats, integer: bool) -> Iterator[tuple[Bools, Expr]]:
    """Yield groups of the boxes, each with a formula that equals e there wherever e is defined.

    The formula is e with the branches taken that are decided throughout those boxes. Past a dozen groups, the
    remaining boxes are left out.
    """
    tests = [t for node in nodes(e) for t in branch_tests(node) if t.variables <= set(names) and t.definite]
    found = _enclose_all(tests, names, lo, hi, integer)
    signatures = np.where((found.lo == found.hi) & np.isfinite(found.lo), found.lo, np.inf).T
    kinds, which = np.unique(signatures, axis=0, return_inverse=True)
    for k, kind in enumerate(kinds[:12]):
        decided = {test: value for test, value in zip(tests, kind.tolist(), strict=True) if value < math.inf}
        yield which.ravel() == k, resolve(e, decided)


def on_box(e: Expr, box: Box) -> Expr:
    """Return e with the branches taken that are decided throughout a box."""
    return next(pieces(e, box.names, np.array([box.lo], float), np.array([box.hi], float), box.integer))[1]
