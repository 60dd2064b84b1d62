"""The gap of an independence sampler on reals, from the supremum of its importance weight.

theorems/independence.py has the theorem, in terms of inf q/pi. With the target h and the proposal g as written, that is
the integral of h, over the integral of g, over the supremum of the weight h/g. Boxes that cover the space bound the
supremum above. One box of positive mass, on all of which the weight is high, bounds its essential supremum below.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_total_mass
from mcbound.models.reals.importance_weight import importance_weight, log_weight_beyond
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.independence import independence_bounds


@dataclass(frozen=True, eq=False)
class Witness:
    """Covers for the two integrals and for the weight's supremum, and boxes on which the weight is high."""

    target_cover: Cover
    proposal_cover: Cover
    weight_cover: Cover
    peaks: Boxes


@np.errstate(all="ignore")
def verify(chain: RealChain, valid: tuple[Fact, Fact], witness: Witness | None) -> tuple[Bound, Decay]:
    """Return bounds on the gap and on beta. `valid` says that the target and the proposal are densities.

    A chain that proposes from its target needs no witness.
    """
    target, proposal, facts = chain.target, chain.proposal, tuple(dict.fromkeys(valid))
    if proposal is target or witness is None:
        return bounds_from_ratio(chain, Interval(0.0 if proposal is target else -math.inf, 0.0), facts)
    totals = log_total_mass(target, witness.target_cover), log_total_mass(proposal, witness.proposal_cover)
    highest = _log_supremum(chain, witness)
    if highest.hi < math.inf:
        facts += (Fact("target/proposal is bounded", True, "by intervals on cells, and order arithmetic at the ends"),)
    ratio = totals[0] - totals[1] - highest
    bound, decay = bounds_from_ratio(chain, ratio if ratio.defined else Interval(-math.inf, 0.0), facts)
    logs = {"the target's integral": totals[0], "the proposal's integral": totals[1], "sup target/proposal": highest}
    numbers = tuple((f"log of {name}", f"in [{float(x.lo)!r}, {float(x.hi)!r}]") for name, x in logs.items())
    vectors = (
        *witness.target_cover.boxes.listed("the target's cells"),
        *witness.proposal_cover.boxes.listed("the proposal's cells"),
        *witness.weight_cover.boxes.listed("the cells for target/proposal"),
        *witness.peaks.listed("the cells on which it is highest"),
    )
    return replace(bound, numbers=(*numbers, *bound.numbers), vectors=vectors), decay


def bounds_from_ratio(chain: RealChain, log_ratio: Interval, facts: tuple[Fact, ...]) -> tuple[Bound, Decay]:
    """Return the theorem's bounds, given an interval from below log inf q/pi to above log ess inf q/pi."""
    bounds, decay = independence_bounds(log_ratio, chain.proposal_rate, chain.continuous_time, facts)
    return bounds[0], decay


def _log_supremum(chain: RealChain, witness: Witness) -> Interval:
    """From a level that the log weight exceeds on a box of positive mass, to one that it exceeds nowhere."""
    weight, cover, peaks = importance_weight(chain.target, chain.proposal), witness.weight_cover, witness.peaks
    low, high = -math.inf, math.inf
    if cover.tiles(chain.space):
        high = max(log_weight_beyond(weight, cover.radius), weight.on(cover.boxes).level.hi.max())
    if chain.space.holds(peaks):
        low = weight.on(peaks).level.lo[chain.target.on(peaks).mass.lo > -math.inf].max(initial=low)
    return Interval(low, high)
