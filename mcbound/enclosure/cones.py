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

from mcbound.enclosure.branch_and_bound import LowerBounds, branch_and_bound
from mcbound.enclosure.regions import EXACT_WHOLE, Box
from mcbound.numerics.arrays import EPS, Bools, Floats, Ints
from mcbound.numerics.interval import HUGE, Interval

Vector: TypeAlias = tuple[int, ...]

REACH = 2**30
"""How far from 0 the cones may meet, along each axis; and four times as far along all the axes together. A linear
form with weights below 2^20 and a constant below 2^51 is then below 2^53 there, and so is exact in floats."""
_LONGEST_RAY = 2**10
_SLACK = 1 + 4 * EPS
"""A factor that outweighs two roundings: that of a product or quotient, and its own."""
_FEWEST, _MOST = 150, 1500
"""The cells that are split in one round, whose cost is mostly fixed below the first number."""


@dataclass(frozen=True)
class Cells:
    """Cells of cones. The last axis of each array counts the cells."""

    origin: Floats
    basis: Floats
    lo: Floats
    """With `hi`, the range of each a_k."""
    hi: Floats
    ratio_lo: Floats
    """With `ratio_hi`, the range of each a_k / a_0."""
    ratio_hi: Floats

    def __len__(self) -> int:
        return int(self.lo.shape[1])

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(*(array[..., rows] for array in vars(self).values()))

    def __add__(self, other: "Cells") -> "Cells":
        return Cells.join([self, other])

    @staticmethod
    def join(parts: Iterable["Cells"]) -> "Cells":
        """Return all these cells as one list."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Cells(*(np.concatenate(arrays, axis=-1) for arrays in columns))

    def form(self, weights: Sequence[int], constant: int = 0) -> tuple[Floats, Floats]:
        """Return weights . x + constant as a constant and a multiple of each a_k, exactly (see REACH)."""
        row = np.array(weights, float)
        return row @ self.origin + constant, np.tensordot(row, self.basis, 1)

    def span(self, weights: Sequence[int], constant: int = 0) -> Interval:
        """Enclose weights . x + constant on each cell."""
        start, slopes = self.form(weights, constant)
        ends, rounding = [], max(16, 2 * len(slopes)) * EPS
        for way in (-1, 1):
            terms = slopes * np.where(way * slopes > 0, self.hi, self.lo)
            size = np.abs(terms).sum(axis=0) + np.abs(start)
            # Whole numbers add exactly while they are small. Past that, each term meets two roundings.
            ends.append(start + terms.sum(axis=0) + way * np.where(size < EXACT_WHOLE, 0, size * rounding))
        return Interval(*ends)

    def within(self, ranges: Sequence[tuple[float, float]]) -> Bools:
        """Return whether each cell surely lies inside these ranges of the coordinates."""
        spans = map(self.span, np.eye(len(ranges), dtype=int).tolist())
        inside = [(x.lo >= a) & (x.hi <= b) for x, (a, b) in zip(spans, ranges, strict=True)]
        return np.asarray(np.all(inside, axis=0))

    def points(self) -> Floats:
        """Return a state in or beside each cell, one a row."""
        lead = np.minimum(np.floor(np.sqrt(self.lo[0]) * np.sqrt(self.hi[0])), 2 * self.lo[0])
        a = np.clip(np.rint(lead * (self.ratio_lo + self.ratio_hi) / 2), self.lo, self.hi)
        return np.asarray(self.origin + (self.basis * a).sum(axis=1)).T

    def tightened(self) -> "Cells":
        """Return the same cells, with each range narrowed to what the others allow."""
        lo, hi = self.lo.copy(), self.hi.copy()
        lo[0] = np.ceil((lo / self.ratio_hi / _SLACK).max(axis=0).clip(lo[0]))
        hi[0] = np.minimum(np.floor((hi / self.ratio_lo * _SLACK).min(axis=0)), hi[0])
        lo = np.fmax(lo, np.ceil(lo[0] * self.ratio_lo / _SLACK))
        hi = np.fmin(hi, np.floor(hi[0] * self.ratio_hi * _SLACK))
        ratio_lo, ratio_hi = np.fmax(self.ratio_lo, lo / hi[0] / _SLACK), np.fmin(self.ratio_hi, hi / lo[0] * _SLACK)
        return Cells(self.origin, self.basis, lo, hi, ratio_lo, ratio_hi)

    @property
    def occupied(self) -> Bools:
        """Whether each cell may hold a state."""
        return np.asarray(((self.lo <= self.hi) & (self.ratio_lo <= self.ratio_hi)).all(axis=0))

    @property
    def single(self) -> Bools:
        """Whether each cell is one state."""
        return np.asarray((self.lo == self.hi).all(axis=0))

    def halves(self, way: int) -> "Cells":
        """Return all the first halves, and then all the second. The ways to cut are the a_k, and then the ratios."""
        size = len(self.lo)
        if way < size:
            k, first, second = way, self.hi.copy(), self.lo.copy()
            lo, hi = self.lo[k], self.hi[k]
            far = np.minimum(np.maximum(3 * lo, np.minimum(lo, 1e30) ** 2 / 4096), np.sqrt(lo) * np.sqrt(hi))
            first[k] = cut = np.floor(np.where(hi > 3 * lo, far, lo / 2 + hi / 2))
            second[k] = np.where(cut < EXACT_WHOLE, cut + 1, cut)
            return Cells.join([replace(self, hi=first), replace(self, lo=second)]).tightened()
        k, first, second = way - size + 1, self.ratio_hi.copy(), self.ratio_lo.copy()
        first[k] = second[k] = np.where(second[k] > 0, (first[k] + second[k]) / 2, first[k] / 4)
        return Cells.join([replace(self, ratio_hi=first), replace(self, ratio_lo=second)]).tightened()


def endless(box: Box, step: Vector) -> bool:
    """Return whether the step can be taken for ever within the box."""
    return all(not by or math.isinf(hi if by > 0 else lo) for by, lo, hi in zip(step, box.lo, box.hi, strict=True))


def _between(g: Vector, h: Vector) -> list[Vector]:
    """Directions from g up to h, anticlockwise, each making a unimodular basis with the next."""
    area = g[0] * h[1] - g[1] * h[0]
    if area == 1:
        return [g]
    k = next(k for k in range(area) if all((k * a + b) % area == 0 for a, b in zip(g, h, strict=True)))
    return [g, *_between(tuple((k * a + b) // area for a, b in zip(g, h, strict=True)), h)]


def _can_be_edge(box: Box, g: Vector) -> bool:
    short = len(g) == len(box.names) == 2 and all(abs(x) <= _LONGEST_RAY and x == int(x) for x in g)
    return short and math.gcd(*map(int, g)) == 1 and endless(box, g)


def _bases(box: Box, rays: Sequence[Vector]) -> list[Sequence[Sequence[int]]]:
    """The edges of each cone: those of the orthants that the box reaches into, cut along the rays that they hold."""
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
    """Return cells that hold every state of the box, bar the finitely many with a_0 < `beyond`.

    The cones meet at the box's finite ends, or else at `centre`. On a plane, the `rays` are among their edges; any
    that is not a primitive way to infinity is ignored. None if they would meet too far out for exact arithmetic.
    """
    apex = [next(int(x) for x in (*ends, 0) if math.isfinite(x)) for ends in zip(box.lo, box.hi, centre, strict=True)]
    if max(abs(x) for x in (*apex, *box.hi) if math.isfinite(x)) > REACH or sum(map(abs, apex)) > 4 * REACH:
        return None
    rays = [tuple(map(int, g)) for g in rays if _can_be_edge(box, g)]
    lengths, parts = np.subtract(box.hi, box.lo) + 1.0, []
    for edges, lead in itertools.product(_bases(box, rays), range(len(apex))):
        basis, hi = np.roll(np.array(edges, float).T, -lead, axis=1), np.roll(lengths, -lead)
        first = np.arange(len(apex)) == 0
        arrays = (apex - basis.sum(axis=1), basis, np.where(first, beyond, 1.0), hi, 1.0 * first, np.ones(len(hi)))
        parts.append(Cells(*(array[..., None] for array in arrays)))
    cells = Cells.join(parts).tightened()
    return cells[cells.occupied]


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
    """Return a lower bound on the function that `enclose` encloses, on the cells' states outside the ranges `skip`.

    It is refined until it reaches `goal`, or `budget` cells have been split. `revise` may lower the goal on seeing
    states where the bound is poor, and a goal below `floor` is given up. None of these four can make it false.
    """
    if cells is None:
        return -math.inf
    search = _Search(enclose, skip, goal, revise, floor)
    found = search.bound(search.cut_every_way(cells, _FEWEST))
    search.revise_goal(found)
    return branch_and_bound(
        found, search.still_open, search.split, budget + 1, cost=lambda chosen, _: max(len(chosen), 4 * _FEWEST)
    ).least


@dataclass
class _Search:
    """The steps of `lower_bound`, and its goal so far."""

    enclose: Callable[[Cells], Interval]
    skip: Sequence[tuple[float, float]] | None
    goal: float
    revise: Callable[[Floats], float] | None
    floor: float

    def wanted(self, cells: Cells) -> Bools:
        """Whether each cell may hold a state that is to be bounded."""
        return cells.occupied & ~cells.within(self.skip) if self.skip else cells.occupied

    def bound(self, cells: Cells) -> LowerBounds[Cells]:
        """Lower bounds: -inf where nothing is known, and inf where there is no state to bound."""
        lower, wanted = np.full(len(cells), np.inf), self.wanted(cells)
        if wanted.any():
            value = self.enclose(cells[wanted])
            lower[wanted] = np.where(value.defined, np.minimum(value.lo, HUGE), -np.inf)
        return LowerBounds(cells, lower)

    def revise_goal(self, found: LowerBounds[Cells]) -> None:
        """Lower the goal to what these cells show to be in reach. The bound at a single state cannot improve."""
        self.goal = min(self.goal, float(found.lower[found.regions.single].min(initial=math.inf)))
        if self.revise and (short := found.lower < self.goal).any():
            self.goal = min(self.goal, self.revise(found.regions[short].points()))

    def still_open(self, found: LowerBounds[Cells]) -> Ints:
        return found.below(self.goal)[: _MOST if self.goal >= self.floor else 0]

    def split(self, chosen: LowerBounds[Cells]) -> LowerBounds[Cells]:
        few = len(chosen) < _FEWEST / 4
        pieces = self.bound(self.cut_every_way(chosen.regions, 2 * _FEWEST)) if few else self.cut_best_way(chosen)
        self.revise_goal(pieces)
        return pieces

    def cut_every_way(self, cells: Cells, count: int) -> Cells:
        """Halve the cells every way, and again until there are so many."""
        for _ in range(6):
            for way in range(2 * len(cells.lo) - 1):
                single = cells.single
                cells = cells[single] + cells[~single].halves(way)
                cells = cells[self.wanted(cells)]
            if not 0 < len(cells) < count:
                break
        return cells

    def cut_best_way(self, chosen: LowerBounds[Cells]) -> LowerBounds[Cells]:
        """Halve each cell the way that lifts its worse half most, or every way if none does much."""
        cells, size, ways = chosen.regions, len(chosen), 2 * len(chosen.regions.lo) - 1
        tried = Cells.join(cells.halves(way) for way in range(ways))
        # By way, half and cell. A cell's own bound holds on its halves too.
        lower = np.maximum(self.bound(tried).lower.reshape(ways, 2, size), chosen.lower)
        worse_half = lower.min(axis=1)
        best, way = worse_half.max(axis=0), worse_half.argmax(axis=0)
        helped = (best > -np.inf) & ~(self.goal - best > 0.85 * (self.goal - chosen.lower))
        rows = np.concatenate([((2 * way + half) * size + np.arange(size))[helped] for half in (0, 1)])
        return LowerBounds(tried, lower.ravel())[rows] + self.bound(self.cut_every_way(cells[~helped], 0))
