"""Path coupling, against dense matrices and closed forms."""

import math
from dataclasses import replace
from fractions import Fraction
from random import Random

import numpy as np
import pytest
from references.makers import LONG
from references.spin_systems import random_system
from scipy.sparse import csr_array

from mcbound.analysis import analyse
from mcbound.job import Job
from mcbound.models.samplers import site_factors as tables
from mcbound.models.samplers.site_updates import site_updates
from mcbound.search.samplers import coupling_search
from mcbound.spec.load import spec_from_object
from mcbound.theorems.samplers import path_coupling as theorem
from mcbound.theorems.samplers.influence_matrix import Influences, influences

CASES = 30 * LONG
RING = "sum(s[k] * s[(k + 1) % n] for k in range(n))"


def spec_of(n, values=(-1, 1), **chain):
    space = {"s": {"size": n, "values": list(values)}}
    return spec_from_object({"params": {"n": n}, "chain": {"kind": "gibbs", "integers": space} | chain})


def prove(*args, **chain):
    return coupling_search.coupling_bounds(spec_of(*args, **chain), Job())


def gap_of(bounds):
    return max(bound.lower for bound in bounds if bound.quantity == "gap" and bound.proved)


def parts(spec, work=1e8):
    chain = site_updates(spec)
    target = tables.site_factors(chain.space, chain.values, chain.target, 10**6)
    return chain, target, influences(chain, target, work)[0]


@pytest.mark.parametrize("route", ["listed", "bounded", "mean field"])
def test_random_samplers_obey_their_bounds(route, monkeypatch):
    if route != "listed":
        monkeypatch.setattr(coupling_search, "_WORK", 0.0)
    if route == "mean field":
        monkeypatch.setattr(coupling_search, "_WORK", 1e6)
        monkeypatch.setattr(tables._Tables, "fits", lambda self, e: len(e.variables) <= 3)
    proved = 0
    for seed in range(CASES):
        if (system := random_system(Random(f"{route} {seed}"))) is None:
            continue
        written, gap, slem, distance = system
        spec = spec_from_object(written)
        bounds, curves = coupling_search.coupling_bounds(spec, Job())
        assert bounds, written
        for bound in (bound for bound in bounds if bound.proved):
            assert bound.lower - 1e-9 <= (gap if bound.quantity == "gap" else slem) <= bound.upper + 1e-7, written
        for curve in curves:
            proved += 1
            times = (0, 1, 2, 5, 20, 60, 200, *[Fraction(7, 2)] * spec.continuous_time)
            assert all(distance(time) <= curve.distance(time) + 1e-11 for time in times), written
    assert proved > CASES / 4


