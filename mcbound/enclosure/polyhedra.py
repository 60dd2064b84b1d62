"""The sign of a formula whose branches are decided by linear tests, as the rates of a queueing network are.

Each test splits the integer points of a box into polyhedra. On one of those the formula has no such branch left, so its
polynomial part can be collected exactly. If that is linear, Fourier-Motzkin elimination decides its sign, however thin
the margin. Anything else goes to branch and bound.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.linear_forms import coefficients
from mcbound.enclosure.regions import Box, branch_tests, resolve
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    COMPARISONS,
    Expr,
    add,
    choose,
    compare,
    every,
    given,
    nodes,
    rebuild,
    shifted,
    substitute,
    var,
)
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval

Weights: TypeAlias = tuple[int, ...]
Range: TypeAlias = tuple[float, float]
"""Two integers, of which either may be an infinity instead."""
Inequality: TypeAlias = tuple[tuple[Fraction, ...], bool]
"""The weights and constant of a form that is at least 0, and whether it is above 0."""

_FEW_VALUES = 16
"""A coordinate with no more values than this is taken value by value."""
_MOST_INEQUALITIES = 400
_MOST_PIECES = 20_000
_EXACT = 2**51
_CHUNK = 1 << 14


@dataclass(frozen=True)
class Polyhedron:
    """The integer points at which each of some linear forms is within its range. The coordinates are among them."""

    names: tuple[str, ...]
    ranges: dict[Weights, Range]

    @property
    def sides(self) -> list[Range]:
        """The range of each coordinate."""
        return [self.ranges[unit] for unit in _units(len(self.names))]

    @property
    def slanted(self) -> dict[Weights, Range]:
        """The ranges of the forms that are not coordinates."""
        return {weights: ends for weights, ends in self.ranges.items() if sum(map(abs, weights)) > 1}

    def condition(self) -> Expr:
        """Return the test that a point of the bounding box must pass."""
        tests = []
        for weights, (low, high) in self.slanted.items():
            form = add(*(weight * var(name) for weight, name in zip(weights, self.names, strict=True)))
            tests += [compare("le", int(low), form)] if low > -math.inf else []
            tests += [compare("le", form, int(high))] if high < math.inf else []
        return every(tests)

    def inequalities(self) -> list[Inequality]:
        """Return the ranges as inequalities."""
        return [
            (tuple(Fraction(side * x) for x in (*weights, -end)), False)
            for weights, ends in self.ranges.items()
            for side, end in zip((1, -1), ends, strict=True)
            if abs(end) < math.inf
        ]


def _units(size: int) -> list[Weights]:
    return [tuple(int(j == k) for j in range(size)) for k in range(size)]


def is_infeasible(system: Sequence[Inequality]) -> bool:
    """Return whether Fourier-Motzkin elimination shows that no real point satisfies all the inequalities."""
    rows = set(system)
    for k in range(len(system[0][0]) - 1 if system else 0):
        above, below = ([(row, strict) for row, strict in rows if side * row[k] > 0] for side in (1, -1))
        if len(above) * len(below) > _MOST_INEQUALITIES:
            return False
        rows = {(row, strict) for row, strict in rows if not row[k]}
        for (a, a_strict), (b, b_strict) in itertools.product(above, below):
            rows.add((tuple(x / a[k] - y / b[k] for x, y in zip(a, b, strict=True)), a_strict or b_strict))
    return any(row[-1] < 0 or (strict and row[-1] == 0) for row, strict in rows)


@lru_cache(maxsize=1 << 14)
def _as_linear(test: Expr, names: tuple[str, ...]) -> tuple[Weights, Fraction, int] | None:
    """Coprime weights, a level and a sign, such that the test compares sign * (weights . x - level) with 0."""
    sides = [coefficients(side, names) for side in test.args] if test.op in COMPARISONS else [None]
    if sides[0] is None or sides[1] is None:
        return None
    *slopes, constant = (a - b for a, b in zip(sides[0], sides[1], strict=True))
    if not any(slopes):
        return None
    unit = Fraction(math.gcd(*(x.numerator for x in slopes)), math.lcm(*(x.denominator for x in slopes)))
    sign = 1 if next(filter(None, slopes)) > 0 else -1
    level = -constant / (sign * unit)
    return (tuple(int(sign * x / unit) for x in slopes), level, sign) if abs(level) < _EXACT else None


def _splits(e: Expr, region: Polyhedron) -> Iterator[tuple[Expr, Polyhedron]] | None:
    """The cases of one linear form, each with the tests on that form decided. None if e has nothing to split."""
    names, units = region.names, _units(len(region.names))
    tests = {t: form for node in nodes(e) for t in branch_tests(node) if (form := _as_linear(t, names))}
    few = [u for u, name in zip(units, names, strict=True) if name in e.variables and _is_short(region.ranges[u])]
    if not (tests or few):
        return None
    weights = min([*few, *(form[0] for form in tests.values())], key=lambda w: (w not in few, sum(map(abs, w)), w))
    tests = {test: form for test, form in tests.items() if form[0] == weights}
    low, high = region.ranges.get(weights, (-math.inf, math.inf))
    starts = set(range(int(low), int(high) + 1)) if weights in few else set()
    for test, (_, level, sign) in tests.items():
        for start in (math.ceil(level), math.floor(level) + 1):
            if len({COMPARISONS[test.op](sign * (x - level), 0) for x in (start - 1, start)}) > 1:
                starts.add(start)

    def case(first: float, last: float) -> tuple[Expr, Polyhedron]:
        at = int(first if first > -math.inf else last if last < math.inf else 0)
        decided = {t: float(COMPARISONS[t.op](sign * (at - level), 0)) for t, (_, level, sign) in tests.items()}
        piece = resolve(e, decided)
        if first == last and weights in units:
            piece = substitute(piece, {names[units.index(weights)]: at})
        return piece, replace(region, ranges=region.ranges | {weights: (first, last)})

    cuts = [low, *sorted(x for x in starts if low < x <= high), high + 1]
    return (case(first, after - 1) for first, after in itertools.pairwise(cuts))


def _is_short(ends: Range) -> bool:
    return ends[1] - ends[0] < _FEW_VALUES


def linear_pieces(e: Expr, box: Box) -> Iterator[tuple[Expr, Polyhedron]]:
    """Yield polyhedra that cover the box's integer points, each with a formula that equals e wherever e has a value."""
    sides = [
        tuple(end if abs(end) == math.inf else int(end) for end in ends) for ends in zip(box.lo, box.hi, strict=True)
    ]
    ranges = {unit: (low, high) for unit, (low, high) in zip(_units(len(sides)), sides, strict=True)}
    waiting, count = [(e, Polyhedron(tuple(box.names), ranges))], 0
    while waiting:
        piece, region = waiting.pop()
        if region.slanted and is_infeasible(region.inequalities()):
            continue
        cases = list(_splits(piece, region) or ()) if (count := count + 1) < _MOST_PIECES else []
        if cases and (len(cases) > 1 or cases[0][0] is not piece):
            waiting += cases
        else:
            yield piece, region


