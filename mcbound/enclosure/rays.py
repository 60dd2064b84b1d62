"""Bounds on a formula along a range of integers.

One fine mesh settles most. Formulas on the same range share it, and so share the work on their common parts.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.power_log import FAR, PowerLogEncloser
from mcbound.enclosure.regions import Box
from mcbound.enclosure.residues import on_residue, period_of
from mcbound.formula.expr import Expr, call, nodes, var
from mcbound.numerics.interval import Interval

BOXES = 300
"""The usual budget of a branch and bound."""

_OFFSETS = np.unique(np.floor(np.concatenate([[0], np.geomspace(1, 1e5, 500), np.geomspace(1e5, 2.0**51, 150)])))
_MESHED = 2.0**51
"""From a start below this, every end of the mesh is a whole number that floats hold exactly."""
_SMALL = 100
"""Nodes in a formula on which branch and bound is cheap."""
_FEWEST = 100
"""Boxes with which it can beat the mesh."""
_FAIR = 0.01
"""The relative width that will do for a large formula."""


def ray(name: str, start: float, end: float = math.inf) -> Box:
    """Return the whole numbers from `start` to `end`, as a box."""
    return Box((name,), (start,), (end,))


def by_residue(e: Expr, box: Box) -> Iterator[tuple[Expr, Box]]:
    """Yield formulas with no periodic part, each with a box. Between them they take every value of e."""
    period = period_of(e) if len(box.names) == 1 and box.integer else 1
    lo, hi = box.lo[0], box.hi[0]
    for residue in range(period):
        first = lo + (residue - lo) % period if abs(lo) < _MESHED else lo
        if period == 1:
            yield e, box
        elif first <= hi:
            yield on_residue(e, residue, period), ray(box.names[0], first, hi)


def scaled_budget(e: Expr, boxes: int) -> int:
    """Return a budget of boxes, cut in proportion for a large formula."""
    return boxes * _SMALL // max(_SMALL, sum(1 for _ in nodes(e)))


@lru_cache(maxsize=8)
def _mesh(name: str, lo: float, hi: float) -> list[Encloser]:
    """Enclosers on consecutive ranges that cover [lo, hi], and that grow geometrically."""
    starts = (lo + _OFFSETS)[lo + _OFFSETS <= hi]
    ends, far = np.append(starts[1:] - 1, hi), starts >= FAR
    near = [Encloser({name: Interval(starts[~far], ends[~far])}, [name])] if lo < FAR else []
    return near + ([PowerLogEncloser({name: Interval(starts[far], ends[far])}, [name], name)] if far.any() else [])


def _on_mesh(e: Expr, box: Box) -> tuple[float, float]:
    """An enclosure of the infimum."""
    if len(box.names) > 1 or not (box.integer and abs(box.lo[0]) < _MESHED and box.lo[0] <= box.hi[0]):
        return -math.inf, math.inf
    found = [encloser(e) for encloser in _mesh(box.names[0], box.lo[0], box.hi[0])]
    if not all(x.defined.all() for x in found):
        return -math.inf, math.inf
    return min(float(x.lo.min()) for x in found), min(float(x.hi.min()) for x in found)


def _least(e: Expr, box: Box, rel: float, slack: float, boxes: int, cap: float) -> float:
    lower, upper = _on_mesh(e, box)
    aim, budget = min(upper, cap), scaled_budget(e, boxes)
    close = lower >= aim - slack - abs(aim) * (rel if budget == boxes else max(rel, _FAIR))
    if lower > -math.inf and (close or budget < min(boxes, _FEWEST)):
        return lower
    return max(lower, infimum(e, box, None, rel, slack, budget, cap).lower)


def least(e: Expr, box: Box, rel: float = 1e-3, slack: float = 0.0, boxes: int = BOXES, cap: float = math.inf) -> float:
    """Return a proved lower bound, which is -inf unless e is defined throughout. The options are `infimum`'s."""
    cases = list(by_residue(e, box))
    for case, part in cases:
        cap = min(cap, found := _least(case, part, rel, slack, boxes // len(cases), cap))
        if found == -math.inf:
            break
    return cap if cases else -math.inf


def greatest(e: Expr, box: Box, rel: float = 1e-3, boxes: int = BOXES) -> float:
    """Return a proved upper bound, which is inf unless e is defined throughout."""
    return -least(-e, box, rel, boxes=boxes)


def bounded(e: Expr, box: Box, boxes: int = BOXES // 2) -> bool:
    """Return whether e is proved to be bounded above."""
    # Past the mesh's reach, splitting a ray tells nothing new.
    beyond = len(box.names) == 1 and box.lo[0] > _MESHED
    return least(-e, box, 1e3, 1e3, 0 if beyond else boxes) > -math.inf


def dies_out(e: Expr, box: Box) -> bool:
    """Return whether limsup e <= 0 is proved along a ray, by showing that e log x is bounded above."""
    return bounded(e * call("log", var(box.names[0])), box)
