import itertools
import math
from fractions import Fraction as F

import numpy as np
import pytest
from references.exact_chains import GIVEN, Exact
from scipy.stats import poisson

from mcbound.analysis.distance_report import default_steps
from mcbound.evolution.symmetry import find_orbits
from mcbound.job import Job
from mcbound.models.finite_chain import Exterior, Law

pytestmark = pytest.mark.filterwarnings("error")


def truths(rows):
    return [row.truth for row in rows]


def cube(n, bias=F(1)):
    """Metropolis on {0, 1}^n, where the first coordinate is `bias` times as likely to be 1."""
    top = 1 << (n - 1)
    flips = [(x, x ^ (1 << k)) for x in range(2**n) for k in range(n)]
    rates = {(x, y): (bias if y - x == top else 1) / F(2 * n) for x, y in flips}
    pi = [(bias if x & top else 1) / (top * (1 + bias)) for x in range(2**n)]
    return Exact(2**n, rates, pi=pi, points=(np.arange(2**n)[:, None] >> np.arange(n)[::-1] & 1).astype("i1"))


def worst_by_numpy(exact, steps):
    power = np.linalg.matrix_power(exact.dense(), steps)
    return np.abs(power - np.array(exact.pi, dtype=float)).sum(axis=1) / 2


def test_small_distances_keep_their_digits():
    report = Exact(2, {(0, 1): F(9, 10), (1, 0): F(9, 10)}).report(steps=(0, 10, 1000, 10**50))
    assert truths(report.distance) == pytest.approx([0.5, 0.5 * 0.8**10, 0.5 * 0.8**1000, 0], rel=1e-9, abs=0)


def test_a_tie_is_not_below_epsilon():
    epsilon = ("1/4", "1/8", F(1, 2**100), "0.9")
    report = Exact(2, {(0, 1): F(1, 4), (1, 0): F(1, 4)}).report(epsilon=epsilon)
    assert truths(report.mixing) == [2, 3, 100, 0]


def test_a_chain_that_reaches_pi_in_one_step():
    report = Exact(2, {(0, 1): F(1, 3), (1, 0): F(2, 3)}).report(steps=(1, 5))
    assert truths(report.distance) == [0, 0]


@pytest.mark.parametrize("continuous", [False, True])
def test_a_leak_far_below_rounding(continuous):
    leak = F(1, 10**40)
    exact = Exact.line([F(1, 3), leak, F(1, 5)], [F(1, 7), 2 * leak, F(1, 2)], continuous)
    steps = (10, 10**40, 10**41, 10**42)
    report = exact.report(0, steps=steps, epsilon=("1/100",))
    expected = [float(exact.distance(k, 0, digits=200)) for k in steps]
    assert truths(report.distance) == pytest.approx(expected, rel=1e-8, abs=0)
    assert float(exact.distance(report.mixing[0].truth, 0)) == pytest.approx(0.01, rel=1e-9)


def test_noise_in_a_mode_that_the_start_leaves_out_is_not_shown():
    slow = F(1, 1000)
    exact = Exact.line([slow, F(3, 10)], [F(3, 10), slow])
    report = exact.report(1, steps=(20, 200))
    assert truths(report.distance) == [pytest.approx(float(exact.distance(20, 1)), rel=1e-5), None]
    assert "rounding" in report.notes[0]


def test_pi_past_the_range_of_floats():
    report = Exact.line([F(1, 100)] * 199, [F(49, 100)] * 199).report()
    assert (report.mixing[0].truth, report.worst_start) == (429, 199)


def test_the_worst_start_of_a_line_need_not_be_the_rarest_state():
    fast, slow = F(2, 5), F(1, 1000)
    exact = Exact.line([fast, slow / 100, slow, fast], [fast / 50, slow, slow / 100, fast])
    report = exact.report(epsilon=("1/4",))
    time = report.mixing[0].truth
    assert exact.chain.log_pi.argmin() != report.worst_start
    assert exact.distance(time) < 0.25 <= exact.distance(time - 1, report.worst_start)


