"""Good orders in which to eliminate a chain's states. No proof depends on them."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from mcbound.models.elimination import eliminates_in_floats
from mcbound.models.finite_chain import Edges
from mcbound.models.reversal import Network
from mcbound.numerics.budget import Budget, fits
from mcbound.numerics.ordering import FRONTS, GTH, Ordering

_ORDERINGS: WeakKeyDictionary[Network, Ordering] = WeakKeyDictionary()


def ordering_of(edges: Edges, last: int | None = None) -> Ordering:
    """A good order in which to eliminate the states, and its cost. The state `last`, if given, goes last."""
    pattern = edges.matrix(np.ones(len(edges.heads), dtype=bool))
    return Ordering(pattern if edges.reverse is not None else csr_array(pattern + pattern.T), last)


def network_ordering(network: Network) -> Ordering:
    """A network's order with its heaviest state last, where solutions are held at 0. It is found once."""
    if network not in _ORDERINGS:
        _ORDERINGS[network] = ordering_of(network.edges, int(np.argmax(network.log_pi)))
    return _ORDERINGS[network]


def elimination_cost(edges: Edges, ordering: Ordering, job: Budget) -> tuple[float, float]:
    """The seconds and gigabytes of GTH elimination. If it fits the budget only in plain floats, those are tried now."""
    cost = ordering.cost(GTH, job)
    if fits(job, *cost) or not fits(job, *(in_floats := ordering.cost(FRONTS, job))):
        return cost
    return in_floats if eliminates_in_floats(edges, ordering.order) else cost
