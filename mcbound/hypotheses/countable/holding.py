"""The least holding and the period of a countable chain in discrete time: the whole chain's, not a truncation's."""

import math
from dataclasses import dataclass

from mcbound.enclosure.infimum import Infimum, infimum
from mcbound.formula.expr import const
from mcbound.hypotheses.countable.countable_chain import CountableChain, Truncation
from mcbound.hypotheses.irreducible import period
from mcbound.models.countable.infinite_star import LEAVES
from mcbound.numerics.interval import Interval


@dataclass(frozen=True)
class Holding:
    lower: float
    """Proved."""
    value: float
    """The least that was found at any state."""
    period: int | None


def _enclosure(found: Infimum) -> Interval:
    return Interval(found.lower, found.upper)


def _least(chain: CountableChain) -> Interval:
    """An enclosure of the infimum."""
    lazy = Interval.of(chain.spec.lazy)
    if not chain.irreducible.holds and chain.target:
        return Interval(lazy.lo, 1.0)
    if chain.star and chain.star.weights.upper_tail_converges:
        leaves, centre = (
            _enclosure(infimum(1 - chain.star.spec.back.expr, LEAVES, rel=1e-7, boxes=1000)),
            chain.star.unused,
        )
        return lazy + (1 - lazy) * Interval(min(leaves.lo, centre.lo), min(leaves.hi, centre.hi))
    walks = [line.walk for line in chain.lines] or ([chain.walk] if chain.walk else [])
    found = sum((_enclosure(walk.fastest) for walk in walks), Interval(1.0)) if walks else Interval(0.0, 1.0)
    return Interval(max(found.lo, lazy.lo), found.hi)


def _never_holds(chain: CountableChain) -> bool:
    if chain.star:
        return bool(chain.star.unused.hi == 0) and chain.star.spec.back.expr is const(1)
    return chain.walk is not None and infimum(chain.walk.leaving - 1, chain.walk.box, goal=0.0, boxes=1000).lower >= 0


def holding_of(chain: CountableChain, truncated: Truncation) -> Holding:
    least, table, lazy = _least(chain), truncated.table, float(chain.spec.lazy)
    seen = table.holding[1:] if chain.star else table.holding[table.exits == 0]
    value = min(float(least.hi), lazy + (1 - lazy) * float((seen if len(seen) else table.holding).min()))
    lower = max(0.0, float(least.lo)) if math.isfinite(least.lo) else 0.0
    value = max(value, lower)  # A truncation's holding may have lost its digits.
    value = float(f"{value:.12g}") if value > (1e-14 if least.lo > 0 else 2e-7) else 0.0
    if lazy or seen.any() or (chain.star and chain.star.unused.lo > 0) or period(table, held=False) == 1:
        return Holding(lower, value, 1)
    alternates = chain.walk is None or all(sum(shift) % 2 for shift in chain.walk.moves)
    return Holding(lower, value, 2 if alternates and period(table, held=False) == 2 and _never_holds(chain) else None)
