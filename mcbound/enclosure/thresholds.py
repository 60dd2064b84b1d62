"""Where a formula changes piece or turns. These points only help to place a truncation; no proof rests on them."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mcbound.enclosure.extent import FARTHEST, outermost
from mcbound.enclosure.regions import Box, branch_tests, enclose_boxes
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    COMPARISONS,
    Expr,
    compare,
    factors_of,
    negate,
    nodes,
    substitute,
    var,
)


def thresholds(e: Expr, box: Box, axis: int) -> set[int]:
    """Return the first and last coordinates at which each branch of e that depends on this axis alone switches."""
    found: set[int] = set()
    name = box.names[axis]
    tests = [test for node in nodes(e) for test in branch_tests(node) if test.variables == {name}]
    for test in (test for test in tests[:100] if test.op in ("lt", "le", "eq")):
        for side, end in ((-1, box.lo[axis]), (1, box.hi[axis])):
            far = np.array([sorted((end, side * FARTHEST) if math.isinf(end) else (end, end))], dtype=float)
            final = enclose_boxes(test, [name], far[:, :1], far[:, 1:], True)
            if final.lo[0] == final.hi[0]:
                last = outermost(negate(test) if final.lo[0] else test, box, axis, side)
                found.update([int(last)] if last is not None and abs(last) < FARTHEST else [])
    return found


def directions(count: int) -> list[tuple[int, ...]]:
    """Return one way along each axis, and in up to three dimensions along each diagonal too."""
    if count > 3:
        return [tuple(int(j == k) for j in range(count)) for k in range(count)]
    return [way for way in itertools.product((1, 0, -1), repeat=count) if way > (0,) * count]


def slanted_thresholds(e: Expr, box: Box, centre: Sequence[int]) -> set[tuple[int, ...]]:
    """Return points at which the branches of e in several variables switch, along lines through the centre."""
    found: set[tuple[int, ...]] = set()
    tests = [test for node in nodes(e) for test in branch_tests(node) if len(test.variables) > 1]
    tests = [test for test in tests if test.op in COMPARISONS]
    for way in directions(len(centre)) if tests else ():
        moving = [k for k, by in enumerate(way) if by]
        ends = [sorted(way[k] * (end - centre[k]) for end in (box.lo[k], box.hi[k])) for k in moving]
        line = Box(["#t"], [max(lo for lo, _ in ends)], [min(hi for _, hi in ends)])
        along = {name: x + by * var("#t") for name, x, by in zip(box.names, centre, way, strict=True)}
        for test in tests[:30]:
            excess = cancel(substitute(test.args[0] - test.args[1], along))
            for t in thresholds(compare(test.op, excess, 0), line, 0):
                found.add(tuple(x + by * t for x, by in zip(centre, way, strict=True)))
    return found


def turning_tests(e: Expr) -> list[Expr]:
    """Return comparisons that switch where e may peak or turn, as exp(-(x - 40)^2) and tanh(x - 40) do at 40."""
    inner = (node.args[0] for node in nodes(e) if node.op in ("pow", "exp", "tanh"))
    sums = (x for u in inner for x in factors_of(u) if x.op == "add")
    linear = (u for u in sums if all(x.op in ("var", "add", "mul") or not x.variables for x in nodes(u)))
    return [compare("le", u, 0) for u in dict.fromkeys(linear) if u.variables]
