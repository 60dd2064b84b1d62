"""An upper bound on the gap of a birth-death chain on an infinite range, from a bottleneck at one edge.

The indicator of S = {x <= z} has the Dirichlet form pi(z) b(z), and the variance pi(S) pi(not S). Their quotient is
pi(z) b(z) (1/pi(S) + 1/pi(not S)), which needs no normalising constant, and only grows when the two masses are cut
to a window. The work is in logarithms, so it sees gaps far below the range of floats.
"""

from dataclasses import dataclass

from mcbound.hypotheses.countable.facts import Facts
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import is_range
from mcbound.numerics.interval import exp_up, log_add_exp
from mcbound.results import Bound, rejected

METHOD = "a bottleneck"
STATEMENT = (
    "Let a birth-death chain have up rates b and the stationary law pi, and let S = {x <= z}. Then "
    "gap <= pi(z) b(z) (1/pi(S) + 1/pi(not S)), which is the Rayleigh quotient of the indicator of S (the easy half "
    "of Cheeger's inequality). The same holds for any product that has the chain as a factor."
)


@dataclass(frozen=True)
class Witness:
    """A window on one axis, over which the masses are summed, and the cut between z and z + 1."""

    box: tuple[tuple[int, int], ...]
    """Its range on `axis` is the window. The other ranges only tell later estimates where to look."""
    axis: int
    z: int


def verify(chain: CountableChain, facts: Facts, witness: Witness) -> Bound:
    """The upper bound on the gap that the cut gives."""
    if (rates := chain.factor_with_window(witness.box, witness.axis)) is None:
        return rejected("gap", METHOD, STATEMENT)
    (first, last), z = witness.box[witness.axis], witness.z
    if not is_range((z, z + 1), first, last):
        return rejected("gap", METHOD, STATEMENT)
    log_pi, size = rates.logs(first, last).enclosure(), z + 1 - first
    log_flow = log_pi[size - 1] + rates.log_rates(z, z + 1)[0][0]
    log_quotient = float((log_flow + log_add_exp(-log_pi[:size].log_sum_exp(), -log_pi[size:].log_sum_exp())).hi)
    numbers = (("window", rates.describe((first, last))), ("z", z), ("the quotient's log, at most", log_quotient))
    return Bound("gap", METHOD, STATEMENT, facts.with_reversibility, 0.0, exp_up(log_quotient), numbers, (witness.box,))
