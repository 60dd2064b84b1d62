"""beta from the gap, for a chain whose operator is positive.

A reversible P is self-adjoint, so beta is the greatest size of a point of its spectrum on the mean-zero functions.
If no point is negative, that is the greatest point, 1 - gap. The theorem needs no witness.
"""

from dataclasses import replace

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE, positive
from mcbound.models.reals.real_chain import RealChain
from mcbound.results import Bound
from mcbound.theorems.decay import Decay, decay_from_margin

METHOD = "the gap of a positive chain"
STATEMENT = (
    "If P is reversible and has no negative spectrum, then beta = 1 - gap. A Metropolis chain with a normal random "
    "walk for its proposal has none (Baxendale 2005), nor has a chain that is lazy at least half the time."
)


def verify(chain: RealChain, gap: Bound) -> Decay:
    """Return a bound on beta in discrete time, from one on the gap."""
    if chain.continuous_time or gap.quantity != "gap" or not (gap.proved and positive(chain).holds):
        return Decay()
    facts = tuple(dict.fromkeys((*gap.facts, REVERSIBLE, positive(chain))))
    return replace(decay_from_margin(gap.lower, facts), method=METHOD, theorem=STATEMENT)
