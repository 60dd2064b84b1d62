"""Means, variances and autocorrelation times of observables, on one grid."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mcbound.chains.finite import FiniteChain
from mcbound.chains.reals.grid import Grid
from mcbound.errors import InputError
from mcbound.formula.floats import evaluate
from mcbound.job import Job
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Formula
from mcbound.truth.observe import observe

_NUDGE = 1e-12
"""Added to the diagonal, relatively, so that rounding cannot make the matrix indefinite."""


def observe_grid(
    grid: Grid, finite: FiniteChain | None, observables: Mapping[str, Formula], job: Job
) -> dict[tuple[str, str], float]:
    """By figure and name. The spread, a mean absolute deviation, is what a mean's error is set against."""
    pi, found, centred, within = np.exp(grid.log_pi), {}, {}, {}
    for name, formula in observables.items():
        samples = _samples(grid, name, formula)
        # Measured from one of its values, a constant function has variance exactly 0.
        origin = samples[0, pi.argmax()]
        mean = pi @ (values := (samples - origin).mean(axis=0))
        centred[name], within[name] = values - mean, pi * (samples - origin).var(axis=0)
        found["mean", name], found["spread", name] = origin + mean, pi @ np.abs(centred[name])
        found["variance", name] = pi @ centred[name] ** 2 + within[name].sum()
    centred = {name: f for name, f in centred.items() if 0 < found["variance", name] < math.inf}
    for name, time in (_times(finite, centred, job) if finite else dict.fromkeys(centred, math.nan)).items():
        total = time * (pi @ centred[name] ** 2)
        if finite and within[name].any():
            # What varies within a cell is forgotten at the next accepted move.
            moving = float(grid.chain.pace) * (grid.leaving if finite.edges else np.ones(len(grid)))
            total += within[name] @ (2 / np.maximum(moving, 1e-300) - (not finite.continuous_time))
        found["autocorrelation time", name] = total / found["variance", name]
    return {key: float(value) for key, value in found.items()}


def _samples(grid: Grid, name: str, formula: Formula) -> Floats:
    """One column a cell."""
    space, points = grid.chain.space, grid.samples(formula.expr)[:, grid.kept]
    values = evaluate(formula.expr, space.columns(points)) + np.zeros(points.shape[:2])
    if (undefined := np.isnan(values).all(axis=0)).any():
        place = space.spell(points[0, undefined][np.argmax(grid.log_pi[undefined])])
        raise InputError(f"the observable {name} is undefined at {place}; give it a value there", formula.location)
    return np.asarray(np.where(np.isnan(values), np.fmax.reduce(values), values))


def _times(finite: FiniteChain, centred: dict[str, Floats], job: Job) -> dict[str, float]:
    """A grid's kernel is dense, so Cholesky is quickest. Slow chains need elimination that never subtracts."""
    times = {}
    if finite.edges and centred:
        root, leaving = np.exp(finite.log_pi / 2), finite.edges.leaving
        matrix = np.sqrt(finite.edges.rates.toarray())
        matrix *= -matrix.T
        # A leak at the heaviest state pins the solution to 0 there, since the source has mean 0.
        matrix[np.diag_indices_from(matrix)] = leaving * (1 + _NUDGE) + 1e-300
        matrix[root.argmax(), root.argmax()] *= 2
        factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
        for name, f in centred.items():
            source = root * f / np.linalg.norm(root * f)
            solution = cho_solve(factor, source, check_finite=False)
            if _NUDGE * (leaving @ solution**2) < 1e-6 * (source @ solution):
                times[name] = 2 * float(source @ solution) - (not finite.continuous_time)
    rest = observe(finite, {name: f for name, f in centred.items() if name not in times}, job)
    return times | {
        name: math.nan if (time := one.autocorrelation_time) is None else time for name, one in rest.items()
    }
