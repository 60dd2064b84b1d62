"""The compiled loops of single-site Gibbs and Metropolis samplers on integers.

A site's values are numbered by *digits*: the position in its list of values, or else the value itself. On a fault a
loop returns one of the negative codes here, and leaves the state at fault in the work array.
"""

import math
from typing import NamedTuple

from mcbound.numerics.arrays import Floats, Ints
from mcbound.simulation.native import Code, compiled, copy, inner, uniform, value

BAD_STATE, TOO_WIDE, TWO_MODES = -1, -2, -3
WIDEST = 1 << 16
"""The most values of one site that a Gibbs update lists."""
_NEGLIGIBLE = 45.0
FIRST, LAST, VALUES, WHERE, LOCAL, PAIRS, SUMS = range(7)
"""The columns of `Sites.plan`: the ends of the digits; where the values start, or -1; the entries for the broken
constraints and for the other terms, or -1; and where the site's pairs and kept sums start."""


class Sites(NamedTuple):
    """A target, by sites. Its quadratic part is in arrays, and the rest in a program's entries."""

    code: Code
    plan: Ints
    values: Floats
    own: Floats
    """Each site's coefficients of x and x^2."""
    slots: Ints
    """With `weights`, a site's partners in products, and after all of those the kept sums that hold a site."""
    weights: Floats
    whole: int
    """The entry to use where a site's terms are undefined though their sum may not be, or -1."""
    gibbs: bool
    sweep: bool


@inner
def _put(m: Sites, x: Floats, i: int, v: float) -> None:
    change = v - x[i]
    x[i] = v
    for k in range(m.plan[i, SUMS], m.plan[i + 1, SUMS]):
        x[m.slots[k]] += change * m.weights[k]


@inner
def _at(m: Sites, i: int, digit: int) -> float:
    return float(digit) if m.plan[i, VALUES] < 0 else m.values[m.plan[i, VALUES] + digit]


@inner
def _digit(m: Sites, i: int, v: float) -> int:
    if m.plan[i, VALUES] < 0:
        return int(v)
    low, high = 0, m.plan[i, LAST]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if m.values[m.plan[i, VALUES] + middle] < v else (low, middle)
    return low


@inner
def _field(m: Sites, x: Floats, i: int) -> float:
    total: float = m.own[i, 0]
    for k in range(m.plan[i, PAIRS], m.plan[i + 1, PAIRS]):
        total += m.weights[k] * x[m.slots[k]]
    return total


@inner
def _level(m: Sites, x: Floats, i: int, v: float, field: float, whole: bool) -> float:
    """The log target with v at site i, up to a constant. It leaves v there."""
    _put(m, x, i, v)
    if m.plan[i, WHERE] >= 0:
        broken = value(m.code, x, m.plan[i, WHERE])
        if broken != 0:
            return -math.inf if broken > 0 else math.nan
    if whole:
        return value(m.code, x, m.whole)
    level: float = v * (field + m.own[i, 1] * v)
    return level + value(m.code, x, m.plan[i, LOCAL]) if m.plan[i, LOCAL] >= 0 else level


