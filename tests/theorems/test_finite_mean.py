"""Proved stationary means on finite chains, against exact rationals."""

import math
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from references.makers import metropolis

import mcbound
from mcbound.numerics.interval import Interval
from mcbound.theorems.finite.finite_mean import verify


def holds(lower, exact, upper):
    return Fraction(lower) <= exact <= Fraction(upper)


@pytest.mark.parametrize("seed", range(12))
def test_the_ends_hold_the_exact_mean(seed):
    rng = random.Random(seed)
    size, up, down, centre = rng.randint(1, 40), rng.randint(1, 40), rng.randint(1, 40), rng.randint(0, 9)
    functions = {
        f"(x - {centre})^3/7": lambda x: Fraction((x - centre) ** 3, 7),
        f"x >= {size}": lambda x: int(x >= size),
        f"10^9 - (x == {size})": lambda x: 10**9 - (x == size),
        "-x": lambda x: -x,
    }
    chain = {"kind": "birth-death", "states": [0, size], "up": f"{up}/100", "down": f"{down}/100"}
    spec = {"chain": chain, "observe": {f"f{k}": text for k, text in enumerate(functions)}}
    found = mcbound.bound(spec, only="observe,proof").observe.values()
    weights = [Fraction(up, down) ** x for x in range(size + 1)]
    for figures, function in zip(found, functions.values(), strict=True):
        exact = sum(w * function(x) for x, w in enumerate(weights)) / sum(weights)
        scale = sum(w * abs(function(x)) for x, w in enumerate(weights)) / sum(weights)
        assert holds(figures.lower, exact, figures.upper)
        assert figures.upper - figures.lower < 1e-9 * scale


def test_a_tiny_tail_keeps_its_digits_and_so_does_a_huge_function_of_it():
    chain = {"kind": "birth-death", "states": [0, 400], "up": 0.05, "down": 0.5}
    observe = {"tail": "x >= 200", "huge": "10^300 * (x == 400)"}
    found = mcbound.bound({"chain": chain, "observe": observe}, only="observe,proof").observe
    assert [found["tail"].lower, found["tail"].upper] == pytest.approx([1e-200] * 2, rel=1e-9, abs=0)
    assert [found["huge"].lower, found["huge"].upper] == pytest.approx([9e-101] * 2, rel=1e-9, abs=0)


def test_any_law_within_the_stated_error_is_allowed_for():
    chain = metropolis(np.zeros(4))
    wrong = replace(chain, log_pi=chain.log_pi + np.array([0.1, -0.1, 0.1, -0.1]), pi_error=0.1001)
    bound = verify(wrong, "f", Interval(np.array([-3.0, 5, -1, 2])))
    assert bound.proved
    assert 0 < bound.lower <= 0.75 <= bound.upper < 1.5


def test_transient_states_add_nothing_and_an_unknown_error_proves_nothing():
    chain = replace(metropolis(np.zeros(3)), log_pi=np.array([-math.inf, -math.log(2), -math.log(2)]), pi_error=1e-15)
    values = Interval(np.array([1e300, -1, -2]))
    bound = verify(chain, "f", values)
    assert -1.5 - 1e-12 < bound.lower <= -1.5 <= bound.upper < -1.5 + 1e-12
    assert not verify(replace(chain, pi_error=math.inf), "f", values).proved
