"""Rewritings of a logarithm keep its value wherever they are defined."""

import itertools
import math
from fractions import Fraction

import pytest
from references.formulas import formula

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box
from mcbound.formula.algebra import cancel_keeping_domain
from mcbound.formula.differences import step
from mcbound.formula.expr import add, call, var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import first_forms, log_of
from mcbound.formula.separable import separate
from mcbound.numerics.interval import Interval

X, Y = var("x"), var("y")


def lookalikes(u):
    """Two formulas that agree where u > 0, and whose logarithms have the same first form."""
    return call("max", (u**2) ** Fraction(1, 2), 1), call("max", u, 1)


def quotients():
    for u in (X, X - Y, X * Y):
        a, b = lookalikes(u)
        yield from (a / b, a**2 / b**2 * call("exp", -(Y**2)), (a * (1 + Y**2)) ** 3 / (b * (2 + Y**2)) ** 3)


@pytest.mark.parametrize("f", list(quotients()))
def test_a_rewritten_logarithm_is_right_or_undefined(f):
    parts, plain = separate(f), first_forms(log_of(f, True))
    for x, y in itertools.product((-5, -2, 3, 7), repeat=2):
        point = {"x": x, "y": y}
        for form in (plain, cancel_keeping_domain(plain), *([] if parts is None else [add(*parts.values())])):
            value = evaluate(form, point)
            assert math.isnan(value) or value == pytest.approx(math.log(evaluate(f, point)))
        change = evaluate(step(log_of(f, True), {"x": 1}), point)
        assert change == pytest.approx(math.log(evaluate(f, point | {"x": x + 1}) / evaluate(f, point)))


def test_a_product_still_separates():
    parts = separate((X**2 + 1) ** 3 / call("exp", Y))
    assert evaluate(parts["x"], {"x": 2}) == pytest.approx(3 * math.log(5))
    assert evaluate(parts["y"], {"y": 2}) == -2


def test_a_sum_with_a_switch_is_shown_positive():
    log = log_of(formula(".3*(i == 0) + .7*3^i/factorial(i)"), True)
    assert infimum(call("given", log, 0), Box(["i"], [0], [math.inf]), goal=0.0).defined


def test_the_log_of_zero_over_zero_is_undefined():
    log = log_of(formula("(i - 10^9)^2 / (i - 10^9)^2"), True)
    assert not enclose(log, {"i": Interval(1e9)}, ["i"]).defined
