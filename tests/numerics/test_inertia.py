"""Counts of eigenvalues, and enclosures from any shift and any order."""

import math

import numpy as np
import pytest
from references.makers import LONG, laplacian
from references.wrong_witnesses import wrong_shifts
from scipy.sparse import csr_array

from mcbound.numerics import inertia
from mcbound.numerics.inertia import Shift, SymmetricMatrix

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(10 * LONG))
def test_a_split_counts_the_eigenvalues_below_any_shift(seed):
    rng = np.random.default_rng(seed)
    values = np.sort([10 + 2 * k.bit_count() - 5 for k in range(32)])
    matrix = csr_array(laplacian(*[2] * 5))
    shift = rng.uniform(4, 16)
    negative, delta = inertia._split_inertia(matrix, rng.permutation(32), int(rng.integers(1, 32)), shift)
    assert (values < shift - delta).sum() <= negative <= (values < shift + delta).sum()
    assert delta < 1e-6


@pytest.mark.parametrize("index", [-1, 0, 1, 5, 6, 31, 32])
def test_any_shift_and_any_order_enclose_an_eigenvalue(index):
    values = np.sort([10 + 2 * k.bit_count() - 5 for k in range(32)])
    matrix, truth = SymmetricMatrix(laplacian(*[2] * 5), 0.0), values[index % 32]
    for shift in wrong_shifts([Shift(float(truth))], 32, np.random.default_rng(index + 1)):
        lower, upper = matrix.enclose(index, shift)
        assert lower <= truth <= upper if 0 <= index < 32 else (lower, upper) == (-math.inf, math.inf)


@pytest.mark.parametrize("radius", [math.nan, math.inf, -1.0])
def test_a_matrix_of_unknown_error_has_no_enclosure(radius):
    assert SymmetricMatrix(np.eye(2), radius).enclose(0, Shift(0.5), Shift(1.5)) == (-math.inf, math.inf)
