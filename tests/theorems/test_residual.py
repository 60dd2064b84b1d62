"""The bound on the cost of reaching z, and the residual theorem that rests on it, on the tandem queue."""

import math
from fractions import Fraction

import numpy as np
import pytest
from references.networks import TANDEM, Parts, network

from mcbound.job import Job
from mcbound.search.countable.core_search import green_witnesses
from mcbound.theorems.countable import drift_inequality, hitting_cost, residual
from mcbound.theorems.green_function import Guess

V = "(a + b)^2 + 2*a^2 + 1"


def cost_of(parts, listed, row=0, solver=None):
    weights = ((parts.formulas[1], Fraction(1, 10)),)
    drift = drift_inequality.Witness(parts.formulas[0], Fraction(1), weights, ((0, 30),) * 2, Fraction(1, 10), (0, 0))
    witness = hitting_cost.Witness(drift, listed, listed.mark(row))
    return hitting_cost.verify(parts.generator, parts.facts.valid, witness, solver or green_witnesses(Job(), 0.1))


@pytest.fixture(scope="module")
def tandem():
    parts = Parts(network(*TANDEM), V, "b", "a")
    return parts, cost_of(parts, parts.box(12, 20))


def exact_masses(listed):
    return 0.5 ** listed.points[:, 0] * (2 / 3) ** listed.points[:, 1]


def test_u_is_above_the_cost_on_a_wide_truncation(tandem):
    parts, cost = tandem
    listed = parts.box(30, 50)
    rates = listed.edges.rates.toarray()
    generator = (rates - np.diag(rates.sum(axis=1)))[1:-1, 1:-1]
    truth = np.linalg.solve(-generator, 1 + listed.points[1:, 1] / 10)
    assert hitting_cost.stability(cost).proved and np.all(cost.at(listed)[1:] >= truth)


def test_no_cost_without_the_whole_core_or_a_good_solve(tandem):
    parts = tandem[0]
    assert not cost_of(parts, parts.box(2, 2)).proved
    assert not cost_of(parts, parts.box(12, 20), solver=lambda chain, s, rows: Guess((0 * s.lo,), 0 * s.lo)).proved
    assert not cost_of(parts, Parts(network(*TANDEM)).box(12, 20)).proved


def test_a_second_closed_class_in_the_core_leaves_no_cost():
    moves = [f"{move} * (a != 1 or b != 1)" for move in TANDEM]
    parts = Parts(network(*moves), V, "b")
    listed = parts.box(12, 20)
    assert not cost_of(parts, listed).proved
    assert cost_of(parts, listed, int(listed.rows(np.array([[1, 1]]))[0])).proved


@pytest.mark.parametrize("seed", range(12))
def test_any_guess_gives_true_ends(tandem, seed):
    (parts, cost), rng = tandem, np.random.default_rng(seed)
    listed = parts.box(*rng.integers(3, 60, 2).tolist())
    guess = exact_masses(listed) * np.exp(rng.normal(size=len(listed)) * 10.0 ** -rng.integers(1, 12))
    guess[0] = 1.0
    law = residual.verify(cost, residual.Witness(listed, guess))
    mean, exterior = law.mean("b", parts.formulas[1]), law.exterior(guess, np.zeros(len(listed)))
    assert mean.proved and mean.lower <= 2 <= mean.upper and law.normaliser.lo <= 6 <= law.normaliser.hi
    pi = exact_masses(listed) / 6
    assert exterior is None or exterior.mass >= (np.abs(pi - guess / guess.sum()).sum() + 1 - pi.sum()) / 2


def test_both_kinds_of_witness_are_tight_on_a_wide_list(tandem):
    parts, cost = tandem
    listed = parts.box(40, 66)
    for witness in (residual.Witness(listed, exact_masses(listed)), residual.Witness(listed, order=np.arange(40 * 66))):
        mean = residual.verify(cost, witness).mean("b", parts.formulas[1])
        assert 2 - 1e-5 < mean.lower <= 2 <= mean.upper < 2 + 1e-5


def test_a_malformed_witness_or_an_undominated_observable_proves_nothing(tandem):
    parts, cost = tandem
    listed = parts.box(10, 10)
    good = exact_masses(listed)
    wrong = [2 * good, -good + 2 * (good == 1), good[1:], np.where(good < 0.01, math.nan, good), None]
    witnesses = [
        *(residual.Witness(listed, m) for m in wrong),
        residual.Witness(listed, order=np.zeros(100, dtype=int)),
    ]
    assert not any(residual.verify(cost, w).mean("b", parts.formulas[1]).proved for w in witnesses)
    assert not residual.verify(cost, residual.Witness(listed, good)).mean("a", parts.formulas[2]).proved
