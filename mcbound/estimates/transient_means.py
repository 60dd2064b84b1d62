"""The means of functions of the state at given times, by stepping the law of a listed chain."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from mcbound.evolution.crossing import Steps
from mcbound.evolution.semigroup import CUTOFFS, Semigroup
from mcbound.evolution.uniformisation import UniformisedKernel
from mcbound.models.finite_chain import FiniteChain, Law
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.banded import Slab

_ACCURACY = 1e-8
_FAINT = 1e-12
"""Stepping drops rare paths, which may matter to a mean below this share of the function's largest value."""
_CANCELS = 1e-13
_NOTHING = 1e-100
"""A mean of 0 is given if it is off by no more than this."""
_PIECES = (8, 64, 512)


class TransientMeans:
    """The means of some functions from one start. Work past the budget raises TooCostly."""

    def __init__(self, chain: FiniteChain, start: Law, values: Floats, seconds: float, gigabytes: float) -> None:
        """`values` has a row for each function, and a column for each state."""
        self.chain, self.values, self._sizes = chain, values, np.abs(values)
        self._first = Slab(0, np.exp(start.log_mass)[:, None], np.zeros(1)).flushed(CUTOFFS[-1])
        self._semigroup = Semigroup(UniformisedKernel(chain, None), seconds, gigabytes)

    def at(self, times: Sequence[int | Fraction], careful: bool = True) -> Iterator[tuple[int, Floats]]:
        """Yield the place of each of these rising times, with the means then.

        With `careful`, a tiny mean is at first NaN. It costs more, so its time is yielded again after all the others.
        """
        rate, faint = self._semigroup.kernel.rate, _FAINT * self._sizes.max(axis=1)
        again = []
        now: Steps = 0
        law = self._first
        for place, time in enumerate(times):
            steps = time * rate if self.chain.continuous_time else int(time)
            # Going by stages, a time long after the chain has settled costs no more than settling does.
            while now < steps and not self._has_settled(law):
                later = min(steps, max(1024, 8 * int(now)))
                now, law = later, self._advance(law, later - now)
            means, sizes = self._means(law)
            doubtful = (sizes < faint) & (careful and steps > 0)
            again += [(place, steps, means, doubtful)] * bool(doubtful.any())
            yield place, np.where(doubtful, np.nan, means)
        for place, steps, means, doubtful in again:
            yield place, np.where(doubtful, self._refined(steps, means, doubtful), means)

    def _advance(self, law: Slab, steps: Steps) -> Slab:
        self._semigroup.prepare(steps, 1, len(law.values))
        return self._semigroup.advance(law, steps).normalised()

    def _means(self, law: Slab) -> tuple[Floats, Floats]:
        """The means of the functions, and of their absolute values. One that cancels is 0, and one out of reach NaN."""
        means, sizes = (table[:, law.rows] @ law.values[:, 0] for table in (self.values, self._sizes))
        lost = CUTOFFS[-1] * self.chain.size * self._sizes.max(axis=1)  # What even the deepest run may drop.
        means = np.where(np.abs(means) < _CANCELS * sizes, 0.0, means)
        return np.where(lost > np.maximum(_ACCURACY * sizes, _NOTHING), np.nan, means), sizes

    def _has_settled(self, law: Slab) -> bool:
        """Whether no mean can move again, since the distance to pi never rises."""
        pi = self.chain.pi
        distance = np.abs(law.padded(0, len(pi))[:, 0] - pi).sum()
        return bool(np.all(distance * self._sizes.max(axis=1) <= _ACCURACY * (self._sizes @ pi)))

    def _refined(self, steps: Steps, means: Floats, doubtful: Bools) -> Floats:
        """Step again, and drop less. Each run in continuous time leaves out many quick jumps, so take short runs."""
        self._semigroup.deepen(0.0)
        if not self.chain.continuous_time:
            return self._means(self._advance(self._first, steps))[0]
        for pieces in _PIECES:
            law, before = self._first, means
            self._semigroup.prepare(steps, 1, len(law.values))
            for _ in range(pieces):
                law = self._semigroup.advance(law, Fraction(steps) / pieces).normalised()
            means, sizes = self._means(law)
            unsettled = doubtful & (np.abs(means - before) > _ACCURACY * sizes)
            if not unsettled.any() and sizes[doubtful].all():
                break
        return np.where(unsettled, np.nan, means)
