"""One batch of starts through time, with checkpoints so that no stretch is covered more often than needed."""

from collections.abc import Callable
from fractions import Fraction
from typing import Generic, TypeVar

import numpy as np

from mcbound.evolution.semigroup import Semigroup
from mcbound.evolution.uniformisation import Ticks
from mcbound.numerics.arrays import Floats
from mcbound.numerics.banded import Slab

T = TypeVar("T")

STORE = 30_000_000
"""How many floats the checkpoints of all starts may hold."""

RESOLUTION = 2**44
"""A time is located to one part in this."""


class Checkpoints(Generic[T]):
    """Values by time. When there is no room, the one used longest ago goes."""

    def __init__(self, first: T, floats_each: int) -> None:
        self.first, self.room = first, min(256, STORE // floats_each)
        self.kept: dict[Ticks, T] = {}

    def latest(self, time: Ticks) -> tuple[Ticks, T]:
        found = time if time in self.kept else max((t for t in self.kept if t <= time), default=0)
        if not found:
            return 0, self.first
        self.kept[found] = self.kept.pop(found)
        return found, self.kept[found]

    def keep(self, time: Ticks, value: T) -> None:
        self.kept[time] = value
        if len(self.kept) > self.room:
            del self.kept[next(iter(self.kept))]


class Trajectories:
    def __init__(self, flow: Semigroup, pi: Floats, start: Slab, sharing: int) -> None:
        """`sharing` counts the starts, these among them, whose checkpoints share the store."""
        self.flow, self.pi = flow, pi
        self.checkpoints = Checkpoints(start, sharing * len(pi))

    def distances(self, laws: Slab) -> Floats:
        excess = laws.values - self.pi[laws.rows, None]
        return np.asarray(np.maximum(excess, 0.0, out=excess).sum(axis=0))

    def laws(self, time: Ticks) -> Slab:
        now, laws = self._resume(time)
        if now < time:
            laws = self.flow.advance(laws, time - now).normalised()
            self.checkpoints.keep(time, laws)
        return laws

    def farthest(self, time: Ticks, threshold: float, leader: "Trajectories") -> tuple[float, int] | None:
        """The largest distance and its column, if that is above the threshold.

        A start is followed only until its distance at that time is sure to be below the threshold.
        """
        now, laws = self._resume(time)
        columns = np.arange(count := len(laws.tally))
        while True:
            distances = self.distances(laws)
            if 0 < now < time and distances.max() > threshold:
                distances = np.minimum(distances, leader.forecast(laws, now, time))
            if not (far := distances > threshold).any():
                return None
            if now == time:
                return float(distances.max()), int(columns[distances.argmax()])
            if not far.all():
                laws, columns = laws.columns(far), columns[far]
            span = time - now if time - now < 8 else 1 << (int(time - now).bit_length() - 1)
            now, laws = now + span, self.flow.advance(laws, span).normalised()
            if len(columns) == count and (now == time or span >= time / 2):
                self.checkpoints.keep(now, laws)

    def forecast(self, laws: Slab, now: Ticks, time: Ticks) -> Floats:
        """Bounds on other laws' distances at a later time, from this walk's single start.

        If mu - pi = c (ours - pi) + rest, then mu's distance will be at most |c| times ours plus |rest|/2,
        since no L1 norm ever rises. Once one slow mode is all that is left, the rest is next to nothing.
        """
        ours, theirs = (slab.padded(0, len(self.pi)) for slab in (self.laws(now), laws))
        ours, theirs = ours[:, 0] - self.pi, np.subtract(theirs, self.pi[:, None], out=theirs)
        shares = np.clip(np.sign(ours) @ theirs / max(np.abs(ours).sum(), 1e-300), -1, 1)
        theirs -= ours[:, None] * shares
        rest = np.abs(theirs, out=theirs).sum(axis=0)
        return np.asarray(np.abs(shares) * self.distances(self.laws(time)) + rest / 2)

    def _resume(self, time: Ticks) -> tuple[Ticks, Slab]:
        """The latest checkpoint, unless one product with a square leads further from the start."""
        now, laws = self.checkpoints.latest(time)
        level = int(time).bit_length() - 1
        leap = 0 <= level < len(self.flow.squares) and now < 1 << level
        return (0, self.checkpoints.first) if leap else (now, laws)


def stride(time: int) -> int:
    """A power of two to go on by: a small part of the way so far, while overshooting could be dear."""
    return 1 << max(0, time.bit_length() - (3 if time < 2**30 else 1))


def crossing(distance: Callable[[Ticks], float], level: float, low: int, high: int, continuous: bool) -> Ticks:
    """The first time at which a falling distance is below the level, given that it lies in (low, high]."""
    while high - low > max(1, high // RESOLUTION):
        middle = low + (1 << ((high - low - 1).bit_length() - 1))
        low, high = (low, middle) if distance(middle) < level else (middle, high)
    if not continuous or high - low > 1:
        return high
    # Within a tick the distance is nearly straight: false position, with the Illinois rule.
    ends, gaps, last = [0.0, 1.0], [distance(low) - level, distance(high) - level], None
    for _ in range(60):
        margin = (low + ends[1]) / RESOLUTION
        if ends[1] - ends[0] <= 4 * margin or gaps[0] <= gaps[1]:
            break
        guess = ends[0] + (ends[1] - ends[0]) * gaps[0] / (gaps[0] - gaps[1])
        guess = min(max(guess, ends[0] + margin), ends[1] - margin)
        gap = distance(low + Fraction(guess)) - level
        side = int(gap < 0)
        gaps[1 - side] /= 2 if side == last else 1
        ends[side], gaps[side], last = guess, gap, side
    return low + Fraction(ends[1])
