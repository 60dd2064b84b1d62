"""The Dirichlet form as a matrix, against 300-digit arithmetic."""

import pytest
from references.makers import LONG, mp, random_exact

from mcbound.theorems.finite.symmetrised import symmetrised

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(2000, 2000 + 20 * LONG))
def test_the_symmetrised_matrix_is_within_its_radius(seed):
    exact = random_exact(seed)
    matrix, radius = symmetrised(exact.chain)
    error = mp.matrix(matrix.toarray().tolist()) + (exact.tilted + exact.tilted.T) / 2
    assert max(abs(value) for value in mp.eigsy(error, eigvals_only=True)) <= radius
    assert radius < 1e-9 * matrix.diagonal().max()
