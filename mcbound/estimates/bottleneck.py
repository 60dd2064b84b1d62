"""The level set of the slow eigenfunction that is hardest to leave.

A set S of at most half the mass has conductance φ = Q(S, not S) / pi(S). The gap is at most 2φ. For the best
level set of the eigenfunction it is at least φ^2 / (2 max q), with q the rate of leaving a state (Cheeger).
"""

import math

import numpy as np

from mcbound.estimates.generator import affords_extra
from mcbound.job import Job
from mcbound.models.finite_chain import FiniteChain
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.logspace import log_add, log_cumsum, log_sum, log_sum_by
from mcbound.results import Cut

_SHOWN = 20


def bottleneck(chain: FiniteChain, slow: Floats, job: Job) -> Cut | None:
    """The level set of `slow` with the least conductance, if the job affords the sweep."""
    size, edges = chain.size, chain.edges
    if edges is not None:
        seconds = 1e-7 * len(edges.heads) + 6e-8 * size * size.bit_length()
        if not job.affords("the bottleneck", seconds, 3e-8 * len(edges.heads)):
            return None
    elif chain.operator and not affords_extra(job, "the bottleneck", size * (2e-5 + 3e-9 * chain.operator.cost), 0.1):
        return None
    order = np.argsort(slow, kind="stable")
    below = log_cumsum(chain.log_pi[order])[:-1]
    above = log_cumsum(chain.log_pi[order[::-1]])[-2::-1]
    flows = _operator_flows(chain, order, below <= above) if edges is None else _edge_flows(chain, order)
    ratios = flows - np.minimum(below, above)
    # Light states can join a set unnoticed. Among such ties, cut where the function jumps most.
    ties = np.flatnonzero(ratios <= ratios.min() + 1e-12)
    best = int(ties[np.argmax(np.diff(slow[order] / 2)[ties])])
    inside = order[: best + 1] if below[best] <= above[best] + 1e-12 else order[best + 1 :]
    heaviest = inside[np.lexsort((inside, -chain.log_pi[inside]))[:_SHOWN]]
    conductance = math.exp(min(ratios[best], 700.0))
    fastest = 1.0 if edges is None else max(float(edges.leaving.max()), 1e-300)
    return Cut(
        [chain.states.show(int(state)) for state in heaviest],
        len(inside),
        math.exp(min(below[best], above[best])),
        conductance,
        (conductance / (2 * fastest) * conductance, 2 * conductance),
    )


def _edge_flows(chain: FiniteChain, order: Ints) -> Floats:
    """log Q across the cut after each place in the order, with no subtraction.

    An edge spans a range of cuts. The highest bit in which its ends differ splits that range into the end of
    one block of places and the start of the next, so running sums within blocks add it to exactly those cuts.
    """
    assert chain.edges is not None
    edges, padded = chain.edges, 1 << chain.size.bit_length()
    place = np.argsort(order)
    rising = np.flatnonzero(place[edges.tails] < place[edges.heads])
    first, last = place[edges.tails[rising]], place[edges.heads[rising]] - 1
    logs = chain.log_pi[edges.tails[rising]] + edges.log_rates[rising]
    levels = np.frexp(first ^ last)[1].astype(np.int8)
    flows = log_sum_by(first[levels == 0], logs[levels == 0], padded)
    for level in np.unique(levels[levels > 0]).tolist():
        chosen = np.flatnonzero(levels == level)
        starts, ends = (
            log_sum_by(end[chosen], logs[chosen], padded).reshape(-1, 1 << (level - 1)) for end in (first, last)
        )
        flows = log_add(flows, log_add(log_cumsum(starts), log_cumsum(ends[:, ::-1])[:, ::-1]).ravel())
    return flows[: chain.size - 1]


@np.errstate(divide="ignore")
def _operator_flows(chain: FiniteChain, order: Ints, lower_is_lighter: Bools) -> Floats:
    """One product a cut: the chance to leave the lighter side from each of its states."""
    assert chain.operator is not None
    place = np.argsort(order)
    flows = np.empty(chain.size - 1)
    for cut, lower in enumerate(lower_is_lighter):
        light = (place <= cut) == lower
        flows[cut] = log_sum(chain.log_pi[light] + np.log(chain.operator.pull(1.0 * ~light)[light]))
    return flows
