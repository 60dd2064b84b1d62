"""Estimates from the slow eigenvalues, against repeated squares of dense kernels."""

import os
from fractions import Fraction

import numpy as np
import pytest
from references.makers import chain_of, edges_of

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
