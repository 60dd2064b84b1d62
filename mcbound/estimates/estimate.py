"""A computed figure with its own error. It is evidence, and no theorem accepts one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value, and how far it may be off by the evidence of its own computation."""

    value: float
    error: float = 0.0

    def times(self, factor: float) -> "Estimate":
        """Return the estimate of a positive multiple of the figure."""
        return Estimate(self.value * factor, self.error * factor)

    def widened(self, error: float) -> "Estimate":
        """Return the estimate with a further error."""
        return Estimate(self.value, self.error + error)
