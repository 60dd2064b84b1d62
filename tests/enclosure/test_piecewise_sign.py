"""The sign of piecewise formulas and of polynomials, against brute force."""

import itertools
import math
import os
from fractions import Fraction

import numpy as np
import pytest

from mcbound.enclosure.am_gm import is_nonnegative
from mcbound.enclosure.piecewise_sign import negative_part, negative_point
from mcbound.enclosure.polyhedra import is_infeasible, linear_pieces
from mcbound.enclosure.regions import Box
from mcbound.formula.exact import exact
from mcbound.formula.expr import add, call, choose, compare, mul, var

CASES = 40 * int(os.environ.get("MCBOUND_LONG", 1))
X, Y, Z = map(var, "xyz")
RAY = (0, math.inf)


def linear(rng):
    return add(*(int(rng.integers(-3, 4)) * v for v in (X, Y)), Fraction(int(rng.integers(-9, 10)), 2))


def piecewise(rng, depth=2):
    if not depth:
        return linear(rng) * (linear(rng) if rng.random() < 0.4 else 1)
    a, b = piecewise(rng, depth - 1), piecewise(rng, depth - 1)
    test = compare(str(rng.choice(["lt", "le", "eq"])), linear(rng), linear(rng))
    return [choose(test, a, b), call("min", linear(rng), linear(rng)) + a, call("abs", linear(rng)) - b][
        rng.integers(3)
    ]


def values(e, box):
    grid = itertools.product(*(range(lo, hi + 1) for lo, hi in zip(box.lo, box.hi, strict=True)))
    return {point: exact(e, dict(zip("xy", point, strict=True))) for point in grid}


@pytest.mark.parametrize("seed", range(CASES))
def test_pieces_and_signs_agree_with_every_point(seed):
    e, box = piecewise(np.random.default_rng(seed)), Box("xy", [-9, -2], [8, 5])
    truth, covered = values(e, box), {}
    for piece, region in linear_pieces(e, box):
        for point, inside in values(region.condition(), region.box).items():
            if inside:
                assert point not in covered
                covered[point] = exact(piece, dict(zip("xy", point, strict=True)))
    assert covered == truth
    least = min(truth.values())
    assert negative_point(e - least + Fraction(1, 100), box, [0, 0], 2000) == (True, None)
    holds, point = negative_point(e - least - Fraction(1, 100), box, [0, 0], 2000)
    assert not holds and (point is None or truth[tuple(point)] == least)
    points, depths = negative_part(e, box)
    found = dict(zip(map(tuple, points.tolist()), depths.tolist(), strict=True))
    assert all(found.get(point, 0) >= -value for point, value in truth.items())


def test_a_thin_margin_and_a_far_failure_on_a_slanted_line():
    quadrant, tiny = Box("xy", [0, 0], [math.inf] * 2), Fraction(1, 10**12)
    assert negative_point(choose(compare("le", X, 2 * Y), (2 + tiny) * Y - X, X - 2 * Y), quadrant, [0, 0], 100)[0]
    assert not negative_point(choose(compare("eq", X, 7 * Y + 3), 1 - tiny * Y, 1), quadrant, [0, 0], 100)[0]


def test_a_term_with_no_value_is_not_collected_away():
    e = X * (1 + 1 / (X - 40) ** 2)
    assert not negative_point(e, Box("x", [0], [math.inf]), [0], 500)[0]
    assert negative_point(e, Box("x", [41], [math.inf]), [0], 500)[0]


def test_strict_and_weak_inequalities_differ():
    one = Fraction(1)
    assert not is_infeasible([((one, -one), False), ((-one, one), False)])
    assert is_infeasible([((one, -one), True), ((-one, one), False)])


@pytest.mark.parametrize(
    ("at_the_edge", "sides"),
    [
        (lambda c: X**2 + Y**2 + Z**2 - c * (X * Y + Y * Z + X * Z), {"x": RAY, "y": RAY, "z": RAY}),
        (lambda c: X**4 + Y**2 - 2 * c * X**2 * Y, {"x": RAY, "y": RAY}),
        (lambda c: 2 * X**3 + 1 - 3 * c * X**2, {"x": RAY}),
        (lambda c: X**2 + Y**2 + 2 * c * X * Y, {"x": (-math.inf, math.inf), "y": (-math.inf, 0)}),
        (lambda c: 7 * Y - c * X * Y, {"x": (2, 7), "y": RAY}),
        (lambda c: X - c * X * (Y**2 / (1 + Y**2)), {"x": RAY, "y": RAY}),
    ],
)
def test_the_inequality_of_means_is_sharp_and_sound(at_the_edge, sides):
    """Each of these is nonnegative exactly for c <= 1."""
    assert is_nonnegative(at_the_edge(Fraction(95, 100)), sides)
    assert not is_nonnegative(at_the_edge(1 + Fraction(1, 10**9)), sides)


@pytest.mark.parametrize("seed", range(CASES))
def test_a_polynomial_with_one_negative_value_is_never_passed(seed):
    rng = np.random.default_rng(seed)
    point = dict(zip("xyz", rng.integers(0, 30, 3).tolist(), strict=True))
    offsets = [var(name) - x for name, x in point.items()]
    squares = add(*(mul(int(rng.integers(1, 9)), *[offsets[k]] * 2 * int(rng.integers(1, 3))) for k in range(3)))
    sides = {name: (0, math.inf if rng.random() < 0.7 else 30) for name in "xyz"}
    assert not is_nonnegative(squares - Fraction(1, 1000), sides)