@pytest.mark.parametrize("seed", range(CASES // 3))
def test_bounded_influences_are_at_least_the_listed_ones(seed, monkeypatch):
    if system := random_system(Random(seed)):
        spec = spec_from_object(system[0])
        monkeypatch.setattr(tables, "_parts", lambda table: [(tuple(range(table.logs.ndim)), table)][: table.logs.ndim])
        exact, bounded = parts(spec)[2], parts(spec, 0)[2]
        monkeypatch.setattr(tables._Tables, "fits", lambda self, e: len(e.variables) <= 3)
        others = [bounded]
        if "where" in system[0]["chain"] and system[0]["chain"]["where"] == "1 > 0":
            others.append(parts(spec)[2])

        def generator(found):
            return float(found.pace) * (found.matrix.toarray() - np.eye(found.matrix.shape[0]))

        assert all(np.all(generator(exact) <= generator(other) + 1e-9) for other in others), system[0]


def test_the_ising_ring_gets_its_exact_gap():
    bounds, (curve,) = prove(200, log_target=f"0.3 * {RING}")
    gap = (1 - math.tanh(0.6)) / 200
    assert gap * (1 - 1e-9) < gap_of(bounds) <= gap
    assert curve.distance(10**5) == pytest.approx(200 * (1 - gap) ** 10**5, rel=1e-6)
    assert curve.distance(10**30) < 1e-300


@pytest.mark.parametrize(
    ("values", "chain", "row_sum"),
    [
        ((0, 1), {"target": "0.2^sum(s)", "where": f"{RING} == 0"}, 2 / 6),
        ((0, 1), {"target": "0.2^sum(s) * prod(1 - s[k] * (s[k] * s[(k + 1) % n]) for k in range(n))"}, 2 / 6),
        ((0, 1), {"target": "0.2^sum(s) * all(s[k] * (s[(k+1) % n] + s[(k+7) % n]) == 0 for k in range(n))"}, 4 / 6),
        (
            (0, 1),
            {"target": "0.02^sum(s)", "where": "all(s[j] * s[k] == 0 for j in range(n) for k in range(j))"},
            29 / 51,
        ),
        (range(7), {"target": 1, "where": "not any(s[k] == s[(k + 1) % n] for k in range(n))"}, 2 / 5),
        (range(30), {"target": 1, "where": "all(s[k] != s[(k + j) % n] for k in range(n) for j in [1, 2, 3])"}, 6 / 24),
        ((0, 1), {"log_target": "sum(s) * (n - sum(s)) / n"}, 29 * math.tanh(1 / 60)),
        ((-1, 1), {"log_target": "sum(s)^2 / (4*n)"}, 29 * math.tanh(1 / 60)),
        (
            (-1, 1),
            {"log_target": "(sum(s)^2 + sum((-1)^k * s[k] for k in range(n))^2) / (4*n)"},
            14 * math.tanh(1 / 30),
        ),
    ],
)
def test_textbook_influences(values, chain, row_sum):
    assert gap_of(prove(30, values, **chain)[0]) == pytest.approx((1 - row_sum) / 30, rel=1e-8)


def test_a_flip_that_never_holds_has_a_gap_but_no_burn_in():
    flips = {"moves": [{"to": {"s[k]": "-s[k]"}, "prob": "1/n", "for": {"k": [0, "n - 1"]}}]}
    bounds, curves = prove(30, kind="metropolis", target=1, proposal=flips)
    assert gap_of(bounds) == pytest.approx(2 / 30)
    assert not curves
    assert "lazy" in bounds[-1].obstacle.reason
    assert prove(30, kind="metropolis", target=1, proposal=flips, lazy=0.5)[1]


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        ({"log_target": "0.7 * sum(s)^2 / n"}, "sum to 1.35"),
        ({"target": "prod(s)"}, "not negative"),
        ({"target": "-2 * exp(sum(s))"}, "not negative"),
        ({"log_target": "sum(s) + 1/(s[0] + s[1])"}, "divides by zero"),
        ({"log_target": "-log(s[0] + 1)"}, "infinite"),
        ({"log_target": "log(sum(s) + 29) / 100"}, "not negative|finite"),
        ({"log_target": "1e-9 / (sum(s) + 2)"}, "finite and smooth"),
        ({"log_target": "abs(sum(s))"}, "no smooth function"),
        ({"target": 1, "where": "sum(s) < 10"}, "30 sites together"),
        ({"target": 1, "where": "s[0] < s[1] and s[1] < s[2]"}, "no state"),
        ({"target": 1, "where": "s[0] == s[1]"}, "sum to 1"),
    ],
)
def test_a_failure_says_why(chain, reason):
    bounds, curves = prove(30, **chain)
    assert not curves
    assert not any(bound.proved and bound.lower > 0 for bound in bounds)
    assert any(words in bounds[-1].obstacle.reason for words in reason.split("|"))


def test_moves_of_two_sites_or_of_too_much_probability_get_nothing():
    for move in ({"to": {"s[0]": "s[1]", "s[1]": "s[0]"}, "prob": 1}, {"to": {"s[0]": "-s[0]"}, "prob": "1 + s[0]"}):
        assert prove(30, kind="metropolis", target=1, proposal={"moves": [move]}) == ([], [])


def test_a_restricted_chain_gets_no_upper_end_from_the_whole_support():
    spec = replace(spec_of(30, target=1, where="s[0] == s[1]"), restrict="largest")
    assert not any(bound.proved for bound in coupling_search.coupling_bounds(spec, Job())[0])


