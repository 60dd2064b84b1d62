"""The period of a countable chain in discrete time. A truncation's cycles are the chain's, but its holds may not be."""

from mcbound.enclosure.infimum import infimum
from mcbound.formula.expr import ONE
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.irreducible import period
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.numerics.arrays import Floats


def true_holding(chain: CountableChain, truncation: Truncation) -> Floats:
    """P(x, x) before `lazy`, at the states of a truncation that the cut does not touch."""
    transitions = truncation.transitions
    return transitions.holding[1:] if chain.star else transitions.holding[transitions.exits == 0]


def whole_period(chain: CountableChain, truncation: Truncation) -> int | None:
    """The period of the whole chain, or None if it is not shown to be 1 or 2."""
    if chain.spec.lazy or true_holding(chain, truncation).any() or (chain.star and chain.star.unused.lo > 0):
        return 1
    found = period(truncation.transitions, held=False)
    return found if found == 1 or (found == 2 and _is_bipartite(chain)) else None


def _is_bipartite(chain: CountableChain) -> bool:
    """Whether the chain never holds, and each move changes the parity of its state."""
    if chain.star:
        return bool(chain.star.unused.hi == 0) and chain.star.spec.back.expr is ONE
    if chain.walk is None or not all(sum(shift) % 2 for shift in chain.walk.moves):
        return False
    return infimum(chain.walk.leaving - 1, chain.walk.box, goal=0.0, boxes=1000).lower >= 0
