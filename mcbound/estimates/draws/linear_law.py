"""The stationary law of a linear chain, in floats."""

from dataclasses import dataclass

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval_matrices import flushed


@dataclass(frozen=True, eq=False)
class LinearLaw:
    """The law N(centre, root root'), and the step as a matrix on the states that it whitens."""

    centre: Floats
    root: Floats
    step: Floats
    rounding: float
    """About their relative error."""


def spectral_radius(chain: LinearChain) -> Estimate:
    """Return the largest modulus of an eigenvalue of B.

    Rounding moves an eigenvalue that is repeated p times by about its own p-th root, so the error is found by trial.
    """
    matrix = flushed(chain.matrix.mid)
    shaken = matrix * (1 + 1000 * EPS * np.random.default_rng(0).uniform(-1, 1, matrix.shape))
    radius, other = (float(np.abs(np.linalg.eigvals(x)).max()) for x in (matrix, shaken))
    return Estimate(radius, abs(other - radius))


def _stationary_root(matrix: Floats, covariance: Floats) -> tuple[Floats, Floats, Floats, float] | None:
    """A root of the stationary covariance, its inverse, the sds, and the condition number of the correlations."""
    power = matrix
    # Doubling sums only positive terms, so it keeps its digits in any units.
    for _ in range(60):
        covariance, power = covariance + power @ covariance @ power.T, flushed(power @ power)
        if not power.any():
            break
    scales = np.sqrt(np.diag(covariance))
    if not np.all((scales > 1e-60) & (scales < 1e100)):
        return None
    values, vectors = np.linalg.eigh(covariance / scales / scales[:, None])
    if values[0] < 1e-13 * values[-1]:
        return None
    root, back = scales[:, None] * vectors * np.sqrt(values), (vectors / np.sqrt(values)).T / scales
    return root, back, scales, float(values[-1] / values[0])


@np.errstate(over="ignore", invalid="ignore")
def linear_law(chain: LinearChain, radius: float) -> LinearLaw | None:
    """Return the law of a chain with this spectral radius, which is below 1, or None if the law has no density."""
    matrix, covariance = flushed(chain.matrix.mid), flushed(chain.covariance.mid)
    if (found := _stationary_root(matrix, covariance)) is None:
        return None
    root, back, scales, condition = found
    rounding = 4 * len(scales) * EPS * (condition + 1 / (1 - radius))
    step = flushed(back @ matrix @ root)
    if condition > 100:
        # Squaring a matrix that is far from normal loses digits. Squaring the whitened one does not.
        if (found := _stationary_root(step, back @ covariance @ back.T)) is None:
            return None
        root, step = root @ found[0], flushed(found[1] @ step @ found[0])
    balanced = matrix * scales / scales[:, None]
    centre = scales * np.linalg.solve(np.eye(len(scales)) - balanced, chain.offset.mid / scales)
    return LinearLaw(centre, root, step, float(rounding))
