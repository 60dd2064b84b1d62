"""The infimum of a formula on a box, bounded or not, by branch and bound."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.enclosure.branch_and_bound import LowerBounds, branch_and_bound
from mcbound.enclosure.cones import cover, lower_bound
from mcbound.enclosure.linear_forms import valleys
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.regions import EXACT_WHOLE, Box, BoxArray, enclose_boxes, pieces
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import Undecided, Undefined, exact, interval
from mcbound.formula.expr import Expr
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.interval import Interval

_BATCH = 24
"""Boxes are split until there are this many: a round costs about the same for one as for a hundred."""
_MOST_EXACT = 64
"""The single points that one round evaluates exactly."""


@dataclass(frozen=True)
class Infimum:
    """An enclosure of a formula's infimum, with the worst point that was seen."""

    lower: float
    """Proved; -inf unless the formula is defined throughout."""
    upper: float
    """The formula is at most this at `point`."""
    point: dict[str, int | Fraction] | None
    defined: bool
    """Whether the formula is proved to have a value everywhere."""
    fault: str | None = None
    """Why it has no value at `point`, if it has none."""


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
    lo, hi = np.array([box.lo], dtype=float), np.array([box.hi], dtype=float)
    unused = [k for k, name in enumerate(box.names) if name not in e.variables]
    lo[:, unused] = hi[:, unused] = np.clip(0.0, lo[:, unused], hi[:, unused])
    search = _Search(e, box, goal, rel, slack, cap)
    found, boxes = search.bound(BoxArray(lo, hi)), boxes - 2 * _BATCH
    suits_cones = box.integer and len(box.names) <= 3 and np.isinf(hi - lo).sum() >= 2
    if suits_cones and boxes >= 0 and search.still_open(found).any():
        lower = search.by_cones(3 * boxes if goal is None else boxes)
        if lower > -iv.HUGE and (goal is None or lower >= goal):
            return Infimum(lower, search.upper, search.point, True)
    found = branch_and_bound(
        found, search.still_open, search.split, boxes + 1, cost=lambda _, parts: max(len(parts), 2 * _BATCH)
    )
    defined = not search.fault and not np.isnan(found.lower).any()
    return Infimum(found.least if defined else -math.inf, search.upper, search.point, defined, search.fault)


def supremum(e: Expr, box: Box, rel: float = 1e-4, slack: float = 0.0, boxes: int = 4000) -> float:
    """Return a proved upper bound on e, which is inf unless e is defined throughout."""
    return -infimum(-e, box, None, rel, slack, boxes).lower


