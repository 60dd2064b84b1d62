"""A lemma: upper bounds, on cells, for the operator (Tw)(x) = E |dF/dx| w(F) and for the terms that go with it.

A vector stands for the function that is constant on each inner cell, and is a constant times X^g on an end cell. Each
box of a cell of x by cells of the draws adds its chance, times the greatest slope on it, times the greatest weight
that F can reach from it. The bound is monotone and scales with w, which is all that is used of it.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mcbound.enclosure.enclose import enclose
from mcbound.formula.expr import ONE, ZERO, Expr
from mcbound.formula.merged_powers import merged
from mcbound.models.draws.random_map import Branch, Requirement
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.special import real_power
from mcbound.theorems.draws.noise_cells import variations
from mcbound.theorems.draws.state_cells import Block, Grid

SLACK = 1 + 2.0**26 * EPS
"""Covers the rounding of a sum of up to MOST_BOXES nonnegative terms, each a product of a few factors."""
MOST_BOXES = 2**22
"""For one cell of the state."""
FLOOR = 1e-280
"""Covers the terms of such a sum that underflow."""


class Unbounded(Exception):
    """Something could not be bounded, for a reason in the user's terms."""


def invalid(grid: Grid) -> str | None:
    """Return a requirement that is not shown to hold with chance 1 from every state, or None."""
    step, needs = grid.step, dict[Requirement, None]()
    for branch in step.branches:
        needs |= dict.fromkeys(branch.requirements)
        for side in (side for side in grid.sides if step.ends[side] is not None and not branch.is_drawn):
            needs[Requirement(step.margin(branch.value, side), 1, "the step never lands on an end of the range")] = None
    for need in needs:
        e = need.formula if need.sign is None else step.from_both_ends(merged(need.formula))
        for block in grid.boxes(step.noises_in(e)):
            holds = block.is_defined(e) if need.sign is None else block.range(e).lo >= 0
            holds = holds & block.is_nonzero(e) if need.sign else holds
            if not np.all(holds):
                return f"it is not shown {block.where(~holds)} that {need.words}"
    return None


def _chance(branch: Branch) -> float:
    return float(np.fmin(enclose(branch.chance, {}).hi, 1.0))


def _row_means(grid: Grid, e: Expr, inner: bool) -> Floats:
    total = np.zeros(len(grid))
    for block in grid.boxes(grid.step.noises_in(e), inner) if e is not ZERO else ():
        total[block.rows] += block.means(e).reshape(len(block.rows), -1).sum(axis=1)
    return total


def coupling_rate(grid: Grid, inner: bool = True) -> Floats:
    """Return a bound on l, the rate at which the law of the next value moves with x. It may be infinite."""
    total = np.zeros(len(grid))
    for branch in (branch for branch in grid.step.branches if grid.step.axis.name in branch.value.variables):
        rates = []
        for shift in branch.shifts:
            peak, scaled = variations(shift.noise)
            parts = zip((shift.a, shift.b, shift.c), (peak, scaled, 2 * peak), strict=True)
            rates.append(sum((Interval(_row_means(grid, e, inner)) * k).hi for e, k in parts))
        total += (Interval(np.min(rates, axis=0)) * _chance(branch)).hi
    return np.asarray(np.fmin(total * SLACK + FLOOR, np.inf))


def first_step(grid: Grid, point: Interval, moment: Fraction) -> Floats:
    """Return b, such that the mean integral of w from a point of the inner cells to its successor is at most b w.

    The part of the integral in an end cell, and so that cell's entry of w, is raised to the power `moment`.
    """
    size, (low, high) = len(grid), grid.cells_of(point)
    crossings, ends = np.zeros(size), np.zeros(size)
    for branch in grid.step.branches:
        block = Block(grid, np.zeros(1, dtype=np.int64), point, grid.draws(grid.step.noises_in(branch.value)))
        masses = block.means(ONE) * _chance(branch)
        lo, hi = (np.broadcast_to(a, block.shape) for a in grid.cells_of(block.range(branch.value)))
        below, above = (np.bincount(a.ravel(), masses.ravel(), size) for a in (lo, hi))
        crossings[:low] += np.cumsum(below)[:low]
        crossings[high + 1 :] += np.cumsum(above[::-1])[::-1][high + 1 :]
        for side in grid.sides:
            # The integral of X^g out to X is at most u X^h / h.
            h = max((grid.powers[side] or Fraction(0)) + (1 if grid.step.ends[side] is None else -1), Fraction(1, 16))
            means = block.means(ONE, (branch.value, side, h * moment))[(hi == size - 1) if side else (lo == 0)]
            factor = real_power(grid.reach(side) / Interval.of(h), Interval.of(moment))
            ends[-side] += (Interval(means.sum()) * _chance(branch) * factor).hi
    crossings[low : high + 1] = 1.0
    ends[1:-1] = up(np.diff(grid.edges)) * np.minimum(crossings[1:-1], 1.0)
    return np.asarray(ends * SLACK + FLOOR)


