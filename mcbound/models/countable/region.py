"""A lattice as a region of formulas: its box, who belongs to it, and how far a density's support reaches."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

from mcbound.enclosure.extent import outermost, vanishes
from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.enclosure.rays import by_residue
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.expr import (
    COMPARISONS,
    INF,
    ONE,
    ZERO,
    Expr,
    call,
    choose,
    compare,
    every,
    negate,
    nodes,
    rewrite,
    some,
    substitute,
    var,
)
from mcbound.formula.logarithms import log_of
from mcbound.formula.separable import separate
from mcbound.spec.model import Axis, Density, Lattice, Move


def box_of(space: Lattice) -> Box:
    """The least box that holds a lattice."""
    axes = space.axes
    return Box([axis.name for axis in axes], [axis.low for axis in axes], [axis.high for axis in axes])


def origin_of(space: Lattice) -> dict[str, int]:
    """The point of the box nearest 0."""
    return {axis.name: int(min(max(0, axis.low), axis.high)) for axis in space.axes}


def is_box(space: Lattice) -> bool:
    """Whether every integer point of the lattice's box is a state."""
    return not space.where and not space.permutations and all(axis.values is None for axis in space.axes)


def is_plain(e: Expr, box: Box) -> bool:
    """Whether a witness's formula is one of the coordinates alone, such as a spec could write.

    `meet` and `between` assert identities that nothing checks.
    """
    return e.variables <= set(box.names) and all(x.op not in ("meet", "between") for x in nodes(e))


def in_range(axis: Axis, e: Expr) -> Expr:
    """The condition that e is a value of the axis."""
    if axis.values is not None:
        return some(compare("eq", e, value) for value in axis.values)
    ends = [(axis.low, e), (e, axis.high)]
    return every(compare("le", a, b) for a, b in ends if not isinstance(a, float) and not isinstance(b, float))


def constraints(space: Lattice) -> Expr:
    """What a point of the box must satisfy to be a state."""
    listed = [in_range(axis, var(axis.name)) for axis in space.axes if axis.values is not None]
    names = [var(axis.name) for axis in space.axes]
    distinct = [
        negate(compare("eq", names[j], names[k])) for run in space.permutations for k in run for j in run if j < k
    ]
    return every([*listed, *distinct, space.where.expr if space.where else ONE])


def positive(density: Density | None) -> Expr:
    """The condition that the density, if there is one, is not 0."""
    return negate(vanishes(density.formula.expr, density.is_log)) if density else ONE


def trimmed(space: Lattice, density: Density | None) -> Lattice:
    """The lattice less the ends of its ranges on which `where` fails or the density is 0."""
    present = every([space.where.expr if space.where else ONE, positive(density)])
    for k, axis in enumerate(space.axes):
        if axis.name in present.variables and math.isinf(axis.high - axis.low):
            low, high = (outermost(present, box_of(space), k, side) for side in (-1, 1))
            if low is not None and high is not None:
                axis = replace(axis, low=_whole(low), high=_whole(high))
                space = replace(space, axes=(*space.axes[:k], axis, *space.axes[k + 1 :]))
    return replace(space, where=None) if space.where and on_box(space.where.expr, box_of(space)) is ONE else space


def _whole(end: float) -> int | float:
    return end if math.isinf(end) else int(end)


def holds_ranges(space: Lattice, ranges: Sequence[tuple[int, int]]) -> bool:
    """Whether these are ranges of integers, one within each axis, and none of them empty."""
    return len(ranges) == len(space.axes) and all(
        is_range(ends, axis.low, axis.high) for axis, ends in zip(space.axes, ranges, strict=True)
    )


def is_range(ends: tuple[int, int], low: float, high: float) -> bool:
    """Whether these are two integers in order, from `low` to `high`."""
    return len(ends) == 2 and all(isinstance(end, Integral) for end in ends) and low <= ends[0] <= ends[1] <= high


def arrival(space: Lattice, move: Move, target: Density | None) -> Expr:
    """The condition that a move from a state lands on a state."""
    axes, to = {axis.name: axis for axis in space.axes}, dict(move.to)
    within = [in_range(axes[name], e) for name, e in move.to]
    return every([*within, substitute(every([constraints(space), positive(target)]), to)])


def finite_only(e: Expr) -> Expr:
    """The formula e, made undefined wherever it may be infinite.

    A log of 0 is harmless in a test, or under a finite floor.
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "max" and any(arg.op == "const" for arg in node.args):
            return call(
                "max", *(call("log", finite_only(*x.args)) if x.op == "log" else finite_only(x) for x in node.args)
            )
        if node.op == "log":
            return log_of(finite_only(*node.args), True)
        return call("ln", 0) if node is INF else node if node.op in COMPARISONS else None

    return rewrite(e, rule)


def against_zero(e: Expr, box: Box) -> Infimum:
    """The infimum of e, refined only until it is at least 0. An e that repeats is tried residue by residue."""
    cases = list(by_residue(e, box))
    if len(cases) > 1 and all(infimum(*case, goal=0.0, boxes=500).lower >= 0 for case in cases):
        return Infimum(0.0, math.inf, None, True)
    return infimum(e, box, goal=0.0)


def log_is_finite(density: Density, present: Expr, box: Box) -> Infimum:
    """The outcome of checking that the density's log is finite wherever `present` holds: see its `defined`."""
    return _log_is_finite(density.formula.expr, density.is_log, present, *map(tuple, (box.names, box.lo, box.hi)))


@lru_cache(maxsize=256)
def _log_is_finite(e: Expr, is_log: bool, present: Expr, *box: Any) -> Infimum:
    log = finite_only(e) if is_log else log_of(finite_only(e), True)
    return against_zero(choose(present, call("given", log, 0), 0), Box(*box))


def is_positive(density: Density, box: Box) -> bool:
    """Whether a density is proved finite and positive throughout a box."""
    return log_is_finite(density, ONE, box).defined


def density_factors(density: Density, box: Box) -> list[tuple[Density, Box]]:
    """A positive density on each axis of the box, whose product is this one. Empty if none such are found."""
    if (logs := separate(on_box(density.formula.expr, box), density.is_log)) is None:
        return []
    found = [
        (Density(replace(density.formula, expr=logs.get(name, ZERO)), True), Box([name], [lo], [hi]))
        for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True)
    ]
    return found if all(is_positive(*factor) for factor in found) else []
