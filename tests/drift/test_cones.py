"""Cells cover the lattice, and enclosures on them hold exact values at their states, however far out."""

import math
import random

import mpmath
import pytest
from references.lattices import LONG
from references.states import NAMES, cells_around, random_states, value_at

from mcbound.enclosure.cones import cover
from mcbound.enclosure.enclose import enclose
from mcbound.enclosure.increments import increments
from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.linear_forms import valleys
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.regions import Box
from mcbound.formula.bind import Binder
from mcbound.formula.differences import step
from mcbound.formula.expr import call, var
from mcbound.formula.logarithms import log_of, spread_logs
from mcbound.formula.parser import parse
from mcbound.numerics.interval import Interval

INF = math.inf
PLANE = Box(NAMES, (-INF, -INF), (INF, INF))
BOXES = [PLANE, Box(NAMES, (0, 2), (INF, INF)), Box(NAMES, (-INF, -INF), (3, INF)), Box(NAMES, (0, -2), (INF, 4))]
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (1 + {}^2))", "min({}, {})", "max({}, {})", "abs({})"),
    *("sqrt(1 + {}^2)", "log(1 + abs({}))", "(2 + abs({}))^(-3/4)", "({} if {} < {} else {})"),
    *("lgamma(1 + abs({}))", "log(exp(-abs({})) + exp(-abs({})))"),
]
LEAVES = ["i", "j", "(i - j)", "(2*i + 3*j - 5)", "(i/3 - 7)", "3", "(i*j)"]


def formula(text):
    return Binder().value(parse(text), {name: var(name) for name in NAMES})


def random_text(rng, depth):
    if not depth:
        return rng.choice(LEAVES)
    form = rng.choice(FORMS)
    return form.format(*(random_text(rng, rng.randrange(depth)) for _ in range(form.count("{}"))))


@pytest.mark.parametrize("seed", range(25 * LONG))
def test_enclosures_hold_values_and_steps(seed):
    rng = random.Random(seed)
    text, box, shift = random_text(rng, 4), rng.choice(BOXES), rng.choice([(1, 0), (0, -1), (-1, 1)])
    e, states = formula(text), random_states(rng, box)
    cells = cells_around(rng, cover(box, (3, -1), valleys([e], box)), states)
    (change,) = increments(e, [{name: by for name, by in zip(NAMES, shift, strict=True) if by}], box)
    encloser = CellEncloser(cells, NAMES, {})
    with mpmath.workdps(700):
        here = [value_at(text, x) for x in states]
        steps = [value_at(text, (i + shift[0], j + shift[1])) - x for (i, j), x in zip(states, here, strict=True)]
        for form, values in ((e, here), (change, steps)):
            found, noise = encloser(form).broadcast(len(states)), mpmath.mpf(10) ** -330
            for lo, hi, value in zip(found.lo.tolist(), found.hi.tolist(), values, strict=True):
                assert not (lo <= hi) or lo - noise <= value <= hi + noise, text


def test_infimum_follows_slanted_valleys():
    assert infimum(formula("1 + i^2 + j^2 - i*j"), PLANE, goal=0.0).lower >= 0
    assert infimum(formula("abs(i - 2*j) - 1/2 + (i < 10^6)"), PLANE, goal=0.0).lower < 0


def test_a_step_ignores_a_form_that_is_undefined():
    """The logarithm of a square is spread as 2 log u, which must not be cancelled where u < 0."""
    change = step(spread_logs(formula("-exp(0.5*log((i - 100.5)^2))"), True), {"i": 1})
    found = enclose(change, {"i": Interval(3.0)}, ["i"])
    assert found.lo <= 1 <= found.hi


def test_a_sum_with_a_switch_is_shown_positive():
    log = log_of(formula(".3*(i == 0) + .7*3^i/factorial(i)"), True)
    assert infimum(call("given", log, 0), Box(["i"], [0], [INF]), goal=0.0).defined


def test_the_log_of_zero_over_zero_is_undefined():
    log = log_of(formula("(i - 10^9)^2 / (i - 10^9)^2"), True)
    assert not enclose(log, {"i": Interval(1e9)}, ["i"]).defined
