"""Hold computed figures against proved ones. Neither is ever changed to suit the other."""

import math
from dataclasses import dataclass

from mcbound.errors import internal_error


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
