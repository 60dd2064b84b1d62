"""Sparse stepping. Time is counted in steps, which in continuous time are the mean waits of a Poisson clock.

With a clock of rate r >= max q, e^(tL) is the Poisson(rt) mixture of the powers of K = I + L/r.
Laws are columns. Their tally is the expected number of exits that the truncation has suppressed.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from mcbound.evolution.crossing import Steps
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import EPS, LIBM, TINY, Floats
from mcbound.numerics.banded import Slab

RUN = 128
"""Steps between two looks at which states hold mass."""

RATES = (1e-300, 1e300)
"""The clocks that floats can follow."""


class UniformisedKernel:
    """P in discrete time, or I + L/r in continuous time, with a bound on the error that one step adds to a law."""

    def __init__(self, chain: FiniteChain, exits: Floats | None) -> None:
        self.size, self.continuous_time, self.operator = chain.size, chain.continuous_time, chain.operator
        self.rate = Fraction(1)
        """Steps in a unit of time."""
        self.error: float
        """A bound on the L1 error that one step adds to a law."""
        if (edges := chain.edges) is None:
            assert self.operator is not None
            self.matrix, self.entries, self.band = None, self.operator.cost, self.size
            self.error = self.operator.error
        else:
            degree = int(np.diff(edges.indptr).max())
            misread = math.expm1(min(edges.error, 1.0)) + LIBM + degree * EPS
            if chain.holding is None:
                rate = float(np.clip(edges.leaving.max() * (1 + 4 * misread), *RATES))
                self.rate, holding = Fraction(rate), 1 - edges.leaving / rate
                misread = 2 * (misread + EPS + 8 * degree * TINY / rate)
            else:
                rate, holding, misread = 1.0, chain.holding, misread + chain.holding_error
            self.matrix = (edges.rates.T / rate + diags_array(holding)).tocsr()
            self.entries, self.band = self.matrix.nnz, int(np.abs(edges.heads - edges.tails).max(initial=0))
            self.error = misread + (int(np.diff(self.matrix.indptr).max()) + 2) * EPS
        if self.continuous_time:
            # Advancing by t steps sums n <= t + 10 sqrt(t) + 27 <= 38 (t + 1) products. Each weight comes from at most
            # n ratios, with two roundings each, and is normalised and added with n + 2 more. With the tails, which
            # hold under 2 EPS, that is 4 n + 4 roundings: under 160 for each step and 160 for each run of steps.
            self.error += 320 * EPS
        self.exit_rates = exits
        self.exits = None if exits is None else exits / float(self.rate)

    def products(self, steps: Steps) -> float:
        """How many products with K it takes to advance."""
        return float(steps) + (_poisson_reach(float(steps)) if self.continuous_time else 0)

    def advance(self, slab: Slab, steps: Steps, least: float) -> Slab:
        """The columns some steps later. Entries below `least` may be dropped on the way."""
        if not self.continuous_time:
            for later in self._powers(slab, int(steps), least):
                slab = later
            return slab
        first, weights = poisson_weights(float(steps))
        last = first + len(weights) - 1
        low, high = self._reach(slab, last)
        values, tally = np.zeros((high - low, len(slab.tally))), np.zeros_like(slab.tally)
        for step, later in enumerate(self._powers(slab, last, least)):
            if step >= first:
                values[later.low - low : later.high - low] += weights[step - first] * later.values
                tally += weights[step - first] * later.tally
        return Slab(low, values, tally)

    def _reach(self, slab: Slab, steps: int) -> tuple[int, int]:
        if self.size <= 4 * RUN:
            return 0, self.size
        return max(0, slab.low - steps * self.band), min(self.size, slab.high + steps * self.band)

    def _powers(self, slab: Slab, steps: int, least: float) -> Iterator[Slab]:
        """The columns after 0, 1, ..., `steps` products, each taken over the states within reach."""
        yield slab
        for done in range(0, steps, RUN):
            run, slab = min(RUN, steps - done), slab.flushed(least) if done else slab
            low, high = self._reach(slab, run)
            values, tally, push = slab.padded(low, high), slab.tally, self._push(low, high)
            exits = self.exits[low:high] if self.exits is not None and self.exits[low:high].any() else None
            for _ in range(run):
                if exits is not None:
                    tally = tally + exits @ values
                values = push(values)
                slab = Slab(low, values, tally)
                yield slab

    def _push(self, low: int, high: int) -> Callable[[Floats], Any]:
        """One product with K, for columns that stay within these rows."""
        if self.matrix is None:
            assert self.operator is not None
            return self.operator.push
        return (self.matrix if high - low == self.size else self.matrix[low:high, low:high]).__matmul__


def _poisson_reach(mean: float) -> int:
    """By Bernstein's inequality, less than EPS of a Poisson law lies further than this from its mean."""
    return math.ceil(10 * math.sqrt(mean)) + 26


def poisson_weights(mean: float) -> tuple[int, Floats]:
    """The first count that matters, and the probabilities from there on, by ratios from the mode."""
    mode, reach = int(mean), _poisson_reach(mean)
    first = max(0, mode - reach)
    above = np.cumprod(mean / np.arange(mode + 1, mode + reach + 1))
    below = np.cumprod(np.arange(mode, first, -1) / mean)
    # However short the time, one jump is kept, since a tiny chance may come from that alone.
    weights = np.concatenate([below[::-1], [1.0], above[above > 1e-24 * min(1.0, mean)]])
    return first, weights / weights.sum()
