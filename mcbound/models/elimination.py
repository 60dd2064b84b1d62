"""GTH elimination of a chain's states."""

from weakref import WeakKeyDictionary

import numpy as np

from mcbound.models.finite_chain import Edges
from mcbound.numerics.arrays import Ints
from mcbound.numerics.gth import Elimination

_KEPT: WeakKeyDictionary[Edges, tuple[Ints, Elimination | None]] = WeakKeyDictionary()


def eliminate(edges: Edges, order: Ints) -> Elimination:
    """Return the GTH factors of the chain with these edges."""
    kept_order, kept = _KEPT.get(edges, (order, None))
    if kept is not None and np.array_equal(order, kept_order):
        return kept
    return Elimination(edges.matrix(edges.log_rates), edges.error, order)


def eliminates_in_floats(edges: Edges, order: Ints) -> bool:
    """Return whether plain floats can hold the factors. If so they are kept, and `eliminate` then costs nothing."""
    if edges not in _KEPT or not np.array_equal(order, _KEPT[edges][0]):
        try:
            found = Elimination(edges.matrix(edges.log_rates), edges.error, order.copy(), only_floats=True)
        except FloatingPointError:
            found = None
        _KEPT[edges] = order.copy(), found
    return _KEPT[edges][1] is not None
