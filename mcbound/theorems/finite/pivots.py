"""The gap of a finite birth-death chain, from the signs of pivots.

With up rates b and down rates a, the nonzero spectrum of -L is that of the Jacobi matrix J with diagonal
b(x) + a(x+1) and squared off-diagonal a(x+1) b(x+1). The pivots of J - t are

    p(x) = a(x+1) + s(x),    s(0) = b(0) - t,    s(x) = b(x) s(x-1) / p(x-1) - t,

and J - t is positive definite exactly when they are all positive. s(x) rises with s(x-1), so rounding
every step down proves t < gap, and rounding every step up proves t >= gap. No rate is ever subtracted
from another, so a gap of 1e-40 is enclosed as tightly as one of 1/2.
"""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval
from mcbound.numerics.jit import kernel
from mcbound.results import Bound

METHOD = "birth-death pivots"
STATEMENT = (
    "Let a birth-death chain have up rates b and down rates a. Put s(0) = b(0) - t, p(x) = a(x+1) + s(x) and "
    "s(x) = b(x) s(x-1)/p(x-1) - t. These are the pivots of J - t, where the Jacobi matrix J holds the nonzero "
    "spectrum. So gap > t if every p(x) > 0, and gap <= t otherwise (Sylvester's criterion)."
)

_PASSES = 90
"""About how many passes a search makes, which decides whether compiling pays."""


def _positive(
    b_lo: Floats, b_hi: Floats, a_lo: Floats, a_hi: Floats, t: float, first: float, last: float, side: float
) -> bool:
    """Whether every pivot is positive, rounding down (side -1) or up (side 1). Doubt counts against a proof.

    `first` and `last` are taken off J's two corners.
    """
    # A nudge covers the roundings since the last one, which are at most four. The floor covers underflow.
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


class Jacobi:
    """The Jacobi matrix J of a birth-death chain, given the rates from x to x + 1 and from x + 1 to x on each edge.

    It remembers each test, so that to check a t which a search has tried costs nothing.
    """

    def __init__(self, up: Interval, down: Interval) -> None:
        self.least_diagonal = float(np.min((up + down).hi))
        """An upper bound on the least eigenvalue that needs no t."""
        run, rates = kernel(_positive, _PASSES * len(up.lo)), (up.lo, up.hi, down.lo, down.hi)
        self._positive = cache(partial(run, *([x.tolist() for x in rates] if run is _positive else rates)))

    def lower(self, t: float, first: float = 0.0, last: float = 0.0) -> float:
        """t if J's least eigenvalue is proved to exceed it, with `first` and `last` off its corners; else -inf."""
        return t if self._positive(float(t), float(first), float(last), -1.0) else -math.inf

    def upper(self, t: float) -> float:
        """t if J's least eigenvalue is proved to be at most t; else inf."""
        return t if t >= self.least_diagonal or not self._positive(float(t), 0.0, 0.0, 1.0) else math.inf


@dataclass(frozen=True)
class Witness:
    """A t just below the gap, and one just above it."""

    below: float
    above: float


class BirthDeathChain:
    """A finite chain that moves only between neighbours, and its Jacobi matrix."""

    def __init__(self, chain: WholeChain) -> None:
        assert chain.edges is not None and chain.edges.line is not None
        self.chain = chain
        self.jacobi = Jacobi(*(Interval.around(logs, chain.edges.error).exp() for logs in chain.edges.line))


def verify(model: BirthDeathChain, witness: Witness) -> Bound:
    """The bounds on the gap that the pivots prove at the witness's two values of t."""
    lower, upper = max(0.0, model.jacobi.lower(witness.below)), model.jacobi.upper(witness.above)
    numbers = (("states", model.chain.size), ("t below the gap", witness.below), ("t above it", witness.above))
    return Bound("gap", METHOD, STATEMENT, model.chain.facts, lower, upper, numbers)
