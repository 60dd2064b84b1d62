"""The spectrum, the distances and the moments of a Gibbs sampler on a normal target, by linear algebra in floats."""

import math
from functools import cached_property

import numpy as np

from mcbound.estimates.samplers.linear_distances import LinearDistances
from mcbound.estimates.samplers.normal_moments import NormalMoments
from mcbound.estimates.spectrum import Spectrum
from mcbound.formula.expr import Expr
from mcbound.models.samplers.normal_gibbs import NormalGibbs
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.interval_matrices import flushed
from mcbound.results import Observable


class NormalFigures:
    """The figures of one sampler, whose precision is positive definite."""

    def __init__(self, chain: NormalGibbs) -> None:
        self.chain, self.size, self.rate = chain, len(chain.names), float(chain.rate)
        values, vectors = chain.spectrum
        self._back = (vectors * np.sqrt(values)).T
        self.rounding = float(4 * self.size * EPS * values[-1] / values[0])
        """About the relative error that the precision's condition leaves."""

    @cached_property
    def _step(self) -> Floats:
        """The mean of one update or sweep, as a matrix on whitened states."""
        if not self.chain.sweeps:
            return np.diag(1 - self.chain.spectrum[0] / self.size)
        precision = flushed(self.chain.precision.mid)
        matrix = flushed(np.linalg.solve(np.tril(precision), -np.triu(precision, 1)))
        return flushed(self._back @ matrix @ self.chain.root)

    def spectrum(self) -> Spectrum:
        """Return a random scan's gap, which gives all the rest, or what linear functions tell of a sweep."""
        timed, step = self.chain.continuous_time, self._step
        if not self.chain.sweeps:
            gap = self.rate * float(self.chain.spectrum[0][0]) / self.size
            beta = math.exp(-gap) if timed else 1 - gap
            return Spectrum(gap, beta, gap, beta, gap)
        if timed or self.rate < 1:
            return Spectrum()
        beta, slem = float(np.linalg.norm(step, 2)), float(np.abs(np.linalg.eigvals(step)).max())
        return Spectrum(None, beta, 1 - beta, slem, 1 - slem)

    def distances(self, start: Floats) -> LinearDistances | None:
        """Return the true distances from a point, if the law from it is normal and not a mixture."""
        chain = self.chain
        if not chain.sweeps or chain.continuous_time or chain.rate < 1:
            return None
        scaled = start * chain.scales.mid
        doubt = self.rounding * float(np.linalg.norm(scaled) + np.linalg.norm(chain.centre))
        return LinearDistances(self._step, self._back @ (scaled - chain.centre), doubt)

    def observable(self, e: Expr) -> Observable | None:
        """Return the mean, variance and autocorrelation time of a linear formula, or the first two of a quadratic."""
        chain, scales = self.chain, self.chain.scales.mid
        centre, root = chain.centre / scales, chain.root / scales[:, None]
        return NormalMoments(
            chain.names, centre, root, self._step, self.rate, chain.continuous_time, self.rounding
        ).observable(e)
