"""The stationary law of a linear chain, in floats."""

from dataclasses import dataclass

import numpy as np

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


def spectral_radius(chain: LinearChain) -> float:
    """Return the largest modulus of an eigenvalue of B."""
    return float(np.abs(np.linalg.eigvals(flushed(chain.matrix.mid))).max())


def linear_law(chain: LinearChain, radius: float) -> LinearLaw | None:
    """Return the law of a chain with this spectral radius, which is below 1, or None if the law has no density."""
    matrix, covariance = flushed(chain.matrix.mid), flushed(chain.covariance.mid)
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
    balanced = matrix * scales / scales[:, None]
    centre = scales * np.linalg.solve(np.eye(len(scales)) - balanced, chain.offset.mid / scales)
    rounding = 4 * len(scales) * EPS * (values[-1] / values[0] + 1 / (1 - radius))
    return LinearLaw(centre, root, flushed(back @ matrix @ root), float(rounding))
