"""Advance laws by sparse steps or by repeated squares of the kernel, whichever costs less.

Squares are sums of positive terms, rescaled to be stochastic, so a leak of 1e-40 a step keeps its digits.
Costs are seconds estimated from operation counts.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.evolution.crossing import Steps
from mcbound.evolution.uniformisation import UniformisedKernel
from mcbound.numerics.arrays import EPS
from mcbound.numerics.banded import WIDTH, Banded, Slab

CALL, SPARSE_ENTRY, DENSE_ENTRY, MULTIPLY_ADD = 6e-6, 1e-9, 4e-10, 4e-11
"""Seconds for a call into NumPy, an entry of a sparse product, found a dense entry, and BLAS."""

OPERATION = 2e-9
"""Seconds for one operation of a structured kernel."""

CUTOFFS = (1e-30, 1e-150, 1e-300)
"""Entries below the cutoff are dropped. It serves for 1e-18/cutoff steps; then the next takes over."""

MOST_STEPS = 2**930
"""The steps for which the last cutoff serves."""

PASSES = 2
"""How often a search covers the same stretch of time."""


class TooCostly(Exception):
    """Raised for work that the budget does not allow, with its estimated cost."""

    def __init__(self, seconds: float, gigabytes: float = 0.0) -> None:
        self.seconds, self.gigabytes = seconds, gigabytes


@dataclass(frozen=True)
class Plan:
    """A way to advance laws: its cost, and how many squares of the kernel it uses."""

    seconds: float
    gigabytes: float = 0.0
    squares: int = 0


class Semigroup:
    """The powers of one kernel, applied to laws within a budget of time and memory."""

    def __init__(self, kernel: UniformisedKernel, seconds: float, gigabytes: float) -> None:
        self.kernel, self.seconds, self.gigabytes = kernel, seconds, gigabytes
        self.spent, self._limit = 0.0, 2 * seconds
        self.runs = 0
        """How many times `advance` has run."""
        self.cutoff = CUTOFFS[0 if kernel.size > WIDTH else -1]
        self.squares: list[Banded] = []
        """The kernel over 1, 2, 4, ... steps."""
        self._widths: list[float] = []

    @property
    def error(self) -> float:
        """A bound on the L1 error that a step adds to a law, by any route taken so far.

        A stochastic matrix does not stretch errors, so they add, and rescaling at most doubles one. The
        cutoff adds far less than EPS.
        """
        return 4 * self.kernel.error + (self._squares_error if self._widths else 0.0)

    @cached_property
    def _squares_error(self) -> float:
        """Making, rescaling and applying square j rounds sums of its nonzero terms, once in 2^j steps."""
        size, reach = self.kernel.size, 2 * self.kernel.band * self.kernel.products(1)
        return sum(8 * (min(size, reach * 2**j) + 4) * EPS / 2**j for j in range(96))

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Refuse, inside this block, a plan of more than so many seconds, or to spend twice as many.

        Once twice the whole budget has gone, only small pieces of work are still done.
        """
        budget, self.seconds = self.seconds, min(seconds, self.seconds)
        self._limit = self.spent + min(2 * self.seconds, max(2 * budget - self.spent, budget / 10))
        try:
            yield
        finally:
            self.seconds, self._limit = budget, self.spent + 2 * budget

    def deepen(self, cutoff: float) -> None:
        """Keep entries down to this cutoff from now on."""
        if (cutoff := max(cutoff, CUTOFFS[-1])) < self.cutoff:
            self.cutoff = max(c for c in CUTOFFS if c <= cutoff)
            self.squares = []

    def plan(self, steps: Steps, columns: int, rows: int) -> Plan:
        """The cheapest way to take so many columns, which begin with so many rows, this far."""
        if steps > MOST_STEPS:
            return Plan(math.inf)
        rows = min(self.kernel.size, rows + self._spread(steps))
        reading = 20 * DENSE_ENTRY * columns * self.kernel.size
        plans = [Plan(reading + PASSES * self._stepping(steps, columns, rows), 0.0, len(self.squares))]
        size, built, levels = self.kernel.size, len(self.squares), int(steps).bit_length()
        seconds, entries = reading, size * sum(self._widths[:built])
        for level in range(max(0, min(built, levels) - 1), levels):
            width = self._width(level)
            if level >= built:
                seconds, entries = seconds + self._squaring(level), entries + size * width
            products = PASSES * (int(steps) >> level) * self._product(width, columns, rows)
            plans.append(Plan(seconds + products, 8e-9 * entries, level + 1))
        return min(plans, key=lambda plan: max(plan.seconds, self._memory_penalty(plan)))

    def fits(self, plan: Plan) -> bool:
        """Return whether the budget allows a plan."""
        return plan.seconds <= self.seconds and plan.gigabytes <= self.gigabytes

    def require(self, plan: Plan) -> None:
        """Raise TooCostly unless the budget allows a plan."""
        if not self.fits(plan):
            raise TooCostly(plan.seconds, plan.gigabytes)

    def prepare(self, steps: Steps, columns: int, rows: int) -> None:
        """Build the squares that repay their cost on the way to this time."""
        if steps <= MOST_STEPS:
            self.deepen(1e-18 / max(1.0, float(steps)))
        self.require(plan := self.plan(steps, columns, rows))
        while len(self.squares) < plan.squares:
            self._square()

    def advance(self, slab: Slab, steps: Steps) -> Slab:
        """Return the laws so many steps later."""
        columns, self.runs = len(slab.tally), self.runs + 1
        self._spend(10 * CALL + 10 * DENSE_ENTRY * slab.values.size)
        while (level := min(len(self.squares), int(steps).bit_length()) - 1) >= 0:
            seconds = self._product(self._widths[level], columns, len(slab.values))
            if seconds > self._stepping(1 << level, columns, max(len(slab.values), int(self._widths[level]))):
                break
            self._spend(seconds)
            slab, steps = self.squares[level] @ slab, steps - (1 << level)
        if steps:
            rows = min(self.kernel.size, len(slab.values) + self._spread(steps))
            self._spend(self._stepping(steps, columns, rows))
            slab = self.kernel.advance(slab, steps, self.cutoff)
        return slab.flushed(self.cutoff) if self.kernel.size > WIDTH else slab

    def _square(self) -> None:
        size, level = self.kernel.size, len(self.squares)
        self._spend(self._squaring(level))
        if level:
            slabs = (self.squares[-1] @ slab for slab in self.squares[-1].slabs)
        else:
            units = (Slab.units(np.arange(low, min(size, low + WIDTH))) for low in range(0, size, WIDTH))
            slabs = (self.kernel.advance(slab, 1, self.cutoff) for slab in units)
        self.squares.append(Banded([slab.flushed(self.cutoff).normalised() for slab in slabs]))
        self._widths[level:] = [self.squares[-1].entries / size]

    def _spend(self, seconds: float) -> None:
        if self.spent + seconds > self._limit:
            raise TooCostly(self.spent + seconds)
        self.spent += seconds

    def _memory_penalty(self, plan: Plan) -> float:
        """A plan that does not fit in memory counts as the time that the same effort would buy."""
        return plan.gigabytes / self.gigabytes * self.seconds if plan.gigabytes > self.gigabytes else 0.0

    def _spread(self, steps: Steps) -> int:
        """About how many rows a column gains, if it spreads by diffusion."""
        products = self.kernel.products(steps)
        return self.kernel.band * int(2 * min(products, math.sqrt(-math.log(self.cutoff) * products)))

    def _width(self, level: int) -> float:
        """Rows in a slab of this square, measured or foreseen."""
        built = len(self.squares)
        if level < built:
            return self._widths[level]
        known = self._widths[built - 1] - self._spread(1 << (built - 1)) if built else WIDTH
        return min(self.kernel.size, known + self._spread(1 << level))

    def _stepping(self, steps: Steps, columns: int, rows: int) -> float:
        kernel = self.kernel
        if kernel.matrix is None:
            return kernel.products(steps) * (8 * CALL + kernel.entries * columns * OPERATION)
        entries = (kernel.entries / kernel.size + 1) * rows * (1 + columns) / 2
        return kernel.products(steps) * (CALL + entries * SPARSE_ENTRY)

    def _product(self, width: float, columns: int, rows: float) -> float:
        return 2 * CALL * (1 + rows / WIDTH) + width * rows * (DENSE_ENTRY + columns * MULTIPLY_ADD)

    def _squaring(self, level: int) -> float:
        size, width = self.kernel.size, self._width(level)
        tidying = 8 * CALL + 10 * DENSE_ENTRY * size * width
        if level == 0:
            return tidying + self._stepping(1, size, int(width))
        return tidying + self._product(self._width(level - 1), size, self._width(level - 1))