@dataclass
class _Search:
    """The steps of `infimum`, and the worst point that they have met."""

    e: Expr
    box: Box
    goal: float | None
    rel: float
    slack: float
    cap: float
    upper: float = math.inf
    point: dict[str, int | Fraction] | None = None
    fault: str | None = None
    turn: int = 0

    @property
    def enough(self) -> float:
        """The lower bound at which a box is settled."""
        aim = min(self.upper, self.cap, iv.HUGE)
        return aim - self.rel * abs(aim) - self.slack if self.goal is None else self.goal

    def still_open(self, found: LowerBounds[BoxArray]) -> Bools:
        """The boxes that fall short, or none if the answer is known or another round could not help."""
        short = ~(found.lower >= self.enough)
        if not short.any() or self.fault or (self.goal is not None and self.upper < self.goal):
            return np.zeros_like(short)
        boxes = found.regions[short]
        points_wait = len(boxes) > _MOST_EXACT and (boxes.lo == boxes.hi).all()
        return short if points_wait or _cuts(boxes, self.box.integer)[2].any() else np.zeros_like(short)

    def split(self, chosen: LowerBounds[BoxArray]) -> LowerBounds[BoxArray]:
        """Halve the boxes until there is a batch of them, and bound the pieces."""
        boxes = chosen.regions
        for _ in range(6 * len(self.e.variables)):
            self.turn += 1
            boxes = _halves(boxes, self.box.integer, self.turn)
            if len(boxes) >= max(_BATCH, 2 * len(chosen)):
                break
        return self.bound(boxes)

    def bound(self, boxes: BoxArray) -> LowerBounds[BoxArray]:
        """A lower bound on each box. Those that fall short are tried with e cancelled, and single points exactly."""
        names, integer, lo, hi = self.box.names, self.box.integer, boxes.lo, boxes.hi
        self.sample(np.clip(0.0, lo, hi))
        enough, found = self.enough, enclose_boxes(self.e, names, lo, hi, integer)
        lower = np.where(found.defined, found.lo, np.nan)
        # Cancelling may widen the domain, so it serves only boxes on which e is already known to be defined.
        low = np.flatnonzero(lower < enough)
        if len(low) and self.e.definite:
            for group, piece in pieces(self.e, names, lo[low], hi[low], integer):
                rows = low[group]
                if (piece := cancel(piece)) is not self.e:
                    lower[rows] = iv.meet(found[rows], enclose_boxes(piece, names, lo[rows], hi[rows], integer)).lo
        for row in np.flatnonzero(~(lower >= enough) & (lo == hi).all(axis=1))[:_MOST_EXACT]:
            lower[row] = np.fmax(lower[row], self.exactly(lo[row]).lo)
        return LowerBounds(boxes, lower)

    def by_cones(self, budget: int) -> float:
        """A lower bound from cones, which follow slanted kinks and ratios of coordinates out to infinity."""
        names = self.box.names

        def revise(points: Floats) -> float:
            if len(points := points[(np.abs(points) < EXACT_WHOLE).all(axis=1)]):
                self.sample(points)
            return -math.inf if self.fault else self.enough

        return lower_bound(
            lambda cells: CellEncloser(cells, names, {})(self.e).broadcast(len(cells)),
            cover(self.box, [0] * len(names), valleys([self.e], self.box)),
            self.enough,
            budget,
            revise=revise,
        )

    def sample(self, points: Floats) -> None:
        """Look among these points for a low value, or for one that is undefined."""
        values = enclose_boxes(self.e, self.box.names, points, points, self.box.integer)
        best = int(np.argmin(np.nan_to_num(values.hi, nan=np.inf, posinf=np.inf)))
        if values.hi[best] < self.upper:
            self.upper, self.point = float(values.hi[best]), self.named(points[best])
        doubtful = np.flatnonzero(~values.defined)
        if len(doubtful):
            self.exactly(points[doubtful[np.abs(points[doubtful]).sum(axis=1).argmin()]])

    def exactly(self, row: Floats) -> Interval:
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


def _middle(lo: Floats, hi: Floats) -> Floats:
    """Where to cut: at 0, or else halfway on a scale that is logarithmic far out."""
    near = np.where(lo >= 0, lo, -hi)
    far = np.where(lo >= 0, hi, -lo)
    wide = np.where(np.isinf(far), np.maximum(near, 2.0) ** 1.5 + 2, np.sqrt(near + 1) * np.sqrt(far))
    cut = np.where(far > 4 * near + 8, np.minimum(wide, 1e300), near / 2 + far / 2)
    return np.where((lo < 0) & (hi > 0), 0.0, np.where(lo >= 0, cut, -cut))


def _cuts(boxes: BoxArray, integer: bool) -> tuple[Floats, Floats, Bools]:
    """For each side of each box: where its first half ends, where its second starts, and whether both are smaller."""
    end = np.floor(_middle(boxes.lo, boxes.hi)) if integer else _middle(boxes.lo, boxes.hi)
    start = np.where(np.abs(end) < EXACT_WHOLE, end + 1, end) if integer else end
    return end, start, (boxes.lo < start) & (end < boxes.hi) & (boxes.lo <= end)


def _halves(boxes: BoxArray, integer: bool, turn: int) -> BoxArray:
    """Cut each box in two, across each axis in turn. One that cannot be cut stays whole."""
    end, start, possible = _cuts(boxes, integer)
    preference = np.roll(np.arange(boxes.lo.shape[1], 0, -1), turn)
    rows = np.flatnonzero(possible.any(axis=1))
    sides = rows, (possible * preference).argmax(axis=1)[rows]
    first_hi, second_lo = boxes.hi.copy(), boxes.lo.copy()
    first_hi[sides], second_lo[sides] = end[sides], start[sides]
    return BoxArray(boxes.lo, first_hi) + BoxArray(second_lo, boxes.hi)[rows]
