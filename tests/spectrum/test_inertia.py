"""Enclosed eigenvalues of matrices whose spectra are known exactly."""

import math

import numpy as np
import pytest
from references.makers import LONG, mp
from scipy.linalg import hadamard
from scipy.sparse import csr_array, diags_array, kronsum

from mcbound.job import Job
from mcbound.numerics import inertia
from mcbound.numerics.ordering import LU, Ordering
from mcbound.numerics.sparse import Factors
from mcbound.search import shifts
from mcbound.search.shifts import enclose_eigenvalue

pytestmark = pytest.mark.filterwarnings("error")


def laplacian(*sides):
    matrix = csr_array((1, 1))
    for side in sides:
        matrix = kronsum(matrix, diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side)))
    return csr_array(matrix)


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


@pytest.fixture(params=["sparse", "compiled", "split"])
def method(request, monkeypatch):
    """Makes each way of factoring a sparse matrix the cheapest in turn."""
    for module in (inertia, shifts):
        monkeypatch.setattr(module, "WORTH_A_KERNEL", math.inf if request.param == "sparse" else 0)
    seconds = 0.0 if request.param == "split" else math.inf
    monkeypatch.setattr(shifts, "_best_split", lambda counts: (len(counts) - 150, (seconds, 0.0)))


@pytest.mark.parametrize(("index", "waves"), [(0, (1, 1)), (1, (1, 2)), (2, (2, 1)), (3, (2, 2))])
def test_a_lattice_with_a_double_eigenvalue(index, waves, method):
    truth = sum(2 - 2 * mp.cos(mp.pi * wave / 51) for wave in waves)
    lower, upper = enclose_eigenvalue(laplacian(50, 50), index, None, 0.0, Job())
    assert lower <= truth <= upper <= lower * (1 + 1e-5)


@pytest.mark.parametrize("seed", range(10 * LONG))
def test_a_split_counts_the_eigenvalues_below_any_shift(seed):
    rng = np.random.default_rng(seed)
    values = np.sort([10 + 2 * k.bit_count() - 5 for k in range(32)])
    matrix = csr_array(laplacian(*[2] * 5))
    shift = rng.uniform(4, 16)
    negative, delta = inertia._split_inertia(matrix, rng.permutation(32), int(rng.integers(1, 32)), shift)
    assert (values < shift - delta).sum() <= negative <= (values < shift + delta).sum()
    assert delta < 1e-6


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


def test_the_fill_is_counted_exactly():
    matrix = laplacian(9, 8, 7)
    ordering = Ordering(matrix)
    ordering.cost(LU, Job())
    assert np.array_equal(ordering.counts + 1, np.diff(Factors(matrix, ordering.order).lu.L.indptr))


def test_trees_are_cheap_and_hypercubes_are_not():
    children = np.arange(1, 20_000)
    for parents in (children // 2, 0 * children):
        tree = csr_array((np.ones(len(children)), (children, parents)), shape=(20_000, 20_000))
        ordering = Ordering(csr_array(tree + tree.T))
        assert ordering.cost(LU, Job())[0] < 0.1 and ordering.entries == len(children)
    ordering = Ordering(laplacian(*[2] * 16))
    assert ordering.cost(LU, Job())[0] > 30 and ordering.counts is None
