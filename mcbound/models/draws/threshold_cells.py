"""A continuous draw that is read only through floors and comparisons is a discrete draw of a cell."""

import math
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from flint import arb, ctx

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.points import distinct
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import Number, as_float, ball, exact, interval, sign
from mcbound.formula.expr import COMPARISONS, ZERO, Expr, call, nodes, rewrite, substitute
from mcbound.formula.families import Family
from mcbound.formula.polynomials import coefficients
from mcbound.models.draws.draw_masses import Columns, Outcomes, centred
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.numerics.interval import Interval, select

_MOST_CELLS = 600_000
_TOO_CLOSE = "two thresholds are too close to tell apart"
_Line: TypeAlias = tuple[Expr, Expr]
_Jump: TypeAlias = tuple[Number, int, _Line]
"""The z at which a + b z is k, then k, then a and b."""


def floors_inside(e: Expr) -> Expr:
    """Return e with each floor of a maximum or minimum taken of its arguments instead."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "floor" and (inner := node.args[0]).op in ("min", "max"):
            return call(inner.op, *(floors_inside(call("floor", arg)) for arg in inner.args))
        return None

    return rewrite(e, rule)


def thresholds(e: Expr, name: str) -> dict[Expr, tuple[Expr, Expr]]:
    """Return the floors of a + b z in e, and its comparisons with 0, each with a and b. z is the named variable."""
    found = {}
    for node in nodes(e):
        if name in node.variables and (node.op == "floor" or node.op in COMPARISONS):
            line = coefficients(node.args[0] if node.op == "floor" else node.args[0] - node.args[1], name)
            if line and len(line) == 2:
                found[node] = (line[0], line[1])
    return found


def _quotient(k: int, a: Number, b: Number) -> Number:
    return (k - a) / b if isinstance(a, Fraction) and isinstance(b, Fraction) else (k - ball(a)) / ball(b)


def _less(a: Number, b: Number) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return as_float(a) < as_float(b)
    return bool(a < b) if isinstance(a, Fraction) and isinstance(b, Fraction) else sign(ball(b) - ball(a)) > 0


def _distinct(jumps: list[_Jump], point: dict[str, int]) -> list[Number]:
    """The jumps' places in order. Balls that overlap are one place only if their formulas show it."""
    jumps = sorted(jumps, key=lambda jump: as_float(jump[0]))
    found = [x for x, *_ in jumps[:1]]
    for (x, j, (a, b)), (y, k, (c, d)) in pairwise(jumps):
        if isinstance(x, Fraction) and isinstance(y, Fraction):
            found += [y] * (x != y)
        elif not ball(x).overlaps(ball(y)):
            found.append(y)
        elif cancel(substitute((j - a) * d - (k - c) * b, point)) is not ZERO:
            raise Unlisted(_TOO_CLOSE)
    return found


def _cuts(tests: dict[Expr, _Line], point: dict[str, int], low: Number, high: Number, reach: int) -> list[Number]:
    """The ends, and every jump between them, but for those of floors in an unbounded tail."""
    floors, jumps = [], list[_Jump]()
    for test, line in tests.items():
        a, b = (exact(x, point) for x in line)
        if sign(b) and test.op == "floor":
            floors.append((a, b, line))
        elif sign(b):
            jumps.append((_quotient(0, a, b), 0, line))
    marks = [_quotient(k, a, b) for a, b, _ in floors for k in (-reach, reach)]
    span = [x for x in map(as_float, [*(jump[0] for jump in jumps), *marks, low, high]) if math.isfinite(x)]
    slack = 1e-14 * max(map(abs, span), default=0.0)
    for a, b, line in floors:
        ends = sorted(as_float(a) + as_float(b) * x for x in (min(span), max(span)))
        if not ends[1] - ends[0] < _MOST_CELLS or max(map(abs, ends)) > 1e9:
            raise Unlisted("a floor takes too many values")
        listed = ((_quotient(k, a, b), k, line) for k in range(math.floor(ends[0]) - 1, math.ceil(ends[1]) + 2))
        # A cut beyond the span might hide the jumps of another floor.
        jumps += [jump for jump in listed if min(span) - slack <= as_float(jump[0]) <= max(span) + slack]
    return [low, *(x for x in _distinct(jumps, point) if _less(low, x) and _less(x, high)), high]


