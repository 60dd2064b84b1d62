"""Small operations on sparse matrices, and their LU factors in a given order."""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import SuperLU, splu

from mcbound.numerics.arrays import Floats, Ints

Sparse: TypeAlias = "csr_array[Any]"

NO_PIVOTING: dict[str, Any] = {"diag_pivot_thresh": 0.0, "relax": 1, "options": {"SymmetricMode": True}}


def is_permutation(order: Ints, size: int) -> bool:
    """Whether `order` lists each of 0 to size - 1 once."""
    return order.dtype.kind in "iu" and order.shape == (size,) and np.array_equal(np.sort(order), np.arange(size))


def permuted(matrix: Sparse, order: Ints) -> Sparse:
    """The matrix with its rows and its columns both taken in this order."""
    return csr_array(matrix[order][:, order])


def shifted(matrix: Sparse, shift: float) -> Sparse:
    """The matrix less `shift` times the identity."""
    return csr_array(matrix - shift * eye_array(matrix.shape[0], format="csr"))


class Factors:
    """L U in a given order, pivoting only on an exact zero. Raises RuntimeError if the matrix is singular."""

    def __init__(self, matrix: Sparse, order: Ints) -> None:
        self.order = order
        self.matrix = permuted(matrix, order)
        self.lu: SuperLU[Any] = splu(self.matrix.tocsc(), "NATURAL", panel_size=6, **NO_PIVOTING)

    @property
    def pivoted(self) -> bool:
        """Whether the solver left the given order."""
        natural = np.arange(len(self.order))
        return not (np.array_equal(self.lu.perm_r, natural) and np.array_equal(self.lu.perm_c, natural))

    def solve(self, vector: Floats, transposed: bool = False) -> Floats:
        """The solution x of matrix x = vector, or of x matrix = vector, in the original numbering."""
        result = np.empty_like(vector)
        lu: Any = self.lu  # SciPy's stubs leave out the second argument.
        result[self.order] = lu.solve(vector[self.order], "T" if transposed else "N")
        return result
