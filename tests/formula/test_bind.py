"""The formula language, by what users write and the values that they expect."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from mcbound.enclosure.points import BadPoint, logs_at
from mcbound.errors import InputError
from mcbound.formula.bind import Binder
from mcbound.formula.exact import Undefined, exact
from mcbound.formula.expr import const, var
from mcbound.formula.parser import parse

SCOPE = {"x": var("x"), "lambda": const(10), "y": (const(2), const(3), const(5))}


def formula(text):
    return Binder().value(parse(text), SCOPE)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2^3^2", 512),
        ("2**-x", Fraction(1, 8)),
        ("1 - 2 - x", -4),
        ("12 / x / 2", 2),
        ("-7 % x", 2),
        ("0.1*3 == 0.3", 1),
        ("x/10 == 0.3", 1),
        ("1e-3 * x", Fraction(3, 1000)),
        ("1 < x <= 3", 1),
        ("not x > 2 or x != 3", 0),
        ("1/(x - 3) if x > 3 else 7", 7),
        ("x > 3 and 1/(x - 3) > 0", 0),
        ("sum(v*x for v in y)", 30),
        ("prod(y[k] for k in range(len(y)) if k != 1)", 10),
        ("sum(j*k for j in range(3) for k in range(j, 3))", 7),
        ("sum(1/k for k in range(1, x + 1))", Fraction(11, 6)),
        ("all(v > 1 for v in y) + any(v == x for v in y)", 2),
        ("y[x - 1]", 5),
        ("min(x, 2, inf) + max(y)", 7),
        ("floor(-x/2) + ceil(x/2)", 0),
        ("binomial(5, x) + binomial(2, x) + binomial(-2, x)", 6),
        ("lambda^x / factorial(x)", Fraction(500, 3)),
        ("sqrt(x + 1)", 2),
        ("0^(x - 3)", 1),
    ],
)
def test_exact_values(text, value):
    assert exact(formula(text), {"x": 3}) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(0.2).__class__", "never run as code"),
        ("__import__(x)", "unknown function"),
        ("2x", r"products need a \*"),
        ("x = 1", "compare with =="),
        ("lamda * x", "did you mean `lambda`"),
        ("ln(x)", "did you mean `log`"),
        ("y + 1", "list where a number"),
        ("y[3]", "not among 0 to 2"),
        ("1 +", "ends too soon"),
        ("9^9^9", "too large"),
        ("(" * 500 + "x" + ")" * 500, "nests"),
        ("sum(k for k in range(10^12))", "loops"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        formula(text)


@pytest.mark.parametrize("text", ["1/(x - 3)", "log(2 - x)", "sqrt(2 - x)", "factorial(2 - x)", "y[x]"])
def test_undefined(text):
    with pytest.raises(Undefined):
        exact(formula(text), {"x": 3})
    with pytest.raises(BadPoint):
        logs_at(formula(text), {"x": np.array([3])}, 1)


def test_expressions_cross_processes():
    e = formula("exp(-x) + y[x]")
    assert pickle.loads(pickle.dumps(e)) is e
