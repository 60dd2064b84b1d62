"""Enclosures of random formulas hold their values, which mpmath works out apart, far into the tail."""

import math

import numpy as np
import pytest
from references.formulas import LONG, cases, formula, holds, mp

from mcbound.enclosure.regions import enclose_boxes
from mcbound.formula.algebra import cancel
from mcbound.formula.logarithms import log_of


@pytest.mark.parametrize("seed", range(4 * LONG))
def test_enclosures_and_cancelled_forms(seed):
    finite = 0
    for text, e, function, ends, points in cases(seed, 80):
        print(text, ends)
        finite += holds(e, ends, function, points)
        holds(cancel(e), ends, function, points)
        holds(log_of(e, True), ends, lambda x, f=function: mp.log(f(x)), points)
    assert finite >= 20


@pytest.mark.parametrize(
    ("text", "lo", "hi"),
    [
        ("x^8/(70^8 + x^8)", 0.999, 1.001),
        ("(x - log(x))/x", 0.99, 1.01),
        ("x^2 * exp(-x)", 0, 1e-9),
        ("min(x, 5) + (1 if x < 100 else 0)", 5, 5),
        ("sqrt(x^2 + x)/x", 0.999, 1.001),
    ],
)
def test_tails_are_tight(text, lo, hi):
    e = formula(text)
    found = enclose_boxes(e, ["x"], np.array([[1e4]]), np.array([[math.inf]]), True)
    assert lo <= found.lo[0] <= found.hi[0] <= hi
