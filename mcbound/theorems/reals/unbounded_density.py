"""An unbounded target leaves a Metropolis chain on reals no gap.

With h normalised, f_x(y) <= h(y) q(y, x)/h(x), so the chance of leaving x is at most sup q / h(x). By the argument in
cell_holding.py, the gap is at most the essential infimum of that.
"""

from mcbound.hypotheses.reals.growth_at_ends import BY_ORDERS, Strips, grows_without_limit
from mcbound.models.reals.proposals import Steps
from mcbound.models.reals.real_chain import RealChain
from mcbound.results import Bound, Fact

METHOD = "an unbounded density"
STATEMENT = (
    "If the proposal's density is bounded, and the target's density grows without limit along a strip of positive "
    "width, then the gap is 0. (Proved in theorems/reals/unbounded_density.py.)"
)

Witness = Strips


def verify(chain: RealChain, valid: Fact, witness: Witness) -> Bound:
    """Return the bound gap <= 0, proved if the target is unbounded. `valid` says that it is a density."""
    end = witness.end(chain.space)
    if end and isinstance(chain.moves, Steps) and grows_without_limit(chain.target.log, end, witness.boxes).any():
        facts = (valid, Fact(f"the target grows without limit as {end}", True, BY_ORDERS))
        return Bound("gap", METHOD, STATEMENT, facts, 0.0, 0.0, vectors=witness.vectors)
    return Bound("gap", METHOD, STATEMENT, (valid, Fact("the target is unbounded", None, "that was not shown")))
