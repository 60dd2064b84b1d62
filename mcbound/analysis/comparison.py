"""Hold computed figures against proved ones. Neither is ever changed to suit the other."""

import math
from dataclasses import dataclass

from mcbound.errors import internal_error
from mcbound.results import Report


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


def compare_spectrum(report: Report, gap_error: float, beta_error: float) -> None:
    """Raise an internal error unless the report's true gap and beta are within these errors of their proofs."""
    gap, beta = report.gap, report.beta
    if gap.truth is not None:
        Comparison("the gap", gap.truth, gap_error, gap.lower, gap.upper).require()
    if beta.truth is not None:
        # A norm near 0 is the root of a difference of floats near 1, so it keeps half their digits.
        upper = 1.0 if beta.bound is None else beta.bound
        Comparison("beta", beta.truth, beta_error + 1e-7, beta.lower or 0.0, upper).require()
