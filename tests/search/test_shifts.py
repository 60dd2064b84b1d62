"""Enclosed eigenvalues of matrices whose spectra are known exactly."""

import math

import numpy as np
import pytest
from references.makers import LONG, laplacian, mp
from scipy.linalg import hadamard
from scipy.sparse import csr_array, diags_array

from mcbound.job import Job
from mcbound.numerics import inertia
from mcbound.numerics.inertia import SymmetricMatrix
from mcbound.numerics.sparse import Factors
from mcbound.search import shifts
from mcbound.search.shifts import find_shifts

pytestmark = pytest.mark.filterwarnings("error")


def enclose_eigenvalue(matrix, index, estimate, radius, job, sides=(True, True)):
    symmetric = SymmetricMatrix(matrix, radius)
    return symmetric.enclose(index, *find_shifts(symmetric, index, estimate, job, sides))


@pytest.fixture(params=["sparse", "compiled", "split"])
def method(request, monkeypatch):
    """Makes each way of factoring a sparse matrix the cheapest in turn."""
    for module in (inertia, shifts):
        monkeypatch.setattr(module, "WORTH_A_KERNEL", math.inf if request.param == "sparse" else 0)
    seconds = 0.0 if request.param == "split" else math.inf
    monkeypatch.setattr(shifts, "_best_split", lambda counts: (len(counts) - 150, (seconds, 0.0)))


@pytest.mark.parametrize("seed", range(40 * LONG))
def test_a_full_matrix_with_whole_eigenvalues(seed):
    rng = np.random.default_rng(seed)
    size, scale = 2 ** int(rng.integers(0, 6)), 2.0 ** int(rng.integers(-300, 300))
    values = np.sort(rng.integers(-3, 4, size) * 10 ** rng.integers(0, 7, size)) * scale
    matrix = hadamard(size) * values @ hadamard(size) / size
    index, radius = int(rng.integers(size)), rng.choice([0, 0.5]) * scale
    estimate = rng.choice([None, values[index], values[index] * (1 + 1e-9), rng.normal() * scale])
    lower, upper = enclose_eigenvalue(matrix if seed % 2 else csr_array(matrix), index, estimate, radius, Job())
    assert -math.inf < lower <= values[index] - radius and values[index] + radius <= upper < math.inf
    if estimate is None:
        assert upper - lower <= 2 * radius + 1e-8 * np.abs(values).max() + 1e-100 * scale


@pytest.mark.parametrize(("index", "waves"), [(0, (1, 1)), (1, (1, 2)), (2, (2, 1)), (3, (2, 2))])
def test_a_lattice_with_a_double_eigenvalue(index, waves, method):
    truth = sum(2 - 2 * mp.cos(mp.pi * wave / 51) for wave in waves)
    lower, upper = enclose_eigenvalue(laplacian(50, 50), index, None, 0.0, Job())
    assert lower <= truth <= upper <= lower * (1 + 1e-5)


def test_an_expander_is_split_where_its_factor_fills_in():
    head, (seconds, _) = shifts._best_split(np.concatenate([np.full(7000, 8), np.arange(3000)[::-1]]))
    assert 6900 <= head <= 7100 and seconds < 5


def test_a_wrong_factorisation_proves_nothing_false(method, monkeypatch):
    class Wrong(Factors):
        def __init__(self, matrix, order):
            super().__init__(csr_array(matrix + 0.1 * diags_array(np.ones(len(order)))), order)
            self.matrix = csr_array(matrix[order][:, order])

    monkeypatch.setattr(inertia, "Factors", Wrong)
    truth = 4 - 4 * math.cos(math.pi / 31)
    assert enclose_eigenvalue(laplacian(30, 30), 0, truth + 0.1, 0.0, Job(), (True, False))[0] <= truth


def test_what_cannot_be_proved_is_infinite():
    job = Job(effort=1e-6)
    assert enclose_eigenvalue(laplacian(30, 30), 1, 0.05, 0.0, job) == (-math.inf, math.inf) and job.notes
    assert enclose_eigenvalue(np.array([[np.nan]]), 0, None, 0.0, Job()) == (-math.inf, math.inf)
