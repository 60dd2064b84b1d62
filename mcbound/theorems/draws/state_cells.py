"""The cells of a carried real, and the boxes that they make with the cells of the draws.

Cell 0 and the last cell reach the ends of the range. In them x is u X towards an infinite end, and is u/X from a finite
one, with X >= 1, and a weight is a constant times X^g. A finite end may instead be *closed*: it then lies in an
ordinary cell, and its own cell is not used.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import Encloser, enclose
from mcbound.enclosure.power_bounds import UNIT, PowerBounds, Size, bounded, raised, sized, times
from mcbound.formula.expr import Expr, substitute, var
from mcbound.formula.merged_powers import magnitudes, merged
from mcbound.models.draws.noise_shifts import Noise
from mcbound.models.draws.random_map import RandomMap
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.interval import Interval, meet
from mcbound.theorems.draws.noise_cells import BOUNDED, NoiseCells, along, noise_cells

_CHUNK = 200_000
_OFFSET = "#offset"
_TOTAL = {"var", "add", "mul", "pow", "exp", "abs", "min", "max", "sin", "cos", "tanh", "erf", "Phi", "lt", "le", "eq"}
"""These have a value wherever their arguments do, for a power if the exponent is a whole number from 0."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of the state and of the draws."""

    step: RandomMap
    edges: Floats
    powers: tuple[Fraction | None, Fraction | None]
    """g at each end, or None if the end is closed."""
    cuts: tuple[tuple[float, ...], ...]
    """For each of the step's draws, the edges of its cells."""

    def __len__(self) -> int:
        return len(self.edges) + 1

    @cached_property
    def is_proper(self) -> bool:
        """Whether the cells cover the ranges, and the powers are of a form that is provided for."""
        edges, (low, high) = self.edges, self.step.ends
        if len(edges) < 2 or not (np.all(np.isfinite(edges)) and np.all(edges[:-1] < edges[1:])):
            return False
        for side, (end, power) in enumerate(zip(self.step.ends, self.powers, strict=True)):
            if power is None and (end is None or not self.reach(side).hi <= 0):
                return False
            if power is not None and (not self.reach(side).lo > 0 or (end is not None and power < 0)):
                return False
            if power is not None and (UNIT % power.denominator or abs(power) > 16):
                return False
        is_matched = (
            low is not None or high is not None or (self.powers[0] == self.powers[1] and edges[0] == -edges[-1])
        )
        return (
            is_matched
            and len(self.cuts) == len(self.step.noises)
            and all(map(noise_cells, self.step.noises, self.cuts))
        )

    @property
    def sides(self) -> list[int]:
        """The ends that are not closed: 0 for the lower and 1 for the upper."""
        return [side for side in (0, 1) if self.powers[side] is not None]

    @cached_property
    def used(self) -> Bools:
        """Which cells there are."""
        return np.array([0 in self.sides, *[True] * (len(self) - 2), 1 in self.sides])

    def reach(self, side: int) -> Interval:
        """Return u at an end."""
        end, edge = self.step.ends[side], Interval(self.edges[-side])
        outward = edge if end is None else enclose(end, {}) - edge
        return outward if side else -outward

    def cells_of(self, values: Interval) -> tuple[Ints, Ints]:
        """Return the first and last cells that values within the range may lie in."""
        first, last = int(self.powers[0] is None), len(self) - 1 - (self.powers[1] is None)
        lo = np.searchsorted(self.edges, np.fmax(values.lo, -np.inf), "left")
        hi = np.searchsorted(self.edges, np.fmin(values.hi, np.inf), "right")
        return np.clip(lo, first, last), np.clip(hi, first, last)

    def draws(self, noises: Sequence[Noise]) -> list[NoiseCells]:
        """Return the cells of these draws."""
        found = [noise_cells(z, self.cuts[self.step.noises.index(z)]) for z in noises]
        return [cells for cells in found if cells is not None]

    def boxes(self, noises: Sequence[Noise], inner: bool = True) -> Iterator["Block"]:
        """Yield blocks that cover each cell of the state, or only the end cells, with all the cells of these draws."""
        draws = self.draws(noises)
        for side in self.sides:
            yield Block(self, np.array([side * (len(self) - 1)]), side, draws)
        middles = [cells[cells.kinds == BOUNDED] for cells in draws]
        parts = [[*middles[:k], cells[cells.kinds != BOUNDED], *draws[k + 1 :]] for k, cells in enumerate(draws)]
        for part in [middles, *parts] if inner else []:
            count = max(1, _CHUNK // max(1, math.prod(map(len, part))) // (1 if part is middles else 4))
            for first in range(1, len(self) - 1, count) if all(map(len, part)) else ():
                rows = np.arange(first, min(first + count, len(self) - 1))
                yield Block(self, rows, Interval(self.edges[rows - 1], self.edges[rows]), part)


class Block:
    """Some cells of the state along the first axis, by some cells of each draw along the others."""

    def __init__(self, grid: Grid, rows: Ints, place: Interval | int, draws: list[NoiseCells]) -> None:
        """`place` is the cells' ranges, or the side of an end cell."""
        self.grid, self.rows, self.draws, self.axes = grid, rows, draws, len(draws) + 1
        self.shape, self.name = (len(rows), *map(len, draws)), grid.step.axis.name
        self.side = place if isinstance(place, int) else None
        self.is_bounded = self.side is None and all(np.all(cells.kinds == BOUNDED) for cells in draws)
        self._written: dict[str, Expr] = {}
        values, logs = dict[str, Size](), dict[str, tuple[int, Interval, Any]]()
        for axis, cells in enumerate(draws, 1):
            sizes, log = cells.sizes(axis, self.axes)
            values |= sizes
            logs |= log
        if isinstance(place, int):
            end, reach = grid.step.ends[place], grid.reach(place)
            power = (UNIT if end is None else -UNIT, *(0.0,) * len(draws))
            values[_OFFSET] = sized(Interval(0.0, np.inf), reach, power, reach.lo, power)
            outward = var(_OFFSET) if place else -var(_OFFSET)
            self._written[self.name] = outward if end is None else end - outward
        else:
            values[self.name] = bounded(Interval(*(along(a, 0, self.axes) for a in (place.lo, place.hi))), self.axes)
        self._bounds = [PowerBounds(values, self.axes, logs, by_first) for by_first in (True, False)]
        self._plain = Encloser({name: size.range for name, size in values.items()})

    def _sizes(self, e: Expr) -> list[Size]:
        if self.is_bounded:
            return [bounded(self._plain(e), self.axes)]
        return [bounds(e) for bounds in self._bounds[: 1 if self.side is None else 2]]

    def _local(self, e: Expr) -> Expr:
        return merged(substitute(e, self._written))

    def range(self, e: Expr) -> Interval:
        """Return an enclosure of a formula, where the formula as written is defined."""
        e = self._local(e)
        return self._plain(e) if self.is_bounded else reduce(meet, (size.range for size in self._sizes(e)))

    def is_nonzero(self, e: Expr) -> Any:
        """Return where a formula that is defined is shown not to be 0, though its enclosure may reach 0."""
        e = self._local(e)
        found = reduce(np.logical_or, (size.least > 0 for size in self._sizes(e)))
        if np.all(found) or e.op == "exp":
            return np.True_
        if e.op in ("mul", "abs", "pow"):
            return found | reduce(np.logical_and, map(self.is_nonzero, e.args[: 1 if e.op == "pow" else None]))
        if e.op == "add":
            agree = reduce(np.logical_and, (self.range(term).lo >= 0 for term in e.args))
            return found | (agree & reduce(np.logical_or, map(self.is_nonzero, e.args)))
        return found

    def is_defined(self, e: Expr) -> Any:
        """Return where a formula, as it is written, is shown to have a finite value."""
        if e.op == "if":
            test, (then, otherwise) = self.range(e.args[0]), map(self.is_defined, e.args[1:])
            return self.is_defined(e.args[0]) & (then | (test.hi == 0)) & (otherwise | (test.lo == 1))
        if not e.variables:
            return abs(self._plain(e)).hi < np.inf
        found = reduce(np.logical_and, map(self.is_defined, e.args), np.True_)
        if e.op == "div" or (e.op == "pow" and (e.args[1].integer or 0) < 0):
            return found & self.is_nonzero(e.args[e.op == "div"])
        if e.op == "log" or (e.op == "pow" and e.args[1].integer is None):
            allows_zero = e.op == "pow" and self.range(e.args[1]).lo > 0
            return found & (self.range(e.args[0]).lo >= 0) & (self.is_nonzero(e.args[0]) | allows_zero)
        return found if e.op in _TOTAL else found & self.range(e).defined

    def means(self, e: Expr, weight: tuple[Expr, int, Fraction] | None = None) -> Floats:
        """Return, for each box, a bound on the mean of |e| / X^g times the indicator of the draws' cells.

        A weight multiplies e. It is a value, a side and a power, and stands for that power of the value's X.
        """
        found = self._sizes(self._local(e))
        if weight:
            value, side, power = weight
            if self.grid.step.ends[side] is not None:
                e, value, power = self.grid.step.from_both_ends(merged(e)), self.grid.step.margin(value, side), -power
            factors = magnitudes((self._local(e), Fraction(1)), (self._local(value), power))
            found = [raised(bounded(self.grid.reach(side), self.axes), -power)] * len(found)
            for base, k in factors.items():
                found = [times(a, raised(abs(b), k)) for a, b in zip(found, self._sizes(base), strict=True)]
        return np.broadcast_to(reduce(np.fmin, map(self._means, found), np.inf), self.shape)

    def _means(self, size: Size) -> Any:
        power = 0.0 if self.side is None else float((self.grid.powers[self.side] or 0) * int(UNIT))
        found = self._integral(size.most, size.top) if size.top[0] <= power else np.inf
        if not self.is_bounded and power >= 0:
            found = np.fmin(found, self._integral(abs(size.range).hi, (0.0,) * self.axes))
        return found

    def _integral(self, most: Any, monomial: tuple[Any, ...]) -> Any:
        """Each factor is kept from underflow, so the relative error is that of a few roundings."""
        moments = (np.maximum(cells.moments(monomial[k]), 1e-60) for k, cells in enumerate(self.draws, 1))
        mass = reduce(np.multiply, (along(m, k, self.axes) for k, m in enumerate(moments, 1)), 1.0)
        return np.where(most == 0, 0.0, np.maximum(most, 1e-100) * mass)

    def where(self, failed: Any) -> str:
        """Return the first cell of the state in which something failed, in words."""
        row = int(self.rows[np.argmax(np.broadcast_to(failed, self.shape).reshape(len(self.rows), -1).any(axis=1))])
        edges = self.grid.edges
        if self.side is None:
            return f"for {self.name} from {edges[row - 1]:.6g} to {edges[row]:.6g}"
        end = self.grid.step.ends[self.side]
        limit = ("-inf", "inf")[self.side] if end is None else f"{float(enclose(end, {}).mid):.6g}"
        return f"as {self.name} nears {limit}"
