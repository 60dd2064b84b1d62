"""A lattice as a region of formulas: its box, who belongs to it, and how far a density's support reaches."""

import math
from dataclasses import replace

from mcbound.enclosure.extent import outermost, vanishes
from mcbound.enclosure.regions import Box, on_box
from mcbound.formula.expr import ONE, Expr, compare, every, negate, some, var
from mcbound.spec.model import Axis, Density, Lattice


def box_of(space: Lattice) -> Box:
    axes = space.axes
    return Box([axis.name for axis in axes], [axis.low for axis in axes], [axis.high for axis in axes])


def origin_of(space: Lattice) -> dict[str, int]:
    """The point of the box nearest 0."""
    return {axis.name: int(min(max(0, axis.low), axis.high)) for axis in space.axes}


def is_box(space: Lattice) -> bool:
    return not space.where and not space.permutations and all(axis.values is None for axis in space.axes)


def in_range(axis: Axis, e: Expr) -> Expr:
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
