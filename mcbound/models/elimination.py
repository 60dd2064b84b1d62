"""GTH elimination of a chain's states."""

from mcbound.models.finite_chain import Edges
from mcbound.numerics.arrays import Ints
from mcbound.numerics.gth import Elimination


def eliminate(edges: Edges, order: Ints) -> Elimination:
    """Return the GTH factors of the chain with these edges."""
    return Elimination(edges.matrix(edges.log_rates), edges.error, order)
