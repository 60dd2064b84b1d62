"""Random formulas of one variable, with their values by mpmath, and a reader for formulas in tests."""

import math
import os
import random

import mpmath
import numpy as np

from mcbound.enclosure.regions import enclose_boxes
from mcbound.errors import InputError
from mcbound.formula.bind import Binder
from mcbound.formula.expr import var
from mcbound.formula.parser import parse

LONG = int(os.environ.get("MCBOUND_LONG", 1))
mp = mpmath.mp.clone()
mp.dps = 250
SLACK = mp.mpf(10) ** -100


def formula(text, names="xij"):
    return Binder().value(parse(text), {name: var(name) for name in names})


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
            e = formula(text)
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
