"""A birth-death chain that is null recurrent far out reaches a set surely, but in an infinite mean time.

Each time the chain leaves an interval, it comes back to the state that it left. So if every state that it can visit in
the interval leads to the set, the set is sure to come. And if it can leave before that, into a ray that misses the set
and takes an infinite mean time to return from, the expected time to the set is infinite.
"""

import math
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.piecewise_sign import negative_point
from mcbound.formula.expr import choose, compare, every, var
from mcbound.hypotheses.countable.line_return import line_return
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.projection import Projection
from mcbound.models.finite_chain import Law
from mcbound.models.hitting_sets import HittingSets, members
from mcbound.models.stopped_chain import spread
from mcbound.results import Bound, Fact
from mcbound.spec.model import Formula

METHOD = "null recurrence"
STATEMENT = (
    "Let a birth-death chain surely come back whenever it leaves an interval, and let each state that it can visit "
    "there lead to the set within the interval. Then the set is sure to come. If the chain can first leave into a ray "
    "that misses the set, and that takes an infinite mean time to return from, the expected time is infinite."
)

Witness: TypeAlias = Projection
"""The interval."""


def verify(
    chain: CountableChain, valid: Fact, name: str, target: Formula, start: Law, witness: Witness
) -> tuple[Bound, Bound] | None:
    """Return the claims that the time is infinite and the chance 1, or None if the theorem does not apply."""
    line, xs, edges = chain.walk, witness.points[:, 0], witness.edges
    if not (line and line.is_line and witness.generator is chain.generator and xs[-1] - xs[0] == len(xs) - 1 > 0):
        return None
    hit = np.append(members(target, witness.lattice.states), False)
    starts = np.append(start.log_mass > -np.inf, False)
    visited = spread(edges, starts, ~hit) & ~hit & ~witness.outside
    if start.outside or (HittingSets(edges, hit, starts).never & visited).any():
        return None
    returns, slow = [], []
    for row in edges.tails[(edges.heads == len(xs)) & visited[edges.tails]]:
        state, way = int(xs[row]), 1 if row else -1
        comes_back, slowly = line_return(line, state, way)
        beyond = every([compare("lt", way * state, way * var(line.box.names[0])), target.expr])
        returns.append(comes_back)
        slow += [slowly] if slowly.holds and negative_point(choose(beyond, -1, 0), line.box, [state], 500)[0] else []
    if not slow or not all(fact.holds for fact in returns):
        return None
    facts, numbers = (valid, *dict.fromkeys(returns)), (("interval", f"{xs[0]} to {xs[-1]}"),)
    return (
        Bound(f"expected time to {name}", METHOD, STATEMENT, (*facts, slow[0]), math.inf, math.inf, numbers),
        Bound(f"chance of reaching {name}", METHOD, STATEMENT, facts, 1.0, 1.0, numbers),
    )
