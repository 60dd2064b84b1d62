"""Values that are 0, but that Arb knows only as a ball round 0."""

import math
from fractions import Fraction

import pytest
from flint import arb

from mcbound.formula.bind import Binder
from mcbound.formula.exact import Undecided, _power, as_float, ball, exact
from mcbound.formula.parser import parse


def value(text):
    return exact(Binder().value(parse(text.replace("Z", "(log(4)/2 - log(2))")), {}))


@pytest.mark.parametrize(
    "text",
    ["Z^2", "Z^3", "Z^101", "Z*Z", "sqrt(Z^2)", "abs(Z)^pi", "sqrt(Z^2 + 3*Z^4)", "max(Z, 0)^0.3", "min(Z, inf)"],
)
def test_zero_is_enclosed_closely(text):
    assert ball(value(text)).contains(0)
    assert abs(as_float(value(text))) < 1e-300


def test_a_sum_with_inf_needs_no_sign():
    assert value("Z + inf") == math.inf


@pytest.mark.parametrize("text", ["sqrt(Z)", "Z^-2", "sqrt(-Z^2)"])
def test_what_may_have_no_value_is_not_given_one(text):
    with pytest.raises(Undecided):
        value(text)


@pytest.mark.parametrize("middle", [0, 0.5, -1])
@pytest.mark.parametrize("exponent", [1, 2, 3, 70])
def test_a_power_of_a_wide_ball_holds_every_value(middle, exponent):
    power = _power(arb(middle, 2), Fraction(exponent))
    assert all(power.contains(ball((Fraction(middle) + step) ** exponent)) for step in (-2, -1, 0, 1, 2))
    assert power.contains(0)
