"""The figures of linear and quadratic observables of a linear chain, whose stationary law is normal."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mcbound.formula.expr import Expr
from mcbound.models.samplers.quadratic_form import quadratic_of
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval_matrices import flushed
from mcbound.results import Observable


@dataclass(frozen=True, eq=False)
class NormalMoments:
    """A chain whose state is centre + root z, where z is standard normal at stationarity."""

    names: tuple[str, ...]
    centre: Floats
    root: Floats
    step: Floats
    """The mean of the next z, as a matrix on z."""
    rate: float
    continuous_time: bool
    rounding: float
    """About the relative error of these."""

    def observable(self, e: Expr) -> Observable | None:
        """Return the mean, variance and autocorrelation time of a linear formula, or the first two of a quadratic."""
        if (form := quadratic_of(e, self.names)) is None:
            return None
        matrix, root, mode = flushed(form.matrix(len(self.names)).mid), self.root, np.append(self.centre, 1.0)
        slope = root.T @ (matrix @ mode)[:-1]
        bend = root.T @ matrix[:-1, :-1] @ root if form.products else np.zeros((1, 1))
        mean, variance = float(mode @ matrix @ mode + np.trace(bend)) / 2, float(slope @ slope + (bend**2).sum() / 2)
        errors = {"mean": self.rounding * (abs(mean) + math.sqrt(variance)), "variance": self.rounding * variance}
        found = Observable(mean, variance, errors=errors)
        if variance > 0 and not form.products:
            total = float(slope @ np.linalg.solve(np.eye(len(slope)) - self.step, slope)) / variance / self.rate
            found.autocorrelation_time = 2 * total - (not self.continuous_time)
            errors["autocorrelation_time"] = 2 * self.rounding * total
        return found


def with_simulated(
    known: dict[str, Observable | None], simulate: Callable[[], dict[str, Observable]]
) -> dict[str, Observable]:
    """Return the known figures, with any that they lack taken from a simulation."""
    lacking = [
        name for name, found in known.items() if not found or (found.variance and not found.autocorrelation_time)
    ]
    simulated = simulate() if lacking else {}
    for name in lacking:
        if (found := known[name]) and name in simulated:
            found.autocorrelation_time = simulated[name].autocorrelation_time
            found.errors = simulated[name].errors | found.errors
    return {name: found or simulated.get(name, Observable()) for name, found in known.items()}
