"""Float solves of -L h = source for a stopped chain, by the cheapest method first. No proof depends on them."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components

from mcbound.models.stopped_chain import StoppedChain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.budget import Budget, allowance, fits, step_seconds
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.ordering import GTH, LU, QUICK, Ordering
from mcbound.numerics.sparse import Factors, Sparse

Solve: TypeAlias = Callable[[Floats], Floats]
"""From a source to a rough solution. Both are over all the states, and the solution is 0 off the live ones."""

_SMALL = 1500
"""So few states are factorised quickly, however they fill in."""


class StoppedEquations:
    """The solvers for one stopped chain. Each factorises once. One with the same graph may lend its order."""

    def __init__(self, stopped: StoppedChain, job: Budget, like: "StoppedEquations | None" = None) -> None:
        self.stopped, self.job = stopped, job
        self.spent = 0.0
        """The seconds of work so far, from operation counts."""
        if like is not None:
            self.ordering, self.is_narrow = like.ordering, like.is_narrow
        self._prefers_factors = False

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
    def _likely_cost(self) -> tuple[float, float]:
        """That of LU. The width of a connected graph tells without a count of the fill, which would start numba."""
        ordering = self.ordering
        if connected_components(ordering.graph, directed=False)[0] > 1:
            return ordering.cost(LU, self.job, QUICK)
        return LU.of(ordering.size, ordering.graph.nnz / 2 + 3 * ordering.width**2, 3 * ordering.width**3)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether LU is surely quick."""
        return self.ordering.size <= _SMALL or (self._likely_cost[0] <= QUICK and fits(self.job, *self._likely_cost))

    @cached_property
    def _krylov(self) -> Krylov:
        seconds = min(2 * allowance(self.job), max(QUICK, self._likely_cost[0]))
        return Krylov(len(self.stopped.rows), self.matrix.nnz, seconds)

    def factorised(self, shift: float = 0.0) -> Factors | None:
        """The LU factors of -L - shift, scaled as `matrix` is, unless they cost too much or are singular in floats."""
        if not (self.is_narrow or fits(self.job, *self.ordering.cost(LU, self.job))):
            return None
        matrix = self.matrix
        if shift:
            matrix = csr_array(matrix - diags_array(shift / self.stopped.edges.leaving[self.stopped.rows]))
        try:
            factors = Factors(matrix, self.ordering.order)
        except RuntimeError:
            return None
        self.spent += LU.of(self.ordering.size, factors.lu.nnz, factors.lu.nnz**2 / self.ordering.size)[0]
        return factors

    @cached_property
    def _factors(self) -> Factors | None:
        factors = self.factorised()
        self._prefers_factors = factors is not None
        return factors

    def solvers(self, transposed: bool = False) -> Iterator[tuple[Solve, bool]]:
        """Each affordable solver, and whether it is iterative, so that its error is even over the states.

        Transposed, they take a law to the expected time in each state.
        """
        if not (self.is_narrow or self._prefers_factors) and self._krylov.steps > 0:
            yield self._on_live(partial(self._iterate, self.matrix.T if transposed else self.matrix), transposed), True
        if self._factors is not None:
            yield self.solver_from(self._factors, transposed), False

    def solver_from(self, factors: Factors, transposed: bool = False) -> Solve:
        """The solver that uses these factors."""

        def solve(source: Floats) -> Floats:
            self.spent += step_seconds(len(source), 3 * factors.lu.nnz)
            return factors.solve(source, transposed)

        return self._on_live(solve, transposed)

    def _iterate(self, matrix: Any, source: Floats) -> Floats:
        before, solution = self._krylov.steps, self._krylov.solve(matrix, source, 1e-7)
        self.spent += (before - self._krylov.steps) * step_seconds(len(source), matrix.nnz)
        return solution

    def _on_live(self, solve: Solve, transposed: bool) -> Solve:
        rows, leaving = self.stopped.rows, self.stopped.edges.leaving

        @np.errstate(all="ignore")
        def on_all(source: Floats) -> Floats:
            solution = np.zeros(len(source))
            solution[rows] = solve(source[rows]) / leaving[rows] if transposed else solve(source[rows] / leaving[rows])
            return solution

        return on_all

    def gth_order(self) -> Ints | None:
        """The order for a GTH elimination, or None with a note."""
        cost = self.ordering.cost(GTH, self.job)
        if not self.job.affords("the elimination that keeps the digits of a rare event", *cost):
            return None
        self.spent += self.ordering.solve_seconds + (0.0 if self.stopped.is_eliminated else cost[0])
        return self.ordering.order
