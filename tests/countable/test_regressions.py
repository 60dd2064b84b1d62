"""Infinite chains that once got a false proof, a wrong figure, a loose bound or a wrong verdict."""

import math

import mpmath
import numpy as np
import pytest

from mcbound.analysis import analyse
from mcbound.errors import InputError
from mcbound.job import Job
from mcbound.spec.load import spec_from_object


def queue(up, down, **more):
    return {"kind": "birth-death", "up": up, "down": down, **more}


def sampler(target, low=0, **more):
    return {"kind": "metropolis", "integers": {"x": [low, "inf"]}, "target": target, **more}


def report(chain, *only, **more):
    return analyse(spec_from_object({"chain": chain, **more}), Job(only=frozenset(only or ["proof"])))


def window_gap(up, down, first, last):
    """By LAPACK. It is at least the whole chain's gap, and tends to it."""
    b, a = (np.array([float(f(x + by)) for x in range(first, last)]) for f, by in ((up, 0), (down, 1)))
    return np.linalg.eigvalsh(np.diag(a + b) + np.diag(np.sqrt(a[:-1] * b[1:]), -1))[0]


def assert_tight(gap, reference):
    assert gap.lower <= reference * (1 + 1e-7)
    assert gap.upper <= 1.01 * gap.lower
    assert gap.upper == pytest.approx(reference, rel=0.01)


@pytest.mark.parametrize(
    "chain",
    [
        queue("inf if x == 10^9 else 1", 2, time="continuous"),
        queue("inf if x == 10^17 else 1", 2, time="continuous"),
        queue(1, "2 + abs(log(abs(x - 10^9)))", time="continuous"),
        queue("[0.1, 0.2][(x % 2)/2 if x > 10^9 else 0]", 0.4),
        sampler("0.5^x * (inf if x == 10^9 else 1)"),
        sampler("max(0, 5 - x)/(x - 100)^2"),
    ],
)
def test_a_formula_with_no_finite_value_far_out_is_refused(chain):
    with pytest.raises(InputError, match=r"at x = \d{3}"):
        report(chain)


def test_restrict_looks_past_the_first_closed_class():
    assert report(queue("0.2*(x != 2)*(x < 100)", "0.3*(x != 3)", restrict="largest")).chain.states == 98
    assert report(queue("max(0, 5 - x)/10", 0.3, restrict="largest")).chain.states == 6
    with pytest.raises(InputError, match="reducible"):
        report(queue("0.2*(x != 5)", "0.3*(x != 6)", restrict="largest"))


@pytest.mark.parametrize("weight", ["(x == 0) + (x == 10^16)", "1/(1 + x)^2"])
def test_a_start_beyond_the_truncation_gets_no_true_mixing_time(weight):
    found = report(queue(0.2, 0.3), "distance", start={"weight": weight}, epsilon=[0.01])
    assert found.mixing[0].truth is None
    assert any("start's weight" in note for note in found.notes)


def test_long_steps_fit_in_the_first_truncation():
    moves = [{"to": {"n": "n + 7"}, "prob": 0.1}, {"to": {"n": "n - 30"}, "prob": 0.4}]
    found = report({"kind": "moves", "integers": {"n": [0, "inf"]}, "moves": moves}, "spectrum")
    assert found.gap.truth > 0


def test_a_where_that_only_narrows_the_range_keeps_the_proof():
    assert_tight(report(sampler("0.5^x", where="x >= 3")).gap, (1 - 0.5**0.5) ** 2 / 2)


@pytest.mark.parametrize(
    ("up", "down", "b", "a", "last"),
    [
        ("1 + 4*(x % 2)", 4, lambda x: 1 + 4 * (x % 2), lambda x: 4, 600),
        ("2 + (-1)^x", 5, lambda x: 2 + (-1) ** x, lambda x: 5, 600),
        ("[1, 5, 2][x % 3]", 3, lambda x: [1, 5, 2][x % 3], lambda x: 3, 600),
        (1, "2 + floor(x/2) % 2", lambda x: 1, lambda x: 2 + x // 2 % 2, 600),
        ("2 + cos(pi*x/3)", "x", lambda x: 2 + math.cos(math.pi * x / 3), lambda x: x, 80),
        ("max(1, log(x))", "x", lambda x: math.log(max(x, math.e)), lambda x: x, 80),
        ("exp(x)", "exp(2*x)", math.exp, lambda x: math.exp(2 * x), 8),
    ],
)
def test_rates_that_repeat_or_race_are_proved_closely(up, down, b, a, last):
    assert_tight(report(queue(up, down, time="continuous")).gap, window_gap(b, a, 0, last))


@pytest.mark.parametrize(
    ("target", "f", "first", "last"),
    [
        ("0.5^floor(x/3)", lambda x: 0.5 ** (x // 3), 0, 900),
        ("x^2*exp(-x/4)", lambda x: x**2 * math.exp(-x / 4), 1, 900),
        ("5*(x == 0) + 3^x/factorial(x)", lambda x: 5 * (x == 0) + 3**x / mpmath.factorial(x), 0, 80),
    ],
)
def test_plausible_targets_are_proved_closely(target, f, first, last):
    up, down = (lambda x, by=by: min(1, f(x + by) / f(x)) / 2 for by in (1, -1))
    assert_tight(report(sampler(target)).gap, window_gap(up, down, first, last))


@pytest.mark.parametrize(("odd", "verdict"), [(0.45, "null recurrent"), (0.5, "transient")])
def test_rates_that_repeat_are_judged_over_a_period(odd, verdict):
    with pytest.raises(InputError, match=verdict):
        report(queue(f"[0.2, {odd}][x % 2]", 0.3))


def test_weights_that_lose_their_digits_give_no_estimates():
    found = report(sampler("0.5^x", low=10**15), "spectrum", "distance")
    assert found.gap.truth is None
    assert found.mixing[0].truth is None
    assert found.chain.holding == pytest.approx(0.25)


def test_an_independence_sampler_whose_tails_are_of_one_order():
    gap = report(sampler("1/(1 + x^2)", low="-inf", proposal={"independent": "1/(4 + x^2)"})).gap
    assert_tight(gap, math.tanh(2 * math.pi) / math.tanh(math.pi) / 2)
