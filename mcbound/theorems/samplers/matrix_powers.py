"""A lemma: the powers of a matrix W that is known to within a 2-norm, by repeated squaring in floats.

If floats P and R are within e and f of matrices of norms at most m and n, then PR is within mf + (n + f)e of their
product, before its own rounding. The norms are those of the true powers, so the error grows only as the exponent does.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.interval_matrices import FAINT, flushed, length, norm, split

_SQUARINGS = 44
_NEGLIGIBLE = 1e-60


@dataclass(frozen=True, eq=False)
class Approximation:
    """A float matrix or vector within `error` of a true one whose norm is at most `norm`. Both are 2-norms."""

    floats: Floats
    error: float
    norm: float
    size: float
    """At least the root of the sum of the floats' squares."""

    @staticmethod
    def of(a: Interval, known: float = math.inf, error: float = 0.0) -> "Approximation":
        """Return the form of these intervals, widened by `error`, given a bound on the true norm."""
        middle, radius = split(a)
        return _made(middle, _above(norm(Interval(radius)) + error), known)

    @np.errstate(all="ignore")
    def times(self, other: "Approximation") -> "Approximation":
        """Return the product."""
        floats = flushed(self.floats @ other.floats)
        rounding = len(floats) * (EPS * self.size * other.size + FAINT)
        error = self.norm * other.error + (other.norm + other.error) * self.error + rounding
        return _made(floats, _above(error), _above(self.norm * other.norm))


def _above(value: float) -> float:
    """At least a sum of products of positive floats, from its value after a dozen roundings."""
    return math.inf if math.isnan(value) else float(up(value, 8 * EPS))


def _made(floats: Floats, error: float, known: float) -> Approximation:
    size = length(floats)
    return Approximation(floats, error, min(known, _above(size + error)), size)


class Powers:
    """All the powers of one matrix."""

    def __init__(self, first: Approximation) -> None:
        self.squares = [first]
        """The powers 1, 2, 4 and so on, until they are negligible or their errors swamp them."""
        while len(self.squares) < _SQUARINGS and _NEGLIGIBLE < (last := self.squares[-1]).norm < 1e6:
            if last.error > last.size and last.norm < 0.01:
                break
            self.squares.append(last.times(last))
        self.power = lru_cache(maxsize=8)(self._power)

    def total(self, exponent: int) -> float:
        """Return at least the sum over k >= 0 of the norm of W^k to this exponent, by k's binary digits."""
        best, head = math.inf, Interval(1.0)
        for square in self.squares:
            size = Interval(square.norm) ** exponent
            if size.hi < 1:
                best = min(best, float((head / (1.0 - size)).hi))
            head *= 1.0 + size
        return best

    def radius(self) -> tuple[float, int]:
        """Return the least rho for which the norm of some listed W^k is at most rho^k, and that k."""
        logs = [(Interval(square.norm).log() / float(2**j), 2**j) for j, square in enumerate(self.squares)]
        return min((float(log.exp().hi), count) for log, count in logs)

    def beyond(self, count: int) -> tuple[int, float]:
        """Return a count that the squares reach, and a factor by which the norms at the given count are less."""
        if count.bit_length() <= len(self.squares):
            return count, 1.0
        repeats, rest = divmod(count, 1 << (len(self.squares) - 1))
        last = self.squares[-1].norm
        return rest, float((Interval(last).log() * Interval.of(repeats)).exp().hi)

    def applied(self, count: int, vector: Approximation) -> Approximation:
        """Return W^count times a vector, for a count that the squares reach."""
        for j, square in enumerate(self.squares):
            vector = square.times(vector) if count >> j & 1 else vector
        return vector

    def _power(self, count: int) -> Approximation:
        """W^count, for a positive count that the squares reach. Near counts share their leading digits."""
        lowest = count & -count
        square = self.squares[lowest.bit_length() - 1]
        return square if count == lowest else self.power(count - lowest).times(square)
