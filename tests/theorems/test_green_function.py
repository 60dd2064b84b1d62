"""The Green function of a stopped chain, against exact rationals and closed forms."""

import math
from fractions import Fraction

import numpy as np
import pytest

from mcbound.job import Job
from mcbound.models.transitions import Arcs
from mcbound.numerics.interval import Interval
from mcbound.search.green_solver import GreenSolver
from mcbound.theorems.green_function import Guess, Stopped, enclose, rate_into
from tests.references.absorbing import exact_green


def edges_of(rates):
    tails, heads = np.nonzero(rates)
    return Arcs(len(rates), tails, heads, np.log(rates[tails, heads]), 2e-13).merged()


def random_case(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 9))
    rates = (rng.random((size, size)) < 0.4) * 10.0 ** rng.uniform(-[1, 8, 30][seed % 3], 1, (size, size))
    rates[np.arange(1, size), [rng.integers(k) for k in range(1, size)]] += 10.0 ** -rng.uniform(0, seed % 20)
    np.fill_diagonal(rates, 0.0)
    live = np.append(False, rng.random(size - 1) < 0.9)
    return rates, live, rng.random(size) * (rng.random(size) < 0.6), rng


def holds(found, truth):
    return all(lo <= x <= hi for lo, x, hi in zip(found.lo.tolist(), truth, found.hi.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_the_solver_encloses_the_exact_answer_tightly(seed):
    rates, live, source, _ = random_case(seed)
    found = GreenSolver(Stopped(edges_of(rates), live), Job()).enclose(Interval(source))
    assert holds(found, exact_green(rates, live, source))
    assert np.all(found.hi - found.lo <= 1e-7 * found.lo)


@pytest.mark.parametrize("seed", range(20))
def test_wrong_witnesses_prove_nothing_false(seed):
    rates, live, source, rng = random_case(3 * seed)
    stopped, truth = Stopped(edges_of(rates), live), exact_green(rates, live, source)
    h, times = np.array(truth, dtype=float), np.array(exact_green(rates, live, np.ones(len(live))), dtype=float)
    witnesses = [Guess((h * rng.uniform(0.9, 1.1, len(h)),), size * times) for size in (-1, 0, 1e-9, 0.01, 1, 100)]
    witnesses += [Guess((h + 1,), 0 * h), Guess((h * math.nan,), times), Guess((h[1:],), times), Guess((), -times)]
    witnesses += [np.zeros(live.sum() + 1, dtype=int), rng.permutation(live.sum())]
    assert all(holds(enclose(stopped, Interval(source), witness), truth) for witness in witnesses)


def test_a_chain_that_may_never_stop_gets_no_bound():
    stopped = Stopped(edges_of(np.array([[0, 1.0, 0], [1, 0, 0], [0, 1, 0]])), np.array([True, True, False]))
    assert stopped.fact.fails
    assert enclose(stopped, Interval(1.0), np.arange(2)).hi.tolist() == [math.inf, math.inf, 0]


def line(size, down):
    return edges_of(np.eye(size + 1, k=1) + down * np.eye(size + 1, k=-1))


@pytest.mark.parametrize("size", [30, 100, 660])
def test_rare_events_keep_their_digits(size):
    edges, places = line(size, 2.0), np.arange(size + 1)
    time = GreenSolver(Stopped(edges, places < size), Job()).enclose(Interval(1.0))[0]
    assert float(time.lo) <= 2 ** (size + 1) - 2 - size <= float(time.hi) <= time.lo * (1 + 1e-7)
    between = Stopped(edges, (places > 0) & (places < size))
    chance = GreenSolver(between, Job()).enclose(rate_into(edges, places == size))[1]
    assert float(chance.lo) <= Fraction(1, 2**size - 1) <= float(chance.hi) <= chance.lo * (1 + 1e-7)


def test_a_time_past_the_floats_gets_a_note():
    job = Job()
    time = GreenSolver(Stopped(line(40, 1e10), np.arange(41) < 40), job).enclose(Interval(1.0))[0]
    assert time.lo > 1e307 and time.hi == math.inf and "1e308" in job.notes[0]


def test_a_wide_or_unbounded_source_needs_no_elimination():
    edges = edges_of(np.eye(4, k=-1) * 2)
    solver = GreenSolver(Stopped(edges, np.arange(4) > 0), Job())
    found = solver.enclose(Interval([0, 1, 0, 1], [0, 2, 4, math.inf]))
    assert solver.order is None
    assert found.lo == pytest.approx([0, 0.5, 0.5, 1]) and found.hi == pytest.approx([0, 1, 3, math.inf])
    into = rate_into(edges, np.arange(4) < 2, Interval([1, 2, 3, 4], [1, math.inf, 3, 4]))
    assert into.lo == pytest.approx([0, 2, 4, 0]) and into.hi == pytest.approx([0, 2, math.inf, 0])
