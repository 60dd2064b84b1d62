"""The integer points of a box, split into polyhedra by the linear tests in a formula, as in a queueing network's rates.

On one of them the formula has no such branch left, so its polynomial part can be collected exactly.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from mcbound.enclosure.linear_forms import coefficients
from mcbound.enclosure.regions import Box, branch_tests, resolve
from mcbound.formula.expr import (
    COMPARISONS,
    Expr,
    add,
    compare,
    every,
    nodes,
    substitute,
    var,
)

Weights: TypeAlias = tuple[int, ...]
Range: TypeAlias = tuple[float, float]
"""Two integers, of which either may be an infinity instead."""
Inequality: TypeAlias = tuple[tuple[Fraction, ...], bool]
"""The weights and constant of a form that is at least 0, and whether it is above 0."""

_MOST_INEQUALITIES = 400
_MOST_PIECES = 20_000
EXACT = 2**51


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
    def box(self) -> Box:
        """The least box that the coordinates' ranges give."""
        return Box(self.names, [low for low, _ in self.sides], [high for _, high in self.sides])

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
    return (tuple(int(sign * x / unit) for x in slopes), level, sign) if abs(level) < EXACT else None


def _splits(e: Expr, region: Polyhedron, short: set[str]) -> Iterator[tuple[Expr, Polyhedron]] | None:
    """The cases of one linear form, each with the tests on that form decided. None if e has nothing to split."""
    names, units = region.names, _units(len(region.names))
    tests = {t: form for node in nodes(e) for t in branch_tests(node) if (form := _as_linear(t, names))}
    few = [u for u, name in zip(units, names, strict=True) if name in e.variables and name in short]
    if not (tests or few):
        return None
    # The first axis goes first, since a condition is read from the left.
    weights = max([*few, *(form[0] for form in tests.values())], key=lambda w: (w in few, -sum(map(abs, w)), w))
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


def linear_pieces(e: Expr, box: Box, few: int = 0) -> Iterator[tuple[Expr, Polyhedron]]:
    """Yield polyhedra that cover the box's integer points, each with a formula that equals e wherever e has a value.

    A coordinate with no more than `few` values is taken value by value.
    """
    short = {name for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True) if hi - lo < few}
    sides = [
        tuple(end if abs(end) == math.inf else int(end) for end in ends) for ends in zip(box.lo, box.hi, strict=True)
    ]
    ranges = {unit: (low, high) for unit, (low, high) in zip(_units(len(sides)), sides, strict=True)}
    waiting, count = [(e, Polyhedron(tuple(box.names), ranges))], 0
    while waiting:
        piece, region = waiting.pop()
        if region.slanted and is_infeasible(region.inequalities()):
            continue
        cases = list(_splits(piece, region, short) or ()) if (count := count + 1) < _MOST_PIECES else []
        if cases and (len(cases) > 1 or cases[0][0] is not piece):
            waiting += cases
        else:
            yield piece, region
