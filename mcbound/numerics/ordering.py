"""An order in which to eliminate the rows of a sparse matrix, and what that will cost.

Two stages keep the estimate cheap. Breadth-first search finds the width of the graph, which rules out
hypercubes and expanders at once. What is left is ordered by minimum degree, and its fill counted exactly.
No proof depends on the order being a good one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import spilu

from mcbound.numerics.arrays import Ints
from mcbound.numerics.budget import Budget, fits
from mcbound.numerics.fill import count_fill
from mcbound.numerics.sparse import NO_PIVOTING, Sparse, permuted

_NARROW = 8
"""A band this narrow is eliminated in its own order."""


@dataclass(frozen=True)
class Price:
    """What a method pays for a row, for an entry of the triangular factor, and for a multiply-add."""

    row: float
    entry: float
    operation: float
    entry_bytes: float

    def of(self, rows: float, entries: float, operations: float) -> tuple[float, float]:
        """The seconds and gigabytes of a factorisation with these counts."""
        seconds = rows * self.row + entries * self.entry + operations * self.operation
        return seconds, (entries * self.entry_bytes + rows * 150) / 1e9


LU = Price(1e-6, 5e-8, 3e-10, 50)
GTH = Price(1e-6, 5e-8, 2e-9, 50)
FRONTS = Price(1e-4, 1.5e-7, 1.2e-10, 100)
"""GTH elimination in dense blocks, which works only where nothing underflows. Two sets of factors may be kept."""
QUICK = 3.0
"""Seconds of elimination that are not worth trying to save."""
INSTANT = 0.1
"""Seconds of GTH elimination that are not worth saving even by plain LU factors."""


class Ordering:
    """The elimination of a matrix with a symmetric pattern. The row `last`, if given, goes last."""

    def __init__(self, matrix: Sparse, last: int | None = None) -> None:
        ones = np.ones(matrix.nnz)
        self.graph: Sparse = csr_array((ones, matrix.indices, matrix.indptr), shape=matrix.shape)
        self.size = matrix.shape[0]
        self.last = last
        self.counts: Ints | None = None
        """The entries below the diagonal in each column of the factor, once `cost` has counted them."""

    @cached_property
    def width(self) -> int:
        """The widest of a few cuts across a breadth-first search. Its rows would fill in completely."""
        if self.size <= 300 or self._banded:
            return 0
        busiest = int(np.argmax(np.diff(self.graph.indptr)))
        far = int(breadth_first_order(self.graph, busiest, return_predecessors=False)[-1])
        visits = breadth_first_order(self.graph, far, return_predecessors=False)
        if self.graph.nnz > 8_000_000:
            return self._cut(visits[len(visits) // 2 :])
        return max(self._cut(visits[len(visits) * k // 8 :]) for k in (1, 4, 7))

    def _cut(self, beyond: Ints) -> int:
        """The most rows that it takes to cut one connected piece of `beyond` off from the rest."""
        rows = self.graph[beyond]
        count, piece = connected_components(rows[:, beyond], connection="strong")
        near = np.ones(self.size, dtype=bool)
        near[beyond] = False
        crossing = csr_array(rows[:, near])
        members = csr_array((np.ones(len(beyond)), (piece, np.arange(len(beyond)))))
        inner = np.bincount(piece, np.diff(crossing.indptr) > 0, count)
        return int(np.minimum(inner, np.diff(csr_array(members @ crossing).indptr)).max())

    @cached_property
    def _banded(self) -> bool:
        rows = np.repeat(np.arange(self.size, dtype=self.graph.indices.dtype), np.diff(self.graph.indptr))
        return bool(np.max(rows - self.graph.indices, initial=0) <= _NARROW)

    @cached_property
    def order(self) -> Ints:
        """The rows in the order in which to eliminate them."""
        order = np.arange(self.size)
        if not self._banded:
            # Minimum degree takes quadratic time on hubs, and would leave them to the end anyway.
            degrees = np.diff(self.graph.indptr)
            hub = degrees > 100 + 3 * np.sqrt(self.size)
            rest = order[~hub]
            if len(rest):
                dominant = permuted(self.graph, rest) + diags_array(degrees[rest] + 1.0)
                # An incomplete factorisation that drops everything is SciPy's one way to the ordering alone.
                empty = spilu(dominant.T, 1e30, 1, permc_spec="MMD_AT_PLUS_A", panel_size=1, **NO_PIVOTING)
                order = np.concatenate([rest[np.argsort(empty.perm_c)], order[hub]])
        return order if self.last is None else np.append(order[order != self.last], self.last)

    def least_cost(self, price: Price) -> tuple[float, float]:
        """A guess from below at the seconds and gigabytes, which needs no ordering."""
        # Where degrees are low, cheap eliminations may first remove most of the cut.
        share = 1.0 if self.graph.nnz > 9 * self.size else 0.1
        return price.of(self.size, self.graph.nnz / 2 + self.width**2 / 4, share * self.width**3)

    def cost(self, price: Price, job: Budget, patience: float = np.inf) -> tuple[float, float]:
        """Seconds and gigabytes. A guess, if even the least is past the budget or `patience` seconds."""
        least = self.least_cost(price)
        if self.counts is None:
            if not fits(job, *least):
                return price.of(self.size, self.graph.nnz / 2 + 3 * self.width**2, 3 * self.width**3)
            if least[0] > patience:
                return least
            limit = 1.05 * job.effort / job.effort_for(0.0, price.entry_bytes / 1e9)
            counts = count_fill(permuted(self.graph, self.order), limit, 3 * self.width**2)
            if counts.sum() > limit:
                return price.of(self.size, limit, float(np.square(counts, dtype=float).sum()))
            self.counts = counts
        return price.of(self.size, self.entries, self.operations)

    @property
    def entries(self) -> float:
        """The entries of the factor below its diagonal."""
        assert self.counts is not None
        return float(self.counts.sum())

    @property
    def operations(self) -> float:
        """The multiply-adds of the elimination."""
        assert self.counts is not None
        return float(np.square(self.counts, dtype=float).sum())

    @property
    def solve_seconds(self) -> float:
        """About how long one solve with the GTH factors takes."""
        return 1e-4 + 8e-9 * self.entries + 1e-7 * self.size
