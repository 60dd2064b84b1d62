"""An infinite lattice cut into cells that follow its rays, and branch and bound over them.

A cone is x = origin + basis a, for whole a >= 1, with a unimodular basis whose first column leads: a_k <= a_0.
A cell limits each a_k and each ratio a_k / a_0. So a line of states parallel to an edge of the cone is one cell,
and so is a narrow wedge, and both reach infinity.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from mcbound.enclosure.regions import Box
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.interval import HUGE, Interval

Vector: TypeAlias = tuple[int, ...]

REACH = 2**30
"""Within this, linear forms with weights below 2^20 are exact in floats."""
_EXACT = 2.0**52
_SLACK = 1 + 4 * EPS
_FEWEST, _MOST = 150, 1500
"""The cells that are split in one round, whose cost is mostly fixed below the first number."""


@dataclass(frozen=True)
class Cells:
    """The last axis of each array counts the cells."""

    origin: Floats
    basis: Floats
    lo: Floats
    hi: Floats
    least: Floats
    """The ratios' lower ends."""
    most: Floats

    def __len__(self) -> int:
        return int(self.lo.shape[1])

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(*(array[..., rows] for array in vars(self).values()))

    @staticmethod
    def join(parts: Iterable["Cells"]) -> "Cells":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Cells(*(np.concatenate(arrays, axis=-1) for arrays in columns))

    def form(self, weights: Sequence[int], constant: int = 0) -> tuple[Floats, Floats]:
        """weights . x + constant, as a constant and a multiple of each a_k. Exact, for weights below 2^20."""
        row = np.array(weights, float)
        return row @ self.origin + constant, np.tensordot(row, self.basis, 1)

    def span(self, weights: Sequence[int], constant: int = 0) -> Interval:
        """The range of weights . x + constant."""
        start, slopes = self.form(weights, constant)
        ends = []
        for way in (-1, 1):
            terms = slopes * np.where(way * slopes > 0, self.hi, self.lo)
            size = np.abs(terms).sum(axis=0) + np.abs(start)
            ends.append(start + terms.sum(axis=0) + way * np.where(size < _EXACT, 0, size * 16 * EPS))
        return Interval(*ends)

    def within(self, ranges: Sequence[tuple[float, float]]) -> Bools:
        spans = map(self.span, np.eye(len(ranges), dtype=int).tolist())
        inside = [(x.lo >= a) & (x.hi <= b) for x, (a, b) in zip(spans, ranges, strict=True)]
        return np.asarray(np.all(inside, axis=0))

    def points(self) -> Floats:
        """A state in or beside each cell, one a row."""
        lead = np.minimum(np.floor(np.sqrt(self.lo[0]) * np.sqrt(self.hi[0])), 2 * self.lo[0])
        a = np.clip(np.rint(lead * (self.least + self.most) / 2), self.lo, self.hi)
        return np.asarray(self.origin + (self.basis * a).sum(axis=1)).T

    def tightened(self) -> "Cells":
        """With what each range implies for the others. Empty cells are left with an empty range."""
        lo, hi = self.lo.copy(), self.hi.copy()
        lo[0] = np.ceil((lo / self.most / _SLACK).max(axis=0).clip(lo[0]))
        hi[0] = np.minimum(np.floor((hi / self.least * _SLACK).min(axis=0)), hi[0])
        lo = np.fmax(lo, np.ceil(lo[0] * self.least / _SLACK))
        hi = np.fmin(hi, np.floor(hi[0] * self.most * _SLACK))
        least, most = np.fmax(self.least, lo / hi[0] / _SLACK), np.fmin(self.most, hi / lo[0] * _SLACK)
        return Cells(self.origin, self.basis, lo, hi, least, most)

    @property
    def occupied(self) -> Bools:
        return np.asarray(((self.lo <= self.hi) & (self.least <= self.most)).all(axis=0))

    def halves(self, way: int) -> "Cells":
        """All the first halves, then all the second. The ways are the a_k and then the ratios."""
        size = len(self.lo)
        if way < size:
            k, first, second = way, self.hi.copy(), self.lo.copy()
            lo, hi = self.lo[k], self.hi[k]
            far = np.minimum(np.maximum(3 * lo, np.minimum(lo, 1e30) ** 2 / 4096), np.sqrt(lo) * np.sqrt(hi))
            first[k] = cut = np.floor(np.where(hi > 3 * lo, far, lo / 2 + hi / 2))
            second[k] = np.where(cut < _EXACT, cut + 1, cut)
            return Cells.join([replace(self, hi=first), replace(self, lo=second)]).tightened()
        k, first, second = way - size + 1, self.most.copy(), self.least.copy()
        first[k] = second[k] = np.where(second[k] > 0, (first[k] + second[k]) / 2, first[k] / 4)
        return Cells.join([replace(self, most=first), replace(self, least=second)]).tightened()


