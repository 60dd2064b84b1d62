"""The compiled loops of Metropolis samplers on reals.

A proposal is a centre, which depends on the state, plus a linear map of standard noise. A *point* is a work array
whose last slots hold the centre and then the log target. On a fault a loop returns one of the negative codes here,
and leaves the state at fault in the first point.
"""

import math
from typing import NamedTuple

from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.native import Code, compiled, copy, inner, normal, uniform, value

BAD_STATE, BAD_CENTRE = -1, -2
WALK, UNIFORM, LOG, MEANS, LANGEVIN = range(5)


class Walk(NamedTuple):
    """A target and a proposal."""

    kind: int
    code: Code
    where: int
    """This and the next two are entries of the program. It is -1 if there is no constraint."""
    log: int
    means: Ints
    slopes: Code
    """The program that adds up the gradient, or zeros if that is to be found by differences."""
    slope: int
    low: Floats
    high: Floats
    scales: Floats
    factor: Floats
    """The covariance's Cholesky factor, or empty if that is the diagonal `scales`."""


@compiled
def gradient(m: Walk, x: Floats) -> None:
    """Write the gradient of the log target in the slots of the centre."""
    n = len(m.low)
    at = len(x) - 1 - n
    if m.slopes[0]:
        for k in range(n):
            x[n + k] = 0.0
        value(m.slopes, x, m.slope)
        for k in range(n):
            x[at + k] = x[n + k]
        return
    for k in range(n):
        old = x[k]
        step = max(min(6e-6 * max(abs(old), m.scales[k]), 1e-3 * min(old - m.low[k], m.high[k] - old)), 1e-300)
        x[k] = old + step
        above = value(m.code, x, m.log)
        x[k] = old - step
        x[at + k] = (above - value(m.code, x, m.log)) / (2 * step)
        x[k] = old


@inner
def _weigh(m: Walk, x: Floats) -> float:
    """Write and return the log target, in the coordinates in which the proposal is made."""
    level = x[-1] = -math.inf
    for k in range(len(m.low)):
        if not (m.low[k] <= x[k] <= m.high[k] and abs(x[k]) < math.inf) or (m.kind == LOG and x[k] <= 0):
            return level
    kept = value(m.code, x, m.where) if m.where >= 0 else 1.0
    if kept != 0:
        level = kept * value(m.code, x, m.log)
    for k in range(len(m.low) if m.kind == LOG else 0):
        level += math.log(x[k])
    x[-1] = level
    return level


@inner
def _centre(m: Walk, x: Floats) -> bool:
    """Write the centre of the proposal, and return whether it is defined."""
    n = len(m.low)
    at = len(x) - 1 - n
    if m.kind == LANGEVIN:
        gradient(m, x)
    for k in range(n):
        if m.kind == LANGEVIN:
            x[at + k] = x[k] + 0.5 * m.scales[k] * m.scales[k] * x[at + k]
        else:
            x[at + k] = value(m.code, x, m.means[k]) if m.kind == MEANS else math.log(x[k]) if m.kind == LOG else x[k]
        if math.isnan(x[at + k]):
            return False
    return True


@inner
def _begin(m: Walk, x: Floats) -> int:
    return BAD_STATE if not abs(_weigh(m, x)) < math.inf else 0 if _centre(m, x) else BAD_CENTRE


@inner
def _propose(m: Walk, x: Floats, noise: Floats, offer: Floats) -> None:
    n = len(m.low)
    for k in range(n):
        t = x[len(x) - 1 - n + k] + m.scales[k] * noise[k]
        for j in range(k if len(m.factor) else 0):
            t += m.factor[k, j] * noise[j]
        offer[k] = math.exp(t) if m.kind == LOG else t


@inner
def _judge(m: Walk, x: Floats, noise: Floats, offer: Floats, log_u: float) -> int:
    """Move x to the offer if that is accepted. Return 1 if so, and 0 if not."""
    n, ratio = len(m.low), _weigh(m, offer) - x[-1]
    if not offer[-1] < math.inf:
        copy(offer, x, n)
        return BAD_STATE
    drifts = m.kind == MEANS or m.kind == LANGEVIN
    for k in range(n if drifts else 0):
        ratio += 0.5 * noise[k] * noise[k]
    if not log_u < ratio:  # the way back can only lower the ratio
        return 0
    if not _centre(m, offer):
        copy(offer, x, n)
        return BAD_CENTRE
    for k in range(n if drifts else 0):
        back = (x[k] - offer[len(x) - 1 - n + k]) / m.scales[k]
        ratio -= 0.5 * back * back
    if not log_u < ratio:
        return 0
    copy(offer, x, n)
    for k in range(len(x) - 1 - n, len(x)):
        x[k] = offer[k]
    return 1


@inner
def _draw(m: Walk, noise: Floats, source: Code) -> None:
    for k in range(len(m.low)):
        noise[k] = 2 * uniform(source) - 1 if m.kind == UNIFORM else normal(source)


@compiled
def advance(m: Walk, points: Floats, gaps: Ints, out: Floats, source: Code) -> int:
    """Make each number of steps in turn from the first point, and write the state after it. Count the accepted."""
    x, offer, noise = points[0], points[1], points[2]
    accepted = _begin(m, x)
    if accepted < 0:
        return accepted
    for row in range(len(gaps)):
        for _ in range(gaps[row]):
            _draw(m, noise, source)
            _propose(m, x, noise, offer)
            moved = _judge(m, x, noise, offer, math.log(uniform(source)))
            if moved < 0:
                return moved
            accepted += moved
        copy(x, out[row], len(m.low))
    return accepted


@inner
def _mirror(m: Walk, x: Floats, y: Floats, noise: Floats, other: Floats, source: Code) -> bool:
    """Write y's noise, by the reflection-maximal coupling. Return whether it gives the same offer as x's."""
    n, along, square, same = len(m.low), 0.0, 0.0, True
    for k in range(n):
        apart = x[len(x) - 1 - n + k] - y[len(x) - 1 - n + k]
        for j in range(k if len(m.factor) else 0):
            apart -= m.factor[k, j] * other[j]
        other[k] = apart / m.scales[k]
        along, square = along + other[k] * noise[k], square + other[k] * other[k]
        same = same and abs(noise[k] + other[k]) <= 1
    if m.kind != UNIFORM:
        same = math.log(uniform(source)) <= -along - 0.5 * square
    for k in range(n):
        if same:
            other[k] += noise[k]
        elif m.kind == UNIFORM:  # turning about the midpoint exchanges the parts of the boxes that do not overlap
            other[k] = -noise[k]
        else:
            other[k] = noise[k] - 2 * along / square * other[k] if square < math.inf else noise[k]
    return same


@compiled
def couple(m: Walk, points: Floats, steps: int, source: Code) -> int:
    """Move the first two points with one uniform for acceptance. Return the steps until they met, or else 0."""
    x, y, offer, second, noise, other = points[0], points[1], points[2], points[3], points[4], points[5]
    n, step, same = len(m.low), 0, False
    a, b = _begin(m, x), _begin(m, y)
    while a >= 0 and b >= 0:
        if same and a == 1 and b == 1:
            return step
        if step == steps:
            return 0
        step += 1
        _draw(m, noise, source)
        _propose(m, x, noise, offer)
        same = _mirror(m, x, y, noise, other, source)
        if same:
            copy(offer, second, n)
        else:
            _propose(m, y, other, second)
        log_u = math.log(uniform(source))
        a, b = _judge(m, x, noise, offer, log_u), _judge(m, y, other, second, log_u)
    copy(x if a < 0 else y, x, n)
    return a if a < 0 else b
