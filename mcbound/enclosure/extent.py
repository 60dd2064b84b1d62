"""How far along an axis something can happen: where a support ends, or where a formula last changes piece."""

import numpy as np

from mcbound.enclosure.regions import Box, enclose_boxes
from mcbound.formula.expr import (
    INF,
    ZERO,
    Expr,
    choose,
    compare,
    negate,
    some,
    split_coefficient,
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
