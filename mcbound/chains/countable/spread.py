"""A density on an infinite lattice, such as a start or an independent proposal: a window that holds its mass."""

import math
from dataclasses import dataclass, replace

from mcbound.chains.countable.attractors import attractors
from mcbound.chains.countable.profile import DensityProfile, Profile
from mcbound.chains.countable.region import box_of, is_box, origin_of, trimmed
from mcbound.chains.countable.validity import strictly_positive, valid_density
from mcbound.chains.grid import Ranges, make_grid
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import first_forms, given_cancelled, log_density, separate
from mcbound.formula.expr import ONE, ZERO, call, meet, substitute, var
from mcbound.formula.unbounded.extent import thresholds
from mcbound.formula.unbounded.rays import bounded, ray
from mcbound.formula.unbounded.regions import Box, infimum, on_box
from mcbound.formula.unbounded.series import FAR_STARTS
from mcbound.job import Job
from mcbound.numerics.interval import Interval
from mcbound.spec.model import Density, Lattice

_NATS = 30.0
_GUESS = 48
_MOST_STATES = 2_000_000


@dataclass(frozen=True)
class Spread:
    ranges: Ranges
    outside: float
    """A proved bound on the mass outside the ranges, over the mass inside; inf if there is none."""
    missed: float
    """An estimate of the same."""


def profiles_of(density: Density, space: Lattice) -> list[Profile]:
    """One for each axis, if the density is a product of positive factors."""
    box = box_of(space)
    if not is_box(space) or not strictly_positive(density, ONE, box).holds:
        return []
    if len(box.names) == 1:
        return [DensityProfile(density, box)]
    parts = separate(on_box(density.formula.expr, box), density.is_log)
    found: list[Profile] = []
    for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True) if parts is not None else ():
        factor = Density(replace(density.formula, expr=(parts or {}).get(name, ZERO)), True)
        found.append(DensityProfile(factor, Box([name], [lo], [hi])))
        if not strictly_positive(factor, ONE, found[-1].box).holds:
            return []
    return found


def outside(profiles: list[Profile], ranges: Ranges) -> float:
    """For a product of profiles, the mass outside the ranges over the mass inside."""
    whole = Interval(1.0)
    for profile, ends in zip(profiles, ranges, strict=True):
        whole = whole * (1 + Interval(0.0, profile.outside(*ends)))
    return float((whole - 1).hi) if profiles and whole.defined else math.inf


def summable(profiles: list[Profile]) -> bool | None:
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


def spread_of(density: Density, space: Lattice) -> Spread:
    valid = valid_density(density, space)[0]
    space = trimmed(space, density)
    if all(math.isfinite(axis.high - axis.low) for axis in space.axes):
        ranges = [(int(axis.low), int(axis.high)) for axis in space.axes]
        return Spread(ranges, 0.0 if valid.holds else math.inf, 0.0)
    profiles = profiles_of(density, space)
    if summable(profiles) is False or (not profiles and diverges_on_an_axis(density, space)):
        raise InputError(
            f"`{density.formula.text}` has an infinite sum over the states, so it is no distribution; make it decay",
            density.formula.location,
        )
    if profiles:
        ranges = [profile.window(profile.modes, profile.margins(profile.modes, _NATS)) for profile in profiles]
        while math.prod(last - first + 1 for first, last in ranges) > _MOST_STATES:
            ranges = [_halved(ends, profile.modes[0]) for ends, profile in zip(ranges, profiles, strict=True)]
        return Spread(ranges, beyond := outside(profiles, ranges), beyond)
    peaks = attractors(space, density, ())
    ranges = [
        (int(max(axis.low, column.min() - _GUESS)), int(min(axis.high, column.max() + _GUESS)))
        for axis, column in zip(space.axes, peaks.T, strict=True)
    ]
    beyond_guess = (
        not first <= x <= last
        for k, (first, last) in enumerate(ranges)
        for x in thresholds(density.formula.expr, box_of(space), k)
    )
    return Spread(ranges, math.inf, math.inf if len(ranges) == 1 or any(beyond_guess) else 0.0)


def _halved(ends: tuple[int, int], centre: int) -> tuple[int, int]:
    return centre - (centre - ends[0]) // 2, centre + (ends[1] - centre) // 2


def log_total(density: Density, space: Lattice, job: Job) -> tuple[Interval, bool]:
    """The log of a density's sum, and whether the enclosure is proved."""
    spread = spread_of(density, space)
    logs = make_grid(space, spread.ranges, job).sites.logs(density)
    inside = logs.total()
    proved = spread.outside < math.inf
    return inside + Interval(0.0, spread.outside if proved else 0.0).log1p(), proved


def least_log_ratio(proposal: Density, target: Density, space: Lattice, log_proposals: Interval, job: Job) -> Interval:
    """The log of inf proposal/pi, where pi is the target normalised. Both are positive on the whole box."""
    box = box_of(space)
    q, f = (on_box(density.formula.expr, box) for density in (proposal, target))
    q, f = (log_density(e, d.is_log, True) for e, d in ((q, proposal), (f, target)))
    plain = first_forms(q - f)
    ratio = meet(q - f, given_cancelled(plain), call("given", plain, call("ln", cancel(call("exp", plain)))))
    for name, end in zip([*box.names] * 2, (*box.lo, *box.hi), strict=True):
        along = substitute(ratio, origin_of(space) | {name: var(name) * (1 if end > 0 else -1)})
        if math.isinf(end) and bounded(along + call("log", var(name)) / 1000, ray(name, FAR_STARTS[1])):
            return Interval(-math.inf)
    found = infimum(ratio, box, rel=0.0, slack=1e-4)
    total, proved = log_total(target, space, job)
    return Interval(found.lower, found.upper) + (total if proved else Interval(total.lo, math.inf)) - log_proposals
