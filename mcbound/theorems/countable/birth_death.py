"""The gap of a birth-death chain on an infinite range, with up rates b and down rates a.

Above. Extending a function on a window by constants keeps its Dirichlet form and cannot lower its variance,
so the gap is at most any window's.

Below. For v > 0, 2 sqrt(a(x) b(x)) g g' <= b(x) v g^2 + a(x)/v g'^2. Applied to every edge past a window's
end N, this splits the Jacobi form into the window's, with b(N) v(N-1) taken off its corner, and the terms

    b(x) + a(x+1) - a(x)/v(x-1) - b(x+1) v(x),    x >= N.

The least of these bounds every truncation's gap, and so the chain's.

Zero. If D = log pi(x+1)/pi(x) is bounded above, a D^2 -> 0 and a/x^2 -> 0, then bumps on [n, 2n] divided by
sqrt(pi) have Rayleigh quotients that tend to 0, and the gap is 0.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.rays import bounded, dies_out, least, ray
from mcbound.enclosure.residues import on_residue, period_of
from mcbound.errors import McboundError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import Expr, call, choose, compare, const, meet, var
from mcbound.formula.logarithms import log_of
from mcbound.job import Job
from mcbound.models.countable.axis_weights import LONGEST
from mcbound.models.countable.birth_death_rates import HEAVY, BirthDeathRates, Tail, grows_fast
from mcbound.numerics.arrays import EPS
from mcbound.numerics.interval import Interval, exp_up, up
from mcbound.numerics.logspace import log_cumsum, log_cumsum_error
from mcbound.results import Bound, Fact
from mcbound.search.pivot_bisection import t_above, t_below
from mcbound.theorems.finite import pivots

THEOREM = (
    f"{pivots.STATEMENT} On an infinite range the gap is at most that of any window. It is at least t if, for some "
    "v > 0 beyond each end N of the window, b(x) + a(x+1) - a(x)/v(x-1) - b(x+1) v(x) >= t for all x >= N, and the "
    "window's pivots stay positive when b(N) v(N-1) is taken off that corner of J. A lower end is read in the mirror."
)
ZERO_GAP = (
    "Let a birth-death chain have down rates a, and let D(x) = log pi(x+1)/pi(x) be bounded above. If a D^2 and "
    "a/x^2 tend to 0 along a tail, then bumps on [n, 2n] divided by sqrt(pi) have Rayleigh quotients that tend "
    "to 0, so the gap is 0."
)
CUT = "The indicator of a set S has Rayleigh quotient Q(S, not S)/(pi(S) pi(not S)), which is at least the gap."

_TIGHT = 3e-4
_FAIR = 4e-3
"""Good enough once the windows are long."""
_SHORT = 3000
_PROBE = 400


@dataclass(frozen=True)
class _End:
    """What one tail contributes."""

    least: float = math.inf
    corner: float = 0.0
    weights: str = "none: the window reaches this end"


def _at(e: Expr, name: str, x: int) -> Interval:
    return enclose(e, {name: Interval(float(x))}, [name])


def _repeating(line: BirthDeathRates, tail: Tail, start: int, period: int) -> tuple[Expr, str] | None:
    """The best v for rates that repeat as they do from `start`, from the ground state of one period as a ring."""
    edges = sorted(range(start, start + period), key=lambda x: x % period)
    rates = ([_at(on_residue(e, x, period), line.name, x).mid for x in edges] for e in (tail.up, tail.down))
    b, a = map(np.array, rates)
    with np.errstate(all="ignore"):
        ring = np.roll(np.diag(np.sqrt(a * np.roll(b, -1))), 1, axis=1)
        if not np.isfinite(matrix := np.diag(a + b) - ring - ring.T).all():
            return None
        state = np.abs(np.linalg.eigh(matrix)[1][:, 0])
        v = np.sqrt(a / np.roll(b, -1)) * np.roll(state, -1) / state
    if not np.all((v > 0) & (v < np.inf)):
        return None
    texts = [f"{value:.12g}" for value in v]
    table = call("lookup", call("mod", var(line.name), period), *map(Fraction, texts))
    return table, f"[{', '.join(texts)}][x % {period}]"


def _weights(line: BirthDeathRates, tail: Tail, last: int) -> Iterator[tuple[Expr, str]]:
    """Choices of v. sqrt(a/b) is the best constant where the rates are a and b."""
    half_log = (log_of(tail.down) - log_of(tail.at(tail.up, 1))) / 2
    places = [last - 1, *(x for x in (2**20, 2**40) if last < x < line.high - 1)]
    if (period := period_of(half_log)) > 1:
        yield from dict.fromkeys(filter(None, (_repeating(line, tail, x, period) for x in places[::2])))
    near, *far = (float(np.nan_to_num(_at(half_log, line.name, x).mid).clip(-50, 50)) for x in places)
    for text in dict.fromkeys(f"{math.exp(half):.12g}" for half in (near, 0.0, *(h for h in far[::-1] if h < near))):
        yield const(Fraction(text)), text
    if last > 1 and 0 < near < 0.5:
        text = f"{math.expm1(near) * last:.6g}"
        yield 1 + Fraction(text) / var(line.name), f"1 + {text}/x"


def _end(line: BirthDeathRates, last: int, goal: float) -> _End:
    """The best of a few choices of v for the edges from `last` up."""
    if last >= line.high:
        return _End()
    tail, x = line.tail(last - 1), var(line.name)
    onward = tail.at(tail.up, 1)
    if line.high < math.inf:
        onward = choose(compare("lt", x + 1, int(line.high)), onward, 0)
    best, box = _End(-math.inf), ray(line.name, last, line.high - 1)
    for v, text in _weights(line, tail, last):
        terms = tail.up + tail.down - tail.at(tail.down / v, -1) - onward * v
        if line.walk.target is None and grows_fast(tail.down):  # The terms would be inf - inf far out.
            terms = meet(terms, tail.down * cancel(terms / tail.down))
        found = least(terms, box, _TIGHT / 4, boxes=400, cap=goal)
        if found > best.least + _TIGHT / 4 * goal:
            corner = line.log_rates(last, last + 1)[0].exp()[0] * _at(v, line.name, last - 1)
            best = _End(found, float(corner.hi), text)
        if best.least >= goal * (1 - _TIGHT):
            break
    return best


def _jacobi(line: BirthDeathRates, first: int, last: int) -> pivots.Jacobi:
    return pivots.Jacobi(*(logs.exp() for logs in line.log_rates(first, last)))


def _cut_bound(line: BirthDeathRates, first: int, last: int, facts: tuple[Fact, ...]) -> Bound:
    """The best cut of a window. It works in logarithms, so it sees gaps far below the floats."""
    logs = line.logs(first, last)
    below, above = log_cumsum(logs.values)[:-1], log_cumsum(logs.values[::-1])[::-1][1:]
    flow = logs.values[:-1] + line.log_rates(first, last)[0].hi
    error = 2 * logs.error + 8 * log_cumsum_error(logs.values) + 1e-12
    upper = exp_up(float(up(np.min(flow + np.logaddexp(-below, -above)) + error, 8 * EPS)))
    return Bound("gap", "a bottleneck", CUT, facts, 0.0, upper, (_window(line, first, last),), (((first, last),),))


def _zero_gap(line: BirthDeathRates) -> bool:
    x = var(line.name)
    return any(
        dies_out(tail.down * tail.log_odds**2, tail.box)
        and bounded(tail.log_odds, tail.box)
        and dies_out(tail.down / x**2, tail.box)
        for side in (line, line.mirrored)
        for tail in side.far_tails()[1:2]
    )


def line_bounds(
    line: BirthDeathRates, core: tuple[int, int], margins: tuple[int, int], facts: tuple[Fact, ...], job: Job
) -> list[Bound]:
    """Grow a window until the two ends meet, or stop improving."""
    if line.is_heavy or line.mirrored.is_heavy:
        heavy = Fact("Q(S, not S)/pi(S) tends to 0 for far half-lines S", True, HEAVY)
        return [Bound("gap", "a tail too flat for a gap", CUT, (*facts, heavy), 0.0, 0.0)]
    if _zero_gap(line):
        tails = Fact("a D^2 and a/x^2 tend to 0", True, "times log x they are bounded, by order arithmetic")
        return [Bound("gap", "a tail too flat for a gap", ZERO_GAP, (*facts, tails), 0.0, 0.0)]
    best, far = Bound("gap", pivots.METHOD, THEOREM, facts), None
    factor, width, stalls = 2, math.inf, 0
    while True:
        first, last = line.near_ends(*line.window(core, (factor * margins[0], factor * margins[1])))
        job.stage(f"the gap's proof on {line.name} = {first}..{last}")
        best = _improved(best, line, first, last, facts)
        size = last - first
        if far is None and size > _SHORT / 4 and best.upper > max(best.lower * (1 + 10 * _FAIR), 1e-290):
            far = _far_window(line, first, last, best, facts)
        upper = min(best.upper, far.upper if far else math.inf)
        before, width = width, upper / best.lower - 1 if best.lower else math.inf
        stalls = 0 if width < 0.7 * before else stalls + 1
        if (first, last) == (line.low, line.high) or width <= (_TIGHT if size < _SHORT else _FAIR):
            break
        if stalls >= (6 if size < 8 * _SHORT else 1) or best.upper < 1e-290:
            break
        if size + 3 * factor * sum(margins) > LONGEST * job.effort:
            break
        factor *= 4
    found = [best, *filter(None, [far])]
    return found if best.lower else [*found, _cut_bound(line, first, last, facts)]


def _improved(best: Bound, line: BirthDeathRates, first: int, last: int, facts: tuple[Fact, ...]) -> Bound:
    jacobi = _jacobi(line, first, last)
    upper = min(best.upper, jacobi.upper(t_above(jacobi, best.upper if best.upper < math.inf else None)))
    ends = _end(line.mirrored, -first, upper), _end(line, last, upper)
    most = min(upper, *(end.least for end in ends))
    lower = t_below(jacobi, most, ends[0].corner, ends[1].corner) if 0 < most < math.inf else 0.0
    regions = (((first, last),),)
    if lower < best.lower:
        return replace(best, upper=upper, regions=regions)
    numbers: list[tuple[str, float | str]] = [_window(line, first, last)]
    for end, where in zip(ends, ("below", "above"), strict=True):
        if end.least < math.inf:
            numbers += [(f"v {where} it", end.weights), (f"the terms {where} it, at least", end.least)]
    tails = Fact("the terms beyond the window are at least t", True, "by branch and bound in order arithmetic")
    return Bound("gap", pivots.METHOD, THEOREM, (*facts, *[tails] * (lower > 0)), lower, upper, tuple(numbers), regions)


def _far_window(line: BirthDeathRates, first: int, last: int, known: Bound, facts: tuple[Fact, ...]) -> Bound:
    """The slowest of some stretches beyond a window: around thresholds, and far along each tail."""

    def gap_around(x: int, reach: int) -> tuple[float, tuple[int, int], int]:
        ends = line.window((x, x), (reach, reach))
        try:
            return t_above(_jacobi(line, *ends)) if ends[0] < ends[1] else math.inf, ends, x
        except McboundError:
            return math.inf, ends, x  # The formulas are past evaluating that far out.

    centres = [*sorted(line.landmarks)[:20], *line.modes, *(side * 2**k for side in (-1, 1) for k in range(16, 41, 3))]
    probes = [gap_around(x, _PROBE) for x in centres if line.low <= x <= line.high and not first <= x <= last]
    best, reach = min(probes, default=(math.inf, (first, last), first)), _PROBE
    while known.lower * (1 + _FAIR) < best[0] < 2 * known.upper and reach < 1e5:
        before, best = best[0], min(best, gap_around(best[2], reach := 4 * reach))
        if best[0] > before * (1 - _FAIR):
            break
    return Bound("gap", "a far window", THEOREM, facts, 0.0, best[0], (_window(line, *best[1]),), ((best[1],),))


def _window(line: BirthDeathRates, first: int, last: int) -> tuple[str, str]:
    return "window", f"{line.name} = {first} to {last}"


def product_bound(
    parts: list[list[Bound]], names: list[str], core: dict[str, tuple[int, int]], facts: tuple[Fact, ...]
) -> Bound:
    """A sum of one-coordinate generators has the least of their gaps. `core` holds each coordinate's mass."""
    ends = [(max(b.lower for b in part), min(b.upper for b in part)) for part in parts]
    numbers = [(f"the gap of {name} alone", f"in [{lo!r}, {hi!r}]") for name, (lo, hi) in zip(names, ends, strict=True)]
    numbers += [
        (f"{name}: {key}", str(value))
        for name, part in zip(names, parts, strict=True)
        for key, value in part[0].numbers
    ]
    theorems = dict.fromkeys(bound.theorem for part in parts for bound in part)
    theorem = " ".join(
        ["If L is a sum of generators that each move one coordinate, the gap is the least of theirs.", *theorems]
    )
    product = Fact(
        "the coordinates move independently", True, "each move changes one, at a rate that depends on it alone"
    )
    used = tuple(dict.fromkeys((*facts, product, *(fact for part in parts for bound in part for fact in bound.facts))))
    lower, upper = min(lo for lo, _ in ends), min(hi for _, hi in ends)
    regions = tuple(
        tuple((core | {name: region[0]}).values())
        for name, part in zip(names, parts, strict=True)
        for bound in part
        if bound.upper == upper
        for region in bound.regions
    )
    method = f"a product of chains; {parts[0][0].method}"
    return Bound("gap", method, theorem, used, lower, upper, tuple(numbers), regions)
