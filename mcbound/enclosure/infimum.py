"""The infimum of a formula on a box, by branch and bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.enclosure.cones import cover, lower_bound
from mcbound.enclosure.linear_forms import valleys
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.regions import Box, enclose_boxes, pieces
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import Undecided, Undefined, exact, interval
from mcbound.formula.expr import Expr
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

_BATCH = 24
"""Boxes are split until there are this many: a round costs about the same for one as for a hundred."""


_EXACT = 2.0**52


@dataclass(frozen=True)
class Infimum:
    lower: float
    """Proved; -inf unless the formula is defined throughout."""
    upper: float
    """The formula is at most this at `point`."""
    point: dict[str, int | Fraction] | None
    defined: bool
    """Whether the formula is proved to have a value everywhere."""
    fault: str | None = None
    """Why it has no value at `point`, if it has none."""


def _middle(lo: Floats, hi: Floats) -> Floats:
    """Where to cut: at 0, or else halfway on a scale that is logarithmic far out."""
    near = np.where(lo >= 0, lo, -hi)
    far = np.where(lo >= 0, hi, -lo)
    wide = np.where(np.isinf(far), np.maximum(near, 2.0) ** 1.5 + 2, np.sqrt(near + 1) * np.sqrt(far))
    cut = np.where(far > 4 * near + 8, np.minimum(wide, 1e300), near / 2 + far / 2)
    return np.where((lo < 0) & (hi > 0), 0.0, np.where(lo >= 0, cut, -cut))


def _split(lo: Floats, hi: Floats, integer: bool, turn: int) -> tuple[Floats, Floats]:
    """Cut each box in two, across each axis in turn. One that cannot be cut stays whole."""
    cut = _middle(lo, hi)
    cut = np.floor(cut) if integer else cut
    after = np.where(np.abs(cut) < _EXACT, cut + 1, cut) if integer else cut
    possible = (lo < after) & (cut < hi) & (lo <= cut)
    preference = np.roll(np.arange(lo.shape[1], 0, -1), turn)
    rows, axis = np.flatnonzero(possible.any(axis=1)), (possible * preference).argmax(axis=1)
    left_hi, right_lo = hi.copy(), lo.copy()
    left_hi[rows, axis[rows]], right_lo[rows, axis[rows]] = cut[rows, axis[rows]], after[rows, axis[rows]]
    return np.concatenate([lo, right_lo[rows]]), np.concatenate([left_hi, hi[rows]])


class _Search:
    def __init__(self, e: Expr, box: Box) -> None:
        self.e, self.box = e, box
        self.upper = math.inf
        self.point: dict[str, int | Fraction] | None = None
        self.fault: str | None = None

    def at(self, row: Floats) -> Interval:
        """Evaluate exactly at one point, and remember it if it is the worst so far."""
        point = self.named(row)
        try:
            value = interval(exact(self.e, point))
        except Undecided:
            return Interval(math.nan)
        except Undefined as fault:
            self.point, self.fault = point, str(fault)
            return Interval(math.nan)
        if value.hi < self.upper and not self.fault:
            self.upper, self.point = float(value.hi), point
        return value

    def named(self, row: Floats) -> dict[str, int | Fraction]:
        return dict(zip(self.box.names, map(int if self.box.integer else Fraction, row.tolist()), strict=True))

    def sample(self, lo: Floats, hi: Floats) -> None:
        """Look for a low or undefined value at each box's corner nearest the origin."""
        points = np.clip(0.0, lo, hi)
        values = enclose_boxes(self.e, self.box.names, points, points, self.box.integer)
        best = int(np.argmin(np.nan_to_num(values.hi, nan=np.inf, posinf=np.inf)))
        if values.hi[best] < self.upper:
            self.upper, self.point = float(values.hi[best]), self.named(points[best])
        doubtful = np.flatnonzero(~values.defined)
        if len(doubtful):
            self.at(points[doubtful[np.abs(points[doubtful]).sum(axis=1).argmin()]])

    def lower_ends(self, lo: Floats, hi: Floats, enough: float) -> Floats:
        """Each box's lower bound, NaN where e may be undefined. Harder tools serve those below `enough`."""
        names, integer = self.box.names, self.box.integer
        found = enclose_boxes(self.e, names, lo, hi, integer)
        ends = np.where(found.defined, found.lo, np.nan)
        low = np.flatnonzero(ends < enough)
        if len(low) and self.e.definite:
            for group, piece in pieces(self.e, names, lo[low], hi[low], integer):
                rows = low[group]
                if (piece := cancel(piece)) is not self.e:
                    ends[rows] = iv.meet(found[rows], enclose_boxes(piece, names, lo[rows], hi[rows], integer)).lo
        for row in np.flatnonzero(~(ends >= enough) & (lo == hi).all(axis=1))[:64]:
            ends[row] = np.fmax(ends[row], self.at(lo[row]).lo)
        return ends

    def by_cones(self, enough: Callable[[], float], budget: int) -> float:
        """A lower bound from cones, which follow slanted kinks and ratios of coordinates out to infinity."""
        box = self.box

        def revise(points: Floats) -> float:
            if len(points := points[(np.abs(points) < _EXACT).all(axis=1)]):
                self.sample(points, points)
            return -math.inf if self.fault else enough()

        cells = cover(box, [0] * len(box.names), valleys([self.e], box))
        return lower_bound(
            lambda part: CellEncloser(part, box.names, {})(self.e).broadcast(len(part)),
            cells,
            enough(),
            budget,
            revise=revise,
        )