def _masses(family: Family, shapes: list[Any], cuts: list[Number], ends: list[Number]) -> list[Any]:
    """Each cell's mass, from whichever tail is the smaller."""
    assert family.cdf and family.upper_tail
    tails = []
    for x in cuts:
        if isinstance(x, float) or (isinstance(x, Fraction) and x in ends):
            tails.append((arb(0), arb(1)) if as_float(x) == as_float(ends[0]) else (arb(1), arb(0)))
        else:
            below = family.cdf(ball(x), *shapes)
            tails.append((below, 1 - below if below < 0.99 else family.upper_tail(ball(x), *shapes)))
    return [b[0] - a[0] if b[0] < 0.5 else a[1] - b[1] for a, b in pairwise(tails)]


@np.errstate(invalid="ignore")
def cell_outcomes(
    family: Family,
    shapes: tuple[Expr, ...],
    limits: tuple[Expr, Expr],
    tests: dict[Expr, tuple[Expr, Expr]],
    name: str,
    columns: Columns,
    count: int,
    reach: int,
) -> Outcomes:
    """Return the cells, with the value of the k-th test as `name`:k. Floors past `reach` may be lumped in tails.

    The limits lie within the family's support.
    """
    every = Expr("add", (*shapes, *limits, *(x for line in tests.values() for x in line)))
    parts, total = [], 0
    for rows, point in distinct(every, columns, np.arange(count)):
        with ctx.workprec(192):
            ends = [exact(end, point) for end in family.support(*shapes)]
            low, high = (exact(end, point) for end in limits)
            cuts = _cuts(tests, point, low, high, reach)
            if (total := total + len(cuts)) > _MOST_CELLS:
                raise Unlisted("a floor takes too many values")
            masses = _masses(family, [ball(exact(shape, point)) for shape in shapes], cuts, ends)
            if not all(mass > 0 for mass in masses):
                raise Unlisted("the chance of a threshold could not be enclosed")
            whole = sum(masses)
            logs = [(mass / whole).log() for mass in masses]
            middle, radius = np.array([[float(x.mid()), float(x.rad())] for x in logs]).T
            points = np.array([as_float(x) for x in cuts])
            inner = [interval(cuts[1]).hi, interval(cuts[-2]).lo]
        left, right = points[:-1], points[1:]
        hull = np.array([left, right])
        hull[1, 0], hull[0, -1] = inner
        table = np.array([middle, 2 * radius + np.abs(middle) * 2.0**-51 + 1e-300, left, right, *hull])
        parts.append((np.repeat(rows, len(masses)), np.tile(table, len(rows))))
    rows = np.concatenate([part[0] for part in parts])
    middle, radius, left, right, lo, hi = np.concatenate([part[1] for part in parts], axis=1)
    is_tail = np.isinf(left) | np.isinf(right)
    probe = np.where(np.isinf(left), right - 1 - abs(right), np.where(np.isinf(right), left + 1 + abs(left), left))
    probe = np.nan_to_num(np.where(is_tail, probe, left / 2 + right / 2), nan=0.0)
    if not np.all(right - left > 1e-12 * abs(probe) + 1e-290):
        raise Unlisted(_TOO_CLOSE)
    found = {}
    for k, test in enumerate(tests):
        at = {key: Interval(columns[key][rows]) for key in test.variables - {name}}
        value = enclose(test, at | {name: Interval(probe)}, at)
        if not np.all((value.lo == value.hi) | (is_tail & (test.op == "floor"))):
            raise Unlisted(_TOO_CLOSE)
        if test.op == "floor":
            value = select(is_tail, enclose(test, at | {name: Interval(lo, hi)}, at), value)
        found[f"{name}:{k}"] = value
    return Outcomes(rows, centred(Interval.around(middle, radius)), found)
