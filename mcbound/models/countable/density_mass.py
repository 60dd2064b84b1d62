"""A density on an infinite lattice, such as a start or an independent proposal: a window that holds its mass."""

import math
from dataclasses import dataclass, replace

from mcbound.enclosure.infimum import infimum, supremum
from mcbound.enclosure.rays import bounded, ray
from mcbound.enclosure.regions import Box, on_box
from mcbound.enclosure.series import FAR_STARTS
from mcbound.enclosure.thresholds import thresholds
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel, cancel_keeping_domain
from mcbound.formula.expr import ONE, ZERO, Expr, add, call, choose, meet, substitute, terms_of, var
from mcbound.formula.logarithms import add_keeping_domain, first_forms, log_density, separate
from mcbound.hypotheses.countable.valid import strictly_positive, valid_density
from mcbound.job import Job
from mcbound.models.countable.axis_weights import AxisWeights, DensityWeights
from mcbound.models.countable.region import box_of, constraints, is_box, origin_of, trimmed
from mcbound.models.lattice import Ranges, make_grid
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Lattice
from mcbound.truncations.attractors import attractors

_NATS = 30.0
_FIRST_MARGIN = 12
_NOTHING = 10**9
"""Logarithms are raised to minus this, so that a zero is a finite number."""
_MOST_STATES = 2_000_000


@dataclass(frozen=True)
class MassRanges:
    ranges: Ranges
    outside: float
    """A proved bound on the mass outside the ranges, over the mass inside; inf if there is none."""


def profiles_of(density: Density, space: Lattice) -> list[AxisWeights]:
    """One for each axis, if the density is a product of positive factors."""
    box = box_of(space)
    if not is_box(space) or not strictly_positive(density, ONE, box).holds:
        return []
    if len(box.names) == 1:
        return [DensityWeights(density, box)]
    parts = separate(on_box(density.formula.expr, box), density.is_log)
    found: list[AxisWeights] = []
    for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True) if parts is not None else ():
        factor = Density(replace(density.formula, expr=(parts or {}).get(name, ZERO)), True)
        found.append(DensityWeights(factor, Box([name], [lo], [hi])))
        if not strictly_positive(factor, ONE, found[-1].box).holds:
            return []
    return found


def outside(profiles: list[AxisWeights], ranges: Ranges) -> float:
    """For a product of profiles, the mass outside the ranges over the mass inside."""
    whole = Interval(1.0)
    for profile, ends in zip(profiles, ranges, strict=True):
        whole = whole * (1 + Interval(0.0, profile.outside(*ends)))
    return float((whole - 1).hi) if profiles and whole.defined else math.inf


def summable(profiles: list[AxisWeights]) -> bool | None:
    verdicts = {side.upper_tail_converges for profile in profiles for side in (profile, profile.mirrored)}
    return False if False in verdicts else None if None in verdicts or not profiles else True


def diverges_on_an_axis(density: Density, space: Lattice) -> bool:
    """Whether the density has an infinite sum even along one line through the origin's nearest state."""
    for axis in space.axes if is_box(space) else ():
        others = {name: value for name, value in origin_of(space).items() if name != axis.name}
        line = replace(density, formula=replace(density.formula, expr=substitute(density.formula.expr, others)))
        if summable(profiles_of(line, Lattice((axis,)))) is False:
            return True
    return False


def mass_ranges(density: Density, space: Lattice, job: Job) -> MassRanges:
    """Ranges that hold nearly all of a density's mass, with what they leave out."""
    valid = valid_density(density, space)[0]
    space = trimmed(space, density)
    if all(math.isfinite(axis.high - axis.low) for axis in space.axes):
        ranges = [(int(axis.low), int(axis.high)) for axis in space.axes]
        return MassRanges(ranges, 0.0 if valid.holds else math.inf)
    profiles = profiles_of(density, space)
    if summable(profiles) is False or (not profiles and diverges_on_an_axis(density, space)):
        raise InputError(
            f"`{density.formula.text}` has an infinite sum over the states, so it is no distribution; make it decay",
            density.formula.location,
        )
    if profiles:
        ranges = [profile.window(profile.modes, profile.margins(profile.modes, _NATS)) for profile in profiles]
        while _size(ranges) > _MOST_STATES:
            ranges = [_halved(ends, profile.modes[0]) for ends, profile in zip(ranges, profiles, strict=True)]
        return MassRanges(ranges, outside(profiles, ranges))
    return _by_doubling(density, space, job)


