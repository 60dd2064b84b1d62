"""The true distances of a linear chain from a point, whose law is normal at every step.

For densities p and q, let M(a) be the integral of p^a q^(1 - a). Fourier's inversion of min(1, p/q) gives
TV = the integral over t > 0 of (1 - Re M(1/2 + it)) / (pi (1/4 + t^2)), and M is a product over the principal axes.
"""

from fractions import Fraction
from functools import cache

import numpy as np
from scipy.special import expm1, log1p

from mcbound.estimates.crossing_range import crossing_range
from mcbound.estimates.estimate import Estimate
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval_matrices import flushed

_NODES = 3000
_FAINT = 1e-100


def normal_total_variation(shifts: Floats, losses: Floats) -> Estimate:
    """Return the distance between N(shifts, diag(1 - losses)) and N(0, I)."""
    if losses.max() > 1 - 1e-14 or np.abs(shifts).max() > 100:
        return Estimate(1.0, 1e-6)
    scale = np.sqrt(shifts @ shifts + losses @ losses)
    if scale < _FAINT:
        return Estimate(0.0, _FAINT)
    logs = np.linspace(-20, 14 - min(0.0, float(np.log(scale))), 2 * _NODES)
    t, matter = np.exp(logs), losses > 1e-7 * scale
    b, s = 0.5 - 1j * t[:, None], losses[matter]
    narrowing = (b * np.log1p(-s) - log1p(-b * s)).sum(axis=1)
    moving = (shifts[matter] ** 2 / (1 - b * s)).sum(axis=1) + shifts[~matter] @ shifts[~matter]
    terms = -expm1((narrowing - (0.25 + t**2) * moving) / 2).real * t / (np.pi * (0.25 + t**2)) * (logs[1] - logs[0])
    # Where M still oscillates the nodes sample it as if at random, and interleaved sets of them show by how much.
    value, doubt = float(terms.sum()), np.ptp([4 * terms[k::4].sum() for k in range(4)])
    return Estimate(min(value, 1.0), float(doubt + 1e-5 * value))


class LinearDistances:
    """The distances of the chain z <- Wz + noise whose stationary law is N(0, I)."""

    def __init__(self, step: Floats, start: Floats, doubt: float) -> None:
        """Take W, the start, and how far the start may be from the true one."""
        self.start, self.doubt, self._squares, self._at = start, doubt, [flushed(step)], cache(self._after)

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return the first step at which the distance is below epsilon, unless rounding hides it."""
        if (found := crossing_range(self._at, epsilon, 2**40)) is None:
            return None
        middle, width = found
        return Estimate(middle, width) if width <= 1 + middle / 10 else None

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        """Return the distance after so many steps, unless it is too small to follow."""
        found = self._at(int(time))
        return found if found.value > found.error else None

    def _after(self, count: int) -> Estimate:
        while len(self._squares) < count.bit_length() and self._squares[-1].any():
            self._squares.append(flushed(self._squares[-1] @ self._squares[-1]))
        if count.bit_length() > len(self._squares):
            return Estimate(0.0, _FAINT)
        power = np.eye(len(self.start))
        for j, square in enumerate(self._squares):
            power = flushed(power @ square) if count >> j & 1 else power
        losses, axes = np.linalg.eigh(power @ power.T)
        found = normal_total_variation(axes.T @ (power @ self.start), np.maximum(losses, 0.0))
        # A power that cancels to nothing keeps the rounding of the last one that did not.
        before = np.linalg.norm(self._squares[max(0, count.bit_length() - 2)]) ** 2 if count > 1 else 1.0
        rounding = 100 * EPS * before * (1 + np.linalg.norm(self.start))
        return found.widened(float(rounding + np.sqrt(abs(losses[-1])) * self.doubt))
