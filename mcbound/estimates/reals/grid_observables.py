"""Means, variances and autocorrelation times of observables, on one grid."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from mcbound.errors import InputError
from mcbound.estimates.observables import observe
from mcbound.estimates.reals.moments import log_size
from mcbound.formula.floats import evaluate
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Formula
from mcbound.truncations.reals.grid import RealGrid

_NUDGE = 1e-12
"""Added to the diagonal, relatively, so that rounding cannot make the matrix indefinite."""


def observe_grid(
    grid: RealGrid, finite: FiniteChain | None, observables: Mapping[str, Formula], job: Job
) -> dict[tuple[str, str], float]:
    """Return the figures by kind and name. A mean's error is set against the spread, a mean absolute deviation."""
    root, found, centred, within = np.exp(grid.log_pi / 2), {}, {}, {}
    for name, formula in observables.items():
        origin, samples = _scaled(grid, name, formula)
        mean = root @ (values := samples.mean(axis=0))
        centred[name], within[name] = values - root * mean, samples.var(axis=0)
        found["mean", name], found["spread", name] = origin + mean, root @ np.abs(centred[name])
        found["variance", name] = centred[name] @ centred[name] + within[name].sum()
    centred = {name: f for name, f in centred.items() if 0 < found["variance", name] < math.inf}
    for name, time in (_times(finite, centred, job) if finite else dict.fromkeys(centred, math.nan)).items():
        total = time * (centred[name] @ centred[name])
        if finite and within[name].any():
            # What varies within a cell is forgotten at the next accepted move.
            moving = float(grid.chain.proposal_rate) * (grid.leaving if finite.edges else np.ones(len(grid)))
            total += within[name] @ (2 / np.maximum(moving, 1e-300) - (not finite.continuous_time))
        found["autocorrelation time", name] = total / found["variance", name]
    return {key: float(value) for key, value in found.items()}


def _scaled(grid: RealGrid, name: str, formula: Formula) -> tuple[float, Floats]:
    """One value of the observable, and its samples less that, times the root of each cell's mass.

    So a constant has variance exactly 0, and a value past the floats counts where its mass is small enough.
    """
    points = grid.samples(formula.expr)[:, grid.kept]
    values = _samples(grid, name, formula, points)
    origin = float(values[0, grid.log_pi.argmax()])
    logs = np.log(np.abs(values - origin))
    if np.isinf(values).any():
        logs = np.where(np.isinf(values), evaluate(log_size(formula.expr), grid.chain.space.columns(points)), logs)
    return origin, np.sign(values - origin) * np.exp(logs + grid.log_pi / 2)


def _samples(grid: RealGrid, name: str, formula: Formula, points: Floats) -> Floats:
    """One column a cell."""
    space = grid.chain.space
    values = evaluate(formula.expr, space.columns(points)) + np.zeros(points.shape[:2])
    if (undefined := np.isnan(values).all(axis=0)).any():
        place = space.spell(points[0, undefined][np.argmax(grid.log_pi[undefined])])
        raise InputError(f"the observable {name} is undefined at {place}; give it a value there", formula.location)
    return np.asarray(np.where(np.isnan(values), np.fmax.reduce(values), values))


def _times(finite: FiniteChain, centred: dict[str, Floats], job: Job) -> dict[str, float]:
    """A grid's kernel is dense, so Cholesky is quickest. Slow chains need elimination that never subtracts."""
    times, root = {}, np.exp(finite.log_pi / 2)
    if finite.edges and centred:
        leaving = finite.edges.leaving
        matrix = np.sqrt(finite.edges.rates.toarray())
        matrix *= -matrix.T
        # A leak at the heaviest state pins the solution to 0 there, since the source has mean 0.
        matrix[np.diag_indices_from(matrix)] = leaving * (1 + _NUDGE) + 1e-300
        matrix[root.argmax(), root.argmax()] *= 2
        factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
        for name, f in centred.items():
            source = f / np.linalg.norm(f)
            solution = cho_solve(factor, source, check_finite=False)
            if _NUDGE * (leaving @ solution**2) < 1e-6 * (source @ solution):
                times[name] = 2 * float(source @ solution) - (not finite.continuous_time)
    slow = {name: f / np.linalg.norm(f) / np.maximum(root, 1e-300) for name, f in centred.items() if name not in times}
    rest = observe(finite, slow, job)
    return times | {
        name: math.nan if (time := one.autocorrelation_time) is None else time for name, one in rest.items()
    }
