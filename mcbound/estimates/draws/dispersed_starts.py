"""Starts far from where a chain has settled, for a chain with no target to search."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.draw_sampler import DrawSampler
from mcbound.simulation.starts import nearest_states

_SCALES = (3.0, 10.0, 30.0, 100.0, 1e3, 1e4, 1e6)
_END = 28.0
"""The farthest that a start goes in a logarithmic coordinate, which is a factor of about 1e12."""
_MOST_GROUPS, _MOST_EXCHANGES, _REPEATS = 6, 15, 10


@dataclass(frozen=True, eq=False)
class Dispersed:
    """A start, and what it is in words."""

    state: Floats
    description: str


class Spread:
    """Where the settled runs lie. A real with one finite end is taken by its log, and with two by its logit."""

    def __init__(self, simulator: DrawSampler, settled: Floats) -> None:
        self.simulator, self.settled = simulator, settled
        self._above, self._below = (np.isfinite(end) & ~simulator.is_whole for end in (simulator.low, simulator.high))
        self.is_log = self._above | self._below
        points = self.points(settled)
        self.centre: Floats = np.median(points, axis=0)
        width = np.quantile(np.abs(points - self.centre), 0.68, axis=0)
        self.width: Floats = np.where(width > 0, width, np.where(points.std(axis=0) > 0, points.std(axis=0), 1.0))
        self.width[simulator.is_whole] = self.width[simulator.is_whole].clip(min=1)

    @np.errstate(all="ignore")
    def points(self, states: Floats) -> Floats:
        """Return the states in those coordinates."""
        low, high = self.simulator.low, self.simulator.high
        up, down = (np.log(np.maximum(gap, 1e-300)) for gap in (states - low, high - states))
        return np.where(self.is_log, np.where(self._above, up, 0) - np.where(self._below, down, 0), states)

    @np.errstate(all="ignore")
    def _state(self, point: Floats) -> Floats:
        low, high = self.simulator.low, self.simulator.high
        cases = [self._above & self._below, self._above, self._below]
        values = [low + (high - low) / (1 + np.exp(-point)), low + np.exp(point), high - np.exp(-point)]
        return np.asarray(np.select(cases, values, point))

    def deviations(self, states: Floats) -> Floats:
        """Return how many widths each coordinate is from the centre."""
        return (self.points(states) - self.centre) / self.width

    def reach(self, states: Floats) -> Floats:
        """Return the log of the factor by which each coordinate is out. A wide logarithm counts for less."""
        away = np.abs(self.deviations(states))
        return np.where(self.is_log, away * self.width.clip(max=2), np.log1p(away))

    def starts(self, rng: np.random.Generator) -> list[Dispersed]:
        """Return starts of every sort."""
        simulator, groups = self.simulator, dict[str, list[int]]()
        for k, name in enumerate(simulator.names):
            groups.setdefault(name.split("[")[0], []).append(k)
        named = {name: np.array(axes) for name, axes in groups.items()}
        found = [*self._mirrored(named), *self._scaled(named, rng), *self._collapsed(rng)]
        states = np.array([state for state, _ in found]).clip(simulator.low, simulator.high)
        states = nearest_states(simulator.space, states)
        is_kept = simulator.in_ranges(states) & (states != self.settled[0]).any(axis=1)
        return [Dispersed(states[k], found[k][1]) for k in np.flatnonzero(is_kept)]

    @np.errstate(all="ignore")
    def _mirrored(self, groups: dict[str, Ints]) -> Iterator[tuple[Floats, str]]:
        state, low, high = self.settled[0], self.simulator.low, self.simulator.high
        flipped = np.where(np.isfinite(high - low), low + high - state, np.where(self.is_log, state, -state))
        yield flipped, "a settled state with its signs changed"
        turned = state.copy()
        for axes in groups.values():
            turned[axes] = state[axes[::-1]]
        yield turned, "a settled state with its vectors reversed"
        relabelled = np.where(self.simulator.is_whole & np.isfinite(high - low), flipped, turned)
        yield relabelled, "a settled state with its labels exchanged"
        for name, axes in list(groups.items())[: _MOST_GROUPS * (len(groups) > 1)]:
            yield _with(state, axes, flipped[axes]), f"a settled state with the sign of {name} changed"
            yield _with(state, axes, turned[axes]), f"a settled state with {name} reversed"
        for (a, first), (b, second) in itertools.islice(itertools.combinations(groups.items(), 2), _MOST_EXCHANGES):
            if len(first) == len(second) and (low[first[0]], high[first[0]]) == (low[second[0]], high[second[0]]):
                exchanged = _with(_with(state, first, state[second]), second, state[first])
                yield exchanged, f"a settled state with {a} and {b} exchanged"

    def _scaled(self, groups: dict[str, Ints], rng: np.random.Generator) -> Iterator[tuple[Floats, str]]:
        size, point = len(self.centre), self.points(self.settled[0])
        for scale in _SCALES:
            far = np.where(self.is_log, (scale * self.width).clip(max=_END), scale * self.width)
            ways = [np.ones(size), *([rng.choice([-1.0, 1.0], size)] * (size > 1))]
            if len(groups) > 1:
                ways += [_with(np.zeros(size), axes, 1.0) for axes in list(groups.values())[:_MOST_GROUPS]]
            for way, sign in itertools.product(ways, (1, -1)):
                state = self._state(np.where(way != 0, self.centre + sign * way * far, point))
                yield state, f"a dispersed start ({self.where(state)})"

    def _collapsed(self, rng: np.random.Generator) -> Iterator[tuple[Floats, str]]:
        """Variances near 0, or precisions near inf, with all free reals nearly equal so that a draw keeps them so."""
        free = ~self.is_log & ~self.simulator.is_whole
        for _, sign, is_shared in itertools.product(range(_REPEATS * bool(self.is_log.any())), (-1, 1), (True, False)):
            point = np.where(self.is_log, self.centre + sign * _END, self.centre)
            if free.any():
                noise = np.median(self.width[free]) * np.exp(-_END / 2) * rng.standard_normal(free.sum())
                point[free] = np.median(self.centre[free]) * is_shared + noise
            state = self._state(point)
            yield state, f"a start near the end of a range ({self.where(state)})"

    def where(self, state: Floats) -> str:
        """Return in words the coordinate that is farthest out."""
        k = int(np.argmax(self.reach(state)))
        return f"{self.simulator.names[k]} = {state[k]:.3g}"


def _with(state: Floats, axes: Ints, values: Floats | float) -> Floats:
    changed = state.copy()
    changed[axes] = values
    return changed
