"""States to run from: the spec's own, some legal one, and the extremes."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats
from mcbound.simulation.simulator import Simulator
from mcbound.spec.model import Axis, Lattice, RealAxis, Reals, Spec, space_of

_TRIES = 64
_GREEDY_WORK = 2e8
"""Sites times trials: each trial of the greedy search evaluates the whole target."""


def float_ends(space: Lattice | Reals) -> tuple[Floats, Floats]:
    """Return each axis's lowest and highest value, rounded as the simulators round the same formulas."""
    if isinstance(space, Lattice):
        return np.array([a.low for a in space.axes], float), np.array([a.high for a in space.axes], float)
    low = [-math.inf if a.low is None else evaluate(a.low, {}) for a in space.axes]
    high = [math.inf if a.high is None else evaluate(a.high, {}) for a in space.axes]
    return np.array(low, float), np.array(high, float)


def given_start(spec: Spec) -> Floats | None:
    """Return the spec's start, if it is a single state."""
    if spec.start is None or spec.start.point is None:
        return None
    return np.array([evaluate(coordinate, {}) for coordinate in spec.start.point], dtype=float)


def legal_start(spec: Spec, simulator: Simulator) -> Floats:
    """Return the spec's start, or without one some state at which the target is finite and positive."""
    if (given := given_start(spec)) is not None:
        simulator.check(given)
        return given
    for states in _candidates(space_of(spec.chain)):
        states = nearest_states(space_of(spec.chain), states)
        if len(found := np.flatnonzero(np.isfinite(simulator.log_target(states)))):
            return np.array(states[found[0]])
    raise InputError(
        "no state was found at which `where` holds and the target is finite and positive; give one as `start`",
        spec.location,
    )


def _corners(space: Lattice) -> Floats:
    """All lowest and all highest, with the value nearest 0 for an infinite end. A permutation rises, then falls."""
    low, high = float_ends(space)
    corners = np.where(np.isfinite([low, high]), [low, high], np.clip(0, low, high))
    for run in space.permutations:
        corners[:, run.start : run.stop] = np.arange(len(run)), np.arange(len(run))[::-1]
    return corners


def _candidates(space: Lattice | Reals) -> Iterator[Floats]:
    """Plain states first, and then random ones at many scales. They are the same on every run."""
    (low, high), rng = float_ends(space), np.random.default_rng(0)
    n, bounded = len(low), np.isfinite(low) & np.isfinite(high)
    a, b = np.where(bounded, low, 0), np.where(bounded, high, 0)
    if isinstance(space, Lattice):
        corners = _corners(space)
        yield corners
        # A prefix at its highest meets a constraint on the sum, and a repeating pattern one on neighbours.
        for counts in np.array_split(np.arange(n), 1 + n // _TRIES):
            yield np.where(np.arange(n) < counts[:, None], corners[1], corners[0])
        yield _onto(space, corners[0] + np.arange(n) % np.arange(2, 12)[:, None], rng)
    else:
        yield np.where(bounded, (a + b) / 2, np.clip(0, np.where(bounded, 0, low + 1), high - 1))[None]
        yield np.sort(np.clip(np.arange(1.0, n + 1) / (n + 1) ** np.arange(3)[:, None], low, high))
    for scale in itertools.islice(itertools.cycle([1, 0.1, 10, 0.01, 100, 1e3, 1e-4, 1e4, 1e6]), 9 + 2000 // n):
        z = scale * rng.standard_normal((_TRIES, n))
        free = np.where(np.isfinite(low), low + abs(z), np.where(np.isfinite(high), high - abs(z), z))
        states = np.where(bounded, a + (b - a) * rng.random((_TRIES, n)) ** (1 / min(scale, 1)), free)
        yield _onto(space, states, rng) if isinstance(space, Lattice) else states


def whole_axis(axis: Axis | RealAxis) -> Axis | None:
    """Return the integer coordinate that an axis is or stands for, if any."""
    return axis if isinstance(axis, Axis) else axis.whole


def nearest_states(space: Lattice | Reals, points: Floats) -> Floats:
    """Return the points with each integer coordinate at its nearest value."""
    states = points.copy()
    for k in range(len(space.axes)):
        if whole := whole_axis(space.axes[k]):
            states[:, k] = np.rint(states[:, k])
            if whole.values:
                middles = np.convolve(whole.values, [0.5, 0.5])[1:-1]
                states[:, k] = np.array(whole.values)[np.searchsorted(middles, states[:, k])]
    return states


def _onto(space: Lattice, states: Floats, rng: np.random.Generator) -> Floats:
    """Nearby points of the axes, with random permutations."""
    states = nearest_states(space, states)
    for run in space.permutations:
        states[:, run.start : run.stop] = rng.random((len(states), len(run))).argsort(axis=1)
    return states


def extreme_states(spec: Spec, simulator: Simulator) -> list[Floats]:
    """Return the lowest and the highest state on integers, or legal ones as near to them as a greedy search gets."""
    space = space_of(spec.chain)
    if not isinstance(space, Lattice):
        return []
    corners = _corners(space)
    found = [
        corner if np.isfinite(level) else _towards(corner, legal_start(spec, simulator), simulator)
        for corner, level in zip(corners, simulator.log_target(corners), strict=True)
    ]
    return found[:1] if np.array_equal(found[0], found[1]) else found


def _towards(goal: Floats, state: Floats, simulator: Simulator) -> Floats:
    """Move each site in turn as near to the goal as leaves the state legal, by halving the way."""
    trials = int(_GREEDY_WORK / len(state))
    for k in np.flatnonzero(state != goal):
        step = goal[k] - state[k]
        while step and trials > 0:
            state[k], trials = state[k] + step, trials - 1
            if np.isfinite(simulator.log_target(state[None])[0]):
                step = np.trunc(step / 2) if state[k] != goal[k] else 0
            else:
                state[k], step = state[k] - step, np.trunc(step / 2)
    return state
