"""The lowest eigenvalue of a long tridiagonal matrix, where a leading block may or may not be a good guide."""

import numpy as np
import pytest
from scipy.linalg import eigvalsh_tridiagonal

from mcbound.estimates import slowest


@pytest.mark.parametrize(("place", "depth"), [(0, 0.0), (5, 0.05), (-5, 0.05), (-5, 1e-3)])
def test_the_lowest_eigenvalue_is_found_wherever_it_lives(place, depth, monkeypatch):
    monkeypatch.setattr(slowest, "_LONG_LINE", 100)
    diagonal, beside = np.full(20_000, 0.5), np.full(19_999, 0.2)
    diagonal[place] -= depth
    truth = eigvalsh_tridiagonal(diagonal, beside, "i", (0, 0))[0]
    assert slowest._lowest_by_cholesky(diagonal, beside, 1e-5) == pytest.approx(truth, rel=1e-10)
    assert slowest._lowest_by_cholesky(diagonal, beside, truth * 1.001) is None