def test_wrong_witnesses_are_rejected_or_harmless():
    chain, target, found = parts(spec_of(8, log_target=f"0.3 * {RING}"))
    state, ones = [0] * 8, np.ones(8)
    for w in (-ones, 0 * ones, np.nan * ones, np.inf * ones, ones[1:], np.array([1e-3, *ones[1:]])):
        assert not theorem.verify_gap(chain, target, found, theorem.Witness(state, w)).proved
        assert theorem.verify(chain, target, found, theorem.Witness(state, w))[1] is None
    for w in np.random.default_rng(0).uniform(1, 1.5, (20, 8)):
        assert 0 < theorem.verify_gap(chain, target, found, theorem.Witness(state, w)).lower < (1 - math.tanh(0.6)) / 8
    chain, target, found = parts(spec_of(8, (0, 1), target="0.2^sum(s)", where=f"{RING} == 0"))
    for wrong in ([1] * 8, [0] * 7, [-1] * 8, [2] * 8):
        assert not theorem.verify_gap(chain, target, found, theorem.Witness(wrong, ones)).proved
    assert not theorem.verify_upper(chain, target, [1, *state[1:]], 1).proved


@pytest.mark.parametrize("pace", [Fraction(1), Fraction(3, 4), Fraction(1, 12)])
@pytest.mark.parametrize("is_sweep", [False, True])
def test_the_curve_is_just_above_the_sum_of_the_powers(pace, is_sweep):
    chain, target, _ = parts(spec_of(12, target=1))
    random = np.random.default_rng(1)
    a = random.random((12, 12)) * 0.02 * (1 - np.eye(12))
    a[0, 1] = a[1, 0] = 0.7
    b = np.eye(12) if is_sweep else a
    for i in range(12 * is_sweep):
        b[i] = a[i] @ b
    found = Influences(csr_array(a), pace, is_sweep)
    curve = theorem.verify(chain, target, found, coupling_search._witness(found, [0] * 12, 1e8))[1]
    for k in (1, 3, 10, 40, 300):
        truth = min(1, np.linalg.matrix_power(np.eye(12) + float(pace) * (b - np.eye(12)), k).sum())
        assert truth <= curve.distance(k) <= 1.1 * truth


def test_a_listed_chain_takes_the_contraction_and_is_silent_on_a_failure():
    report = analyse(spec_of(6, log_target=f"0.3 * {RING}"), Job())
    assert report.contraction == pytest.approx(1 - (1 - math.tanh(0.6)) / 6)
    report = analyse(spec_of(6, log_target="sum(s)^2 / 4"), Job())
    assert report.contraction is None
    assert all(bound.method != theorem.METHOD for bound in report.proofs)


def test_a_site_may_have_many_constant_neighbours():
    space = {"x": [0, 1], "y": [0, 1], "z": {"size": 70, "range": [1, 1]}}
    chain = {"kind": "gibbs", "integers": space, "log_target": "x*y + sum(x * v / 70 for v in z) - 3*x/2 - y/2"}
    bounds, _ = coupling_search.coupling_bounds(spec_from_object({"chain": chain}), Job())
    gap = (1 - math.tanh(1 / 4)) / 72
    assert gap * (1 - 1e-9) < gap_of(bounds) <= gap


def test_sums_that_differ_only_in_a_repeated_term_are_two_sums():
    # Like terms are not collected when their coefficients are this long.
    c = "(1 + 1e-3100) * (1 + 2e-3100)"
    rest = "sum(s[k] / 10^9 for k in range(2, n))"
    twice = f"sum({c} * s[0] for k in range(2)) + {c} * s[1] + {rest}"
    often = f"sum({c} * s[0] for k in range(100)) + {c} * s[1] + {rest}"
    bounds, _ = prove(30, log_target=f"(({often})^2 + ({twice})^2 + 10^6)^1.5 / 30000")
    # That ties s[0] to s[1] by 10 s[0] s[1], so that their common sign lasts for about e^20 sweeps.
    assert all(bound.lower < 1e-6 for bound in bounds if bound.quantity == "gap" and bound.proved)
