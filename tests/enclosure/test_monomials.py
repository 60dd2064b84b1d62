"""Enclosures on the cells of cones hold exact values at their states, however far out."""

import math
import random

import mpmath
import numpy as np
import pytest
from references.formulas import LONG, formula
from references.states import NAMES, cells_around, random_states, value_at

from mcbound.enclosure.cones import cover
from mcbound.enclosure.increments import increments
from mcbound.enclosure.linear_forms import valleys
from mcbound.enclosure.monomials import CellEncloser
from mcbound.enclosure.regions import Box

INF = math.inf
PLANE = Box(NAMES, (-INF, -INF), (INF, INF))
BOXES = [PLANE, Box(NAMES, (0, 2), (INF, INF)), Box(NAMES, (-INF, -INF), (3, INF)), Box(NAMES, (0, -2), (INF, 4))]
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (1 + {}^2))", "min({}, {})", "max({}, {})", "abs({})"),
    *("sqrt(1 + {}^2)", "log(1 + abs({}))", "(2 + abs({}))^(-3/4)", "({} if {} < {} else {})"),
    *("lgamma(1 + abs({}))", "log(exp(-abs({})) + exp(-abs({})))"),
]
LEAVES = ["i", "j", "(i - j)", "(2*i + 3*j - 5)", "(i/3 - 7)", "3", "(i*j)"]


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


@pytest.mark.parametrize(
    ("text", "lo", "hi"),
    [("j/(i + j)", 0, 1.001), ("i/(1 + i*j)", 0, 1.001), ("floor(i*j/3)/(i*j)", 0.33, 0.34)],
)
def test_ratios_are_bounded_out_to_infinity(text, lo, hi):
    cells = cover(Box(NAMES, (1, 1), (INF, INF)), (0, 0), beyond=1e6)
    found = CellEncloser(cells, NAMES, {})(formula(text))
    assert np.all((lo <= found.lo) & (found.hi <= hi))
