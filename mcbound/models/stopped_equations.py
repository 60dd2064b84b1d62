"""Float solves of -L h = source for a stopped chain, by the cheapest method first. No proof depends on them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components

from mcbound.models.stopped_chain import StoppedChain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.budget import Budget, allowance, fits
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.ordering import GTH, LU, QUICK, Ordering
from mcbound.numerics.sparse import Factors, Sparse

Solve: TypeAlias = Callable[[Floats], Floats]
"""From a source to a rough solution. Both are over all the states, and the solution is 0 off the live ones."""

_SMALL = 1500
"""So few states are factorised quickly, however they fill in."""


class StoppedEquations:
    """The solvers for one stopped chain. Each factorises once."""

    def __init__(self, stopped: StoppedChain, job: Budget) -> None:
        self.stopped, self.job = stopped, job

    @cached_property
    def matrix(self) -> Sparse:
        """I less the jump chain's matrix, on the live states: -L with each row divided by its diagonal."""
        edges, rows = self.stopped.edges, self.stopped.rows
        jumps = edges.matrix(np.exp(edges.log_rates - edges.log_leaving[edges.tails]))
        return csr_array(eye_array(len(rows)) - jumps[rows][:, rows])

    @cached_property
    def ordering(self) -> Ordering:
        """An order in which to eliminate the live states."""
        edges, rows = self.stopped.edges, self.stopped.rows
        pattern = edges.matrix(np.ones(len(edges.heads), dtype=bool))[rows][:, rows]
        return Ordering(csr_array(pattern + pattern.T))

    @cached_property
    def _is_narrow(self) -> bool:
        """Whether LU is surely quick. The width tells without a count of the fill, which would start numba."""
        ordering = self.ordering
        if ordering.size <= _SMALL:
            return True
        if connected_components(ordering.graph, directed=False)[0] > 1:
            return ordering.cost(LU, self.job, QUICK)[0] <= QUICK
        cost = LU.of(ordering.size, ordering.graph.nnz / 2 + 3 * ordering.width**2, 3 * ordering.width**3)
        return cost[0] <= QUICK and fits(self.job, *cost)

    @cached_property
    def factors(self) -> Factors | None:
        """The LU factors of `matrix`, unless they cost too much or rounding makes it singular."""
        if not (self._is_narrow or fits(self.job, *self.ordering.cost(LU, self.job))):
            return None
        try:
            return Factors(self.matrix, self.ordering.order)
        except RuntimeError:
            return None

    def solvers(self) -> Iterator[tuple[Solve, bool]]:
        """Each affordable solver, and whether it is iterative, so that its error is even over the states."""
        if not self._is_narrow and vars(self).get("factors") is None:
            krylov = Krylov(len(self.stopped.rows), self.matrix.nnz, allowance(self.job))
            yield self._on_live(lambda source: krylov.solve(self.matrix, source, 1e-7)), True
        if self.factors is not None:
            yield self._on_live(self.factors.solve), False

    def _on_live(self, solve: Solve) -> Solve:
        rows, leaving = self.stopped.rows, self.stopped.edges.leaving

        @np.errstate(all="ignore")
        def on_all(source: Floats) -> Floats:
            solution = np.zeros(len(source))
            solution[rows] = solve(source[rows] / leaving[rows])
            return solution

        return on_all

    def gth_order(self, what: str) -> Ints | None:
        """The order for a GTH elimination, or None with a note that says `what` was skipped."""
        return self.ordering.order if self.job.affords(what, *self.ordering.cost(GTH, self.job)) else None
