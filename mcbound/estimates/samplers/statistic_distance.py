"""The lower side of the distance. The laws of any statistic are no further apart than the laws of the state.

Half of the runs choose a statistic and an interval of its values. The other half measure how much likelier that
interval is at one time than at the last, so the choice cannot flatter the figure.
"""

import math
from dataclasses import dataclass

import numpy as np

from mcbound.numerics.arrays import Floats
from mcbound.simulation.replicates import Replicates
from mcbound.simulation.simulator import Simulator

_MOST_COORDINATES, _BINS = 24, 32
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True, eq=False)
class LowerCurve:
    """Estimates from below of the distance at some rising times. They never rise."""

    times: Floats
    distances: Floats

    def distance(self, time: float) -> float | None:
        """Return the estimate at the next time, or None if it is lost in the noise."""
        return float(self.distances[self.times >= time].max(initial=0.0)) or None

    def mixing_time(self, epsilon: float, continuous_time: bool) -> int | float | None:
        """Return a time before which the distance is seen to be above epsilon, if there is one."""
        if not len(above := self.times[self.distances >= epsilon]):
            return None
        return float(above[-1]) if continuous_time else int(above[-1]) + 1


def statistics(simulator: Simulator, start: Floats, states: Floats) -> Floats:
    """Return a row for each state: two distances from the start, the sum, the log target, observables, coordinates."""
    shown = np.unique(np.linspace(0, len(start) - 1, _MOST_COORDINATES).astype(int))
    away = states - start
    with np.errstate(all="ignore"):
        columns = [np.count_nonzero(away, axis=1), np.einsum("ij,ij->i", away, away), states.sum(axis=1)]
    return np.column_stack([*columns, simulator.log_target(states), simulator.observe(states), states[:, shown]])


def sampled(replicates: Replicates, what: str, start: Floats, times: Floats, count: int) -> Floats:
    """Return the statistics of so many runs, by run, time and statistic."""
    simulator = replicates.simulator
    return np.array(
        replicates.each(
            what, count, lambda _, rng: statistics(simulator, start, simulator.run(start, times, rng).states)
        )
    )


def lower_curve(replicates: Replicates, start: Floats, until: float, last: float, seconds: float) -> LowerCurve:
    """Return the distances up to the time `until`, from the law at the time `last`."""
    shares = np.union1d(np.linspace(0, 1, 41), np.geomspace(1e-5, 0.1, 25))
    times = np.unique([*(replicates.rounded(until * share) for share in shares), last])
    recording = len(times) * (2e-8 * len(start) + replicates.simulator.cost)
    count = replicates.affordable(seconds, last, 40, 4000, recording)
    values = sampled(replicates, "independent runs", start, times, count)
    distances = np.array([_distance(values[:, k], values[:, -1]) for k in range(len(times) - 1)])
    return LowerCurve(times[:-1], np.maximum.accumulate(distances[::-1])[::-1])


def _distance(now: Floats, last: Floats) -> float:
    half = len(now) // 2
    _, column, low, high = max(_best_interval(now[:half, k], last[:half, k], k) for k in range(now.shape[1]))
    p, q = (np.mean((low < values[half:, column]) & (values[half:, column] <= high)) for values in (now, last))
    count = len(now) - half
    variance = (p * (1 - p) + q * (1 - q) + 2 / count) / count
    return max(0.0, abs(float(p - q)) - _STANDARD_ERRORS * math.sqrt(variance))


def _best_interval(now: Floats, last: Floats, column: int) -> tuple[float, int, float, float]:
    """Kuiper's statistic on a few quantiles, the column, and the ends of the interval that attains it."""
    now, last = np.sort(now), np.sort(last)
    stride = max(1, len(now) // _BINS)
    ends = np.unique(np.concatenate([[-np.inf], now[stride - 1 :: stride], last[stride - 1 :: stride]]))
    excess = np.searchsorted(now, ends, "right") - np.searchsorted(last, ends, "right")
    low, high = sorted((ends[excess.argmin()], ends[excess.argmax()]))
    return float(np.ptp(excess)), column, low, high


def settling_time(replicates: Replicates, start: Floats, seconds: float) -> tuple[float, bool]:
    """Return a time by which the statistics have stopped drifting, and True; or else the longest tried, and False."""
    runs, longest = 200, replicates.longest(seconds, 400)
    time = min(longest, replicates.rounded(longest * 1e-4 if replicates.continuous_time else 4 * len(start)))
    while True:
        times = np.array([replicates.rounded(time / 3), time])
        values = sampled(replicates, f"runs of length {time:,.0f}", start, times, runs)
        with np.errstate(all="ignore"):
            change = np.nan_to_num(values[:, 1] - values[:, 0])
            is_still = np.all(np.abs(change.mean(axis=0)) <= 3.5 * change.std(axis=0) / math.sqrt(runs))
        if is_still and np.mean(values[:, 0, 0] > 0) > 0.9:
            return time, True
        if time >= longest:
            return time, False
        time = min(2 * time, longest)
