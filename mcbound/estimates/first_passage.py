"""The first passage of a finite chain to a set, in floats."""

from dataclasses import dataclass

from mcbound.estimates.estimate import Estimate
from mcbound.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class PassageEstimate:
    """The figures from one start. None stands for one that is left out."""

    time: Estimate | None = None
    probability: Estimate | None = None
    steps: tuple[int | float, ...] = ()
    by: tuple[float | None, ...] = ()
    """The chance of having reached the set by each of `steps`."""
    decay: float | None = None
    quasi_stationary: Floats | None = None
