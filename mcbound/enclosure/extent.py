"""How far along an axis something can happen: where a support ends, or where a formula last changes piece."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mcbound.enclosure.regions import Box, branch_tests, enclose_boxes
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    COMPARISONS,
    INF,
    ZERO,
    Expr,
    choose,
    compare,
    negate,
    nodes,
    some,
    split_coefficient,
    substitute,
    var,
)

FARTHEST = 2.0**50
_ROUNDS = 60


def _cuts(lo: float, hi: float) -> list[float]:
    if hi - lo <= 64:
        return np.arange(lo, hi + 1).tolist()  # type: ignore[no-any-return]
    doubling = 2.0 ** np.arange(51)
    spread = np.concatenate(
        [-doubling, [0], doubling, np.floor(np.linspace(max(lo, -FARTHEST), min(hi, FARTHEST), 33))]
    )
    return [lo, *np.unique(spread[(spread > lo) & (spread <= hi)]).tolist()]


def outermost(condition: Expr, box: Box, axis: int, side: int) -> float | None:
    """A coordinate past which, on this side (1 or -1) of this axis, the condition surely never holds.

    It is the last at which the condition may hold, the box's own end if there is none short of that,
    and None if the condition holds nowhere.
    """
    pending = [sorted((side * box.lo[axis], side * box.hi[axis]))]
    for _ in range(_ROUNDS):
        lo, hi = pending.pop()
        if lo == hi or max(lo, -hi) >= FARTHEST:
            return side * hi
        starts = np.array(_cuts(lo, hi))
        ends = np.append(starts[1:] - 1, hi)
        lows, highs = (
            np.tile(np.array(box.lo, float), (len(starts), 1)),
            np.tile(np.array(box.hi, float), (len(starts), 1)),
        )
        lows[:, axis], highs[:, axis] = (starts, ends) if side > 0 else (-ends, -starts)
        possible = enclose_boxes(condition, box.names, lows, highs, True).hi != 0
        pending += np.column_stack([starts, ends])[possible].tolist()
        if not pending:
            return None
    return side * pending[-1][1]


def vanishes(e: Expr, is_log: bool = False) -> Expr:
    """The condition that e is 0 (that it is -inf, with `is_log`), in a form that underflow cannot confuse."""
    if e.op == "if":
        return choose(e.args[0], *(vanishes(arg, is_log) for arg in e.args[1:]))
    if is_log:
        multiple, body = split_coefficient(e)
        if body.op in ("log", "inf") and (multiple > 0) == (body.op == "log"):
            return negate(ZERO) if body is INF else vanishes(body.args[0])
        return some(vanishes(arg, True) for arg in e.args) if e.op == "add" else ZERO
    if e.op == "mul":
        return some(map(vanishes, e.args))
    if e.op == "div" or (e.op == "pow" and (e.args[1].rational or 0) > 0):
        return vanishes(e.args[0])
    if e.op in ("exp", "gamma") or (e.op == "pow" and e.args[0].rational):
        return ZERO
    return compare("eq", e, 0)


def thresholds(e: Expr, box: Box, axis: int) -> set[int]:
    """The first and last coordinates at which each branch of e that depends on this axis alone switches."""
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
    """One way along each axis, and in up to three dimensions along each diagonal too."""
    if count > 3:
        return [tuple(int(j == k) for j in range(count)) for k in range(count)]
    return [way for way in itertools.product((1, 0, -1), repeat=count) if way > (0,) * count]


def slanted_thresholds(e: Expr, box: Box, centre: Sequence[int]) -> set[tuple[int, ...]]:
    """Points at which the branches of e in several variables switch, along lines through the centre."""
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
    """Comparisons that switch where e may peak or turn smoothly, as exp(-(x - 40)^2) and tanh(x - 40) do at 40."""
    inner = (node.args[0] for node in nodes(e) if node.op in ("pow", "exp", "tanh"))
    sums = (x for u in inner for x in (u.args if u.op == "mul" else (u,)) if x.op == "add")
    linear = (u for u in sums if all(x.op in ("var", "add", "mul") or not x.variables for x in nodes(u)))
    return [compare("le", u, 0) for u in dict.fromkeys(linear) if u.variables]
