"""The slowest eigenvalues of a chain that need not be reversible.

They can be ill-conditioned even in the basis that pi makes orthonormal. So each is computed twice, with
different rounding, and kept only if the two runs agree.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigvals
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

from mcbound.estimates.generator import Generator, affords_extra, listed, poisson_terms
from mcbound.estimates.inverse import inverse_by_elimination, inverse_by_factors
from mcbound.estimates.norm import Modulus
from mcbound.estimates.slowest import CLEAR
from mcbound.job import Job
from mcbound.models.elimination import eliminate
from mcbound.models.elimination_order import ordering_of
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.budget import allowance, fits, step_seconds
from mcbound.numerics.lanczos import Apply
from mcbound.numerics.ordering import GTH, INSTANT, LU

Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]

LEADING = 5
_AGREEMENT = 1e-6
_BASIS = 40
_SHARE = 1 / 6


def decay(values: Any, continuous_time: bool) -> Floats:
    """For eigenvalues m of L: -Re m in continuous time, and otherwise 1 - |1 + m|."""
    if continuous_time:
        return np.asarray(-values.real)
    return np.asarray(-(2 * values.real + np.abs(values) ** 2) / (1 + np.abs(1 + values)))


def true_slem(
    chain: FiniteChain, generator: Generator, gap: float | None, job: Job, hint: complex | None = None
) -> tuple[Modulus, list[complex] | None]:
    """The second largest modulus, and the leading eigenvalues. `hint` is the first of a smaller truncation's."""
    job.stage("the eigenvalues")
    continuous, unit = chain.continuous_time, generator.unit
    dense = 1.2e-9 * chain.size**3 + chain.size * generator.step_seconds * (generator.matrix is None)
    runs = None
    if hint is not None and dense > INSTANT:
        runs = _nearest_zero(chain, generator, abs(hint - (not continuous)), job)
    if runs is None and dense > 1 and gap:
        runs = _by_arnoldi(generator, continuous, gap, job)
    whole = runs is None
    if runs is None:
        if not affords_extra(job, "the eigenvalue modulus", dense, _SHARE):
            return Modulus(), None
        runs = _by_schur(generator)
    first, second = (run[np.lexsort((-run.imag, decay(run, continuous)))] for run in runs)
    rate, other = (float(decay(run[0], continuous)) for run in (first, second))
    # Arnoldi's two runs may find a repeated eigenvalue a different number of times: so only the first counts.
    values = first[: LEADING if whole else 1]
    moved = np.abs(values[:, None] - second).min(axis=1) + 4 * EPS * unit
    steady = moved <= _AGREEMENT * (np.abs(values) if continuous else min(unit, 1.0))
    leading = [complex(value) for value in values[np.cumprod(steady) > 0] + (not continuous)] or None
    error = abs(rate - other) + 4 * EPS * unit
    if rate > CLEAR * unit and error <= _AGREEMENT * rate:
        return Modulus.of(rate, continuous), leading
    unresolved = first[decay(first, continuous) <= CLEAR * unit]
    if len(unresolved) and np.abs(unresolved).max() < 100 * CLEAR * unit:
        small = _smallest(chain, job)
        if small is not None:
            small = small[np.lexsort((-small.imag, decay(small, continuous)))]
            leading = leading or [complex(small[0]) + (not continuous)]
            return Modulus.of(float(decay(small[0], continuous)), continuous), leading
    if len(unresolved):
        job.note("The relaxation time is not given: an eigenvalue is too near modulus 1 to resolve.")
        return Modulus(1 - max(rate, 0.0) if error < 1e-9 and rate < 1e-6 else None), leading
    job.note("The eigenvalue modulus is not given: it is ill-conditioned, so rounding alone would move it.")
    return Modulus(), None


def _by_schur(generator: Generator) -> list[Complexes]:
    # The eigenvalue 0 goes to -4, outside the disc that holds the others, where it is easy to drop.
    matrix = generator.dense() - 4 * np.outer(generator.root, generator.root)
    noise = 2 * EPS * np.random.default_rng(0).standard_normal(matrix.shape)
    runs = [eigvals(matrix), eigvals(matrix + noise)]
    return [generator.unit * np.delete(run, np.argmin(run.real)) for run in runs]


