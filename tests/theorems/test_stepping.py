"""Bounds by stepping and by Proposition 1, against exact distances."""

import itertools
import math
import os
from dataclasses import replace
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from references.exact_chains import GIVEN, Exact

from mcbound.errors import InternalError
from mcbound.estimates.budgeted_distance import Budget
from mcbound.job import Job
from mcbound.models.finite_chain import Exterior, Law
from mcbound.results import Fact
from mcbound.theorems import chi_square, stepping
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay, decay_from_gap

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


def stepped(chain, start, exits=None):
    return Budget(Job(), 1, 0.1).distances(chain, start, exits).laws


@pytest.mark.parametrize("seed", range(8 * LONG))
def test_any_time_is_a_witness_or_is_rejected(seed):
    random = np.random.default_rng(seed)
    exact = random_chain(random, continuous=seed % 2 == 0)
    state = None if seed % 4 > 1 else int(random.integers(exact.size))
    listed = ListedChain(exact.chain, None if state is None else exact.point(state))
    laws, decay = stepped(listed.chain, listed.start), true_decay(exact)

    def bounds(steps):
        witness = stepping.Witness(steps)
        return stepping.verify(listed, laws, witness) + stepping.verify_onward(listed, laws, decay, witness)

    assert [bounds(steps) for steps in (-1, math.nan, math.inf, 2.5, "3", None)] == [[]] * 6
    assert bool(bounds(F(5, 2))) == exact.continuous
    for steps in (0, 1, *random.integers(2, 500, 3).tolist()):
        assert bounds(steps)
        for bound, time in itertools.product(bounds(steps), (0, 1, 9, 600, 10**5)):
            assert bound.argument.proved
            assert bound.distance(time) is None or exact.distance(time, state) <= bound.distance(time) + 1e-60


def test_laws_of_another_chain_or_start_prove_nothing():
    slow, fast = (Exact.line([F(1, k)] * 3, [F(1, k)] * 3) for k in (100, 3))
    listed, witness = ListedChain(slow.chain, slow.point(0)), stepping.Witness(20)
    assert stepping.verify(listed, stepped(slow.chain, listed.start), witness)
    assert not stepping.verify(listed, stepped(fast.chain, listed.start), witness)
    assert not stepping.verify(listed, stepped(slow.chain, slow.point(1)), witness)
    assert not stepping.verify(ListedChain(slow.chain, None), stepped(slow.chain, listed.start), witness)
    leaking = replace(listed, exterior=Exterior(np.full(4, 0.01), 0.0, GIVEN))
    assert not stepping.verify(leaking, stepped(slow.chain, listed.start), witness)


def test_a_truncation_proves_nothing_of_the_worst_start():
    whole, part = (Exact.line([F(1, 1000)] * edges, [F(1, 10)] * edges) for edges in (7, 2))
    exterior = Exterior(np.array([0, 0, 0.0011]), 1.01 * float(sum(whole.pi[3:])), GIVEN)
    listed = ListedChain(part.chain, None, exterior)
    bounds = stepping.verify(listed, stepped(part.chain, None, exterior.exits), stepping.Witness(60))
    assert not any(bound.argument.proved for bound in [*bounds, chi_square.verify(listed, true_decay(whole))])


def test_a_start_whose_error_is_nan_is_not_taken_for_pi():
    exact = Exact.line([F(1, 5)] * 3, [F(3, 10)] * 3)
    listed = ListedChain(exact.chain, Law(exact.point(3).log_mass, math.nan))
    assert chi_square.verify(listed, true_decay(exact)).distance(1) == 1