def _by_doubling(density: Density, space: Lattice, job: Job) -> MassRanges:
    """For a density that has zeros or is no product: widen a box about its peaks until little lies outside."""
    box, peaks = box_of(space), attractors(space, density, ())
    core = [[*column.tolist(), *thresholds(density.formula.expr, box, k)] for k, column in enumerate(peaks.T)]

    def around(centres: list[list[int]], margin: int) -> Ranges:
        ends = zip(centres, box.lo, box.hi, strict=True)
        return [(int(max(lo, min(xs) - margin)), int(min(hi, max(xs) + margin))) for xs, lo, hi in ends]

    margin = _FIRST_MARGIN if len(core) <= 3 else 2
    core = core if _size(around(core, margin)) <= _MOST_STATES else peaks.T.tolist()
    found = MassRanges(around(core, margin), math.inf)
    while found.outside > math.exp(-_NATS) and _size(ranges := around(core, margin)) <= _MOST_STATES:
        share = (_log_sum_outside(density, space, ranges) - _log_sum_on(density, space, ranges, job)).exp()
        found, margin = MassRanges(ranges, float(share.hi) if share.defined else math.inf), 4 * margin
    return found


def _size(ranges: Ranges) -> int:
    return math.prod(last - first + 1 for first, last in ranges)


def _log_sum_on(density: Density, space: Lattice, ranges: Ranges, job: Job) -> Interval:
    """The log of the sum over these ranges; undefined if the sum is 0."""
    logs = make_grid(space, ranges, job).sites.logs(density)
    return logs.total() if logs.values.max() > -math.inf else Interval(math.nan)


def _log_sum_outside(density: Density, space: Lattice, ranges: Ranges) -> Interval:
    """An upper bound on the log of the sum outside the ranges.

    If f(x) prod (1 + |x_k|)^2 <= M there, the sum is at most M (pi^2/3 - 1)^d, where d counts the coordinates.
    """
    box = box_of(space)
    log_f = log_density(density.formula.expr, density.is_log)
    weights = [2 * call("log", 1 + call("abs", var(name))) for name in box.names]
    parts: dict[frozenset[str], list[Expr]] = {}
    for term in (*terms_of(log_f.args[0] if log_f.op == "meet" else log_f), *weights):
        parts.setdefault(term.variables, []).append(term)

    def at_most(e: Expr, region: Box) -> Interval:
        raised = on_box(call("max", e, -_NOTHING), region)
        return Interval(-math.inf, supremum(raised, region, rel=0.2, slack=1.0, boxes=1000))

    greatest = -math.inf
    for k, (first, last) in enumerate(ranges):
        for lo, hi in ((box.lo[k], first - 1), (last + 1, box.hi[k])):
            if lo <= hi:
                beyond = Box(box.names, [*box.lo[:k], lo, *box.lo[k + 1 :]], [*box.hi[:k], hi, *box.hi[k + 1 :]])
                # Terms in different coordinates are far easier to bound apart.
                found = sum((at_most(add_keeping_domain(*terms), beyond) for terms in parts.values()), Interval(0.0))
                if not found.hi < math.inf:
                    found = at_most(choose(constraints(space), add(log_f, *weights), -_NOTHING), beyond)
                greatest = max(greatest, float(found.hi) if found.defined else math.inf)
    return Interval(-math.inf, greatest) + len(ranges) * Interval(2.3).log()


def _halved(ends: tuple[int, int], centre: int) -> tuple[int, int]:
    return centre - (centre - ends[0]) // 2, centre + (ends[1] - centre) // 2


def log_total(density: Density, space: Lattice, job: Job) -> Interval:
    """An enclosure of the log of a density's sum. Its upper end is inf where the sum could not be bounded."""
    spread = mass_ranges(density, space, job)
    return _log_sum_on(density, space, spread.ranges, job) + Interval(0.0, spread.outside).log1p()


def least_log_ratio(
    proposal: Density, target: Density, space: Lattice, log_proposals: Interval, job: Job
) -> tuple[Interval, Ranges | None]:
    """The log of inf proposal/pi, and the state at which the least value was seen.

    pi is the target normalised. Both densities are positive on the whole box.
    """
    box = box_of(space)
    q, f = (on_box(density.formula.expr, box) for density in (proposal, target))
    q, f = (log_density(e, d.is_log, True) for e, d in ((q, proposal), (f, target)))
    plain = first_forms(q - f)
    ratio = meet(q - f, cancel_keeping_domain(plain), call("given", plain, call("ln", cancel(call("exp", plain)))))
    for name, end in zip([*box.names] * 2, (*box.lo, *box.hi), strict=True):
        along = substitute(ratio, origin_of(space) | {name: var(name) * (1 if end > 0 else -1)})
        if math.isinf(end) and bounded(along + call("log", var(name)) / 1000, ray(name, FAR_STARTS[1])):
            return Interval(-math.inf), None
    found = infimum(ratio, box, rel=0.0, slack=1e-4)
    place = [(int(x), int(x)) for x in found.point.values()] if found.point else None
    return Interval(found.lower, found.upper) + log_total(target, space, job) - log_proposals, place