def _dominant(apply: Apply, size: int, products: float) -> list[tuple[Complexes, Complexes]] | None:
    """A few eigenvalues of largest modulus, and their vectors: two runs of ARPACK, from different starts."""
    if size <= _BASIS:
        values, vectors = np.linalg.eig(np.column_stack([apply(column) for column in np.eye(size)]))
        return [(values.astype(complex), vectors.astype(complex))] * 2
    operator = LinearOperator((size, size), apply, dtype=np.float64)
    options: dict[str, Any] = {"ncv": _BASIS, "maxiter": max(1, int(products / 2 / _BASIS)), "tol": 1e-11}
    try:
        return [eigs(operator, 3, v0=v, **options) for v in np.random.default_rng(0).standard_normal((2, size))]
    except ArpackError:
        return None


def _by_arnoldi(generator: Generator, continuous_time: bool, gap: float, job: Job) -> list[Complexes] | None:
    """On many steps at once, which spreads the moduli apart. Rare steps are as good as continuous time."""
    root, size, unit = generator.root, generator.size, generator.unit
    flowing = continuous_time or unit < 1e-7
    steps = int(min((unit if flowing else 1.0) / gap, 100)) | 1
    seconds = (poisson_terms(steps) if flowing else steps) * generator.step_seconds + 1e-9 * _BASIS * size
    products = _SHARE * allowance(job) / seconds
    if products < 4 * _BASIS or not fits(job, 0.0, 2e-8 * _BASIS * size):
        return None

    def advance(vector: Floats) -> Floats:
        vector = vector - (root @ vector) * root
        if flowing:
            return generator.exponential(vector, steps)
        for _ in range(steps):
            vector = vector + unit * generator.forward(vector)
        return vector

    runs = []
    for powers, vectors in _dominant(advance, size, products) or []:
        values = np.array([v.conj() @ (generator.forward(v.real) + 1j * generator.forward(v.imag)) for v in vectors.T])
        implied = np.exp(steps * values) if flowing else (1 + unit * values) ** steps
        # Eigenvalues with equal powers mix their vectors. The largest must not be one of those.
        sound = np.abs(implied - powers) < 1e-7 * np.abs(powers)
        if not sound[np.argmax(np.abs(powers))]:
            return None
        runs.append(unit * values[sound])
    return runs or None


def _nearest_zero(chain: FiniteChain, generator: Generator, reach: float, job: Job) -> list[Complexes] | None:
    """The eigenvalues of L nearest 0, from its inverse. None unless they take in all those within `reach` of it."""
    if chain.edges is None:
        return None
    ordering = ordering_of(chain.edges)
    if not fits(job, *ordering.cost(LU, job)) or (solve := inverse_by_factors(generator, ordering)) is None:
        return None
    products = min(allowance(job) / step_seconds(chain.size, 4 * ordering.entries), 20 * _BASIS)
    runs = [-generator.unit / values for values, _ in _dominant(solve, chain.size, products) or []]
    return runs if runs and all(np.abs(run).max() > 1.1 * reach for run in runs) else None


def _smallest(chain: FiniteChain, job: Job) -> Complexes | None:
    """The eigenvalues of L nearest 0, to relative accuracy, from its inverse."""
    whole = listed(chain, job)
    if whole is None or whole.edges is None:
        return None
    ordering = ordering_of(whole.edges, int(np.argmax(chain.log_pi)))
    if not fits(job, *ordering.cost(GTH, job)):
        return None
    inverse, log_scale = inverse_by_elimination(eliminate(whole.edges, ordering.order), chain.log_pi)
    runs = _dominant(inverse, chain.size, min(allowance(job) / ordering.solve_seconds, 2000))
    if runs is None or abs(log_scale) > 700:
        return None
    (first, _), (second, _) = runs
    top = np.abs(first).max()
    if abs(top - np.abs(second).max()) > _AGREEMENT * top:
        return None
    return np.asarray(-math.exp(-log_scale) / first[np.abs(first) > 1e-6 * top])