@np.errstate(all="ignore")
def infimum(
    e: Expr,
    box: Box,
    goal: float | None = None,
    rel: float = 1e-4,
    slack: float = 0.0,
    boxes: int = 4000,
    cap: float = math.inf,
) -> Infimum:
    """Enclose the infimum of e, to within `rel` of its size plus `slack`, or until `boxes` have been tried.

    With a `goal`, stop as soon as e is known to be at least that everywhere, or below it somewhere.
    With a `cap`, a lower end past it is not refined.
    """
    search = _Search(e, box)
    lo, hi = np.array([box.lo], dtype=float), np.array([box.hi], dtype=float)
    used = [k for k, name in enumerate(box.names) if name in e.variables]
    unused = [k for k in range(len(box.names)) if k not in used]
    lo[:, unused] = hi[:, unused] = np.clip(0.0, lo[:, unused], hi[:, unused])
    settled, turn = math.inf, 0
    wide = box.integer and len(box.names) <= 3 and np.isinf(hi - lo).sum() >= 2

    def wanted() -> float:
        aim = min(search.upper, cap, iv.HUGE)
        return aim - rel * abs(aim) - slack if goal is None else goal

    while True:
        search.sample(lo, hi)
        enough = wanted()
        ends = search.lower_ends(lo, hi, enough)
        done = ends >= enough
        settled = min(settled, float(ends[done].min(initial=math.inf)))
        boxes -= max(len(lo), 2 * _BATCH)
        lo, hi, ends = lo[~done], hi[~done], ends[~done]
        if not len(lo) or boxes < 0 or search.fault or (goal is not None and search.upper < goal):
            break
        if wide and not turn:
            lower = search.by_cones(wanted, 3 * boxes if goal is None else boxes)
            if lower > -iv.HUGE and (goal is None or lower >= goal):
                return Infimum(lower, search.upper, search.point, True)
        count = len(lo)
        for _ in range(6 * len(used)):
            lo, hi = _split(lo, hi, box.integer, turn := turn + 1)
            if len(lo) >= max(_BATCH, 2 * count):
                break
        if len(lo) == count and not (count > 64 and (lo == hi).all()):
            break
    defined = not search.fault and not np.isnan(ends).any()
    lower = min(settled, float(ends.min(initial=math.inf))) if defined else -math.inf
    return Infimum(lower, search.upper, search.point, defined, search.fault)


def supremum(e: Expr, box: Box, rel: float = 1e-4, slack: float = 0.0, boxes: int = 4000) -> float:
    """A proved upper bound on e."""
    return -infimum(-e, box, None, rel, slack, boxes).lower
