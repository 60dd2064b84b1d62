"""The least holding probability inf P(x, x) of a countable chain in discrete time."""

from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.infinite_star import LEAVES
from mcbound.numerics.interval import Interval
from mcbound.results import Fact


def least_holding(chain: CountableChain, irreducible: Fact) -> Interval:
    """An enclosure of inf P(x, x) over the whole space."""
    lazy = Interval.of(chain.spec.lazy)
    if not irreducible.holds and chain.target:
        return Interval(lazy.lo, 1.0)
    if chain.star and chain.star.weights.upper_tail_converges:
        leaves, centre = _ends(infimum(1 - chain.star.spec.back.expr, LEAVES, rel=1e-7, boxes=1000)), chain.star.unused
        found = lazy + (1 - lazy) * Interval(min(leaves.lo, centre.lo), min(leaves.hi, centre.hi))
    else:
        walks = [factor.walk for factor in chain.factors] or ([chain.walk] if chain.walk else [])
        found = sum((_ends(walk.fastest) for walk in walks), Interval(1.0)) if walks else Interval(0.0, 1.0)
    return Interval(found.lo if found.lo > lazy.lo else lazy.lo, found.hi)


def _ends(found: Infimum) -> Interval:
    return Interval(found.lower, found.upper)
