"""beta of a reversible chain in discrete time, from the two ends of its spectrum.

P is self-adjoint, so its norm on mean-zero functions is the larger of its second eigenvalue, 1 - gap, and minus its
lowest, h - 1. If every P(x, x) is at least a, then (P - aI)/(1 - a) is a kernel too, so 2 - h >= 2a with no witness.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.sparse import csr_array

from mcbound.numerics.arrays import EPS
from mcbound.numerics.inertia import Shift, SymmetricMatrix, orders
from mcbound.numerics.interval import Interval, minimum
from mcbound.numerics.sparse import shifted
from mcbound.results import Bound
from mcbound.theorems.finite import beta, inertia_gap
from mcbound.theorems.finite.networks import Networks

STATEMENT = (
    "A reversible chain has 1 - beta = min(gap, 2 - h), where h is the top eigenvalue of H = I - P (by the spectral "
    "theorem). 2 - h is at least twice the least P(x, x), and is the lowest eigenvalue of 2I - H. "
) + inertia_gap.SYLVESTER


@dataclass(frozen=True)
class Witness:
    """Shifts beside 2 - h, in units of the largest rate. There may be none."""

    shifts: tuple[Shift, ...] = ()


@dataclass(frozen=True, eq=False)
class Reflection:
    """2I - H in units of the largest rate, built once for both search and check."""

    networks: Networks

    @property
    def fits_floats(self) -> bool:
        """Whether 2 can be written in that unit."""
        return abs(self.networks.additive.log_unit) <= 600

    @property
    def two(self) -> float:
        """About 2 in that unit. What is added here is taken off again exactly, so its rounding does not matter."""
        return 2 * math.exp(-self.networks.additive.log_unit)

    @cached_property
    def matrix(self) -> SymmetricMatrix:
        """`two` I - H. Its diagonal is rounded once more than H's."""
        network = self.networks.additive
        return SymmetricMatrix(shifted(csr_array(-network.matrix), -self.two), network.radius() + EPS * self.two)

    def lowest(self, witness: Witness) -> Interval:
        """An enclosure of 2 - h, which is the distance from -1 to the spectrum of P."""
        least = 2 * self.networks.chain.least_holding
        if not (witness.shifts and self.fits_floats):
            return Interval(least, 2.0)
        minus_h = Interval(*self.matrix.enclose(0, *witness.shifts)) - self.two
        return (2 + minus_h * Interval(self.networks.additive.log_unit).exp()).clip(least, 2.0)


def verify(reflection: Reflection, gap_bounds: Sequence[Bound], witness: Witness) -> list[Bound]:
    """The bounds on beta that the shifts prove, together with proved bounds on the same chain's gap."""
    chain = reflection.networks.chain
    assert not chain.continuous_time
    (gap, facts), far = beta.proved_gap(reflection.networks, gap_bounds), reflection.lowest(witness)
    facts = tuple(dict.fromkeys((*facts, chain.reversible)))
    numbers: tuple[tuple[str, float], ...] = (("gap, at least", float(gap.lo)), ("2 - h, at least", float(far.lo)))
    numbers += (("P(x, x), at least", chain.least_holding),)
    if witness.shifts and reflection.fits_floats:
        numbers += (("log of the largest rate, the unit of H", reflection.networks.additive.log_unit),)
        numbers += reflection.matrix.numbers("2I - H", witness.shifts)
    template = Bound("", "matrix inertia", STATEMENT, facts, numbers=numbers, vectors=orders("2I - H", witness.shifts))
    return beta.from_margin(minimum(gap, far), template)
