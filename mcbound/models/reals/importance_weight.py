"""An independence sampler's importance weight, target/proposal, with neither normalised."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import meet
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.space_ends import PolarChart, enclose_far, plain
from mcbound.spec.model import Density, Formula


@lru_cache(maxsize=4)
def importance_weight(target: LogDensity, proposal: LogDensity) -> LogDensity:
    """Return the weight, in several forms, of which some stay finite where both densities vanish.

    So a high value counts only where the target is shown to be positive.
    """
    # Where `where` fails the target is 0, so the proposal needs no regard to it.
    h, g = target, replace(proposal, where=None)
    short = plain(h.bare) - plain(g.log)
    log = meet(h.log - g.log, short, cancel(short) if h.size < 300 else short)
    return LogDensity(h.space, Density(Formula(log, ""), True), "target/proposal", Formula(h.support, ""))


@lru_cache(maxsize=16)
def log_weight_beyond(weight: LogDensity, radius: float) -> float:
    """Return an upper bound on the log weight where r >= radius/2."""
    space, polar = weight.space, PolarChart(weight.space)
    if not space.unbounded.any():
        return -math.inf
    directions = polar.directions(256)
    found = enclose_far(polar.chart(weight.log), radius / 2, space.ranges(directions.lo, directions.hi))
    return float(np.fmin(found.hi, math.inf).max())
