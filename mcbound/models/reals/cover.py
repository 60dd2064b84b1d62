"""Covers of the whole space: boxes out to a radius, and order arithmetic for the mass beyond it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from mcbound.enclosure.sums import RADIUS
from mcbound.formula.expr import add, call, terms_of, var
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.density import NOTHING, LogDensity
from mcbound.models.reals.product_bound import factors_above
from mcbound.models.reals.space_ends import PolarChart, enclose_far
from mcbound.numerics import interval as iv
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

_SPARE = Fraction(1, 64)


@dataclass(frozen=True, eq=False)
class Cover:
    """Boxes that are claimed to tile the points of the space with r <= radius, in its `PolarChart`."""

    boxes: Boxes
    radius: float

    def tiles(self, space: Space) -> bool:
        """Return whether the claim is true. Every point further out then has r > radius/2, despite rounding."""
        polar = PolarChart(space)
        if not (space.holds(self.boxes) and polar.radii[0] <= self.radius < 1e300):
            return False
        return self.boxes.same_region(polar.shell(0.0, self.radius))


def log_mass_beyond(density: LogDensity, radius: float) -> float:
    """Return an upper bound on the log of the mass where r >= radius/2; inf if there is none."""
    if not density.space.unbounded.any():
        return -math.inf
    bounds = _log_masses_beyond(density)[PolarChart(density.space).radii <= radius]
    return float(np.fmin(bounds[-1], math.inf)) if len(bounds) else math.inf


def log_total_mass(density: LogDensity, cover: Cover) -> Interval:
    """Enclose the log of a density's integral. It says nothing if the cover is false."""
    if not cover.tiles(density.space):
        return Interval(-math.inf, math.inf)
    inner, beyond = density.on(cover.boxes).total, log_mass_beyond(density, cover.radius)
    return inner if beyond == -math.inf else iv.log_add_exp(inner, Interval(-math.inf, beyond))


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def _log_masses_beyond(density: LogDensity) -> Floats:
    """The bound for each of the chart's radii; NaN where the density may be undefined.

    With k unbounded axes the volume element is r^(k-1) dr dw. So if h r^(k + spare) <= C from r = R on, the mass there
    is at most C R^-spare / spare times the measure of the directions.
    """
    space, polar = density.space, PolarChart(density.space)
    weight = (int(space.unbounded.sum()) + _SPARE) * call("log", var(RADIUS))
    joint = add(*(term for term in terms_of(density.log) if len(term.variables) > 1))
    priors = add(*(term for term in terms_of(density.log) if len(term.variables) <= 1))
    near = polar.radii[:, None] / 2
    directions, worst = polar.directions(16), np.full(len(near), -math.inf)
    # The factor covers the rounding of this short sum many times over.
    measure = Interval(np.where(directions.widths > 0, directions.widths, 1.0).prod(axis=1).sum() * 1.01)
    for last in (False, False, True):
        far = partial(enclose_far, radius=near, others=space.ranges(directions.lo, directions.hi))
        found = far(polar.chart(density.log) + weight).hi
        if joint.variables and not (found < math.inf).all():
            # A likelihood whose leading order may vanish would hide the priors.
            found = np.fmin(found, (far(polar.chart(joint)) + far(polar.chart(priors) + weight)).hi)
        found = np.where(far(polar.chart(density.support)).hi == 0, -math.inf, found)
        again = ~(found[-1] < math.inf) & (len(space) > 1) & (not last)
        worst = np.maximum(worst, found[:, ~again].max(axis=1, initial=-math.inf))
        if not again.any():
            break
        directions = directions[again].split(8)[0]
    spare = Interval.of(_SPARE)
    bounds = np.asarray((worst - spare * Interval(near[:, 0]).log() + (measure / spare).log()).hi)
    for flat in (False, True):
        if len(space) == 1 or bounds[-1] < math.inf or not (factors := factors_above(density, flat)):
            break
        # Where r is large, so is one of the coordinates.
        totals = [Interval(_log_mass_at_most(factor)) for factor in factors]
        for k, radius in enumerate(polar.radii):
            tails = [Interval(max(log_mass_beyond(factor, radius), NOTHING)) for factor in factors]
            bounds[k] = iv.log_add_exp(tails[0] + totals[1], tails[1] + totals[0]).hi
    return bounds


def _log_mass_at_most(density: LogDensity) -> float:
    """A rough bound on a line, from cells that grow with their distance from the origin."""
    polar = PolarChart(density.space)
    whole, marks = polar.shell(0.0, polar.radii[3]).hull(), 2.0 ** np.arange(-20, 400, 0.125)
    edges = np.unique(np.clip(polar.origin + np.append(-marks, marks), whole.lo[0], whole.hi[0]))
    cover = Cover(Boxes.grid([edges]), polar.radii[3])
    return float(log_total_mass(density, cover).hi) if density.on(cover.boxes).defined.all() else math.inf
