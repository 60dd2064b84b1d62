"""The linear parts of a formula on a lattice, and the lines along which they are constant."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from mcbound.enclosure.cones import Vector, endless
from mcbound.enclosure.regions import Box
from mcbound.formula.expr import COMPARISONS, Expr, add, nodes, split_coefficient

STEEPEST = 12
"""The longest step between neighbouring states on a valley."""
_MOST_LINES = 6


class LinearForm(NamedTuple):
    """(weights . x + constant) / divisor, in whole numbers small enough for `Cells.form` to be exact."""

    weights: Vector
    constant: int
    divisor: int


@lru_cache(maxsize=1 << 14)
def coefficients(e: Expr, names: tuple[str, ...]) -> tuple[Fraction, ...] | None:
    """Return the coefficient of each name and then the constant, if e is linear."""
    multiple, body = split_coefficient(e)
    if body.op == "const" or (body.op == "var" and body.value in names):
        return tuple(multiple * (name == (body.value if body.variables else None)) for name in (*names, None))
    parts = [coefficients(arg, names) for arg in body.args] if body.op == "add" else [None]
    return None if None in parts else tuple(multiple * sum(column) for column in zip(*parts, strict=True))


@lru_cache(maxsize=1 << 14)
def linear(e: Expr, names: tuple[str, ...]) -> LinearForm | None:
    """Return e as a linear form in the named variables, if it is one."""
    if (found := coefficients(e, names)) is None:
        return None
    divisor = math.lcm(*(c.denominator for c in found))
    *weights, constant = (int(c * divisor) for c in found)
    small = max(map(abs, weights)) < 2**20 and max(abs(constant), divisor) < 2**51
    return LinearForm(tuple(weights), constant, divisor) if small else None


@lru_cache(maxsize=1 << 14)
def gathered(e: Expr, names: tuple[str, ...]) -> tuple[Expr, ...]:
    """Return the terms of a sum, with the linear ones added up as the first."""
    straight = [arg for arg in e.args if linear(arg, names)]
    if len(straight) < 2 or len(straight) == len(e.args):
        return e.args
    return add(*straight), *(arg for arg in e.args if arg not in straight)


def valleys(formulas: Iterable[Expr], box: Box) -> list[Vector]:
    """Return the ways to infinity, on a plane, along which an axis or a linear part of a formula is constant.

    They are good edges for the cones of `cover`. No proof rests on the choice, since any cones cover the box.
    """
    if len(names := tuple(box.names)) != 2:
        return []
    parts = [node for formula in formulas for node in nodes(formula)]
    parts += [node.args[0] - node.args[-1] for node in parts if node.op in (*COMPARISONS, "min", "max")]
    parts += [gathered(node, names)[0] for node in parts if node.op == "add"]
    lines = {(1, 0), (0, 1)}
    for a, b in (form.weights for part in parts if (form := linear(part, names)) and all(form.weights)):
        slope = Fraction(-a, b)
        # A valley that is nearly diagonal follows the diagonal for a long way.
        slope = Fraction(round(slope)) if 0.95 < abs(slope) < 1.05 else slope
        if max(abs(slope.numerator), slope.denominator) <= STEEPEST:
            lines.add((slope.denominator, slope.numerator))
    simplest = sorted(lines, key=lambda g: (abs(g[0]) + abs(g[1]), g))[:_MOST_LINES]
    both = [g for a, b in simplest for g in ((a, b), (-a, -b))]
    return [g for g in both if endless(box, g)]
