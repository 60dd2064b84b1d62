"""Inertia by dense blocks, against dense eigenvalues."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from mcbound.job import Job
from mcbound.numerics.inertia import Shift, SymmetricMatrix
from mcbound.search.shifts import find_shifts


def ragged_band(seed, size, widest):
    random = np.random.default_rng(seed)
    offsets = np.arange(size) - np.arange(size)[:, None]
    upper = random.standard_normal((size, size)) * ((offsets >= 0) & (offsets <= random.integers(0, widest, (size, 1))))
    upper[size // 2] = upper[:, size // 2] = 0.0
    upper[3, -1] = seed % 2
    return upper + upper.T


@pytest.mark.parametrize(("seed", "size", "widest"), [(0, 200, 50), (1, 150, 10), (2, 20, 5), (4, 97, 3)])
def test_any_shift_gives_a_true_end(seed, size, widest):
    dense = ragged_band(seed, size, widest)
    values, matrix = np.linalg.eigvalsh(dense), SymmetricMatrix(csr_array(dense), 0.0)
    for index in (0, 1, size // 3, size - 1):
        for offset in (-1.0, -1e-6, 0.0, 1e-14, 1e-6, 1.0):
            lower, upper = matrix.enclose(index, Shift(values[index] + offset, banded=True))
            assert lower - 1e-13 <= values[index] <= upper + 1e-13
        lower, upper = matrix.enclose(index, *(Shift(values[index] + side, banded=True) for side in (-1e-6, 1e-6)))
        assert upper - lower < 1e-5


def test_a_wide_full_band_is_factored_by_blocks():
    offsets = np.abs(np.arange(600) - np.arange(600)[:, None])
    weights = np.exp(-offsets / 20.0) * (offsets <= 40)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    matrix, second = SymmetricMatrix(csr_array(laplacian), 0.0), np.linalg.eigvalsh(laplacian)[1]
    shifts = find_shifts(matrix, 1, second, Job())
    lower, upper = matrix.enclose(1, *shifts)
    assert all(shift.banded for shift in shifts) and lower <= second <= upper <= lower * (1 + 1e-5)