def terms(block: Block, branch: Branch) -> Iterator[tuple[Floats, Ints, Ints]]:
    """Yield, for each box, factors and the runs of entries whose greatest they multiply.

    The entries are those of w, and then those of w |x/u|^-g for an infinite end at which g is negative.
    """
    grid, last = block.grid, len(block.grid) - 1
    slope = branch.slope
    if not np.all(is_smooth := block.range(slope).defined):
        raise Unbounded(f"the step may jump or be infinitely steep {block.where(~is_smooth)}")
    lo, hi = grid.cells_of(block.range(branch.value))
    rest: Any = True
    for side, power in enumerate(grid.powers):
        end = np.array(side * last)
        # A weight that grows is bounded apart wherever F may reach it, and one that falls where F must.
        apart = (lo == end) & (hi == end) if (power or 0) < 0 else (hi if side else lo) == end
        if power and np.any(apart):
            yield np.where(apart, block.means(slope, (branch.value, side, power)), 0.0), end, end
            rest = rest & ((lo != end) | (hi != end))
            if power > 0:
                lo, hi = (lo, np.minimum(hi, last - 1)) if side else (np.maximum(lo, 1), hi)
    if block.side is not None and (own := grid.powers[block.side] or Fraction(0)) < 0:
        means = block.means(slope, (branch.value, block.side, own))
        yield np.where(rest, means, 0.0), np.minimum(lo, hi) + last + 1, np.maximum(lo, hi) + last + 1
    else:
        yield np.where(rest, block.means(slope), 0.0), np.minimum(lo, hi), np.maximum(lo, hi)


class SlopeOperator:
    """The bound on T, as a matrix that acts on the greatest entries of runs of cells."""

    def __init__(self, grid: Grid, inner: bool = True) -> None:
        self.grid, width = grid, 2 * len(grid)
        rows, keys, values = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)], [np.zeros(0)]
        for branch in grid.step.branches:
            for block in grid.boxes(grid.step.noises_in(branch.value), inner):
                for means, lo, hi in terms(block, branch):
                    if not np.all(finite := means < np.inf):
                        raise Unbounded(f"the step's mean slope is not shown to be finite {block.where(~finite)}")
                    part = _summed(means * _chance(branch), np.broadcast_to(lo * width + hi, block.shape), width**2)
                    rows.append(np.repeat(block.rows, np.diff(part.indptr)).astype(np.int32))
                    keys.append(part.indices)
                    values.append(part.data)
        runs = np.unique(np.concatenate([np.unique(part) for part in keys]))
        columns = np.concatenate([np.searchsorted(runs, part).astype(np.int32) for part in keys])
        del keys
        self.matrix: Any = csr_array(
            (np.concatenate(values), (np.concatenate(rows), columns)), shape=(len(grid), len(runs))
        )
        self.lo, self.hi = np.divmod(runs.astype(np.int64), width)
        self._levels = np.frexp(self.hi - self.lo + 1)[1].astype(np.int64) - 1
        self._first, self._second = (self._levels * width + a for a in (self.lo, self.hi + 1 - 2**self._levels))
        self._stretch = _stretch(grid)

    def __call__(self, w: Floats) -> Floats:
        """Return a vector that is at least Tw."""
        table = np.empty((int(self._levels.max(initial=0)) + 1, 2 * len(w)))
        table[:] = np.concatenate([w, up(w * self._stretch)])
        for level in range(1, len(table)):
            half = 2 ** (level - 1)
            np.maximum(table[level - 1, :-half], table[level - 1, half:], out=table[level, :-half])
        greatest = np.maximum(table.ravel()[self._first], table.ravel()[self._second])
        return np.asarray(self.matrix @ greatest * SLACK + FLOOR)


def _summed(values: Floats, keys: Ints, columns: int) -> Any:
    """One row for each cell of the state, with the values of equal keys added up."""
    starts = np.arange(len(values) + 1) * (values.size // len(values))
    part = csr_array((values.ravel(), keys.flatten(), starts), shape=(len(values), columns))
    part.sum_duplicates()
    part.eliminate_zeros()
    return part


def _stretch(grid: Grid) -> Floats:
    """The greatest |x/u|^-g on each cell, and 1 on an infinite cell, where that factor is part of the weight."""
    for side in (side for side in grid.sides if (grid.powers[side] or 0) < 0):
        ends = [grid.reach(k) if end is None else enclose(end, {}) for k, end in enumerate(grid.step.ends)]
        sizes = np.concatenate([[abs(ends[0]).hi], np.abs(grid.edges), [abs(ends[1]).hi]])
        ratios = Interval(np.maximum(sizes[:-1], sizes[1:])) / grid.reach(side)
        return np.asarray(real_power(ratios, Interval.of(-(grid.powers[side] or 0))).hi)
    return np.ones(len(grid))


slope_operator = lru_cache(maxsize=1)(SlopeOperator)
"""The search has usually just built the one that the theorem needs."""
