"""An exponential tail bounds the gap of a random-walk Metropolis chain on reals.

Let g be the marginal of one coordinate, and u a wide bump in that coordinate, far out, times g^(-1/2). The flow from t
to t + z in that coordinate is at most the density of z times the lesser of g(t) and g(t + z). Where the bump is flat,
that lesser value times (u(t) - u(t + z))^2 is at most (1 - e^(-s|z|/2))^2. Now let the bump widen and move out.
"""

import math

from mcbound.hypotheses.reals.growth_at_ends import BY_ORDERS, Strips, tail_slope
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.interval import Interval
from mcbound.results import Bound, Fact

METHOD = "exponential tails"
STATEMENT = (
    "Suppose that, towards an infinite end of one coordinate, the target has mass and the log of its density has a "
    "slope along that coordinate of at most s in size. For a random walk with steps z in that coordinate, gap <= E (1 "
    "- e^(-s|z|/2))^2 / 2. (Proved in theorems/reals/exponential_tails.py.)"
)

Witness = Strips

_PIECES = 4096


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return an upper bound on the gap. `valid` says that the target is a density."""
    end, steps = witness.end(chain.space), chain.steps
    if end is None or steps.means or (slope := tail_slope(chain.target, witness)) == math.inf:
        fact = Fact("the chain is a random walk in a tail of bounded slope", None, "none was shown")
        return Bound("gap", METHOD, STATEMENT, (valid, fact))
    edges, chances, rest = steps.pieces(_PIECES)
    z = abs(Interval(edges[:-1], edges[1:])) * steps.scales[end.axis]
    mean = (chances * (z * (Interval(slope) / -2.0)).expm1() ** 2).sum() + rest
    # The factor keeps the claim true once it is rounded to seven digits.
    claim = f"the slope of the log target is at most {slope * 1.000001:.7g} in size as {end}"
    upper, facts = float(chain.with_lazy((mean / 2.0).hi).hi), (valid, Fact(claim, True, BY_ORDERS))
    return Bound("gap", METHOD, STATEMENT, facts, 0.0, upper, (("s", slope),), vectors=witness.vectors)
