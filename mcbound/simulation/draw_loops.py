"""The compiled loops of a step of draws, alone and coupled.

A work array holds the old state, each statement's result, and from `Step.at` the slots of the draw in hand. On a
fault a loop returns -1 - k for statement k, and leaves the work array at fault first.

Two runs are coupled one draw at a time. While the draws of a line are far apart in law, they take common random
numbers, which contract. Once they were near at the last step, each is made equal with the greatest chance. That choice
uses only the past, so each run alone is exactly the chain.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.family_draws import BETA, BINOMIAL, CATEGORICAL, GAMMA, NORMAL, TINY, standard, unit
from mcbound.simulation.native import Code, compiled, copy, inner, value
from mcbound.simulation.truncated_draws import truncated

LAW, FIRST, COUNT, LIMITS, AXIS, LINE, AFFINE = range(7)
"""A statement's columns: its law or -1; its arguments, as a run of `entries`; where in `entries` its limits are, or
-1; its axis or -1; the number of its line; and for a draw v that matters as a + b v, where a and b are, or -1. For
the assignment of that a + b v, the last column is the draw's row."""

FAMILY, DOMAIN, VALUE, INVERSE, DENSITY, ENDS, SHAPES, SHAPE_COUNT = range(8)
"""A law's columns. ENDS and SHAPES are places in `entries`, and SHAPES is -1 where they are the parameters."""

ARGUMENT, LOW, HIGH, Z_LOW, Z_HIGH, SHIFT, SCALE, SHAPE = range(8)
PARAMETERS = SHAPE + 2
"""The slots of the draw in hand. ARGUMENT is the z or the value at which a formula of the law is taken."""

ROUNDED = -(1 << 40)
"""What `couple` returns when two runs differ by no more than rounding, which is no meeting."""
_STRIDE = 0xD1342543DE82EF95


class Step(NamedTuple):
    """The statements and their laws, as tables."""

    code: Code
    rows: Ints
    laws: Ints
    entries: Ints
    constants: Floats
    """The value of each of `entries` that is -1."""
    results: Ints
    low: Floats
    high: Floats
    allowed: Floats
    """For each axis, where its listed values start and stop in this array. Any integer is -1, and any real -2."""
    at: int


@inner
def _entry(m: Step, x: Floats, place: int) -> float:
    return m.constants[place] if m.entries[place] < 0 else value(m.code, x, m.entries[place])


@inner
def _law_at(m: Step, x: Floats, law: int, column: int, argument: float) -> float:
    x[m.at + ARGUMENT] = argument
    return value(m.code, x, m.laws[law, column])


@inner
def _prepare(m: Step, x: Floats, k: int) -> bool:
    """Write a draw's parameters, shapes and limits, and return whether they are valid."""
    law, at = m.rows[k, LAW], m.at
    for j in range(m.rows[k, COUNT]):
        x[at + PARAMETERS + j] = _entry(m, x, m.rows[k, FIRST] + j)
        if not abs(x[at + PARAMETERS + j]) < math.inf:
            return False
    if value(m.code, x, m.laws[law, DOMAIN]) != 1:
        return False
    for j in range(m.laws[law, SHAPE_COUNT] if m.laws[law, SHAPES] >= 0 else 0):
        x[at + SHAPE + j] = _entry(m, x, m.laws[law, SHAPES] + j)
    low, high = _entry(m, x, m.laws[law, ENDS]), _entry(m, x, m.laws[law, ENDS] + 1)
    if m.rows[k, LIMITS] >= 0:
        a, b = _entry(m, x, m.rows[k, LIMITS]), _entry(m, x, m.rows[k, LIMITS] + 1)
        low, high = max(a, low), min(b, high)
        if a != a or b != b or not (low < high or (low == high < math.inf and m.laws[law, FAMILY] >= BINOMIAL)):
            return False
        a, b = _law_at(m, x, law, INVERSE, low), _law_at(m, x, law, INVERSE, high)
        x[at + Z_LOW], x[at + Z_HIGH] = min(a, b), max(a, b)
    x[at + LOW], x[at + HIGH] = low, high
    return True


