"""Densities and proposals at points, in floats. No theorem uses these."""

import math

import numpy as np

from mcbound.formula.floats import evaluate
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.proposals import Steps
from mcbound.numerics.arrays import Floats


def log_at(density: LogDensity, points: Floats) -> Floats:
    """Return the log density, for points along the last axis; -inf outside the space."""
    space = density.space
    inside = ((points >= space.low.lo) & (points <= space.high.hi)).all(axis=-1)
    logs = evaluate(density.regression.rest, space.columns(points))
    if density.regression.terms:
        logs = logs + density.regression.at(points)
    return np.where(inside & (logs < math.inf), logs, -math.inf)


def mean_at(steps: Steps, points: Floats) -> Floats:
    """Return the mean of the proposal from each point."""
    if not steps.means:
        return points
    columns = steps.space.columns(points)
    return np.stack([evaluate(mean.expr, columns) + np.zeros(points.shape[:-1]) for mean in steps.means], axis=-1)
