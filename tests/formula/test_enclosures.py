"""Enclosures of random formulas hold their values, which mpmath works out apart, far into the tail."""

import math
import os
import random

import mpmath
import numpy as np
import pytest

from mcbound.enclosure.infimum import infimum
from mcbound.enclosure.regions import Box, enclose_boxes
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.bind import Binder
from mcbound.formula.differences import step
from mcbound.formula.expr import var
from mcbound.formula.logarithms import log_of
from mcbound.formula.parser import parse

LONG = int(os.environ.get("MCBOUND_LONG", 1))
mp = mpmath.mp.clone()
mp.dps = 250
SLACK = mp.mpf(10) ** -100


def _tame(value):
    if not isinstance(value, mp.mpf) or not mp.isfinite(value):
        raise ArithmeticError
    return value


def _exp(u):
    if abs(u) > 1e30:
        raise ArithmeticError
    return mp.exp(u)


UNARY = {
    "exp(-({}))": lambda u: _exp(-u),
    "exp(({})/7)": lambda u: _exp(u / 7),
    "0.6^({})": lambda u: _exp(u * mp.log("0.6")),
    "log({})": mp.log,
    "sqrt({})": mp.sqrt,
    "abs({})": abs,
    "({})^2": lambda u: u**2,
    "({})^3": lambda u: u**3,
    "({})^-1.5": lambda u: u ** mp.mpf(-1.5),
    "tanh({})": lambda u: mp.tanh(u) if abs(u) < 1e4 else mp.sign(u),
    "lgamma({})": lambda u: mp.loggamma(u) if u > 0 else None,
    "factorial({})": lambda u: _exp(mp.loggamma(u + 1)) if u > -1 else None,
    "sin({})": lambda u: mp.sin(u) if abs(u) < 1e60 else None,
}
BINARY = {
    "({}) + ({})": lambda u, v: u + v,
    "({}) - ({})": lambda u, v: u - v,
    "({}) * ({})": lambda u, v: u * v,
    "({}) / ({})": lambda u, v: u / v,
    "min({}, {})": min,
    "max({}, {})": max,
}


def random_formula(rng, depth):
    """Its text, and the same function in mpmath. Constants are dyadic, so that a true 0 is one there too."""
    if depth == 0 or rng.random() < 0.1:
        c = rng.choice([0.5, 1, 2, 3, 7.25, 70, 1000])
        leaves = [("x", lambda x: x), (f"x + {c}", lambda x: x + c), (f"x - {c}", lambda x: x - c)]
        return rng.choice([*leaves, (str(c), lambda x: mp.mpf(c)), ("x % 3", lambda x: x % 3)])
    (a, f), (b, g) = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    if (choice := rng.random()) < 0.1:
        edge = rng.choice([5, 1000, 10**9])
        return f"({a}) if x < {edge} else ({b})", lambda x: f(x) if x < edge else g(x)
    if choice < 0.45:
        text, h = rng.choice(list(UNARY.items()))
        return text.format(a), lambda x: _tame(h(f(x)))
    text, h = rng.choice(list(BINARY.items()))
    return text.format(a, b), lambda x: _tame(h(f(x), g(x)))


def cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        text, function = random_formula(rng, rng.choice([2, 3, 3]))
        start = rng.choice([0, 3, 50, 2000, 10**7])
        end = rng.choice([start + 1, 3 * start + 20, math.inf, math.inf])
        points = [start + k for k in (0, 1, 2, 17, 10**3, 10**6, 10**9, 10**15, 10**25) if start + k <= end]
        try:
            e = Binder().value(parse(text), {"x": var("x")})
        except InputError:  # A constant such as 0.6^(1000^3) is past the language's limit.
            continue
        yield text, e, function, (start, end), points


def values(function, points):
    for x in points:
        try:
            yield x, _tame(function(mp.mpf(x)))
        except (ArithmeticError, ValueError):
            continue


def holds(e, ends, function, points):
    """Whether an enclosure was found. It must contain each value."""
    found = enclose_boxes(e, ["x"], np.array([ends[:1]], float), np.array([ends[1:]], float), True)
    for x, value in values(function, points) if found.defined[0] else ():
        slack = SLACK * (1 + abs(value))
        assert found.lo[0] - slack <= value <= found.hi[0] + slack, x
    return bool(found.defined[0] and np.isfinite(found.hi - found.lo)[0])


@pytest.mark.parametrize("seed", range(4 * LONG))
def test_enclosures_and_cancelled_forms(seed):
    finite = 0
    for text, e, function, ends, points in cases(seed, 80):
        print(text, ends)
        finite += holds(e, ends, function, points)
        holds(cancel(e), ends, function, points)
        holds(log_of(e, True), ends, lambda x, f=function: mp.log(f(x)), points)
    assert finite >= 20


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_steps_of_logarithms(seed):
    finite = 0
    for text, e, f, ends, points in cases(1000_000 + seed, 40):
        print(text, ends)
        if infimum(log_of(e, True), Box("x", ends[:1], [ends[1] + 1]), boxes=1).defined:
            finite += holds(step(log_of(e, True), {"x": 1}), ends, lambda x, f=f: mp.log(f(x + 1) / f(x)), points)
    assert finite >= 3


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_infima(seed):
    for text, e, function, ends, points in cases(2000_000 + seed, 25):
        found = infimum(e, Box("x", ends[:1], ends[1:]), boxes=200)
        assert all(found.lower - SLACK * (1 + abs(v)) <= v for _, v in values(function, points)), text
        if found.point and not found.fault and found.point["x"] < 10**25:
            at_best = values(function, [found.point["x"]])
            assert all(v <= found.upper + SLACK * (1 + abs(v)) for _, v in at_best), text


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
    e = Binder().value(parse(text), {"x": var("x")})
    found = enclose_boxes(e, ["x"], np.array([[1e4]]), np.array([[math.inf]]), True)
    assert lo <= found.lo[0] <= found.hi[0] <= hi
