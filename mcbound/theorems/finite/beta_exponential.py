"""beta in continuous time, for a generator L that need not be reversible, from e^L itself.

With c twice the largest total rate, e^L = (e^(-c/n) e^((L + cI)/n))^n, and L + cI is nonnegative. So the Taylor series
and the squarings add only nonnegative terms, and every entry keeps a small relative error. Taking off the constants
leaves a matrix C whose norm is beta, and -beta^2 is the lowest eigenvalue of -C'C.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.models.finite_chain import WholeChain
from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.inertia import Shift, SymmetricMatrix
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.results import Bound

METHOD = "the norm of e^L"
STATEMENT = (
    "Let B be e^L acting on f sqrt(pi). It is a nonnegative matrix of norm 1, found here by a series of nonnegative "
    "terms and repeated squaring. By definition beta is the norm of C = B - sqrt(pi) sqrt(pi)', and the inertia of "
    "-C'C encloses it (Sylvester and Weyl)."
)

TERMS = 16
"""With a step of norm at most 1/2, the rest of the series is below 2^-17/17!, which is less than one rounding."""


@dataclass(frozen=True)
class Witness:
    """Shifts beside -beta^2."""

    shifts: tuple[Shift, ...]


class Exponential:
    """e^L of a whole chain in continuous time, built once for both search and check."""

    def __init__(self, chain: WholeChain) -> None:
        edges = chain.edges
        assert edges is not None and chain.continuous_time
        self.chain, self._edges = chain, edges
        self._clock = 2 * float(edges.leaving.max())
        self._tilt = (chain.log_pi[edges.tails] - chain.log_pi[edges.heads]) / 2
        self.squarings = max(math.ceil(math.log2(np.clip(self._clock, 1e-100, 1e12))) + 1, 0)
        # A relative error in a nonnegative matrix is no larger in norm, and each squaring doubles it.
        reading = edges.error + chain.pi_error + 2 * EPS * (magnitude(edges.log_rates) + magnitude(self._tilt)) + LIBM
        growth = 2.0**self.squarings * (2 * reading + 4 * EPS * (chain.size + 2 * TERMS) + LIBM)
        # Below 0.01, the factor 1.1 covers the terms of second order.
        usable = growth < 0.01 and 1e-100 < self._clock < 1e12
        self.error = 1.1 * (growth + chain.pi_error) + 4 * LIBM if usable else math.inf
        """A bound on the norm of the error in C."""

    @cached_property
    def matrix(self) -> SymmetricMatrix:
        """-C'C, for the C that was computed."""
        edges, size, steps = self._edges, self.chain.size, 2.0**self.squarings
        jump = edges.matrix(np.exp(edges.log_rates + self._tilt)).toarray() + np.diag(self._clock - edges.leaving)
        jump /= steps
        kernel = identity = np.eye(size)
        for k in range(TERMS, 0, -1):
            kernel = identity + jump @ kernel / k
        kernel *= math.exp(-self._clock / steps)
        for _ in range(self.squarings):
            kernel = kernel @ kernel
            kernel[kernel < 1e-150] = 0.0
        root = np.exp(self.chain.log_pi / 2)
        kernel -= np.outer(root, root)
        return SymmetricMatrix(-(kernel.T @ kernel), EPS * size * float(np.square(kernel).sum()) + 1e-300)


def verify(exponential: Exponential, witness: Witness) -> Bound:
    """The bounds on beta that the shifts prove."""
    facts, error = exponential.chain.facts, exponential.error
    if error == math.inf:
        return Bound("beta", METHOD, STATEMENT, facts, 0.0, 1.0)
    low, high = exponential.matrix.enclose(0, *witness.shifts)
    beta = (Interval(max(-high, 0.0), -low).sqrt() + Interval(-error, error)).clip(0.0, 1.0)
    numbers = (("squarings", exponential.squarings), ("error in C", error))
    numbers_of_shifts = exponential.matrix.numbers("-C'C", witness.shifts)
    return Bound("beta", METHOD, STATEMENT, facts, float(beta.lo), float(beta.hi), (*numbers, *numbers_of_shifts))
