"""No witness makes the drift theorem claim more than the gap, and a reader can redo its check."""

import itertools
import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from references.lattices import (
    BAD_BOXES,
    GEOMETRIC,
    LONG,
    POISSON,
    QUADRANT,
    UNITS,
    chain_and_facts,
    formula,
    function_of,
    metropolis,
    report_of,
)
from scipy.sparse import dok_array
from scipy.sparse.linalg import eigsh

from mcbound.formula.expr import meet
from mcbound.job import Job
from mcbound.numerics.inertia import Shift
from mcbound.results import Fact
from mcbound.spec.model import Formula
from mcbound.theorems.countable import drift
from mcbound.theorems.countable.drift_condition import DriftCondition
from mcbound.theorems.countable.line_correction import LineCorrection
from mcbound.theorems.countable.lyapunov_function import InverseRoot

GOOD = DriftCondition(((0, 14), (0, 8)), InverseRoot(), 1.0, 600)


def verify(condition, shift=0.99, text=POISSON):
    return drift.verify(*chain_and_facts(text), drift.Witness(condition, Shift(shift)), Job())


def test_a_good_witness_proves_nearly_the_gap():
    bound = verify(GOOD)
    assert bound.proved
    assert 0.98 < bound.lower <= 1


@pytest.mark.parametrize("shift", [1.001, 5.0, -1.0, math.nan, math.inf])
def test_a_wrong_shift_proves_nothing(shift):
    assert verify(GOOD, shift).lower == 0


@pytest.mark.parametrize(
    "change",
    [{"box": box} for box in BAD_BOXES]
    + [{"theta": theta} for theta in (math.nan, -1.0, 0.0)]
    + [{"v": Formula(meet(formula("2^(i + j)").expr, formula("3^(i + j)").expr), "two functions")}]
    + [{"most_cells": math.nan}, {"box": ((30, 40), (0, 8))}]
    + [{"v": formula(v)} for v in ("i - 3", "-2^(i + j)", "1", "0.5^i", "2^k", "2^(i + j)*(i != 10^6)")]
    + [
        {"v": InverseRoot((LineCorrection(*fields),))}
        for fields in [
            ((1, 0), 0, 0, (math.nan,)),
            ((1, 0), 0, 0, (math.inf,)),
            ((1, 0), 0, 3, (-9.0,)),
            ((1, 0), 0.5, 0, (0.1,)),
            ((1, 0, 0), 0, 0, (0.1,)),
            ((2**60, 1), 0, 0, (0.1,)),
        ]
    ],
    ids=str,
)
def test_a_wrong_condition_is_rejected(change):
    assert not verify(replace(GOOD, **change)).proved


@pytest.mark.parametrize("name", ["valid", "irreducible", "law", "reversible"])
def test_every_hypothesis_is_needed(name):
    chain, facts = chain_and_facts(POISSON)
    facts = replace(facts, **{name: Fact(name, None, "open")})
    assert not drift.verify(chain, facts, drift.Witness(GOOD, Shift(0.99)), Job()).proved


@pytest.mark.parametrize("text", [POISSON, GEOMETRIC], ids=["Poisson", "geometric"])
def test_perturbed_witnesses_never_pass_the_gap(text):
    """On boxes this small lambda_2 is often above the gap, and the claimed theta always is."""
    rng, best = random.Random(0), 0.0
    for _ in range(12 * LONG):
        logs = tuple(rng.uniform(-0.1, 0.4) for _ in range(3))
        corrected = InverseRoot((LineCorrection(rng.choice([(1, 0), (0, 1), (1, 1)]), rng.randint(-3, 6), -1, logs),))
        powers = formula(f"{rng.uniform(1.5, 2.5):.2f}^i + {rng.uniform(2, 4):.2f}^j")
        box = ((0, rng.randint(1, 7)), (0, rng.randint(1, 4)))
        condition = DriftCondition(box, rng.choice([InverseRoot(), corrected, powers]), rng.uniform(1.01, 5), 0)
        bounds = [verify(condition, shift, text) for shift in (0.3, 0.6, 0.9, 1.001, 1.3, 2.0)]
        best = max([best, *(bound.lower for bound in bounds if bound.proved)])
    assert 0.25 < best <= 1


def test_the_explanation_and_the_spec_are_enough_to_redo_the_check():
    target = "-(i + j) + log(1 + i*j)"
    bound = next(bound for bound in report_of(metropolis(target, QUADRANT)).proofs if bound.method == drift.METHOD)
    numbers, log_pi = dict(bound.numbers), function_of(target)
    first, *factors = numbers["V"].split(" * ")
    assert first == "pi^(-1/2)"
    assert factors
    ends = [int(end) for end in re.findall(r"<= (\d+)", numbers["B"])]
    codes, tables = [compile(numbers[name], name, "eval") for name in factors], dict(bound.vectors, exp=math.exp)

    def log_v(i, j):
        return -log_pi(i, j) / 2 + sum(math.log(eval(code, tables, {"i": i, "j": j})) for code in codes)

    def terms(x):
        for y in ((x[0] + a, x[1] + b) for a, b in UNITS if min(x[0] + a, x[1] + b) >= 0):
            rate = min(1, math.exp(log_pi(*y) - log_pi(*x))) / 4
            yield y, rate, rate * (1 - math.exp(log_v(*y) - log_v(*x)))

    inside = {x: k for k, x in enumerate(itertools.product(*(range(end + 1) for end in ends)))}
    outside = [x for x in itertools.product([*range(max(ends) + 4), 1000], repeat=2) if x not in inside]
    assert min(sum(term for *_, term in terms(x)) for x in outside) >= numbers["theta"] >= bound.lower
    matrix = dok_array((len(inside), len(inside)))
    for x, k in inside.items():
        matrix[k, k] = sum(rate if y in inside else term for y, rate, term in terms(x))
        for y, rate, _ in terms(x):
            if y in inside:
                matrix[k, inside[y]] = -rate * math.exp((log_pi(*x) - log_pi(*y)) / 2)
    second = eigsh(matrix.tocsc(), 2, sigma=-0.01, v0=np.ones(len(inside)))[0].max()
    assert second == pytest.approx(numbers["shift 1 of H"], rel=1e-4)
    assert numbers["negative pivots at shift 1 of H"] == 1
    proved = numbers["shift 1 of H"] - numbers["delta at shift 1 of H"] - numbers["error in H"]
    assert numbers["lambda_2, at least"] == pytest.approx(proved, rel=1e-14, abs=0)
    assert second >= numbers["lambda_2, at least"] >= bound.lower > 0
