import math
import os
from dataclasses import replace
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from references.exact_chains import GIVEN, Exact

from mcbound.errors import InternalError
from mcbound.job import Job
from mcbound.models.finite_chain import Exterior, Law
from mcbound.results import Fact
from mcbound.theorems.decay import Decay, decay_from_beta, decay_from_gap

pytestmark = pytest.mark.filterwarnings("error")
LONG = int(os.environ.get("MCBOUND_LONG", 1))


def random_chain(random, continuous):
    """A cycle with random chords, so irreducible and seldom reversible. Some edges are far slower."""
    size = int(random.integers(2, 6))
    pairs = {(x, (x + 1) % size) for x in range(size)}
    pairs |= {(x, y) for x in range(size) for y in range(size) if x != y and random.random() < 0.4}
    scale = 10 ** int(random.integers(4)) if continuous else 1
    slow = [1, 1, 1, 10**3, 10**18]
    rates = {p: F(scale * int(random.integers(1, 10)), 10 * size * slow[random.integers(5)]) for p in sorted(pairs)}
    return Exact(size, rates, continuous)


def true_decay(exact):
    """From the Poincare gap, by mpmath."""
    with mpmath.workdps(120):
        form = mpmath.zeros(exact.size)
        for (x, y), rate in exact.rates.items():
            ratio = exact.pi[x] / exact.pi[y]
            rate = mpmath.mpf(rate.numerator) / rate.denominator
            half = rate * mpmath.sqrt(mpmath.mpf(ratio.numerator) / ratio.denominator) / 2
            form[x, x] += rate
            form[x, y] -= half
            form[y, x] -= half
        gap = float(sorted(mpmath.eigsy(form, eigvals_only=True))[1]) * (1 - 1e-15)
    return decay_from_gap(gap, exact.chain.least_holding, False, exact.continuous, GIVEN)


@pytest.mark.parametrize("seed", range(40 * LONG))
def test_bounds_hold_and_truths_are_true_on_random_chains(seed):
    random = np.random.default_rng(seed)
    exact = random_chain(random, continuous=seed % 3 == 0)
    start = None if seed % 2 else int(random.integers(exact.size))
    steps = (0, 1, 7, 300, 10**6, 10**20)
    report = exact.report(start, steps=steps, epsilon=("1/4", "1e-3", "1e-12"), decay=true_decay(exact))
    for row in report.distance:
        true = exact.distance(int(row.steps), start, digits=130)
        assert true <= row.bound + 1e-90
        assert row.truth is None or row.truth == pytest.approx(float(true), rel=1e-4, abs=1e-90)
    for row in report.mixing:
        assert exact.distance(row.bound, start) < row.epsilon
        if row.truth is None:
            continue
        slack = row.truth * F(1, 10**5) if exact.continuous else row.truth // 10**5
        assert exact.distance(row.truth + slack, start) < row.epsilon
        if row.truth:
            assert exact.distance(row.truth - (slack or 1), start) + 1e-60 >= row.epsilon
        if row.truth * max(1, *exact.leaving) < 1e5 and row.epsilon > 1e-6:
            assert row.bound <= 1.1 * row.truth
    assert all(proof.proved for proof in report.proofs)


@pytest.mark.parametrize("seed", range(12 * LONG))
def test_bounds_from_a_tight_truncation_hold_for_the_whole_chain(seed):
    random = np.random.default_rng(seed)
    continuous, kept = seed % 2 == 0, int(random.integers(3, 7))
    up = [F(int(k), 100 * 4**x) for x, k in enumerate(random.integers(5, 50, 7))]
    down = [F(int(k), 100) for k in random.integers(5, 50, 7)]
    down[-2] /= 10 ** int(random.integers(5))
    whole, part = Exact.line(up, down, continuous), Exact.line(up[: kept - 1], down[: kept - 1], continuous)
    exits = np.eye(kept)[-1] * float(up[kept - 1]) * (1 + 1e-15)
    exterior = Exterior(exits, float(sum(whole.pi[kept:])) * (1 + 1e-15), GIVEN)
    start = int(random.integers(kept))
    report = part.report(start, steps=(0, 3, 30, 300, 10**5), exterior=exterior, decay=true_decay(whole))
    for row in report.distance:
        assert whole.distance(int(row.steps), start) <= row.bound + 1e-60
    for row in report.mixing:
        assert whole.distance(row.bound, start) < row.epsilon


