"""Distances too small to read as a difference of two laws: follow the difference itself.

mu P^k - pi = (mu - pi) P^k, so rounding stays relative to what is left. But rounding can wake a slow mode
that the start leaves out. So each start has a twin, disturbed by more than rounding, and a distance is
given only while the two agree.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.chains.evolution.kernel import Ticks
from mcbound.chains.evolution.survey import Survey
from mcbound.chains.evolution.walk import Checkpoints
from mcbound.numerics.arrays import Floats
from mcbound.numerics.banded import Slab

AGREEMENT = 1e-4
"""How far the twins may part, relatively."""

FALL = 1e-6
"""The most that one leg may shrink the difference."""

COLLAPSE = 1e-13
"""A step that shrinks the difference this much has reached pi, as far as floats can tell."""

UNDERFLOW = 1e-280


@dataclass(frozen=True, eq=False)
class _Point:
    twins: Floats
    """The differences from pi, then their twins, as columns."""
    distance: float | None
    span: int
    """The leg to try next."""


class Deviation:
    def __init__(self, survey: Survey, start: Slab) -> None:
        self.flow, self.count, self.pi = survey.flow, survey.count, survey.chain.pi[:, None]
        self.random = np.random.default_rng(0)
        laws = start.padded(0, len(self.pi))
        doubt = min(max(survey.chain.pi_error, 1e-14), 1e-11)
        # Where a start has most of pi's mass, the other entries hold the digits of its own difference.
        difference, top = laws - self.pi, (laws.argmax(axis=0), np.arange(laws.shape[1]))
        difference[top] -= difference.sum(axis=0)
        noise = doubt * self._noise(laws + self.pi)
        noise[top] -= noise.sum(axis=0)
        first = self._point(np.hstack([difference, difference + noise]), 1)
        self.checkpoints = Checkpoints(first, 2 * self.count * len(self.pi))

    def at(self, time: Ticks) -> float | None:
        """The largest distance in this batch; None if it is lost in rounding."""
        now, point = self.checkpoints.latest(time)
        while now < time and point.distance:
            span = min(point.span, time - now)
            later = self._leg(point, now, span)
            fall = _norm(later.twins) / _norm(point.twins)
            if fall < FALL and span > 1:
                point = _Point(point.twins, point.distance, 1 << max(0, int(span).bit_length() - 2))
                continue
            distance = 0.0 if fall < COLLAPSE else later.distance
            grow = span == point.span and fall > math.sqrt(FALL)
            now, point = now + span, _Point(later.twins, distance, point.span << grow)
            self.checkpoints.keep(now, point)
        return point.distance

    def _leg(self, point: _Point, now: Ticks, span: Ticks) -> _Point:
        size, columns = point.twins.shape
        self.flow.deepen(0.0)
        self.flow.prepare(min(now + span, 32 * span), 2 * self.count, size)
        twins = self.flow.advance(Slab(0, point.twins, np.zeros(columns)), span).padded(0, size)
        twins[:, columns // 2 :] += 1e-15 * self._noise(point.twins[:, columns // 2 :])
        return self._point(twins - self.pi * twins.sum(axis=0), point.span)

    def _noise(self, scale: Floats) -> Floats:
        return scale * self.random.uniform(-1, 1, scale.shape)

    @staticmethod
    def _point(twins: Floats, span: int) -> _Point:
        ours, theirs = np.hsplit(twins, 2)
        norm = _norm(ours)
        if _norm(twins) < UNDERFLOW:
            return _Point(twins, 0.0, span)
        return _Point(twins, norm / 2 if _norm(ours - theirs) <= AGREEMENT * norm else None, span)


def _norm(columns: Floats) -> float:
    return float(np.abs(columns).sum(axis=0).max())
