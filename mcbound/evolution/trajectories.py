"""One batch of starts through time, with checkpoints so that no stretch is covered more often than needed."""

from typing import Generic, TypeVar

import numpy as np

from mcbound.evolution.crossing import Steps
from mcbound.evolution.semigroup import Semigroup
from mcbound.numerics.arrays import Floats
from mcbound.numerics.banded import Slab

T = TypeVar("T")

STORE = 30_000_000
"""How many floats the checkpoints of all starts may hold."""


class Checkpoints(Generic[T]):
    """Values by time. When there is no room, the one used longest ago goes."""

    def __init__(self, first: T, floats_each: int) -> None:
        self.first, self.room = first, min(256, STORE // floats_each)
        self.kept: dict[Steps, T] = {}

    def latest(self, time: Steps) -> tuple[Steps, T]:
        """Return the last time kept that is not after this one, and its value."""
        found = time if time in self.kept else max((t for t in self.kept if t <= time), default=0)
        if not found:
            return 0, self.first
        self.kept[found] = self.kept.pop(found)
        return found, self.kept[found]

    def keep(self, time: Steps, value: T) -> None:
        """Store the value at a time."""
        self.kept[time] = value
        if len(self.kept) > self.room:
            del self.kept[next(iter(self.kept))]


class Trajectories:
    """The laws of a batch of starts, at any time."""

    def __init__(self, semigroup: Semigroup, pi: Floats, start: Slab, sharing: int) -> None:
        """`sharing` counts the starts, these among them, whose checkpoints share the store."""
        self.semigroup, self.pi = semigroup, pi
        self.checkpoints = Checkpoints(start, sharing * len(pi))

    def distances(self, laws: Slab) -> Floats:
        """Return each law's total variation distance to pi."""
        excess = laws.values - self.pi[laws.rows, None]
        return np.asarray(np.maximum(excess, 0.0, out=excess).sum(axis=0))

    def laws(self, time: Steps) -> Slab:
        """Return the laws at this time, one a column."""
        now, laws = self._resume(time)
        if now < time:
            laws = self.semigroup.advance(laws, time - now).normalised()
            self.checkpoints.keep(time, laws)
        return laws

    def farthest(self, time: Steps, threshold: float, tracked: "Trajectories") -> tuple[float, int] | None:
        """The largest distance and its column, if that is above the threshold.

        A start is followed only until its distance at that time is sure to be below the threshold.
        """
        now, laws = self._resume(time)
        columns = np.arange(count := len(laws.tally))
        while True:
            distances = self.distances(laws)
            if 0 < now < time and distances.max() > threshold:
                distances = np.minimum(distances, tracked.forecast(laws, now, time))
            if not (far := distances > threshold).any():
                return None
            if now == time:
                return float(distances.max()), int(columns[distances.argmax()])
            if not far.all():
                laws, columns = laws.columns(far), columns[far]
            span = time - now if time - now < 8 else 1 << (int(time - now).bit_length() - 1)
            now, laws = now + span, self.semigroup.advance(laws, span).normalised()
            if len(columns) == count and (now == time or span >= time / 2):
                self.checkpoints.keep(now, laws)

    def forecast(self, laws: Slab, now: Steps, time: Steps) -> Floats:
        """Bounds on other laws' distances at a later time, from our single start.

        If mu - pi = c (ours - pi) + rest, then mu's distance will be at most |c| times ours plus |rest|/2,
        since no L1 norm ever rises. Once one slow mode is all that is left, the rest is next to nothing.
        """
        ours, theirs = (slab.padded(0, len(self.pi)) for slab in (self.laws(now), laws))
        ours, theirs = ours[:, 0] - self.pi, np.subtract(theirs, self.pi[:, None], out=theirs)
        shares = np.clip(np.sign(ours) @ theirs / max(np.abs(ours).sum(), 1e-300), -1, 1)
        theirs -= ours[:, None] * shares
        rest = np.abs(theirs, out=theirs).sum(axis=0)
        return np.asarray(np.abs(shares) * self.distances(self.laws(time)) + rest / 2)

    def _resume(self, time: Steps) -> tuple[Steps, Slab]:
        """The latest checkpoint, unless one product with a square leads further from the start."""
        now, laws = self.checkpoints.latest(time)
        level = int(time).bit_length() - 1
        is_better = 0 <= level < len(self.semigroup.squares) and now < 1 << level
        return (0, self.checkpoints.first) if is_better else (now, laws)
