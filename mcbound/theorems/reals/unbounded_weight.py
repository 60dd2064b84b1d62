"""An unbounded importance weight leaves an independence sampler on reals no gap.

By the theorem in theorems/independence.py, gap <= ess inf q/pi. That is 0 if target/proposal grows without limit along
a strip of positive width on which the target is positive.
"""

import math
from dataclasses import replace

from mcbound.formula.logarithms import spread_logs
from mcbound.hypotheses.reals.growth_at_ends import BY_ORDERS, Strips, grows_without_limit
from mcbound.models.reals.importance_weight import importance_weight
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact
from mcbound.theorems.reals.importance_ratio import bounds_from_ratio

Witness = Strips


def verify(chain: RealChain, valid: tuple[Fact, Fact], witness: Witness) -> Bound:
    """Return the bound gap <= 0, proved if the weight is unbounded. `valid` says that both formulas are densities."""
    end, fact = witness.end(chain.space), Fact("target/proposal is unbounded", None, "that was not shown")
    weight = importance_weight(chain.target, chain.proposal)
    if end and (grows := grows_without_limit(weight.bare, end, witness.boxes)).any():
        # Order arithmetic gives the log of 0 no value, so a log target that has one is positive along the strip.
        positive = end.enclose(spread_logs(chain.target.log, True), end.beyond(witness.boxes)).defined
        if (grows & positive).any():
            fact = Fact(f"target/proposal grows without limit as {end}", True, BY_ORDERS)
    return replace(bounds_from_ratio(chain, Interval(-math.inf), (*valid, fact))[0], vectors=witness.vectors)