@inner
def _standard(m: Step, x: Floats, k: int, stream: Any) -> float:
    law = m.rows[k, LAW]
    first = m.at + (SHAPE if m.laws[law, SHAPES] >= 0 else PARAMETERS)
    shapes = x[first : first + m.laws[law, SHAPE_COUNT]]
    if m.rows[k, LIMITS] < 0:
        return standard(m.laws[law, FAMILY], shapes, stream)
    return truncated(m.laws[law, FAMILY], shapes, x[m.at + Z_LOW], x[m.at + Z_HIGH], stream)


@inner
def _value(m: Step, x: Floats, k: int, z: float) -> float:
    v = _law_at(m, x, m.rows[k, LAW], VALUE, z)
    return v if v != v else min(max(v, x[m.at + LOW]), x[m.at + HIGH])  # rounding may have crossed a limit


@inner
def _store(m: Step, x: Floats, k: int, v: float) -> bool:
    """Write a result, and return whether it is valid."""
    x[len(m.low) + k], axis = v, m.rows[k, AXIS]
    if axis < 0:
        return v == v if m.rows[k, LAW] < 0 else abs(v) < math.inf
    first = int(m.allowed[2 * axis])
    if first > -2 and m.rows[k, LAW] < 0 and abs(v - np.rint(v)) < 1e-9:
        v = x[len(m.low) + k] = np.rint(v)
    if not (m.low[axis] <= v <= m.high[axis] and abs(v) < (math.inf if first == -2 else 2.0**53)):
        return False
    for j in range(first, int(m.allowed[2 * axis + 1])):
        if m.allowed[j] == v:
            return True
    return first == -2 or (first == -1 and v == np.floor(v))


@inner
def _finish(m: Step, x: Floats) -> None:
    for axis in range(len(m.low)):
        x[axis] = x[m.results[axis]]


@compiled
def advance(m: Step, x: Floats, gaps: Ints, out: Floats, stream: Any) -> int:
    """Make each number of steps in turn, and write the state after it."""
    for row in range(len(gaps)):
        for _ in range(gaps[row]):
            for k in range(len(m.rows)):
                if m.rows[k, LAW] < 0:
                    v = _entry(m, x, m.rows[k, FIRST])
                else:
                    v = _value(m, x, k, _standard(m, x, k, stream)) if _prepare(m, x, k) else math.nan
                if not _store(m, x, k, v):
                    return -1 - k
            _finish(m, x)
        copy(x, out[row], len(m.low))
    return 0


@compiled
def _draw(m: Step, x: Floats, k: int, stream: Any) -> float:
    return _value(m, x, k, _standard(m, x, k, stream))


@compiled
def _ready(m: Step, x: Floats, k: int) -> bool:
    place = m.rows[k, AFFINE]
    x[m.at + SHIFT] = _entry(m, x, place) if place >= 0 else 0.0
    x[m.at + SCALE] = _entry(m, x, place + 1) if place >= 0 else 1.0
    return _prepare(m, x, k)


@compiled
def _log_density(m: Step, x: Floats, k: int, v: float) -> float:
    """It leaves out a truncation's mass. It is NaN where draws pile up by rounding, and so have no density."""
    law = m.rows[k, LAW]
    if not x[m.at + LOW] <= v <= x[m.at + HIGH]:
        return -math.inf
    if m.laws[law, FAMILY] == GAMMA or m.laws[law, FAMILY] == BETA:
        z = _law_at(m, x, law, INVERSE, v)
        if z < 10 * TINY or (m.laws[law, FAMILY] == BETA and z > 1 - 1e-13):
            return math.nan
    return _law_at(m, x, law, DENSITY, v) - (math.log(abs(x[m.at + SCALE])) if m.rows[k, AFFINE] >= 0 else 0.0)


@inner
def _match(m: Step, x: Floats, y: Floats, v: float) -> float:
    """The draw that does for y what v does for x."""
    return float((x[m.at + SHIFT] - y[m.at + SHIFT] + x[m.at + SCALE] * v) / y[m.at + SCALE])


@compiled
def _log_ratio(m: Step, x: Floats, y: Floats, k: int, v: float) -> float:
    """The log of y's density over x's, at x's draw v. It is -inf wherever either has none."""
    ratio = _log_density(m, y, k, _match(m, x, y, v)) - _log_density(m, x, k, v)
    return ratio if ratio < math.inf else -math.inf


