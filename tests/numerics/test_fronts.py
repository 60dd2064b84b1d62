"""GTH elimination in dense blocks, against exact rationals and against elimination row by row."""

import flint
import numpy as np
import pytest
from scipy.sparse import csr_array

from mcbound.job import Job
from mcbound.models import elimination_order
from mcbound.models.elimination import eliminate
from mcbound.models.finite_chain import Edges
from mcbound.numerics import fronts
from mcbound.numerics.budget import fits
from mcbound.numerics.gth import Elimination, Wide
from mcbound.numerics.ordering import Price


def random_logs(rng, size, spread):
    """A directed ring with chords, so that some edges have no reverse."""
    linked = rng.random((size, size)) < rng.choice([0.5, 2, 8]) / size
    linked[np.arange(size), (np.arange(size) + 1) % size] = True
    np.fill_diagonal(linked, False)
    logs = csr_array(1.0 * linked)
    logs.data = rng.uniform(-spread, 0, logs.nnz) + rng.choice([-900, 0, 300])
    return logs


@pytest.mark.parametrize("seed", range(8))
def test_the_law_is_within_its_error_of_the_exact_one(seed, monkeypatch):
    monkeypatch.setattr(fronts, "_PANEL", 5)
    monkeypatch.setattr(fronts, "_STRIP", 7)
    rng, size = np.random.default_rng(seed), 60
    logs, order = random_logs(rng, size, 1), rng.permutation(size)
    powers = rng.integers(0, 20, logs.nnz)
    logs.data = powers * np.log(2)
    rates = csr_array((2**powers, logs.indices, logs.indptr)).toarray()
    balance = (rates - np.diag(rates.sum(axis=1))).T
    balance[order[-1]] = unit = np.arange(size) == order[-1]
    exact = flint.fmpq_mat(balance.tolist()).solve(flint.fmpq_mat([[int(x)] for x in unit]))
    found = Elimination(logs, 1e-14, order, only_floats=True)
    assert np.abs(found.stationary().logs() - np.log([float(x) for x in exact.entries()])).max() <= found.error < 1e-10


@pytest.mark.parametrize("seed", range(8))
def test_the_factors_are_those_found_row_by_row(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 130))
    logs, order = random_logs(rng, size, 12), rng.permutation(size)
    blocks, rows = (Elimination(logs, 0.0, order, only_floats) for only_floats in (True, False))
    source = Wide.of(rng.random(size))
    for figure in (lambda e: e.pivots, lambda e: e.solve(source), lambda e: e.occupation(source)):
        np.testing.assert_allclose(figure(blocks).logs()[order[:-1]], figure(rows).logs()[order[:-1]], 0, 1e-11)


@pytest.mark.parametrize("faint", [-400.0, -800.0])
def test_underflow_in_a_rate_or_in_a_product_is_refused(faint):
    logs = csr_array(([faint, -1.0, faint, -1.0, -1.0], [1, 2, 0, 2, 0], [0, 2, 4, 5]))
    with pytest.raises(FloatingPointError):
        Elimination(logs, 0.0, np.arange(3), only_floats=True)


@pytest.mark.parametrize(("spread", "is_quick"), [(5, True), (2000, False)])
def test_the_price_of_dense_blocks_is_quoted_only_if_they_work(spread, is_quick, monkeypatch):
    monkeypatch.setattr(elimination_order, "GTH", Price(1.0, 1.0, 1.0, 50))
    logs, job = random_logs(np.random.default_rng(0), 80, spread), Job()
    edges = Edges(logs.indptr, logs.indices, logs.data, 0.0)
    ordering = elimination_order.ordering_of(edges)
    assert fits(job, *elimination_order.elimination_cost(edges, ordering, job)) == is_quick
    for order in (ordering.order, ordering.order[::-1]):
        found, fresh = eliminate(edges, order), Elimination(logs, 0.0, order)
        np.testing.assert_allclose(found.stationary().logs(), fresh.stationary().logs(), 0, 1e-9)