def test_periodic_chains_mix_only_from_a_balanced_start():
    urn = Exact.line([F(6 - x, 6) for x in range(6)], [F(x + 1, 6) for x in range(6)])
    report = urn.report(steps=(3, 10**30), epsilon=("0.6", "0.5"), period=2)
    assert truths(report.distance) == pytest.approx([float(urn.distance(3)), 0.5])
    first = next(k for k in itertools.count() if urn.distance(k) < 0.6)
    assert truths(report.mixing) == [first, math.inf]
    with np.errstate(divide="ignore"):
        lopsided = Law(np.log([0.6, 0.4, 0, 0, 0, 0, 0]))
    mixing = truths(urn.report(lopsided, epsilon=("0.2", "0.05"), period=2).mixing)
    assert mixing[0] < 20
    assert mixing[1] == math.inf


def test_a_queue_with_large_rates_matches_its_poisson_law():
    size, rate = 700, 400
    queue = Exact.line([F(rate)] * size, [F(x + 1) for x in range(size)], continuous=True)
    exterior = Exterior(np.eye(size + 1)[-1] * rate, 1e-35, GIVEN)
    report = queue.report(0, steps=(F(5, 2), 8), exterior=exterior)

    def distance(time):
        states = np.arange(size)
        return np.abs(poisson.pmf(states, -rate * math.expm1(-time)) - poisson.pmf(states, rate)).sum() / 2

    assert truths(report.distance) == pytest.approx([distance(2.5), distance(8)], rel=1e-8)
    assert [distance(row.truth) for row in report.mixing] == pytest.approx([0.25, 0.01], rel=1e-8)


@pytest.mark.parametrize("down", [F(3, 10), F(1, 5)])
def test_the_worst_start_of_many_states_matches_numpy(down):
    random = np.random.default_rng(1)
    up = [F(int(k), 50) for k in random.integers(8, 13, 399)]
    exact = Exact.line(up, [down] * 399)
    report = exact.report()
    for row in report.distance:
        assert row.truth == pytest.approx(worst_by_numpy(exact, row.steps).max(), rel=1e-6)
    time = report.mixing[0].truth
    assert worst_by_numpy(exact, time).max() < 0.25 <= worst_by_numpy(exact, time - 1)[report.worst_start]


def test_symmetries_are_used_only_where_they_hold():
    assert len(find_orbits(cube(9).chain).starts) == 1
    biased = cube(9, F(1, 3))
    assert find_orbits(biased.chain).starts.tolist() == [0, 256]
    assert biased.report(steps=(20,)).distance[0].truth == pytest.approx(worst_by_numpy(biased, 20).max())
    ring = {(x, (x + 1) % 7): F(1, 2) for x in range(7)}
    assert len(find_orbits(Exact(7, ring).chain).starts) == 1
    chord = ring | {(0, 3): F(1, 9), (3, 0): F(1, 9)}
    assert len(find_orbits(Exact(7, chord).chain).starts) == 7


def test_a_truth_that_changes_with_the_truncation_is_left_out():
    wide, narrow = (Exact.line([F(1, 5)] * size, [F(3, 10)] * size) for size in (120, 40))
    report = wide.report(0, steps=(10, 2000), narrower=(narrow.chain, narrow.point(0)))
    assert truths(report.distance) == [pytest.approx(0.203477981644), None]
    assert truths(report.mixing) == [8, 123]
    assert [row.bound for row in report.distance + report.mixing] == [None] * 4
    assert any("truncation grows" in note for note in report.notes)


def test_costly_work_is_skipped_with_a_note_and_cheap_work_still_done():
    exact = Exact.line([F(1, 4)] * 1999, [F(1, 4)] * 1999)
    report = exact.report(0, steps=(2,), job=Job(effort=0.002))
    assert truths(report.mixing) == [None, None]
    assert truths(report.distance) == [pytest.approx(1 - 3 / 2000)]
    assert "--effort" in report.notes[0]


def test_default_steps_are_round_and_surround_the_mixing_times():
    assert default_steps([8, 123], False) == [4, 8, 30, 100, 200]
    assert default_steps([429, 468], False) == [210, 430, 450, 470, 510]
    assert default_steps([1, 1], False) == [1, 2, 3]
    assert default_steps([0.23, 1.6], True) == [F(1, 10), F(1, 5), F(3, 5), 2, 3]
