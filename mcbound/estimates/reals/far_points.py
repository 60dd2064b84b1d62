"""Sequences of points that run out to the ends of the space, at distances in geometric progression."""

import numpy as np

from mcbound.models.reals.boxes import product
from mcbound.models.reals.space_ends import End
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.mass_partition import MassPartition

_FACTORS = 4.0 ** np.arange(1, 110)


def directions(size: int) -> Floats:
    """Return a few directions, each with its largest coordinate 1 in size."""
    found = product([np.linspace(-1, 1, 5)] * size)
    return np.asarray(found[np.abs(found).max(axis=1) == 1])


def towards(point: Floats, offset: Floats) -> Floats:
    """Return points that close in on one from an offset, for as long as floats keep their distance from it."""
    offsets = offset / _FACTORS[:, None]
    return np.asarray(point + offsets[(np.abs(offsets) >= 1e-11 * np.abs(point))[:, offset != 0].all(axis=1)])


def rays_to(partition: MassPartition, end: End) -> list[Floats]:
    """Return rays to an end: along the axis from the heaviest cells, and to an infinite end aslant as well."""
    space, axis = end.space, np.eye(len(end.space))[end.axis]
    origins = partition.strips.centres[: 1 if len(space) == 1 else None]
    unit = partition.heavy.boxes.hull().widths[0] if end.finite else partition.strips.hull().widths[0]
    if end.finite:
        return [towards(np.where(axis, end.outermost, origin), -end.side * axis * unit) for origin in origins]
    aslant = [way for way in directions(len(space)) if way[end.axis] == end.side and np.count_nonzero(way) > 1]
    ways = [(origin, end.side * axis) for origin in origins] + [(origins[0], way) for way in aslant]
    return [space.clip(origin + way * unit * _FACTORS[:, None]) for origin, way in ways]
