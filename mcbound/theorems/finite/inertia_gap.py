"""The gap of a finite chain, by Sylvester's law of inertia.

The gap is the least ratio of the Dirichlet form to the variance. In the basis f sqrt(pi) the form is the symmetric
matrix H, whose lowest eigenvalue 0 belongs to the constants; so the gap is its second. L D L' has as many negative
eigenvalues as D, by Sylvester's law. By Weyl's inequality, those of H - sI lie within delta of them.
`numerics.inertia` bounds delta.
"""

from dataclasses import dataclass

from mcbound.models.reversal import Network
from mcbound.numerics.inertia import Shift, orders
from mcbound.numerics.interval import Interval
from mcbound.results import Bound
from mcbound.theorems.finite.networks import NetworkGap, Networks, gap_from_log

SYLVESTER = (
    "If a symmetric matrix less sI is within delta of L D L', with L invertible, and D has k negative eigenvalues, "
    "then the matrix has at most k eigenvalues below s - delta and at least k below s + delta (Sylvester and Weyl; "
    "see Horn and Johnson, 1985). delta includes all rounding, and each end moves out by the error in the matrix."
)
STATEMENT = (
    "Let r(x,y) be the rate from x to y, averaged with the time reversal's if the chain is not reversible. Let H be "
    "the Dirichlet form as a symmetric matrix: the rate of leaving x on the diagonal, and -sqrt(r(x,y) r(y,x)) off "
    f"it, in units of the largest r(x,y). The gap is that unit times the second lowest eigenvalue of H. {SYLVESTER} "
    "So a shift s with k <= 1 negative pivots bounds the gap from below, and one with k >= 2 from above."
)


@dataclass(frozen=True)
class Witness:
    """Shifts s beside the gap, in units of the largest rate, each with an order of elimination."""

    shifts: tuple[Shift, ...]


def enclose(network: Network, witness: Witness) -> NetworkGap:
    """The enclosure of a network's gap that the shifts prove."""
    low, high = network.symmetric.enclose(1, *witness.shifts)
    gap = gap_from_log(network, Interval(max(low, 0.0), high).log() + network.log_unit)
    numbers = (
        ("states", network.edges.size),
        ("log of the largest rate, the unit of H", network.log_unit),
        *network.symmetric.numbers("H", witness.shifts),
        ("further error in log gap, from pi", network.distortion),
    )
    return NetworkGap(gap, STATEMENT, numbers, orders("H", witness.shifts))


def verify(networks: Networks, witness: Witness) -> Bound:
    """The bounds on the chain's gap that the shifts prove."""
    return enclose(networks.additive, witness).bound("matrix inertia", networks.facts)
