"""The gap of a finite birth-death chain, from the signs of pivots.

With up rates b and down rates a, the nonzero spectrum of -L is that of the Jacobi matrix J with diagonal
b(x) + a(x+1) and squared off-diagonal a(x+1) b(x+1). The pivots of J - t are

    p(x) = a(x+1) + s(x),    s(0) = b(0) - t,    s(x) = b(x) s(x-1) / p(x-1) - t,

and J - t is positive definite exactly when they are all positive. s(x) rises with s(x-1), so rounding
every step down proves t < gap, and rounding every step up proves t >= gap. No rate is ever subtracted
from another, so a gap of 1e-40 is enclosed as tightly as one of 1/2.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.jit import kernel
from mcbound.results import Bound

METHOD = "birth-death pivots"
THEOREM = (
    "Let a birth-death chain have up rates b and down rates a. Put s(0) = b(0) - t, p(x) = a(x+1) + s(x) and "
    "s(x) = b(x) s(x-1)/p(x-1) - t. These are the pivots of J - t, where the Jacobi matrix J holds the nonzero "
    "spectrum. So gap > t if every p(x) > 0, and gap <= t otherwise."
)

_SMALLEST = 1e-295
_PASSES = 30


def _positive(
    b_lo: Floats, b_hi: Floats, a_lo: Floats, a_hi: Floats, t: float, first: float, last: float, side: float
) -> bool:
    """Whether every pivot is positive, rounding down (side -1) or up (side 1). Doubt counts against a proof.

    `first` and `last` are taken off J's two corners.
    """
    nudge, floor = side * 1e-15, side * 1e-305
    s = (b_hi[0] if side > 0 else b_lo[0]) - first
    for x in range(len(b_lo)):
        s = s + abs(s) * nudge + floor - t
        s = s + abs(s) * nudge
        pivot = (a_hi[x] if side > 0 else a_lo[x]) + s
        if not 0 < pivot < 1e300:
            return side > 0 and not pivot <= 0
        if x + 1 == len(b_lo):
            return bool(pivot + pivot * nudge > last)
        if (s > 0) == (side > 0):
            s = b_hi[x + 1] * (s / (a_lo[x] + s) + floor) if a_lo[x] + s > 0 else math.inf
        else:
            s = b_lo[x + 1] * (s / (a_hi[x] + s) + floor)
    return True


@dataclass(frozen=True)
class Jacobi:
    up: Interval
    """The rate from x to x + 1, for each edge."""
    down: Interval
    """The rate from x + 1 to x."""

    def _test(self, side: float, first: float, last: float) -> Callable[[float], bool]:
        rates = self.up.lo, self.up.hi, self.down.lo, self.down.hi
        run = kernel(_positive, 3 * _PASSES * len(self.up.lo))
        arrays = [x.tolist() for x in rates] if run is _positive else rates
        return lambda t: run(arrays[0], arrays[1], arrays[2], arrays[3], t, first, last, side)

    def upper(self, hint: float | None = None) -> float:
        ceiling = float(np.min((self.up + self.down).hi))
        return _threshold(self._test(1.0, 0.0, 0.0), ceiling, hint)[1]

    def lower(self, ceiling: float, first: float = 0.0, last: float = 0.0) -> float:
        """A lower bound on J's least eigenvalue, once its corners are lowered; at most `ceiling`."""
        return _threshold(self._test(-1.0, first, last), ceiling, ceiling)[0]


def _threshold(below: Callable[[float], bool], ceiling: float, hint: float | None) -> tuple[float, float]:
    """A t that passes the test or 0, and just above it one that fails or the ceiling."""
    low, high = 0.0, ceiling
    guesses = [hint * (1 + by) for by in (-1e-8, 1e-8, -1e-4, -1e-2)] if hint else []
    for t in [*guesses, _SMALLEST]:
        if low < t < high:
            low, high = (t, high) if below(t) else (low, t)
    while low > 0 and low * (1 + 1e-7) < high < math.inf:
        t = math.sqrt(low) * math.sqrt(high)
        low, high = (t, high) if below(t) else (low, t)
    return low, high


def pivot_bound(chain: FiniteChain, hint: float | None) -> Bound:
    assert chain.edges is not None and chain.edges.line is not None
    jacobi = Jacobi(*(Interval.around(logs, chain.edges.error).exp() for logs in chain.edges.line))
    upper = jacobi.upper(hint)
    return Bound("gap", METHOD, THEOREM, chain.facts, jacobi.lower(upper), upper, (("states", chain.size),))
