"""The compiled loops of chains that are given by moves, with or without a Metropolis-Hastings test.

Beside each state x is a trial state, which equals x except while a move is tried.
"""

import math
from typing import NamedTuple

import numpy as np

from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.native import Code, compiled, copy, inner, uniform, value

BAD_STATE, BAD_RATE, BAD_DESTINATION, TOO_LIKELY = range(1, 5)
ASSIGNED, RATE, WHERE, LOG = range(4)
"""The columns of `Moves.plan`: where a move's assignments start, and its entries. The last two hold only the
constraints and the terms that the move can change, and are -1 if there are none."""
VALUES, END, RUN, MOVES = range(4)
"""The columns of `Moves.axes`: the span of an axis's listed values, the first axis of its permutation or -1, and
where the list of its moves starts."""


class Moves(NamedTuple):
    """The moves, the space and the target."""

    code: Code
    plan: Ints
    assigned: Ints
    """An axis and an entry for each assignment."""
    axes: Ints
    changing: Ints
    """For each axis in turn, the moves that assign to it."""
    values: Floats
    low: Floats
    high: Floats
    running: Floats
    """The running sum of the moves' probabilities if they are constant and come to at most 1, and otherwise empty."""
    hastings: bool


class Work(NamedTuple):
    """One state, and room to work on it."""

    x: Floats
    trial: Floats
    tally: Floats
    running: Floats
    fault: Ints
    """The first fault, or 0, and its move."""
    faulty: Floats
    """The state at fault, and then the total of its probabilities."""


@inner
def _fail(w: Work, fault: int, move: int, state: Floats) -> float:
    if w.fault[0] == 0:
        w.fault[0], w.fault[1] = fault, move
        copy(state, w.faulty, len(w.tally))
    return 0.0


@inner
def _above(rising: Floats, low: int, high: int, u: float) -> int:
    """The first place in [low, high) with an entry above u, or else high."""
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if rising[middle] > u else (middle + 1, high)
    return low


@inner
def _keep(m: Moves, move: int, source: Floats, to: Floats) -> None:
    for k in range(m.plan[move, ASSIGNED], m.plan[move + 1, ASSIGNED]):
        to[m.assigned[k, 0]] = source[m.assigned[k, 0]]


@inner
def _assign(m: Moves, w: Work, move: int) -> bool:
    """Make the move on the trial state. Return whether that stays within the ranges and the permutations."""
    first, last, inside = m.plan[move, ASSIGNED], m.plan[move + 1, ASSIGNED], True
    for k in range(first, last):
        i = m.assigned[k, 0]
        v = w.trial[i] = value(m.code, w.x, m.assigned[k, 1])
        if v != np.floor(v) or (abs(v) > 2.0**53 and m.low[i] <= v <= m.high[i]):
            _fail(w, BAD_DESTINATION, move, w.x)
            return False
        inside = inside and m.low[i] <= v <= m.high[i]
        if inside and m.axes[i, END] > 0:
            inside = m.values[_above(m.values, m.axes[i, VALUES], m.axes[i, END], v - 0.5)] == v
    for turn in range(3 if inside else 0):  # count the values that come and go, check the counts, and clear them
        for k in range(first, last):
            i = m.assigned[k, 0]
            if m.axes[i, RUN] >= 0:
                a, b = m.axes[i, RUN] + int(w.x[i]), m.axes[i, RUN] + int(w.trial[i])
                inside = inside and (turn != 1 or w.tally[a] == 0)
                w.tally[a] = 0 if turn == 2 else w.tally[a] + (turn == 0)
                w.tally[b] = 0 if turn == 2 else w.tally[b] - (turn == 0)
    return inside


@inner
def _try(m: Moves, w: Work, move: int) -> float:
    """Make the move on the trial state, and return the terms of the log target there: -inf outside the space."""
    if not _assign(m, w, move):
        return -math.inf
    level = value(m.code, w.trial, m.plan[move, WHERE]) if m.plan[move, WHERE] >= 0 else 1.0
    if level == 0:
        return -math.inf
    level *= value(m.code, w.trial, m.plan[move, LOG]) if m.plan[move, LOG] >= 0 else 0.0
    return level if level < math.inf else _fail(w, BAD_STATE, move, w.trial) - math.inf


@inner
def _total(m: Moves, w: Work) -> float:
    """Write the running sum of the rates of the moves that stay in the space, and return it."""
    total = 0.0
    for move in range(len(m.plan) - 1):
        rate = value(m.code, w.x, m.plan[move, RATE])
        if rate != 0:
            if _try(m, w, move) > -math.inf:
                total += rate if 0 < rate < math.inf else _fail(w, BAD_RATE, move, w.x)
            _keep(m, move, w.x, w.trial)
        w.running[move] = total
    return total


