"""The upper side of the distance, from lagged couplings (Biswas, Jacob and Vanetti, 2019).

Run X for `lag` steps, and then run it with a fresh Y under a coupling until they meet, tau steps later. Then

    TV(k) <= E[max(0, ceil((tau - k) / lag))].
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.simulation.replicates import Replicates

_TAIL = 10
"""The fewest pairs to which the exponential tail of tau is fitted."""


@dataclass(frozen=True, eq=False)
class Meetings:
    """The meeting times of independent pairs from one start. A pair that did not meet has inf."""

    times: Floats
    lag: float
    ends: Floats
    """Some of the states that X had reached after the lag."""

    @property
    def resolution(self) -> float:
        """The least distance that these pairs can vouch for."""
        return 0.1 / len(self.times)

    def _counted(self, time: float) -> float:
        """The mean of the bound over the pairs."""
        return float(np.ceil((self.times - time) / self.lag).clip(min=0).mean())

    def _with_noise(self, time: float) -> float:
        mean, count = self._counted(time), len(self.times)
        return min(1.0, mean + 1.5 * math.sqrt(mean * max(1 - mean, 0) / count) + 1 / count)

    @cached_property
    def _tail(self) -> tuple[float, float]:
        """The time past which few pairs are left, and a generous mean of their further waits."""
        count = min(max(_TAIL, len(self.times) // 50), len(self.times) - 1)
        threshold = float(np.sort(self.times)[-count - 1])
        excess = self.times[self.times > threshold] - threshold
        return threshold, float(excess.mean() * (1 + 2 / math.sqrt(len(excess)))) if len(excess) else 0.0

    def distance(self, time: float) -> float:
        """Return the bound, with an allowance for the sampling noise."""
        threshold, scale = self._tail
        if time <= threshold:
            return self._with_noise(time)
        fitted = self._with_noise(threshold) * math.exp(-(time - threshold) / scale) if scale else 0.0
        return min(1.0, max(fitted, self._counted(time), self.resolution))

    def mixing_time(self, epsilon: float, continuous_time: bool) -> int | float | None:
        """Return the first time at which `distance` is below epsilon, or None if the pairs are too few to say."""
        if epsilon <= self.resolution:
            return None
        early, late = 0.0, float(self.times.max()) + 30 * self._tail[1] + 1
        for _ in range(60):
            middle = (early + late) / 2
            early, late = (early, middle) if self.distance(middle) < epsilon else (middle, late)
        return late if continuous_time else math.floor(early) + (self.distance(math.floor(early)) >= epsilon)


def lagged_pairs(replicates: Replicates, what: str, start: Floats, lag: float, limit: float, count: int) -> Meetings:
    """Return the meeting times of so many pairs, each given until `limit` to meet."""
    simulator = replicates.simulator

    def pair(index: int, rng: np.random.Generator) -> tuple[float, Floats | None]:
        # Lags of both parities, or the pairs of a periodic chain would meet.
        ahead = lag + index % 2 * (not replicates.continuous_time)
        x = simulator.run(start, np.array([ahead]), rng).states[-1]
        return simulator.meet(x.copy(), start.copy(), limit, rng), x if index < 64 else None

    found = replicates.each(what, count, pair)
    return Meetings(np.array([time for time, _ in found]), lag, np.array([x for _, x in found if x is not None]))


def crossing_times(replicates: Replicates, what: str, state: Floats, others: Floats, limit: float) -> Floats:
    """Return the times at which runs from one state meet runs from each of the others."""
    meet = replicates.simulator.meet
    return np.array(replicates.each(what, len(others), lambda k, rng: meet(state.copy(), others[k].copy(), limit, rng)))
