"""Hold computed figures against proved ones. Neither is ever changed to suit the other."""

import math
from dataclasses import dataclass
from fractions import Fraction

from mcbound.errors import internal_error
from mcbound.estimates.deviation import AGREEMENT
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.spectrum import Spectrum
from mcbound.evolution.total_variation import FAINT
from mcbound.results import Observable, Report

_SOLVER_ERROR = 1e-6
"""The relative accuracy of a gap or a distance that is computed on listed states."""


@dataclass(frozen=True)
class Comparison:
    """A computed value with its own error, beside the interval that is proved to hold the exact value."""

    what: str
    value: float
    error: float
    lower: float = 0.0
    upper: float = math.inf

    @property
    def agrees(self) -> bool:
        """Whether the value is within its error of the interval."""
        return self.lower - self.error <= self.value <= self.upper + self.error

    def require(self) -> None:
        """Raise an internal error unless the two agree."""
        if not self.agrees:
            raise internal_error(
                f"{self.what} is computed as {self.value:.9g}, but proved to lie in "
                f"[{self.lower:.9g}, {self.upper:.9g}]"
            )


@dataclass(frozen=True)
class SpectrumEstimate:
    """The true gap, beta and eigenvalues, with the errors of the first two."""

    spectrum: Spectrum
    gap_error: float = 0.0
    beta_error: float = 0.0


def spectrum_comparisons(report: Report, found: SpectrumEstimate) -> list[Comparison]:
    """Return the estimates of the gap and of beta, each beside the interval that the report proves."""
    gap, beta, comparisons = found.spectrum.gap, found.spectrum.beta, []
    solver = _SOLVER_ERROR * (gap or 0.0)
    if gap is not None:
        comparisons.append(Comparison("the gap", gap, found.gap_error + solver, report.gap.lower, report.gap.upper))
    if beta is not None:
        # A norm near 0 is the root of a difference of floats near 1, so it keeps half their digits.
        error, upper = found.beta_error + solver + 1e-7, 1.0 if report.beta.bound is None else report.beta.bound
        comparisons.append(Comparison("beta", beta, error, report.beta.lower or 0.0, upper))
    return comparisons


def mean_comparison(name: str, figures: Observable) -> Comparison | None:
    """Return an observable's computed mean beside its proved ends, if it has both."""
    if figures.mean is None or figures.lower is None or figures.upper is None:
        return None
    # A mean that cancels is only as good as its terms, whose size the standard deviation shows.
    may_cancel = figures.lower < 0 or figures.mean <= 0
    sizes = abs(figures.mean), math.sqrt(figures.variance or 0.0) if may_cancel else 0.0
    error = figures.errors.get("mean", 0.0) + _SOLVER_ERROR * sum(filter(math.isfinite, sizes))
    return Comparison(f"the mean of {name}", figures.mean, error, figures.lower, figures.upper)


def distance_comparison(time: int | Fraction, truth: Estimate, bound: float, lower: float = 0.0) -> Comparison:
    """Return a true distance beside its bounds."""
    rounding = (AGREEMENT if truth.value < FAINT else _SOLVER_ERROR) * truth.value
    return Comparison(f"the distance at time {float(time):g}", truth.value, truth.error + rounding, lower, bound)