@inner
def _has_far_mass(m: Sites, x: Floats, i: int, field: float, whole: bool, digit: int, by: int, floor: float) -> bool:
    """Probe at growing distances from a digit, and climb wherever the log target rises, for a level above the floor."""
    room = min(m.plan[i, LAST] - digit if by > 0 else digit - m.plan[i, FIRST], 1 << 32)
    step, before = 0, math.inf
    while step < room:
        near, step = step, min(step + step // 4 + 1, room)
        level = _level(m, x, i, _at(m, i, digit + by * step), field, whole)
        far = min(step + step // 4 + 1, room) if level > before else near
        before = level
        while near < far and not level > floor:
            middle = (near + far) // 2
            level = _level(m, x, i, _at(m, i, digit + by * (middle + 1)), field, whole)
            rises = level > _level(m, x, i, _at(m, i, digit + by * middle), field, whole)
            near, far = (middle + 1, far) if rises else (near, middle)
        if level > floor:
            return True
    return False


@inner
def _window(m: Sites, x: Floats, i: int, field: float, whole: bool) -> tuple[int, int]:
    """The first digit and the count of those that hold a wide site's mass. Beyond them it probes for another mode."""
    here = low = high = _digit(m, i, x[i])
    top = _level(m, x, i, x[i], field, whole)
    for by in (-1, 1):
        digit, faint = here, 0
        while faint < 32 and m.plan[i, FIRST] <= digit + by <= m.plan[i, LAST]:
            digit += by
            level = _level(m, x, i, _at(m, i, digit), field, whole)
            if not level < math.inf:
                return digit, 1
            top, faint = max(top, level), faint + 1
            if level > top - _NEGLIGIBLE:
                low, high, faint = min(low, digit), max(high, digit), 0
            if high - low >= WIDEST:
                return 0, TOO_WIDE
        if _has_far_mass(m, x, i, field, whole, digit, by, top - _NEGLIGIBLE):
            return 0, TWO_MODES
    return low, high - low + 1


@inner
def _levels(m: Sites, x: Floats, i: int, law: Floats, whole: bool) -> tuple[int, int]:
    """Write the log target at the digits that an update can reach, and return the first and their count."""
    field, old = _field(m, x, i), x[i]
    first, last = m.plan[i, FIRST], m.plan[i, LAST]
    if not m.gibbs:
        digit = _digit(m, i, old)
        first, last = max(first, digit - 1), min(last, digit + 1)
    count = last - first + 1
    if count > WIDEST:
        first, count = _window(m, x, i, field, whole)
    for k in range(count):
        law[k] = _level(m, x, i, _at(m, i, first + k), field, whole)
        if not law[k] < math.inf:
            return 0, BAD_STATE
    _put(m, x, i, old)
    return first, count


@inner
def _law(m: Sites, x: Floats, i: int, law: Floats) -> tuple[int, int]:
    """Write the law of site i after its update, and return its first digit and their count."""
    old, first, count = x[i], 0, BAD_STATE
    for attempt in range(2 if m.whole >= 0 else 1):
        if count == BAD_STATE:
            _put(m, x, i, old)
            first, count = _levels(m, x, i, law, attempt == 1)
    if count < 0:
        return first, count
    here = _digit(m, i, old) - first
    top, total = law[here], 0.0
    if top == -math.inf:
        return 0, BAD_STATE
    if m.gibbs:
        for k in range(count):
            top = max(top, law[k])
    for k in range(count):
        law[k] = 1.0 if law[k] >= top else math.exp(law[k] - top)
        total += law[k]
    for k in range(count):
        law[k] *= 1 / total if m.gibbs else 0.5
    if not m.gibbs:
        law[here] = 1 - 0.5 * (total - 1)
    return first, count


@inner
def _quantile(law: Floats, count: int, u: float) -> int:
    found = -1
    for k in range(count):
        if law[k] > 0:
            found, u = k, u - law[k]
            if u < 0:
                break
    return found


@inner
def _is_plain(m: Sites, i: int) -> bool:
    """Whether a site has two values, and no part in anything but the quadratic terms."""
    plan = m.plan
    alone = plan[i, WHERE] < 0 and plan[i, LOCAL] < 0 and plan[i, SUMS] == plan[i + 1, SUMS]
    return bool(alone and plan[i, LAST] - plan[i, FIRST] == 1)


@compiled
def advance(m: Sites, x: Floats, gaps: Ints, out: Floats, law: Floats, source: Code) -> int:
    """Make each number of steps in turn, and write the state after it. Return the count of changes."""
    n, changes = len(m.own), 0
    for row in range(len(gaps)):
        i = -1
        for _ in range(gaps[row] * (n if m.sweep else 1)):
            i = (i + 1 if i + 1 < n else 0) if m.sweep else int(uniform(source) * n)
            u = uniform(source)
            if m.gibbs and _is_plain(m, i):
                a, b = _at(m, i, m.plan[i, FIRST]), _at(m, i, m.plan[i, LAST])
                odds = math.exp((b - a) * (_field(m, x, i) + m.own[i, 1] * (a + b)))
                x[i] = b - (b - a) * (u * (1 + odds) < 1)
                continue
            first, count = _law(m, x, i, law)
            if count < 0:
                return count
            v = _at(m, i, first + _quantile(law, count, u))
            changes += v != x[i]
            _put(m, x, i, v)
        copy(x, out[row], n)
    return changes


@inner
def _maximal(p: Floats, q: Floats, shift: int, count: int, other: int, shared: Floats, u: float) -> tuple[int, int]:
    """Draw from two laws so that they agree as often as can be. Entry k of p is entry k + shift of q."""
    overlap = 0.0
    for k in range(count):
        shared[k] = min(p[k], q[k + shift]) if 0 <= k + shift < other else 0.0
        if shared[k] > 0:
            p[k], q[k + shift], overlap = p[k] - shared[k], q[k + shift] - shared[k], overlap + shared[k]
    if u >= overlap:
        a, b = _quantile(p, count, u - overlap), _quantile(q, other, u - overlap)
        if a >= 0 and b >= 0:  # else the laws differ only by rounding
            return a, b
    a = _quantile(shared, count, u)
    return a, a + shift


@compiled
def couple(m: Sites, x: Floats, y: Floats, steps: int, laws: Floats, source: Code) -> int:
    """Update the same sites of both states. Return the steps until they met, or else 0. A fault is left in x."""
    n, apart = len(m.own), 0
    for i in range(n):
        apart += x[i] != y[i]
    for step in range(steps):
        for turn in range(n if m.sweep else 1):
            i = turn if m.sweep else int(uniform(source) * n)
            first, count = _law(m, x, i, laws[0])
            start, other = _law(m, y, i, laws[1])
            if count < 0 or other < 0:
                copy(x if count < 0 else y, x, n)
                return count if count < 0 else other
            a, b = _maximal(laws[0], laws[1], first - start, count, other, laws[2], uniform(source))
            apart += int(first + a != start + b) - int(x[i] != y[i])
            _put(m, x, i, _at(m, i, first + a))
            _put(m, y, i, _at(m, i, start + b))
        if apart == 0:
            return step + 1
    return 0
