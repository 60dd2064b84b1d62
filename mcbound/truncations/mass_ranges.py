"""The search for a box that holds nearly all the mass of a density, such as a start or an independent proposal."""

import math

from mcbound.enclosure.thresholds import thresholds
from mcbound.errors import InputError
from mcbound.hypotheses.countable.density_sum import share_outside, support_of
from mcbound.hypotheses.countable.recurrent import has_infinite_sum
from mcbound.job import Job
from mcbound.models.countable.region import box_of
from mcbound.models.lattice import Ranges, count_states, whole_ranges
from mcbound.spec.model import Density, Lattice
from mcbound.truncations.attractors import attractors
from mcbound.truncations.windows import margins_around, mode_range, window_around

_NATS = 30.0
_FIRST_MARGIN = 12
_MOST_STATES = 2_000_000


def mass_ranges(density: Density, space: Lattice, job: Job) -> Ranges:
    """Ranges that should hold nearly all of a density's mass. `share_outside` bounds what they leave out."""
    support = support_of(density, space)
    if count_states(support.space) < math.inf:
        return whole_ranges(support.space)
    if has_infinite_sum(density, support.space, support.weights):
        raise InputError(
            f"`{density.formula.text}` has an infinite sum over the states, so it is no distribution; make it decay",
            density.formula.location,
        )
    if not support.weights:
        return _around_peaks(density, space, job)
    modes = [mode_range(axis) for axis in support.weights]
    ranges = [
        window_around(axis, core, margins_around(axis, core, _NATS))
        for axis, core in zip(support.weights, modes, strict=True)
    ]
    while _size(ranges) > _MOST_STATES:
        ranges = [_halved(ends, core[0]) for ends, core in zip(ranges, modes, strict=True)]
    return ranges


def _around_peaks(density: Density, space: Lattice, job: Job) -> Ranges:
    """For a density that has zeros or is no product, widen a box about its peaks until little lies outside."""
    trimmed = support_of(density, space).space
    box, peaks = box_of(trimmed), attractors(trimmed, density, ())
    core = [[*column.tolist(), *thresholds(density.formula.expr, box, k)] for k, column in enumerate(peaks.T)]

    def around(margin: int) -> Ranges:
        ends = zip(core, box.lo, box.hi, strict=True)
        return [(int(max(lo, min(xs) - margin)), int(min(hi, max(xs) + margin))) for xs, lo, hi in ends]

    margin = _FIRST_MARGIN if len(core) <= 3 else 2
    if _size(around(margin)) > _MOST_STATES:
        core = peaks.T.tolist()
    while _size(around(4 * margin)) <= _MOST_STATES:
        if share_outside(density, space, around(margin), job) <= math.exp(-_NATS):
            break
        margin *= 4
    return around(margin)


def _size(ranges: Ranges) -> int:
    return math.prod(last - first + 1 for first, last in ranges)


def _halved(ends: tuple[int, int], centre: int) -> tuple[int, int]:
    return centre - (centre - ends[0]) // 2, centre + (ends[1] - centre) // 2
