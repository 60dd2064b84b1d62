"""The modes of a target on integers: where short runs from extreme and random states stay apart from the settled."""

from collections.abc import Iterator

import numpy as np

from mcbound.errors import InputError
from mcbound.estimates.samplers.landmarks import landmarks
from mcbound.estimates.samplers.landscape import Landscape, brief
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Lattice

_RUNS = 24
_RECORDS = 48
_FARTHEST = 2.0**40


def integer_optima(land: Landscape, rng: np.random.Generator) -> list[tuple[Floats, float, str]]:
    """Return a state of each other mode, a generous log of its mass over that of the settled one, and a phrase."""
    sweeps = float(np.clip(land.left / land.each / (2 * _RUNS), 20, 400))
    times = np.ceil(np.linspace(0.4, 1, _RECORDS) * sweeps * land.sweep)
    known, found = [land.settled], list[tuple[Floats, float, str]]()
    # Marginal entropies overstate a region's entropy, so the settled region is given only half of its own.
    own = _log_mass(land, land.settled[rng.permutation(len(land.settled))[:_RECORDS]], 0.5, -3)
    for count, (wanted, phrase) in enumerate(_starts(land, rng)):
        if count >= 3 and land.left <= 0:
            break
        start = ascended(land, _legal(land, wanted))
        land.left -= sweeps * land.each
        try:
            states = land.simulator.run(start, times, rng).states
        except InputError:
            # No run from the user's start has met this fault.
            continue
        if not all(_apart(states, region) for region in known):
            continue
        known.append(states)
        state = states[np.argmax(land.log_target(states))]
        is_named = phrase and np.mean(state == wanted) > 0.8
        share = _log_mass(land, states, 1.0, 3) - own
        found.append((start, share, phrase) if is_named else (state, share, _phrase(land, state)))
    return found


def _phrase(land: Landscape, state: Floats) -> str:
    if land.size <= 4 or (land.high - land.low).max() > 16:
        return f"a mode near {brief(state)}"
    count = np.count_nonzero(state != land.settled[-1])
    return f"a state that differs from a settled one at {count:,} of the {land.size:,} sites"


def _apart(states: Floats, region: Floats) -> bool:
    """Whether the direction in which a run's first half differs from a region parts its second half from it too."""
    half = len(states) // 2
    way = states[:half].mean(axis=0) - region[::2].mean(axis=0)
    way /= states[:half].var(axis=0) + region[::2].var(axis=0) + 0.25
    ours, theirs = states[half:] @ way, region[len(region) > 1 :: 2] @ way
    return bool(ours.min() > theirs.max() and ours.mean() - theirs.mean() > 2.5 * (ours.std() + theirs.std()))


def _log_mass(land: Landscape, states: Floats, weight: float, errors: float) -> float:
    """The mean log target, moved by so many standard errors, plus a multiple of the sum of the marginal entropies."""
    values, count = land.log_target(states), len(states)
    ordered = np.sort(states, axis=0).T
    firsts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-np.inf))
    shares = np.diff(firsts, append=ordered.size) / count
    return float(values.mean() + errors * values.std() / count**0.5 - weight * shares @ np.log(shares))


def _starts(land: Landscape, rng: np.random.Generator) -> Iterator[tuple[Floats, str]]:
    """States from which to run, the likeliest to find a mode first, each with its phrase if it has one."""
    assert isinstance(land.space, Lattice)
    state, size = land.settled[-1], land.size
    reach = 10 * (land.settled.std(axis=0) + 1)
    low, high = (
        np.where(np.isinf(land.low), state - reach, land.low),
        np.where(np.isinf(land.high), state + reach, land.high),
    )
    bounded = np.isfinite(land.high - land.low).all()
    if not land.space.permutations:
        yield _snapped(land, low), "the state with every site at its lowest" if bounded else ""
        yield _snapped(land, high), "the state with every site at its highest" if bounded else ""
        yield _snapped(land, low + high - state), ""
        if (high - low).max() > 2:
            marks = np.unique(_snapped(land, landmarks(land, state, rng)), axis=0)
            marks = marks[(np.abs(marks - state) > 0.3 * reach).any(axis=1) | (np.ptp(marks, axis=1) == 0)]
            marks = marks[: max(8, int(land.left / land.each / 10))]
            yield from ((mark, "") for mark in marks[np.argsort(-land.log_target(marks))[:8]])
    for turn in range(_RUNS - 3):
        if land.space.permutations or turn % 4 == 1:
            shuffled = state.copy()
            for run in map(list, land.space.permutations or (range(size),)):
                shuffled[run] = state[run][::-1] if turn == 1 else rng.permutation(state[run])
            yield (shuffled if land.space.permutations else _snapped(land, shuffled)), ""
            continue
        shares = rng.random(1 if turn % 4 == 0 else size) ** (1 if turn % 4 < 3 else 4)
        wider = np.where(np.isinf(land.high - land.low), 10 ** rng.uniform(0, 3), 1.0)
        yield _snapped(land, (low + high) / 2 + (shares - 0.5) * (high - low + 1) * wider), ""


def _snapped(land: Landscape, states: Floats) -> Floats:
    """The nearest values that each axis takes."""
    assert isinstance(land.space, Lattice)
    snapped: Floats = np.clip(np.round(states), np.maximum(land.low, -_FARTHEST), np.minimum(land.high, _FARTHEST))
    groups: dict[tuple[int, ...], list[int]] = {}
    for k, axis in enumerate(land.space.axes):
        groups.setdefault(axis.values or (), []).append(k)
    for listed, axes in groups.items():
        if listed:
            values = np.array(listed, dtype=float)
            snapped[..., axes] = values[np.searchsorted((values[1:] + values[:-1]) / 2, states[..., axes])]
    return snapped


def _legal(land: Landscape, wanted: Floats) -> Floats:
    """That state if it has mass, or else one as like it as blocks of changes to a settled state can make."""
    if land.log_target(wanted) > -np.inf:
        return wanted
    state, floor = np.array(land.settled[-1]), land.left * 0.8
    blocks = [np.flatnonzero(wanted > state), np.flatnonzero(wanted < state)]
    while blocks and land.left > floor:
        block, trial = blocks.pop(), state.copy()
        trial[block] = wanted[block]
        if land.log_target(trial) > -np.inf:
            state = trial
        elif len(block) > 1:
            blocks += np.array_split(block, 2)[::-1]
    return np.asarray(state)


def ascended(land: Landscape, state: Floats) -> Floats:
    """Greedy ascent by strides along long axes, which a run would take too long to cross."""
    axes = np.flatnonzero(land.high - land.low > 16)
    strides = np.concatenate([[0.0], 2.0 ** np.arange(16)])
    floor, rows = land.left * 0.9, np.arange(2 * len(axes))
    for _ in range(60):
        if not len(axes) or land.left - 2 * len(axes) * len(strides) * land.each < floor:
            break
        ways = np.zeros((len(rows), land.size))
        ways[rows, np.tile(axes, 2)] = np.repeat([1.0, -1.0], len(axes))
        values = land.log_target(state + strides[:, None] * ways[:, None])
        first = np.argmax(~(np.diff(values, append=-np.inf) > 0), axis=1)
        if not first.any():
            break
        moves = strides[first, None] * ways
        trials = state + np.array([moves[np.argmax(values[rows, first])], moves.sum(axis=0)])
        state = trials[np.argmax(land.log_target(trials))]
    return state
