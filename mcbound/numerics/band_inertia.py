"""The inertia of a symmetric matrix with a wide, full band, by dense blocks. See inertia.py.

Cut into blocks as wide as its band, the matrix is block tridiagonal. It is factored as L J L', with L block bidiagonal
and J a diagonal of signs. Whatever L is, that product has no more eigenvalues of either sign than J has.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.linalg import LinAlgError, cholesky, eigh, solve_triangular

from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.sparse import Sparse

_NARROWEST = 32


def band_blocks(matrix: Sparse) -> Ints:
    """Return the first row of each block, and the size. No row has an entry past the block after its own."""
    size, filled = matrix.shape[0], np.flatnonzero(np.diff(matrix.indptr))
    reach = np.zeros(size, dtype=np.int64)
    reach[filled] = np.maximum.reduceat(matrix.indices[: matrix.indptr[-1]], matrix.indptr[filled]) + 1
    reach, starts = np.maximum.accumulate(reach), [0]
    while (first := starts[-1]) < size:
        starts.append(min(size, max(first + _NARROWEST, int(reach[max(first - 1, 0)]))))
    return np.array(starts)


def band_inertia(matrix: Sparse, shift: float) -> tuple[int, float]:
    """Return the number of negative signs in J, and a bound on the norm of matrix - shift - L J L'."""
    starts, size = band_blocks(matrix).tolist(), matrix.shape[0]
    residuals, products = np.zeros((2, size))
    negative, widest, update = 0, int(np.diff(starts).max()), np.zeros(())
    for (first, last), end in zip(pairwise(starts), [*starts[2:], size], strict=True):
        rows, width = matrix[first:last, first:end].toarray(), last - first
        rows[np.diag_indices(width)] -= shift
        schur, beside = rows[:, :width] - update, rows[:, width:]
        if not np.isfinite(schur).all():
            return 0, math.inf
        # These are the block's columns of L, transposed: on the diagonal, and below it.
        own, below, signs = _factor(schur, beside)
        signed = [part if signs.min() > 0 else part * signs[:, None] for part in (own, below)]
        negative, update = negative + int((signs < 0).sum()), signed[1].T @ below
        coupling = np.abs(signed[0].T @ below - beside)
        residuals[first:last] += np.abs(signed[0].T @ own - schur).sum(axis=1) + coupling.sum(axis=1)
        residuals[last:end] += coupling.sum(axis=0)
        both = np.abs(np.hstack([own, below]))
        products[first:end] += both.sum(axis=1) @ both
    # The residual is symmetric, so its greatest row sum bounds its norm. Each product has at most `widest` terms, and
    # with the subtractions errs by under (widest + 2) EPS/2 of |L| |L'|. The diagonal was rounded once, in shifting it.
    rounding = 0.75 * (widest + 3) * products.max() + np.abs(matrix.diagonal() - shift).max()
    delta = float(residuals.max() * (1 + EPS * (3 * widest + 8)) + EPS * rounding + 1e-290)
    return (negative, delta) if delta < math.inf else (0, math.inf)


def _factor(schur: Floats, beside: Floats) -> tuple[Floats, Floats, Floats]:
    """U, V and the signs J, with U' J U about `schur` and U' J V about `beside`."""
    try:
        own = cholesky(schur, check_finite=False)
        return own, solve_triangular(own, beside, trans="T", check_finite=False), np.ones(len(own))
    except LinAlgError:
        values, vectors = eigh(schur, check_finite=False, driver="evd")
        signs, roots = np.where(values < 0, -1.0, 1.0), np.sqrt(np.abs(values))[:, None]
        return roots * vectors.T, signs[:, None] / roots * (vectors.T @ beside), signs
