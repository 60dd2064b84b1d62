"""Formulas that repeat along the integers, such as x % 2, (-1)^x and floor(x/3), taken one residue at a time."""

import math
from fractions import Fraction
from functools import lru_cache

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ONE, PI, ZERO, Expr, add, mul, nodes, rewrite, substitute, var

LONGEST_PERIOD = 24


@lru_cache(maxsize=1 << 14)
def _slope_and_period(e: Expr) -> tuple[Expr, int] | None:
    """A constant s and a period p with e(x + p) = e(x) + s p at every integer, for a formula of one variable."""
    if not e.definite or e.op in ("fold", "inf"):
        return None
    if not e.variables or e.op == "var":
        return ONE if e.op == "var" else ZERO, 1
    if e.op in ("sin", "cos") and PI in nodes(e):
        return _of_periodic(cancel(e.args[0] / PI), Fraction(2))
    if e.op == "pow" and e.args[0].rational == -1:
        return _of_periodic(e.args[1], Fraction(2))
    if e.op == "mod" and e.args[1].rational:
        return _of_periodic(e.args[0], e.args[1].value)
    parts = [part for arg in e.args if (part := _slope_and_period(arg))]
    if len(parts) < len(e.args):
        return None
    slope, period = add(*(s for s, _ in parts)), math.lcm(*(p for _, p in parts))
    if e.op == "add" or all(s is ZERO for s, _ in parts):
        return slope, period
    if e.op == "floor" and (periodic := _of_periodic(e.args[0], Fraction(1))):
        return slope, periodic[1]
    constants = [arg for arg in e.args if not arg.variables]
    return (mul(slope, *constants), period) if e.op == "mul" and len(constants) == len(e.args) - 1 else None


def _of_periodic(argument: Expr, turn: Fraction) -> tuple[Expr, int] | None:
    """The slope and period of a function that repeats when its argument gains `turn`."""
    found = _slope_and_period(argument)
    if found is None or found[0].rational is None:
        return None
    return ZERO, found[1] * (found[0].rational * found[1] / turn).denominator


@lru_cache(maxsize=1 << 10)
def period_of(e: Expr) -> int:
    """Return a period that e's periodic parts share, as many of them as a short one can serve."""
    period = 1
    found = {part[1] for node in nodes(e) if (part := _slope_and_period(node))} if len(e.variables) == 1 else set()
    for other in sorted(found):
        period = longer if (longer := math.lcm(period, other)) <= LONGEST_PERIOD else period
    return period


def on_residue(e: Expr, residue: int, period: int) -> Expr:
    """Return a formula without the parts of this period, which equals e wherever its variable has this residue."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "fold" or len(node.variables) != 1:
            return node
        if (found := _slope_and_period(node)) is None or period % found[1]:
            return None
        (name,) = node.variables
        return node if found[1] == 1 else substitute(node, {name: residue}) + found[0] * (var(name) - residue)

    return rewrite(e, rule)
