"""Estimates from the slow eigenvalues, against repeated squares of dense kernels."""

import os
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from references.makers import chain_of, edges_of
from scipy import sparse
from scipy.linalg import expm

import mcbound
from mcbound.estimates.long_times import LongTimes
from mcbound.job import Job
from mcbound.models.finite_chain import Law

CASES = 6 * int(os.environ.get("MCBOUND_LONG", "1"))


def built(rates, continuous):
    tails, heads = np.nonzero(rates)
    holding = None if continuous else np.maximum(1 - rates.sum(axis=1), 0.0)
    edges = edges_of(len(rates), tails, heads, np.log(rates[tails, heads]))
    return chain_of(edges, continuous=continuous, holding=holding)


def distances(rates, time):
    """From each start. At such times the two kinds of time agree to more digits than are compared."""
    square, power = rates + np.diag(np.maximum(1 - rates.sum(axis=1), 0.0)), np.eye(len(rates))
    for bit in range(200):
        power = power @ square if int(time) >> bit & 1 else power
        square = square @ square
        square /= square.sum(axis=1, keepdims=True)
    return np.abs(power - square[0]).sum(axis=1) / 2


def point(size, state):
    return Law(np.where(np.arange(size) == state, 0.0, -np.inf))


@pytest.mark.parametrize("seed", range(CASES))
def test_wells_of_very_different_depths(seed):
    rng = np.random.default_rng(seed)
    wells, depth = np.arange(24) // 6, rng.uniform(7, 25)
    links = 10.0 ** -(depth + rng.uniform(0, rng.choice([1, 6]), (4, 4)))
    rates = rng.uniform(0.001, 0.04, (24, 24)) * np.where(wells[:, None] == wells, 1, links[wells][:, wells])
    np.fill_diagonal(rates, 0)
    start, epsilon = None if seed % 3 else point(24, 0), Fraction(1, int(rng.choice([4, 100])))
    times = LongTimes(built(rates, bool(seed % 2)), start, 10 ** (depth + 2), Job())
    starts, found = slice(None) if start is None else slice(1), times.mixing_time(epsilon)
    if distances(rates, 10_000)[starts].max() < epsilon:  # It starts in the deepest well, and is easily stepped.
        assert found is None
        return
    time = found.value
    assert distances(rates, time)[starts].max() == pytest.approx(float(epsilon), rel=1e-4)
    assert times.distance(int(time / 7)).value == pytest.approx(distances(rates, time / 7)[starts].max(), rel=1e-4)


@pytest.mark.parametrize(("size", "noise"), [(2, 1e-7), (3, 1e-7), (40, 1e-7), (90, 1e-3), (90, 0.3)])
def test_a_chain_that_goes_round_is_right_or_left_out(size, noise):
    rates = (1 - noise) * np.roll(np.eye(size), 1, axis=1)
    relaxation = size**2 / noise / 20
    times = LongTimes(built(rates, False), point(size, 0), relaxation, Job())
    for time in (int(relaxation * share) for share in (0.1, 1, 3)):
        found = times.distance(time)
        assert found is None or found.value == pytest.approx(distances(rates, time)[0], rel=1e-3)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_lasting_turn_is_not_lost_among_slow_modes(continuous):
    """A ring beside a slow walk, whose many real modes fill a small Krylov space. The two laws are known apart."""
    size, length, stay = (1500, 24, 0.0) if continuous else (100, 24, 1e-5)
    turns = np.exp(2j * np.pi * np.arange(size) / size)
    logs = turns - 1 if continuous else np.log(stay + (1 - stay) * turns)
    time = int(-2 / logs[1].real)
    walk = (np.eye(length, k=1) + np.eye(length, k=-1)) * (length / np.pi) ** 2 / time
    walk -= np.diag(walk.sum(axis=1))
    ring = stay * np.eye(size) + (1 - stay) * np.roll(np.eye(size), 1, axis=1)
    if continuous:
        kernel = sparse.kronsum(ring, walk, format="coo")
    else:
        kernel = sparse.kron(sparse.csr_array(np.eye(length) + walk), sparse.csr_array(ring), format="coo")
    moves = (kernel.row != kernel.col) & (kernel.data > 0)
    edges = edges_of(size * length, kernel.row[moves], kernel.col[moves], np.log(kernel.data[moves]))
    chain = chain_of(edges, np.zeros(edges.size), False, continuous, None if continuous else kernel.diagonal())
    law = np.outer(expm(time * walk)[0], np.fft.fft(np.exp(time * logs)).real / size)
    found = LongTimes(chain, point(edges.size, 0), time, Job()).distance(time)
    assert found is None or found.value == pytest.approx(np.abs(law.ravel() - chain.pi).sum() / 2, rel=1e-4)


def test_a_walk_that_is_absorbed_has_no_turn_to_rule_out():
    size, time = 150, 10**7
    rates = 1e-3 * (np.eye(size, k=1) + np.eye(size, k=-1))
    rates[-1] = 0
    tails, heads = np.nonzero(rates)
    chain = chain_of(edges_of(size, tails, heads, np.log(rates[tails, heads])), np.zeros(size))
    found = LongTimes(replace(chain, log_pi=point(size, size - 1).log_mass), point(size, 0), time, Job()).distance(time)
    assert found.value == pytest.approx(distances(rates, time)[0], rel=1e-4)


def test_the_rarest_start_may_miss_the_slowest_mode():
    """It sits on the pass between two like wells."""
    rates = np.array([[0, 1e-9, 0], [0.3, 0, 0.3], [0, 1e-9, 0]])
    found = LongTimes(built(rates, False), None, 1e9, Job()).mixing_time(Fraction(1, 4))
    assert found.value == pytest.approx(1e9 * np.log(2), rel=1e-4)


def test_a_report_marks_what_it_did_not_step():
    """From an end, a walk's distance is soon that of its first cosine."""
    size, chance = 3000, 1e-6
    chain = {"kind": "birth-death", "states": [1, size], "up": chance, "down": chance}
    report = mcbound.bound({"chain": chain, "epsilon": [0.01]}, only=["spectrum", "distance"], effort=0.2)
    row, gap = report.mixing[0], 2 * chance * (1 - np.cos(np.pi / size))
    assert row.truth == pytest.approx(np.log(200 / np.pi) / gap, rel=1e-3)
    assert row.error > 0
    assert min(report.worst_start - 1, size - report.worst_start) < size / 20
    assert "~" in report.render().split("Steps to TV")[1].splitlines()[0]
