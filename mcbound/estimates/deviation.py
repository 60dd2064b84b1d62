"""Distances too small to read as a difference of two laws: follow the difference itself.

mu P^k - pi = (mu - pi) P^k, so rounding stays relative to what is left. But rounding can wake a slow mode
that the start leaves out. So each start has a twin, disturbed by more than rounding, and a distance is
given only while the two agree.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.evolution.crossing import Steps
from mcbound.evolution.total_variation import TotalVariation
from mcbound.evolution.trajectories import Checkpoints
from mcbound.numerics.arrays import Floats
from mcbound.numerics.banded import Slab

AGREEMENT = 1e-4
"""How far the twins may part, relatively."""

FALL = 1e-6
"""The most that one run of steps may shrink the difference."""

COLLAPSE = 1e-13
"""A step that shrinks the difference this much has reached pi, as far as floats can tell."""

UNDERFLOW = 1e-280
"""Smaller distances are given as 0."""


@dataclass(frozen=True, eq=False)
class _Point:
    twins: Floats
    """The differences from pi, then their twins, as columns."""
    span: int
    """The run of steps to try next."""

    @cached_property
    def distance(self) -> float:
        return _distance(np.hsplit(self.twins, 2)[0])

    @cached_property
    def doubt(self) -> float:
        return _distance(np.subtract(*np.hsplit(self.twins, 2)))


class Deviation:
    """The differences between pi and the laws of a batch of starts, followed through time."""

    def __init__(self, distances: TotalVariation, start: Slab) -> None:
        self.semigroup, self.count, self.pi = (
            distances.semigroup,
            distances.count,
            distances.chain.pi[:, None],
        )
        self.random = np.random.default_rng(0)
        laws = start.padded(0, len(self.pi))
        noise = min(max(distances.chain.pi_error, 1e-14), 1e-11) * self._noise(laws + self.pi)
        twins = np.hstack([laws - self.pi, laws - self.pi + noise])
        # Where a start sits on most of pi's mass, the other entries hold the digits of its own difference.
        heaviest = np.tile(laws.argmax(axis=0), 2), np.arange(twins.shape[1])
        twins[heaviest] = 0.0
        twins[heaviest] = -twins.sum(axis=0)
        first = _Point(twins, 1)
        if first.distance < COLLAPSE and first.doubt > AGREEMENT * first.distance:
            first = _Point(0 * twins, 1)
        self.checkpoints = Checkpoints(first, 2 * self.count * len(self.pi))

    def at(self, time: Steps, negligible: float) -> tuple[float, float]:
        """The largest distance in this batch and the doubt about it, or earlier ones once negligible."""
        now, point = self.checkpoints.latest(time)
        while now < time and point.distance + point.doubt > max(negligible, UNDERFLOW):
            span = min(point.span, time - now)
            later = self._advance(point, now, span)
            if later.distance + later.doubt < FALL * point.distance and span > 1:
                point = _Point(point.twins, 1 << max(0, int(span).bit_length() - 2))
                continue
            if span == 1 and max(later.distance / COLLAPSE, point.doubt / AGREEMENT) < point.distance:
                later = _Point(0 * later.twins, 1)
            elif span == point.span and later.distance + later.doubt > math.sqrt(FALL) * point.distance:
                later = _Point(later.twins, 2 * point.span)
            now, point = now + span, later
            self.checkpoints.keep(now, point)
        return (point.distance, point.doubt) if point.distance + point.doubt > UNDERFLOW else (0.0, 0.0)

    def _advance(self, point: _Point, now: Steps, span: Steps) -> _Point:
        size, columns = point.twins.shape
        self.semigroup.deepen(0.0)
        self.semigroup.prepare(min(now + span, 32 * span), 2 * self.count, size)
        noise = self._noise(point.twins)
        noise[:, : columns // 2] = 0.0
        later = self.semigroup.advance(Slab(0, point.twins + 1e-14 * noise, np.zeros(columns)), span)
        twins = later.padded(0, size)
        if span <= 1:  # One step can shrink the difference so far that the kernel's own rounding counts.
            twins += 1e-15 * noise
        return _Point(twins - self.pi * twins.sum(axis=0), point.span)

    def _noise(self, scale: Floats) -> Floats:
        return scale * self.random.uniform(-1, 1, scale.shape)


def _distance(differences: Floats) -> float:
    return float(np.abs(differences).sum(axis=0).max()) / 2