@inner
def _choose(m: Moves, w: Work, u: float) -> int:
    """The move that a uniform picks in discrete time. One past the last means none."""
    count = len(m.plan) - 1
    if len(m.running):
        return _above(m.running, 0, count, u)
    total = w.faulty[-1] = _total(m, w)
    if total > 1 + 1e-12 + 4e-16 * count:
        _fail(w, TOO_LIKELY, _above(w.running, 0, count, 0.0), w.x)
    return _above(w.running, 0, count, u)


@inner
def _flow(m: Moves, w: Work, x: Floats, y: Floats, axis: int, changed: int) -> float:
    """The rate of all the moves from x to y, which differ on this axis and on so many in all."""
    total = 0.0
    for move in m.changing[m.axes[axis, MOVES] : m.axes[axis + 1, MOVES]]:
        left = changed
        for k in range(m.plan[move, ASSIGNED], m.plan[move + 1, ASSIGNED]):
            i = m.assigned[k, 0]
            if value(m.code, x, m.assigned[k, 1]) != y[i]:
                left = -1
                break
            left -= x[i] != y[i]
        if left == 0:
            rate = value(m.code, x, m.plan[move, RATE])
            total += rate if 0 <= rate < math.inf else _fail(w, BAD_RATE, move, x)
    return total


@inner
def _chance(m: Moves, w: Work, move: int) -> float:
    """Make the move on the trial state, and return the chance of accepting it, which may pass 1."""
    level = _try(m, w, move) if move < len(m.plan) - 1 else -math.inf
    if level == -math.inf or not m.hastings:
        return 0.0 if level == -math.inf else 1.0
    axis = changed = 0
    for k in range(m.plan[move, ASSIGNED], m.plan[move + 1, ASSIGNED]):
        if w.x[m.assigned[k, 0]] != w.trial[m.assigned[k, 0]]:
            axis, changed = m.assigned[k, 0], changed + 1
    if changed == 0:
        return 1.0
    level -= value(m.code, w.x, m.plan[move, LOG]) if m.plan[move, LOG] >= 0 else 0.0
    return math.exp(
        level + math.log(_flow(m, w, w.trial, w.x, axis, changed) / _flow(m, w, w.x, w.trial, axis, changed))
    )


@inner
def _settle(m: Moves, w: Work, move: int, accept: bool) -> bool:
    if move < len(m.plan) - 1:
        _keep(m, move, w.trial if accept else w.x, w.x if accept else w.trial)
    return accept


@compiled
def advance(m: Moves, w: Work, gaps: Ints, out: Floats, source: Code) -> int:
    """Make each number of steps in turn, and write the state after it. Return the count of accepted moves."""
    accepted = 0
    for row in range(len(gaps)):
        for _ in range(gaps[row]):
            move = _choose(m, w, uniform(source))
            accepted += _settle(m, w, move, uniform(source) < _chance(m, w, move))
            if w.fault[0]:
                return 0
        copy(w.x, out[row], len(m.low))
    return accepted


@compiled
def race(m: Moves, w: Work, rate: float, span: float, times: Floats, out: Floats, source: Code) -> tuple[int, int]:
    """Write the times and the states of the moves within a span, by Gillespie's method. Count all, and the accepted."""
    now, accepted = 0.0, 0
    for row in range(len(times)):
        total = _total(m, w)
        now += -math.log(1 - uniform(source)) / (rate * total) if total > 0 else math.inf
        if now > span or w.fault[0]:
            return row, accepted
        move = _above(w.running, 0, len(m.plan) - 1, uniform(source) * total)  # none, if the state absorbs
        accepted += _settle(m, w, move, uniform(source) < _chance(m, w, move))
        times[row] = now
        copy(w.x, out[row], len(m.low))
    return len(times), accepted


@inner
def _apart(m: Moves, x: Floats, y: Floats, move: int) -> int:
    """On how many of a move's axes two states differ."""
    count = 0
    for k in range(m.plan[move, ASSIGNED], m.plan[min(move + 1, len(m.plan) - 1), ASSIGNED]):
        count += x[m.assigned[k, 0]] != y[m.assigned[k, 0]]
    return count


@compiled
def couple(m: Moves, v: Work, w: Work, steps: int, source: Code) -> int:
    """Pick both states' moves with one uniform. Return the steps until they met, or else 0."""
    apart = 0
    for i in range(len(m.low)):
        apart += v.x[i] != w.x[i]
    for step in range(steps):
        u = uniform(source)
        a, b = _choose(m, v, u), _choose(m, w, u)
        p, q, u = _chance(m, v, a), _chance(m, w, b), uniform(source)
        # Where the two would exchange their values, just one should move.
        crosses = a == b and _apart(m, v.trial, w.x, a) == 0 and _apart(m, v.x, w.x, a) > 0
        apart -= _apart(m, v.x, w.x, a)
        _settle(m, v, a, u < p)
        apart += _apart(m, v.x, w.x, a) - _apart(m, v.x, w.x, b)
        _settle(m, w, b, 1 - u <= q if crosses else u < q)
        apart += _apart(m, v.x, w.x, b)
        if apart == 0 or v.fault[0] or w.fault[0]:
            return step + 1
    return 0
