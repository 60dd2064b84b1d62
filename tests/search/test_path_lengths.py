"""The path constants, tuned and not, against a walk along every path."""

import math

import mpmath
import networkx as nx
import numpy as np
import pytest
from references.path_walks import LINE, SEEDS, SYSTEMS, Case, constants, estimates, metropolis
from scipy.linalg import eigvalsh_tridiagonal

from mcbound.estimates.path_estimates import estimate_paths
from mcbound.job import Job
from mcbound.numerics.interval import Interval
from mcbound.search import path_lengths
from mcbound.search.path_lengths import path_bounds


@pytest.fixture(autouse=True)
def _precision():
    with mpmath.workdps(60):
        yield


def rough_line(n):
    log_target = (0.05 * np.sin(np.arange(n) / 300) - 0.4).cumsum()
    return metropolis(range(n), log_target, nx.path_graph(n))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_constants_are_tight_upper_bounds_and_their_gaps_hold(name, seed):
    case = Case(name, seed, spread=2)
    given = case.rng.normal(size=len(case.points))
    result = path_bounds(
        case.chain, case.system, Job(detail=True), tuned=True, log_lengths=lambda ends: Interval(given[ends])
    )
    values = estimate_paths(case.system, Job(), lambda ends: Interval(given[ends])).values
    for constant, lengths in {
        "eta": None,
        "K": dict.fromkeys(case.edges, 1),
        "kappa": {e: 1 / flow for e, flow in case.flow.items()},
        "lengths": {e: mpmath.exp(given[min(e)]) for e in case.edges},
    }.items():
        terms, bound = case.terms(lengths), result.bounds[constant]
        assert max(terms.values()) <= bound.constant <= max(terms.values()) * (1 + 1e-9)
        worst = tuple(case.points.index(tuple(np.atleast_1d(end))) for end in bound.bottleneck)
        assert float(terms[worst]) == pytest.approx(values[constant], rel=1e-12)
    np.testing.assert_allclose(result.congestion, [float(term) for term in case.terms().values()])
    assert 1 <= result.bounds["tuned"].constant / case.best_constant() <= 1.01
    gap = case.gap()
    assert all(0 < bound.gap <= gap and bound.status == "proved" for bound in result.bounds.values())
    assert all(proof.proved for proof in result.proofs)


@pytest.mark.parametrize(("n", "ratio"), [(40, 0.9), (3000, 2 / 3), (20_000, 0.02), (5000, 1.0)])
def test_tuning_reaches_the_gap_of_a_long_line(n, ratio):
    chain = metropolis(range(n), np.arange(n) * math.log(ratio), nx.path_graph(n))
    gap = 1 + ratio - 2 * math.sqrt(ratio) * math.cos(math.pi / n)
    job = Job()
    assert 0.99 * gap <= constants(chain, job=job, tuned=True).bounds["tuned"].gap <= gap
    assert not job.notes


def test_tuning_copes_with_a_varying_drift_and_says_when_it_stops_early(monkeypatch):
    chain, job = rough_line(4000), Job()
    up, down = (np.exp(logs) for logs in chain.edges.line)
    gap = eigvalsh_tridiagonal(up + down, np.sqrt(up[1:] * down[:-1]), select="i", select_range=(0, 0))[0]
    assert 0.99 * gap <= constants(chain, tuned=True).bounds["tuned"].gap <= gap
    monkeypatch.setattr(path_lengths, "_MOST_PASSES", 2)
    assert 0 < constants(chain, job=job, tuned=True).bounds["tuned"].gap <= gap
    assert "stopped early" in job.notes[0]


def test_a_constant_past_the_floats_is_no_divergence():
    job = Job()
    result = constants(metropolis(range(3), [0, -2000, 0], nx.path_graph(3)), job=job, tuned=True)
    assert set(result.bounds.values()) == {None}
    assert not result.proofs
    assert "10^868" in job.notes[0]


def test_logs_too_large_to_subtract_give_no_constant():
    job = Job()
    chain = metropolis(range(60), -np.exp(np.arange(60)), nx.path_graph(60))
    assert set(constants(chain, job=job, tuned=True).bounds.values()) == {None} and not estimates(chain)
    assert "logarithms" in job.notes[0]


def test_lengths_that_vanish_give_no_bound():
    job = Job()
    result = constants(LINE, job=job, log_lengths=lambda ends: Interval(ends).log())
    assert result.bounds["lengths"] is None
    assert "at 0" in job.notes[0]
