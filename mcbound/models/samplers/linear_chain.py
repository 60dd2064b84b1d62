"""A chain on real vectors whose step is linear, with normal noise."""

from dataclasses import dataclass
from fractions import Fraction

from mcbound.numerics.interval import Interval


@dataclass(frozen=True, eq=False)
class LinearChain:
    """The step x <- Bx + c + noise. The intervals hold the true entries."""

    matrix: Interval
    """B, which may be any square matrix."""
    offset: Interval
    """c."""
    covariance: Interval
    """That of the noise, C. It may be singular."""
    rate: Fraction = Fraction(1)
    """1 - lazy: the chance that a step is taken, or the rate of steps in continuous time."""
    continuous_time: bool = False