@compiled
def _pair(m: Step, x: Floats, y: Floats, k: int, is_near: bool, stream: Any) -> tuple[float, float, bool, float]:
    """Return both draws, whether they match, and a rough figure for the distance between their laws."""
    law, seed = m.rows[k, LAW], stream[0]
    v = _draw(m, x, k, stream)
    ratio = _log_ratio(m, x, y, k, v)
    apart = min(abs(ratio) / 2, 2.0)
    if not is_near:
        stream[0] = seed
        return v, _draw(m, y, k, stream), False, apart
    if m.rows[k, LIMITS] >= 0:
        # The masses are unknown. So y draws alone, and takes x's draw as an independence proposal, which keeps its law.
        w = _draw(m, y, k, stream)
        back = _log_ratio(m, y, x, k, w)
        is_same = math.log(unit(stream)) < ratio + back
        return v, _match(m, x, y, v) if is_same else w, is_same, apart
    if math.log(unit(stream)) < ratio:
        return v, _match(m, x, y, v), True, apart
    if m.laws[law, FAMILY] == NORMAL and m.rows[k, AFFINE] < 0 and x[m.at + PARAMETERS + 1] == y[m.at + PARAMETERS + 1]:
        return v, _value(m, y, k, -_law_at(m, x, law, INVERSE, v)), False, apart  # reflection
    for _ in range(10_000_000):  # only laws that differ by rounding alone can use these up
        w = _draw(m, y, k, stream)
        if not math.log(unit(stream)) < _log_ratio(m, y, x, k, w):
            break
    return v, w, False, apart


@inner
def _is_alike(m: Step, x: Floats, y: Floats, k: int) -> bool:
    for j in range(m.at + PARAMETERS, m.at + PARAMETERS + m.rows[k, COUNT]):
        if x[j] != y[j]:
            return False
    at = m.at
    is_cut_alike = x[at + LOW] == y[at + LOW] and x[at + HIGH] == y[at + HIGH]
    return bool(is_cut_alike and x[at + SHIFT] == y[at + SHIFT] and x[at + SCALE] == y[at + SCALE])


@inner
def _gap(x: Floats, y: Floats, n: int) -> float:
    gap = 0.0
    for axis in range(n):
        gap = max(gap, abs(x[axis] - y[axis]) / (abs(x[axis]) + abs(y[axis]) + TINY))
    return gap


@compiled
def couple(m: Step, points: Floats, steps: int, near: float, stream: Any) -> int:
    """Move the first two points, and return the steps until they met, or else 0. The other three are for working.

    The draws of a line are near if the distances between their laws sum to less than `near`.
    """
    x, y, before, now, matched = points[0], points[1], points[2], points[3], points[4]
    n, fresh = len(m.low), stream[0]
    for step in range(1, steps + 1):
        for line in range(m.rows[-1, LINE] + 1):
            before[line], now[line] = now[line], 0.0
        for k in range(len(m.rows)):
            law, line, v, w = m.rows[k, LAW], m.rows[k, LINE], 0.0, math.nan
            if law < 0:
                v = _entry(m, x, m.rows[k, FIRST])
                w = v if m.rows[k, AFFINE] >= 0 and matched[m.rows[k, AFFINE]] else _entry(m, y, m.rows[k, FIRST])
            elif not _ready(m, x, k):
                v = math.nan
            elif not _ready(m, y, k):
                v = _draw(m, x, k, stream)
            else:
                # The two runs may use unequal lengths of a stream, so each draw has a stretch of its own.
                stream[0] = fresh = fresh + np.uint64(_STRIDE)
                if _is_alike(m, x, y, k):
                    v = w = _draw(m, x, k, stream)
                    matched[k] = 1.0
                else:
                    is_near = before[line] < near or m.laws[law, FAMILY] == CATEGORICAL
                    v, w, is_same, apart = _pair(m, x, y, k, is_near, stream)
                    matched[k], now[line] = is_same, now[line] + apart
            if not _store(m, x, k, v):
                return -1 - k
            if not _store(m, y, k, w):
                copy(y, x, len(x))
                return -1 - k
        _finish(m, x)
        _finish(m, y)
        gap = _gap(x, y, n)
        if gap < 1e-14:
            return ROUNDED if gap else step
    return 0
