"""Where elimination fills in a sparse matrix with a symmetric pattern, found from its elimination tree."""

import numpy as np

from mcbound.numerics.arrays import Ints
from mcbound.numerics.jit import kernel
from mcbound.numerics.sparse import Sparse


def _climb(indptr: Ints, indices: Ints, limit: float, cursor: Ints, found: Ints, parent: Ints, seen: Ints) -> None:
    """Meet each entry of the factor by climbing the elimination tree. Count it; list it if there is room."""
    total = 0
    for row in range(len(parent)):
        seen[row] = row
        for p in range(indptr[row], indptr[row + 1]):
            column = indices[p]
            while column < row and seen[column] != row:
                seen[column] = row
                if len(found):
                    found[cursor[column]] = row
                cursor[column] += 1
                total += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
        if total > limit:
            return


def _run(graph: Sparse, limit: float, work: float, cursor: Ints, found: Ints) -> None:
    size = graph.shape[0]
    parent, seen = np.full((2, size), -1, dtype=np.int32)
    indptr, indices = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    kernel(_climb, 30 * size + graph.nnz + work)(indptr, indices, limit, cursor, found, parent, seen)


def count_fill(graph: Sparse, limit: float = np.inf, work: float = 0.0) -> Ints:
    """The entries below the diagonal in each column of the factor. Counting stops once their sum passes the limit.

    `work` is a guess at that sum, which decides whether to compile.
    """
    counts = np.zeros(graph.shape[0], dtype=np.int64)
    _run(graph, limit, work, counts, np.zeros(0, dtype=np.int32))
    return counts


def fill_pattern(graph: Sparse) -> tuple[Ints, Ints]:
    """The factor's columns below the diagonal, compressed and sorted."""
    indptr = np.concatenate([[0], np.cumsum(count_fill(graph))])
    indices = np.empty(indptr[-1], dtype=np.int32)
    _run(graph, np.inf, 2 * len(indices), indptr[:-1].copy(), indices)
    return indptr, indices
