"""The normal law's functions and linear algebra, in every evaluator, against NumPy, SciPy and Arb."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from scipy import special

from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.sums import RADIUS, SumEncloser, far_encloser
from mcbound.errors import InputError
from mcbound.formula.bind import Binder
from mcbound.formula.calculus import derivative
from mcbound.formula.exact import Undefined, exact, to_float
from mcbound.formula.expr import var
from mcbound.formula.floats import evaluate
from mcbound.formula.logarithms import spread_logs
from mcbound.formula.parser import parse
from mcbound.numerics import normal_law
from mcbound.numerics.interval import Interval

A = "[[2 + x^2, x, 1/3], [x/2, 3, -1], [0, x, 4 + exp(x)]]"


def matrix(x):
    return np.array([[2 + x * x, x, 1 / 3], [x / 2, 3, -1], [0, x, 4 + math.exp(x)]])


def bind(text, x="x"):
    return Binder().bind(parse(text), {"x": var(x)})


REFERENCES = {
    "erf(x)": math.erf,
    "Phi(2*x)": lambda x: special.ndtr(2 * x),
    "log(Phi(3*x))": lambda x: special.log_ndtr(3 * x),
    "log1p(x/4)": lambda x: math.log1p(x / 4),
    "logistic(x)": special.expit,
    f"logdet({A})": lambda x: math.log(np.linalg.det(matrix(x))),
    f"dot([1, 2, x], solve({A}, [1, x, 2]))": lambda x: np.linalg.solve(matrix(x), [1, x, 2]) @ [1, 2, x],
    "solve([[1, 2], [3, 4]], [x, 1])[1]": lambda x: np.linalg.solve([[1, 2], [3, 4]], [x, 1])[1],
    "logdet([[-2, x/4], [1, -3]])": lambda x: math.log(6 - x / 4),
    "sum(solve([[k + 4, x], [1, k + 1]], [1, k])[k % 2] for k in range(12))": lambda x: sum(
        np.linalg.solve([[k + 4, x], [1, k + 1]], [1, k])[k % 2] for k in range(12)
    ),
}


@pytest.mark.parametrize("text", REFERENCES)
def test_values_and_slopes_in_every_arithmetic(text):
    e, xs = bind(text), np.random.default_rng(0).uniform(-3, 3, 12)
    truth, beside = (np.array([REFERENCES[text](x) for x in at]) for at in (xs, xs + 0.01))
    assert evaluate(e, {"x": xs}) == pytest.approx(truth, rel=1e-11)
    assert [float(exact(e, {"x": x})) for x in xs] == pytest.approx(truth, rel=1e-11)
    points = SumEncloser({"x": Interval(xs)})(e)
    assert points.lo == pytest.approx(truth, rel=1e-9)
    assert points.hi == pytest.approx(truth, rel=1e-9)
    over = SumEncloser({"x": Interval(xs - 0.001, xs + 0.011)})
    for found, held in ((over(e), truth), (over(e), beside), (over(derivative(e, "x")), (beside - truth) / 0.01)):
        assert np.all((found.lo <= held + 1e-12) & (held - 1e-12 <= found.hi) & (found.hi - found.lo < 1))


@pytest.mark.parametrize(
    ("text", "x", "truth"),
    [
        ("log(Phi(x))", -50, -1254.8313611394199),
        ("log(1 - Phi(x))", 50, -1254.8313611394199),
        ("log1p(-Phi(x))", 50, -1254.8313611394199),
        ("log(x^2 * (1 - Phi(x))^2)", 50, 2 * (math.log(50) - 1254.8313611394199)),
        ("log(Phi(x) + Phi(x - 10))", -50, -1254.8313611394199),
        ("log(logistic(x))", -800, -800),
        ("log(1 - logistic(x))", 800, -800),
        ("log(1 + exp(x))", 800, 800),
        ("log1p(exp(x))", 800, 800),
    ],
)
def test_logarithms_keep_their_digits(text, x, truth):
    e = spread_logs(bind(text))
    found = enclose(e, {"x": Interval(float(x))})
    values = [evaluate(e, {"x": x}), float(exact(e, {"x": x})), found.lo, found.hi]
    assert values == pytest.approx([truth] * 4, rel=1e-12)


def test_log1p_of_a_tiny_number():
    assert evaluate(bind("log1p(x)"), {"x": 1e-30}) == 1e-30
    assert to_float(bind("10^30 * log1p(10^-30)")) == pytest.approx(1)


def test_the_normal_law_is_enclosed_tightly():
    rng = np.random.default_rng(1)
    xs = np.concatenate([rng.uniform(-18, 18, 600), np.arange(-17, 17, 1 / 8), -(10 ** rng.uniform(-20, 6, 200))])
    logs, chances, erfs = (f(Interval(xs)) for f in (normal_law.log_cdf, normal_law.cdf, normal_law.erf))
    with ctx.workprec(1000):
        for k, x in enumerate(xs):
            chance = (-arb(x) / arb(2).sqrt()).erfc() / 2
            for found, truth in ((logs[k], chance.log()), (chances[k], chance), (erfs[k], arb(x).erf())):
                assert not (truth < float(found.lo) or truth > float(found.hi))
    assert np.all(logs.hi - logs.lo <= -1e-11 * logs.lo)
    slope, wide = derivative(bind("log(Phi(x))"), "x"), xs[np.abs(xs) < 30]
    hazard = np.exp(-(wide**2) / 2 - special.log_ndtr(wide)) / math.sqrt(2 * math.pi)
    for form in slope.args:
        found = enclose(form, {"x": Interval(wide)})
        assert np.all((found.lo <= hazard * (1 + 1e-12)) & (hazard * (1 - 1e-12) <= found.hi))
    whole = normal_law.log_cdf(Interval([-np.inf, 1e200, np.nan], [-1e200, np.inf, np.nan]))
    assert (whole.lo[0], whole.hi[1]) == (-np.inf, 0)
    assert whole.hi[0] < -1e290
    assert whole.defined.tolist() == [True, True, False]


@pytest.mark.parametrize("side", [-1, 1])
def test_the_order_of_the_normal_tail(side):
    found = far_encloser(50.0, {})(bind(f"log(Phi({side}*x)) / x^2", RADIUS))
    for x in (50, 1e3, 1e9):
        assert -0.6 < found.lo <= special.log_ndtr(side * x) / x**2 <= found.hi


def test_constant_systems_are_worked_out():
    assert [x.rational for x in bind("solve([[0, 2], [3, 1]], [1, 1])")] == [Fraction(1, 6), Fraction(1, 2)]
    assert bind("logdet([[2, 1], [1, 2]])") is bind("log(3)")


@pytest.mark.parametrize("text", ["logdet([[1, x], [x, 1]])", "solve([[1, x], [x, 1]], [1, 0])[0]"])
def test_a_singular_matrix_has_no_value(text):
    e = bind(text)
    with pytest.raises(Undefined, match="singular"):
        exact(e, {"x": 1})
    assert np.isnan(evaluate(e, {"x": np.array([1.0, 0.0])})).tolist() == [True, False]
    assert not enclose(e, {"x": Interval(0.9, 1.1)}).defined


def test_a_repeated_call_follows_its_names():
    assert bind("sum(sum(i*j for j in range(i)) + sum(i*j for j in range(i)) for i in range(5))").rational == 70
    assert bind("sum(abs(i) * sum(abs(i) for i in [1, -2]) * abs(i) for i, j in [[3, 0], [4, 0]])").rational == 75


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dot([1, 2], [x])", "pairs 2 numbers with 1"),
        ("dot([1], [[x]])", "put the matrix first"),
        ("solve([[1, 2], [2, 4]], [x, 1])", "singular"),
        ("solve([[1, 2]], [x])", "square"),
        ("logdet([[0, 1], [1, 0]])", "negative determinant"),
        ("logdet([[x for i in range(201)] for j in range(201)])", "at most 200"),
        ("sum(i for i, j in [1, 2])", "2 names, but an item is one number"),
        ("sum(i for i, i in [[1, 2]])", "twice"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        bind(text)
