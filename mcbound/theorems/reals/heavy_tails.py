"""A heavy tail leaves a Metropolis chain on reals no gap.

Let g be the marginal of one coordinate, and u a wide bump in that coordinate, far out, times g^(-1/2). A step has a
bounded second moment. Over a step of any fixed length, the bump and g both change by a share as small as we like, so
E(u) is as small a share as we like of the integral of h u^2. The bump's support has next to no mass, so that is Var u.
"""

import math

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import var
from mcbound.hypotheses.reals.growth_at_ends import BY_ORDERS, Strips, greatest_far_out, tail_slope, tends_to_zero
from mcbound.models.reals.real_chain import RealChain
from mcbound.results import Bound, Fact

METHOD = "heavy tails"
STATEMENT = (
    "Suppose that, towards an infinite end of one coordinate, the target has mass, the log of its density has a slope "
    "along that coordinate that tends to 0, and the proposal's mean stays a bounded way from the state. Then the gap "
    "is 0. (Proved in theorems/reals/heavy_tails.py; compare Mengersen and Tweedie 1996.)"
)

Witness = Strips


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return the bound gap <= 0, proved if the tail is heavy. `valid` says that the target is a density."""
    end, target = witness.end(chain.space), chain.target
    if end and tail_slope(target, witness) < math.inf and tends_to_zero(target.slopes[end.axis], end):
        pull = greatest_far_out(cancel(chain.steps.mean_formulas[end.axis] - var(end.name)), end)
        if pull < math.inf:
            facts = (valid, Fact(f"the slope of the log target tends to 0 as {end}", True, BY_ORDERS))
            numbers = (("the distance from the state to the mean there, at most", pull),) * bool(chain.steps.means)
            return Bound("gap", METHOD, STATEMENT, facts, 0.0, 0.0, numbers, vectors=witness.vectors)
    return Bound("gap", METHOD, STATEMENT, (valid, Fact("the target has a heavy tail", None, "none was shown")))