def test_errors_in_the_chain_and_the_start_widen_the_bound():
    exact = Exact.line([F(1, 5)] * 3, [F(3, 10)] * 3)
    tight = exact.report(0, steps=(50,)).distance[0].bound
    start = Law(exact.point(0).log_mass, outside=1e-3)
    assert exact.report(start, steps=(50,)).distance[0].bound >= tight + 1e-3
    exact.chain = replace(exact.chain, edges=replace(exact.chain.edges, error=1e-5))
    assert exact.report(0, steps=(50,)).distance[0].bound >= tight + 50 * 1e-5


def test_nothing_is_proved_on_an_open_fact_or_an_unknown_pi():
    exact = Exact.line([F(1, 5)] * 3, [F(3, 10)] * 3)
    sound = exact.chain
    for change in ({"pi_error": math.inf}, {"facts": (Fact("the rates are valid", None, "undecided"),)}):
        exact.chain = replace(sound, **change)
        report = exact.report(0, decay=true_decay(exact))
        assert {row.bound for row in report.distance + report.mixing} == {None}
        assert "not proved" in report.notes[0]
        assert report.mixing[0].truth is not None


def test_an_unproved_decay_is_not_used_and_a_uniform_one_needs_no_pi():
    exact = Exact.line([F(1, 5)] * 3, [F(3, 10)] * 3)
    unproved = Decay(5.0, (Fact("the gap is large", None, "a guess"),))
    assert exact.report(0, steps=(9,), decay=unproved).distance[0].bound >= exact.distance(9, 0)
    exact.chain = replace(exact.chain, pi_error=math.inf)
    report = exact.report(0, steps=(9,), decay=Decay(0.01, GIVEN, uniform=True))
    assert report.distance[0].bound == pytest.approx(math.exp(-0.09))


def test_a_truth_above_a_proved_bound_is_an_internal_error():
    with pytest.raises(InternalError, match=r"computed as 0\.48, but proved"):
        Exact.line([F(1, 50)], [F(1, 50)]).report(0, steps=(9,), decay=Decay(3.0, GIVEN))


def test_no_bounds_unless_proofs_are_asked_for():
    report = Exact.line([F(1, 5)], [F(3, 10)]).report(job=Job(only=frozenset({"distance"})))
    assert {row.bound for row in report.distance + report.mixing} == {None}


def test_proposition_1_gives_the_figures_of_example_5_1():
    decay, log_chi = decay_from_gap(0.00125, 0.5, True, False, GIVEN), math.log(2) / 2
    assert decay.distance(log_chi, 100) == pytest.approx(0.62397075391)
    assert [decay.steps(log_chi, F(1, k), False) for k in (4, 100)] == [832, 3405]
    assert 0.99875 <= decay.beta < 0.99875 + 1e-14


def test_each_kind_of_chain_has_its_own_rate():
    assert decay_from_gap(1.8, 0.1, True, False, GIVEN).beta == pytest.approx(0.8)
    assert decay_from_gap(0.2, 0.25, False, False, GIVEN).beta == pytest.approx(math.sqrt(0.9))
    assert decay_from_gap(3.0, 0.0, False, True, GIVEN).beta == pytest.approx(math.exp(-3))
    assert decay_from_gap(0.2, 0.0, True, False, GIVEN).steps(0.0, F(1, 4), False) is None
    assert decay_from_beta(0.0, GIVEN).steps(5.0, F(1, 4), False) == 1
    assert decay_from_beta(1.0, GIVEN).beta == 1


def test_a_tiny_gap_keeps_its_digits_and_rounds_outward():
    steps = decay_from_gap(1e-40, 0.5, True, False, GIVEN).steps(0.0, F(1, 4), False)
    with mpmath.workdps(80):
        least = mpmath.log(2) / -mpmath.log1p(-mpmath.mpf(1e-40))
        assert least < steps < least * (1 + 1e-12)
