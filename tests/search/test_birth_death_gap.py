"""The search finds witnesses that pin the gap of a birth-death chain closely."""

import math

import mpmath
import pytest
from references.lines import assert_tight, queue, report, sampler, window_gap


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
