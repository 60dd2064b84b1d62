"""The random surfer, listed and sparse, against NetworkX's PageRank and dense linear algebra."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from references.makers import LONG
from scipy.linalg import expm
from scipy.sparse import csr_array

import mcbound
from mcbound.errors import InputError
from mcbound.estimates.sampling import sample
from mcbound.job import Job
from mcbound.models import pagerank
from mcbound.models.kinds import surfer_kernel
from mcbound.models.tabulate import tabulate
from mcbound.spec.load import spec_from_object


def links(seed, size):
    """Weights with hubs, loops, dangling states and several pieces."""
    rng, weights = np.random.default_rng(seed), np.zeros((size, size))
    count = int(rng.integers(1, 3 * size))
    weights[rng.integers(size, size=count), (size * rng.random(count) ** 3).astype(int)] = rng.integers(1, 9, count)
    return weights


def google(weights, p):
    sums = weights.sum(axis=1, keepdims=True)
    kernel = (1 - p) * np.where(sums > 0, weights / np.maximum(sums, 1), 1 / len(weights)) + p / len(weights)
    return kernel, np.linalg.solve(np.eye(len(kernel)) - kernel.T + 1, np.ones(len(kernel)))


@pytest.mark.parametrize("listed", [1000, 0])
@pytest.mark.parametrize("seed", range(6 * LONG))
def test_every_proof_holds(monkeypatch, seed, listed):
    monkeypatch.setattr(surfer_kernel, "_LISTED", listed)
    size, p, lazy = 3 + 5 * (seed % 7), (0.15, 0.6, 0.01)[seed % 3], (0, 0.4)[seed % 2]
    time = "continuous" if seed % 4 == 3 else "discrete"
    kernel, pi = google(weights := links(seed, size), p)
    kernel = lazy * np.eye(size) + (1 - lazy) * kernel
    chain = {"kind": "matrix", "rows": weights.tolist(), "normalize": True, "teleport": p, "lazy": lazy, "time": time}
    report = mcbound.bound({"chain": chain, "steps": [1, 3, 10], "observe": {"x": "x"}}, detail=True)
    assert np.exp(report.detail.log_pi) == pytest.approx(pi, rel=1e-10)
    assert report.observe["x"].lower - 1e-12 <= pi @ np.arange(size) <= report.observe["x"].upper + 1e-12
    step = expm(kernel - np.eye(size)) if time == "continuous" else kernel
    root = np.sqrt(pi)
    form = np.eye(size) - root[:, None] * kernel / root
    assert (1 - lazy) * p / 2 <= report.gap.lower <= np.linalg.eigvalsh(form + form.T)[1] / 2 + 1e-13
    assert np.linalg.norm(root[:, None] * (step - pi) / root, 2) - 1e-13 <= report.beta.bound < 1
    for row in report.distance:
        truth = np.abs(np.linalg.matrix_power(step, int(row.steps)) - pi).sum(axis=1).max() / 2
        doeblin = math.exp(-(1 - lazy) * p) if time == "continuous" else 1 - (1 - lazy) * p
        assert truth - 1e-13 <= row.bound <= doeblin**row.steps * (1 + 1e-9)


@pytest.mark.parametrize(
    ("graph", "p"),
    [
        (nx.gnm_random_graph(3000, 6000, seed=1, directed=True), 0.15),
        (nx.karate_club_graph(), 0.15),
        (nx.disjoint_union(nx.cycle_graph(900, nx.DiGraph), nx.path_graph(700, nx.DiGraph)), 0.002),
    ],
)
def test_pagerank_agrees_with_networkx(graph, p):
    report = mcbound.bound(graph, params={"teleport": p}, only="proof", detail=True)
    ranks = nx.pagerank(graph, alpha=1 - p, tol=1e-15, max_iter=100_000)
    labels = report.detail.labels or range(len(graph))
    assert np.exp(report.detail.log_pi) == pytest.approx([ranks[int(label)] for label in labels], rel=1e-7)


def test_a_large_graph_stays_sparse():
    size = 200_000
    ring = csr_array((np.ones(size), (np.arange(size), (np.arange(size) + 1) % size)))
    report = mcbound.bound(ring, params={"teleport": 0.5}, only="proof,distance")
    assert report.gap.lower == pytest.approx(0.5) and report.mixing[1].bound == 7


def test_the_exact_test_of_reversibility_sees_the_jumps():
    assert mcbound.bound(nx.cycle_graph(7), params={"teleport": "1/3"}, only="proof").chain.reversible is True
    assert mcbound.bound(nx.path_graph(4), params={"teleport": "1/3"}, only="proof").chain.reversible is False


def test_no_guess_passes_with_a_false_error():
    rng, accepted = np.random.default_rng(0), 0
    weights = links(1, 30)
    arrivals = csr_array(0.9 * (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)).T)
    inverse = np.linalg.inv(np.eye(30) - arrivals.toarray())
    for noise in (0, 1e-9, 1e-3, 0.3, np.nan):
        guess = inverse.sum(axis=1) * (1 + noise * rng.normal(size=30))
        best = inverse @ pagerank.residual(arrivals, 1e-15, guess)
        for z in (1.1 * best, 0.5 * best, -best, 0 * best, best + np.inf, rng.permutation(best)):
            if (error := pagerank.log_error(arrivals, 1e-15, guess, z)) < math.inf:
                accepted += 1
                assert np.abs(np.log(guess / inverse.sum(axis=1))).max() <= error
    assert accepted >= 3


def test_a_sparse_row_matches_the_kernel(monkeypatch):
    monkeypatch.setattr(surfer_kernel, "_LISTED", 0)
    spec = spec_from_object(weights := links(2, 8), {"normalize": True, "teleport": Fraction(1, 5)})
    surfer = tabulate(spec, None, Job()).operator
    for state, row in enumerate(google(weights, 0.2)[0]):
        heads, chances = surfer.row(state)
        found = np.bincount(heads[:-1], chances[:-1], 8) + chances[-1] / 7
        assert np.delete(found, state) == pytest.approx(np.delete(row, state))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"teleport": 1}, "below 1"),
        ({"teleport": -0.1}, "below 1"),
        ({"teleport": True}, "probability of a jump"),
        ({"teleport": 0.1, "time": "continuous"}, "holds rates"),
    ],
)
def test_a_bad_teleport_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        mcbound.bound(np.array([[0, 1.0], [1, 0]]), params=settings)


def test_a_sparse_surfer_is_sampled_from_its_links(monkeypatch):
    monkeypatch.setattr(surfer_kernel, "_LISTED", 0)
    spec = spec_from_object(weights := links(2, 8), {"normalize": True, "teleport": 0.2})
    visits = np.bincount([state for (state,) in sample(spec, 40_000, 0)[1]], minlength=8)
    assert visits / visits.sum() == pytest.approx(google(weights, 0.2)[1], abs=0.015)
