"""Enclose inf proposal/target for an independence sampler on reals, by branch and bound."""

import math

import numpy as np

from mcbound.formula.logarithms import spread_logs
from mcbound.models.reals.importance_weight import Weight
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.interval import Interval
from mcbound.results import Fact
from mcbound.theorems.reals.essential_spectrum import SLOWLY

_MASS_CELLS = {1: 6000, 2: 40_000}


@np.errstate(all="ignore")
def least_ratio(weight: Weight) -> tuple[Interval, tuple[Fact, ...]]:
    """Return from below the log of the infimum to above that of the essential infimum, with both normalised."""
    target, proposal = weight.target, weight.proposal
    if proposal is target:
        return Interval(0.0), (target.valid,)
    facts, h, g = (target.valid, proposal.valid), target.density, proposal.density
    if not all(fact.holds for fact in facts):
        return Interval(-math.inf, 0.0), facts
    for end in ends_of(h.space):
        strips = end.beyond(target.strips)
        grows = end.enclose(weight.density.bare, strips, -SLOWLY).lo > -math.inf
        if grows.any() and (grows & end.enclose(spread_logs(h.log, True), strips).defined).any():
            growth = Fact(f"target/proposal grows without limit as {end}", True, "by order arithmetic")
            return Interval(-math.inf), (*facts, growth)
    count = min(_MASS_CELLS[len(h.space)], 20_000_000 // (h.size + g.size))
    totals = [found.with_rest(found.finer(count).total) for found in (target, proposal)]
    highest = weight.supremum
    claim, reason = "target/proposal is bounded", "by intervals on cells, and order arithmetic at the ends"
    bounded = [Fact(claim, True, reason)] * bool(highest.hi < math.inf)
    return totals[0] - totals[1] - highest, (*facts, *bounded)
