"""The sign of a piecewise formula on the integer points of a box, bounded or not, one polyhedron at a time.

A linear piece is decided by Fourier-Motzkin elimination, however thin the margin. A polynomial one is tried by the
inequality of means. What is left goes to branch and bound.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from mcbound.enclosure.am_gm import is_nonnegative
from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.linear_forms import coefficients
from mcbound.enclosure.polyhedra import EXACT, Polyhedron, is_infeasible, linear_pieces
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.algebra import cancel, is_polynomial
from mcbound.formula.expr import (
    Expr,
    add,
    choose,
    given,
    nodes,
    rebuild,
    shifted,
)
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.interval import Interval

_FEW_VALUES = 16
_SAMPLES = 5000
_CHUNK = 1 << 14


@lru_cache(maxsize=1 << 14)
def collected(e: Expr) -> Expr:
    """Return e with the polynomial terms of its sums, and its polynomial factors, multiplied out."""
    if is_polynomial(e):
        return cancel(e)
    if e.op == "add":
        others = [collected(term) for term in e.args if not is_polynomial(term)]
        return add(cancel(add(*filter(is_polynomial, e.args))), *others)
    return rebuild(e, map(collected, e.args)) if e.op in ("mul", "exp") else e


def _on(piece: Expr, region: Polyhedron, shift: dict[str, int]) -> Expr:
    """The piece at x + shift, collected, and 0 off the polyhedron. Collecting may drop a term that has no value."""
    moved = shifted(piece, shift)
    short = collected(moved) if _is_defined(piece, region) else given(moved, collected(moved))
    return choose(shifted(region.condition(), shift), short, 0)


def _is_positive_power(e: Expr) -> bool:
    return is_polynomial(e.args[-1]) and (e.op == "exp" or (e.args[0].rational or 0) > 0)


def _forms(e: Expr) -> Iterator[Expr]:
    """Formulas with the sign of e: itself, and e over each of its exponentials, which may outgrow its other terms."""
    yield e
    powers = [x for x in nodes(e) if x.op in ("exp", "pow") and x.args[-1].variables and _is_positive_power(x)]
    if not any(x.op in ("min", "max", "if") for x in nodes(e)):
        yield from (given(e, cancel(e / power)) for power in powers[:8])


def negative_point(e: Expr, box: Box, centre: Sequence[int], boxes: int) -> tuple[bool, list[int] | None]:
    """Return whether e >= 0 is proved at every integer point of the box, and a counterexample if one is seen.

    Branch and bound multiplies polynomials out about `centre`, and may try so many `boxes` on each polyhedron.
    """
    if any(EXACT < abs(end) < math.inf for end in (*box.lo, *box.hi, *centre)):
        return False, None
    left = [
        (piece, region)
        for piece, region in linear_pieces(e, box, _FEW_VALUES)
        if not _is_plainly_nonnegative(piece, region)
    ]
    for piece, region in left:
        if point := _sampled_negative(piece, region, centre):
            return False, point
    for piece, region in left:
        sides = dict(zip(region.names, region.sides, strict=True))
        origin = {name: int(min(max(at, lo), hi)) for (name, (lo, hi)), at in zip(sides.items(), centre, strict=True)}
        shift = dict(zip(region.names, centre, strict=True))
        moved = _on(on_box(piece, region.box), region, shift)
        names = [name for name in region.names if name in moved.variables] or list(region.names[:1])
        lo, hi = ([sides[name][side] - shift[name] for name in names] for side in (0, 1))
        for same_sign in _forms(moved):
            found = infimum(same_sign, Box(names, lo, hi), goal=0.0, boxes=boxes)
            if found.lower >= 0 or found.upper < 0:
                break
        if not found.lower >= 0:
            seen = origin | {name: int(x) + shift[name] for name, x in (found.point or {}).items()}
            return False, list(seen.values()) if found.upper < 0 else None
    return True, None


def _is_defined(piece: Expr, region: Polyhedron) -> bool:
    ranges = {name: Interval(*ends) for name, ends in zip(region.names, region.sides, strict=True)}
    return is_polynomial(piece) or bool(enclose(piece, ranges, region.names).defined)


def _is_plainly_nonnegative(piece: Expr, region: Polyhedron) -> bool:
    short = collected(piece)
    if not _is_defined(piece, region):
        return False
    if form := coefficients(short, region.names):
        return is_infeasible([*region.inequalities(), (tuple(-x for x in form), True)])
    return is_nonnegative(short, dict(zip(region.names, region.sides, strict=True)))


def _sampled_negative(piece: Expr, region: Polyhedron, centre: Sequence[int]) -> list[int] | None:
    """The nearest of many points, at all scales, at which the piece is negative in floats."""
    rng, (lo, hi) = np.random.default_rng(0), np.array(region.sides, dtype=float).T
    origin = np.clip(centre, lo, hi)
    steps = np.floor(10 ** (rng.random((_SAMPLES, 1)) * 10 * rng.random((_SAMPLES, len(lo))) ** 0.5)) - 1
    ways = np.where(origin == lo, 1, np.where(origin == hi, -1, rng.choice([-1, 1], steps.shape)))
    points = np.clip(origin + ways * steps, lo, hi)
    e = choose(region.condition(), collected(piece), 0)
    points = points[evaluate(e, dict(zip(region.names, points.T, strict=True))) + np.zeros(_SAMPLES) < 0]
    columns = {name: Interval(column) for name, column in zip(region.names, points.T, strict=True)}
    points = points[enclose(e, columns, region.names).broadcast(len(points)).hi < 0] if len(points) else points
    return list(map(int, points[np.abs(points - centre).max(axis=1).argmin()])) if len(points) else None


def negative_part(e: Expr, box: Box) -> tuple[Ints, Floats]:
    """Return the points of a finite box at which e may be negative, and bounds on -e there. NaN marks no value."""
    found: list[tuple[Ints, Floats]] = [(np.zeros((0, len(box.names)), dtype=np.int64), np.zeros(0))]
    for piece, region in linear_pieces(e, box):
        guarded = _on(piece, region, {})
        first, shape = np.array(region.sides, dtype=np.int64)[:, 0], [int(b - a) + 1 for a, b in region.sides]
        for start in range(0, math.prod(shape) if guarded.rational is None or guarded.value < 0 else 0, _CHUNK):
            places = np.arange(start, min(start + _CHUNK, math.prod(shape)))
            points = first + np.column_stack(np.unravel_index(places, shape))
            columns = {name: Interval(column) for name, column in zip(box.names, points.T, strict=True)}
            value = enclose(guarded, columns, box.names).broadcast(len(points))
            low = np.where(value.defined, value.lo, np.nan)
            found.append((points[~(low >= 0)], -low[~(low >= 0)]))
    return np.concatenate([points for points, _ in found]), np.concatenate([depths for _, depths in found])
