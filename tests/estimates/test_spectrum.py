"""Chains past the dense methods, against closed forms and plain NumPy."""

import numpy as np
import pytest
from references.makers import Exact, chain_of, close, double_well, glauber, ising_ring, metropolis, torus_edges

from mcbound.estimates.observables import observe
from mcbound.estimates.spectrum import poincare_gap, spectrum
from mcbound.job import Job
from mcbound.search.finite_gap import finite_bounds

pytestmark = pytest.mark.filterwarnings("error")


def enclosure(chain, found, quantity):
    bounds = [b for b in finite_bounds(chain, found.gap, found.beta, found.slow, Job()) if b.quantity == quantity]
    return max(bound.lower for bound in bounds), min(bound.upper for bound in bounds)


def assert_encloses(chain, found, quantity, truth):
    lower, upper = enclosure(chain, found, quantity)
    assert lower <= truth <= upper <= lower * (1 + 1e-4)


def line_gap(log_target, scale=1.0):
    """In high precision."""
    return Exact(metropolis(log_target, scale).edges.rates.toarray()).gap


def test_a_gap_at_the_edge_of_a_cluster():
    size, ratio = 150, 0.5
    chain = metropolis(np.log(ratio) * np.indices((size, size)).sum(axis=0))
    truth = (1 + ratio - 2 * np.sqrt(ratio) * np.cos(np.pi / size)) / 4
    found = spectrum(chain, Job())
    assert found.gap == close(truth, 1e-10)
    assert found.relaxation_time == close(1 / truth)
    assert_encloses(chain, found, "gap", truth)
    # The eigenfunction holds even where pi is 1e-90.
    moved = chain.edges.rates @ found.slow + (truth - chain.edges.leaving) * found.slow
    assert np.all(np.abs(moved) <= 1e-4 * (1 + chain.edges.rates @ np.abs(found.slow)))


def test_a_long_line():
    size = 30_000
    chain = metropolis(-0.4 * np.arange(size))
    assert poincare_gap(chain, Job()) == close((1 + np.exp(-0.4)) / 2 - np.exp(-0.2) * np.cos(np.pi / size), 1e-10)


def test_the_ising_ring():
    assert poincare_gap(ising_ring(13, 0.3), Job()) == close((1 - np.tanh(0.6)) / 13, 1e-10)


@pytest.mark.parametrize("hint", [None, 1e-40, 0.3])
def test_a_tiny_gap_on_a_lattice(hint):
    well = double_well(15, 90)
    chain, truth = metropolis(well[:, None] - np.arange(30) / 9), line_gap(well, 0.5)
    found = spectrum(chain, Job(), hint)
    assert truth < 1e-38 and found.gap == close(truth) == found.beta_gap
    assert_encloses(chain, found, "gap", truth)
    assert_encloses(chain, found, "margin", truth)


def test_a_tiny_gap_on_a_hypercube():
    spins = 14
    up = np.arange(spins + 1)
    log_weight = 7.5 * (2 * up - spins) ** 2 / spins + 0.1 * up
    # The count of up spins is a birth-death chain that holds the gap.
    rates = np.diag((spins - up[:-1]) / spins / (1 + np.exp(-np.diff(log_weight))), 1)
    rates += np.diag(up[1:] / spins / (1 + np.exp(np.diff(log_weight))), -1)
    lumped, counts = Exact(rates), np.bitwise_count(np.arange(2**spins))
    chain = glauber(log_weight[counts])
    assert lumped.gap < 1e-40 and poincare_gap(chain, Job()) == close(lumped.gap)
    time = observe(chain, {"up": 1.0 * counts}, Job())["up"].autocorrelation_time
    assert time == close(lumped.autocorrelation_time(1.0 * up))


@pytest.mark.parametrize("width", [1, 3])
def test_a_gap_below_the_floats_is_withheld_but_bounded(width):
    chain, job = metropolis(np.squeeze(double_well(41, 900)[:, None] + np.zeros(width))), Job()
    found = spectrum(chain, job)
    assert found.gap is None and found.beta_gap is None
    assert "past the floats" in job.notes[0]
    assert enclosure(chain, found, "gap") == (0.0, 5e-324)


def test_beta_from_the_lowest_eigenvalue():
    size, stay = 401, 1e-3
    chain = chain_of(torus_edges((size,), (1 - stay) / 2, (1 - stay) / 2), np.zeros(size), reversible=True)
    assert spectrum(chain, Job()).beta_gap == close((1 - stay) * (1 - np.cos(2 * np.pi / size)))
    chain = chain_of(torus_edges((41, 41), 0.25, 0.25), np.zeros(41 * 41), reversible=True)
    found = spectrum(chain, Job())
    assert found.beta == close(np.cos(np.pi / 41), 1e-12)
    assert_encloses(chain, found, "beta", np.cos(np.pi / 41))


def test_a_nearly_periodic_chain():
    exact = Exact(np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1 - 2.0**-36, 0]]), reversible=True)
    found = spectrum(exact.chain, Job())
    assert found.beta_gap == close(1 - exact.beta)
    assert enclosure(exact.chain, found, "beta")[1] < 1


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("side", [6, 20])
def test_a_drift_round_a_torus(side, continuous):
    chain = chain_of(torus_edges((side, side), 0.3, 0.1), continuous=continuous)
    turn = np.exp(2j * np.pi / side)
    slowest = 0.3 * turn + 0.1 / turn - 0.4
    modulus = np.exp(slowest.real) if continuous else abs(1 + slowest)
    found = spectrum(chain, Job())
    assert (found.gap, found.beta, found.slem) == (close(-slowest.real), close(modulus), close(modulus))
    assert found.leading[0] == pytest.approx(slowest + (not continuous))
    assert_encloses(chain, found, "gap", -slowest.real)
    assert_encloses(chain, found, "beta", modulus)


def test_ill_conditioned_eigenvalues_are_dropped():
    """The winning streak: besides the 1, its only eigenvalue is 0."""
    rates = np.eye(40, k=1) / 2
    rates[1:, 0] = 0.5
    job = Job()
    found = spectrum(Exact(rates).chain, job)
    assert found.slem is None and found.leading is None and "ill-conditioned" in job.notes[0]
    assert 0.7 < found.beta < 1


def test_what_is_too_dear_is_skipped_with_a_note():
    chain, job = ising_ring(14, 0.3), Job()
    found = spectrum(chain, job)
    bounds = [b for b in finite_bounds(chain, found.gap, found.beta, found.slow, job) if b.quantity == "gap"]
    assert [(bound.lower, bound.upper) for bound in bounds] == [(0.0, close(found.gap))]
    assert any("Skipped the proof" in note for note in job.notes)
