"""A chain that is stopped when it leaves a set of states."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from mcbound.models.elimination import eliminate
from mcbound.models.finite_chain import Edges
from mcbound.models.transitions import Arcs
from mcbound.numerics.arrays import Bools, Ints
from mcbound.numerics.gth import Elimination


def spread(edges: Edges, seeds: Bools, live: Bools, backward: bool = False) -> Bools:
    """The states that the seeds lead to, or else that lead to a seed, by moves out of live states. Seeds count."""
    used, size, roots = live[edges.tails], edges.size, np.flatnonzero(seeds)
    tails, heads = (edges.heads[used], edges.tails[used]) if backward else (edges.tails[used], edges.heads[used])
    ends = np.append(tails, np.full(len(roots), size)), np.append(heads, roots)
    graph = csr_array((np.ones(len(ends[0])), ends), shape=(size + 1, size + 1))
    found = np.zeros(size + 1, dtype=bool)
    found[breadth_first_order(graph, size, return_predecessors=False)] = True
    return found[:size]


class StoppedChain:
    """The chain with these rates, until it leaves the states marked `live`."""

    def __init__(self, edges: Edges, live: Bools) -> None:
        self.edges, self.live, self.rows = edges, live, np.flatnonzero(live)
        self._elimination: tuple[Ints, Elimination] | None = None

    def leading_to(self, states: Bools) -> Bools:
        """These states, and the live ones from which the chain can reach them before it stops."""
        return spread(self.edges, states, self.live, backward=True)

    @cached_property
    def stops(self) -> bool:
        """Whether every live state leads out, so that the chain surely stops."""
        return bool(self.leading_to(~self.live).all())

    @cached_property
    def killed(self) -> Edges:
        """The edges among the live states, in the order of `rows`, and into one last state for all the others.

        That state has a move too, as an elimination wants. Its rate has no effect.
        """
        edges, last = self.edges, len(self.rows)
        number, used = np.where(self.live, np.cumsum(self.live) - 1, last), self.live[edges.tails]
        moves = number[edges.tails[used]], number[edges.heads[used]], edges.log_rates[used]
        return Arcs.join(last + 1, [moves, (np.array([last]), np.array([0]), np.zeros(1))], edges.error).merged()

    @property
    def is_eliminated(self) -> bool:
        """Whether some GTH factors are kept."""
        return self._elimination is not None

    def elimination(self, order: Ints) -> Elimination:
        """The GTH factors of `killed`, given an order of the live states. The latest are kept."""
        if self._elimination is None or not np.array_equal(order, self._elimination[0]):
            self._elimination = order.copy(), eliminate(self.killed, np.append(order, len(self.rows)))
        return self._elimination[1]