def endless(box: Box, step: Vector) -> bool:
    """Whether the step can be taken for ever."""
    return all(not by or math.isinf(hi if by > 0 else lo) for by, lo, hi in zip(step, box.lo, box.hi, strict=True))


def _between(g: Vector, h: Vector) -> list[Vector]:
    """Directions from g up to h, anticlockwise, each making a unimodular basis with the next."""
    area = g[0] * h[1] - g[1] * h[0]
    if area == 1:
        return [g]
    k = next(k for k in range(area) if all((k * a + b) % area == 0 for a, b in zip(g, h, strict=True)))
    return [g, *_between(tuple((k * a + b) // area for a, b in zip(g, h, strict=True)), h)]


def _bases(box: Box, rays: Sequence[Vector]) -> list[Sequence[Sequence[int]]]:
    signs = [
        [1] if math.isfinite(lo) else [-1] if math.isfinite(hi) else [1, -1]
        for lo, hi in zip(box.lo, box.hi, strict=True)
    ]
    found: list[Sequence[Sequence[int]]] = []
    for way in itertools.product(*signs):
        slanted = [(abs(g[0]), abs(g[1])) for g in rays if all(np.multiply(g, way) > 0)]
        if not slanted:
            found.append(np.diag(way).tolist())
            continue
        fan = [(1, 0), *sorted(set(slanted), key=lambda g: g[1] / g[0]), (0, 1)]
        edges = [g for pair in itertools.pairwise(fan) for g in _between(*pair)] + [(0, 1)]
        found += [(np.array(pair) * way).tolist() for pair in itertools.pairwise(edges)]
    return found


@np.errstate(all="ignore")
def cover(box: Box, centre: Sequence[int], rays: Sequence[Vector] = (), beyond: float = 1.0) -> Cells | None:
    """Cells that hold every state of the box, bar the finitely many with a_0 < `beyond`.

    The cones meet at the box's finite ends, or else at `centre`. The primitive `rays` are among their edges; those
    off the axes need a box with two axes, both unbounded. None if they would meet too far out for exact arithmetic.
    """
    apex = [next(x for x in ends if math.isfinite(x)) for ends in zip(box.lo, box.hi, centre, strict=True)]
    if max(abs(x) for x in (*apex, *box.hi) if math.isfinite(x)) > REACH:
        return None
    lengths, parts = np.subtract(box.hi, box.lo) + 1.0, []
    for edges, lead in itertools.product(_bases(box, rays), range(len(apex))):
        basis, hi = np.roll(np.array(edges, float).T, -lead, axis=1), np.roll(lengths, -lead)
        first = np.arange(len(apex)) == 0
        arrays = (apex - basis.sum(axis=1), basis, np.where(first, beyond, 1.0), hi, 1.0 * first, np.ones(len(hi)))
        parts.append(Cells(*(array[..., None] for array in arrays)))
    cells = Cells.join(parts).tightened()
    return cells[cells.occupied]


class _Search:
    def __init__(self, enclose: Callable[[Cells], Interval], skip: Sequence[tuple[float, float]] | None) -> None:
        self.enclose, self.skip = enclose, skip

    def wanted(self, cells: Cells) -> Bools:
        return cells.occupied & ~cells.within(self.skip) if self.skip else cells.occupied

    def ends(self, cells: Cells) -> Floats:
        """Lower bounds: -inf where nothing is known, and inf where there is no state to bound."""
        found, wanted = np.full(len(cells), np.inf), self.wanted(cells)
        if wanted.any():
            value = self.enclose(cells[wanted])
            found[wanted] = np.where(value.defined, np.minimum(value.lo, HUGE), -np.inf)
        return found

    def shredded(self, cells: Cells, count: int) -> Cells:
        """Cut every way, and again until there are so many."""
        for _ in range(6):
            for way in range(2 * len(cells.lo) - 1):
                single = (cells.lo == cells.hi).all(axis=0)
                cells = Cells.join([cells[single], cells[~single].halves(way)])
                cells = cells[self.wanted(cells)]
            if not 0 < len(cells) < count:
                break
        return cells

    def refine(self, cells: Cells, ends: Floats, goal: float) -> tuple[Cells, Floats]:
        """Halve each cell the way that lifts its worse half most, or every way if none does much."""
        size, ways = len(cells), 2 * len(cells.lo) - 1
        tried = Cells.join(cells.halves(way) for way in range(ways))
        found = np.maximum(self.ends(tried).reshape(ways, 2, size), ends)
        lifted = found.min(axis=1)
        helped = (lifted.max(axis=0) > -np.inf) & ~(goal - lifted.max(axis=0) > 0.85 * (goal - ends))
        rows = np.flatnonzero(helped)
        rows = np.concatenate([(2 * lifted.argmax(axis=0)[rows] + half) * size + rows for half in (0, 1)])
        rest = self.shredded(cells[~helped], 0)
        return Cells.join([tried[rows], rest]), np.concatenate([found.ravel()[rows], self.ends(rest)])


@np.errstate(all="ignore")
def lower_bound(
    enclose: Callable[[Cells], Interval],
    cells: Cells | None,
    goal: float,
    budget: float,
    skip: Sequence[tuple[float, float]] | None = None,
    revise: Callable[[Floats], float] | None = None,
    floor: float = -math.inf,
) -> float:
    """A lower bound on a function, on the cells' states outside the ranges `skip`.

    It is refined until it reaches `goal`, or `budget` cells have been split. `revise` may lower the goal on seeing
    states where the bound is poor, and a goal below `floor` is given up.
    """
    if cells is None:
        return -math.inf
    search, settled = _Search(enclose, skip), math.inf
    cells = search.shredded(cells, _FEWEST)
    ends = search.ends(cells)
    while True:
        single = (cells.lo == cells.hi).all(axis=0)
        goal = min(goal, float(ends[single].min(initial=math.inf)))
        if revise and np.any(ends < goal):
            goal = min(goal, revise(cells[ends < goal].points()))
        settled = min(settled, float(ends[ends >= goal].min(initial=math.inf)))
        order = np.argsort(ends, kind="stable")[: np.count_nonzero(ends < goal)]
        if not len(order) or budget < 0 or goal < floor:
            return min(settled, float(ends.min(initial=math.inf)))
        worst, waiting = order[:_MOST], order[_MOST:]
        budget -= max(len(worst), 4 * _FEWEST)
        if len(worst) < _FEWEST / 4:
            finer = search.shredded(cells[worst], 2 * _FEWEST)
            found = search.ends(finer)
        else:
            finer, found = search.refine(cells[worst], ends[worst], goal)
        cells, ends = Cells.join([finer, cells[waiting]]), np.concatenate([found, ends[waiting]])
