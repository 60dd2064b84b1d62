"""How far along an axis a condition can hold: where a support ends, for instance."""

import numpy as np

from mcbound.enclosure.branch_and_bound import branch_and_bound
from mcbound.enclosure.regions import Box, BoxArray, enclose_boxes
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
from mcbound.numerics.arrays import Ints

FARTHEST = 2.0**50
"""Single states are told apart out to here."""
_ROUNDS = 60


def _starts(lo: float, hi: float) -> list[float]:
    """The first states of consecutive ranges that cover [lo, hi]."""
    if hi - lo <= 64:
        return np.arange(lo, hi + 1).tolist()  # type: ignore[no-any-return]
    doubling = 2.0 ** np.arange(51)
    spread = np.concatenate(
        [-doubling, [0], doubling, np.floor(np.linspace(max(lo, -FARTHEST), min(hi, FARTHEST), 33))]
    )
    return [lo, *np.unique(spread[(spread > lo) & (spread <= hi)]).tolist()]


def outermost(condition: Expr, box: Box, axis: int, side: int) -> float | None:
    """Return a coordinate past which, on this side (1 or -1) of this axis, the condition surely never holds.

    It is the last at which the condition may hold, the box's own end if there is none short of that,
    and None if the condition holds nowhere. The search keeps ranges of `side` times the coordinate, which between
    them cover the states at which the condition holds.
    """

    def last(ranges: BoxArray) -> Ints:
        rows = np.argsort(ranges.hi[:, 0])[-1:]
        lo, hi = ranges.lo[rows, 0], ranges.hi[rows, 0]
        return np.asarray(rows[(lo != hi) & (np.maximum(lo, -hi) < FARTHEST)])

    def split(chosen: BoxArray) -> BoxArray:
        starts = np.array(_starts(chosen.lo.item(), chosen.hi.item()))
        ends = np.append(starts[1:] - 1, chosen.hi)
        lo, hi = (np.tile(np.array(corner, float), (len(starts), 1)) for corner in (box.lo, box.hi))
        lo[:, axis], hi[:, axis] = (starts, ends) if side > 0 else (-ends, -starts)
        return BoxArray(starts[:, None], ends[:, None])[enclose_boxes(condition, box.names, lo, hi, True).hi != 0]

    first, final = sorted((side * box.lo[axis], side * box.hi[axis]))
    found = branch_and_bound(BoxArray(np.array([[first]], float), np.array([[final]], float)), last, split, _ROUNDS)
    return side * float(found.hi.max()) if len(found) else None


def vanishes(e: Expr, is_log: bool = False) -> Expr:
    """Return the condition that e is 0 (that it is -inf, with `is_log`), in a form that underflow cannot confuse."""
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