@lru_cache(maxsize=1 << 14)
def _is_polynomial(e: Expr) -> bool:
    if e.op == "pow":
        return (e.args[1].integer or 0) > 0 and _is_polynomial(e.args[0])
    return e.op in ("const", "var") or (e.op in ("add", "mul") and all(map(_is_polynomial, e.args)))


@lru_cache(maxsize=1 << 14)
def collected(e: Expr) -> Expr:
    """Return e with the polynomial terms of its sums, and its polynomial factors, multiplied out."""
    if _is_polynomial(e):
        return cancel(e)
    if e.op == "add":
        others = [collected(term) for term in e.args if not _is_polynomial(term)]
        return add(cancel(add(*filter(_is_polynomial, e.args))), *others)
    return rebuild(e, map(collected, e.args)) if e.op in ("mul", "exp") else e


def negative_point(e: Expr, box: Box, centre: Sequence[int], boxes: int) -> tuple[bool, list[int] | None]:
    """Return whether e >= 0 is proved at every integer point of the box, and a counterexample if one is seen.

    Polynomials are multiplied out about `centre`. Branch and bound may try so many `boxes` on each polyhedron.
    """
    moved = shifted(e, dict(zip(box.names, centre, strict=True)))
    lo, hi = ([end - by for end, by in zip(ends, centre, strict=True)] for ends in (box.lo, box.hi))
    if any(_EXACT < abs(end) < math.inf for end in (*lo, *hi)):
        return False, None
    for piece, region in linear_pieces(moved, Box(box.names, lo, hi)):
        short = collected(piece)
        form = coefficients(short, region.names)
        if form and is_infeasible([*region.inequalities(), (tuple(-x for x in form), True)]):
            continue
        # Collecting may drop a term that has no value.
        guarded = choose(region.condition(), short if _is_polynomial(piece) else given(piece, short), 0)
        sides = dict(zip(region.names, region.sides, strict=True))
        names = [name for name in region.names if name in guarded.variables] or list(region.names[:1])
        part = Box(names, [sides[name][0] for name in names], [sides[name][1] for name in names])
        found = infimum(guarded, part, goal=0.0, boxes=boxes)
        if not found.lower >= 0:
            point = {name: min(max(0, low), high) for name, (low, high) in sides.items()} | (found.point or {})
            seen = [int(point[name]) + by for name, by in zip(box.names, centre, strict=True)]
            return False, seen if found.upper < 0 else None
    return True, None


def negative_part(e: Expr, box: Box) -> tuple[Ints, Floats]:
    """Return the points of a finite box at which e may be negative, and bounds on -e there. NaN marks no value."""
    found: list[tuple[Ints, Floats]] = [(np.zeros((0, len(box.names)), dtype=np.int64), np.zeros(0))]
    for piece, region in linear_pieces(e, box):
        short = collected(piece)
        guarded = choose(region.condition(), short if _is_polynomial(piece) else given(piece, short), 0)
        first, shape = np.array(region.sides, dtype=np.int64)[:, 0], [int(b - a) + 1 for a, b in region.sides]
        for start in range(0, math.prod(shape) if guarded.rational is None or guarded.value < 0 else 0, _CHUNK):
            places = np.arange(start, min(start + _CHUNK, math.prod(shape)))
            points = first + np.column_stack(np.unravel_index(places, shape))
            columns = {name: Interval(column) for name, column in zip(box.names, points.T, strict=True)}
            value = enclose(guarded, columns, box.names).broadcast(len(points))
            low = np.where(value.defined, value.lo, np.nan)
            found.append((points[~(low >= 0)], -low[~(low >= 0)]))
    return np.concatenate([points for points, _ in found]), np.concatenate([depths for _, depths in found])
