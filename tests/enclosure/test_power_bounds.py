"""Bounds by products of powers, against random formulas in plain floats."""

from fractions import Fraction

import numpy as np
import pytest

from mcbound.enclosure.power_bounds import UNIT, PowerBounds, sized
from mcbound.formula.expr import call, const, var
from mcbound.formula.floats import evaluate
from mcbound.formula.merged_powers import as_quotient, merged, partial_fraction
from mcbound.numerics.interval import Interval


def test_quotients_keep_their_values():
    x, at = var("x"), {"x": np.linspace(0.1, 9, 20)}
    for rule, e in ((partial_fraction, (40 / x + 3) / (10 / x + 2)), (as_quotient, merged(1 - 1 / (1 + x**2)))):
        assert rule(e) is not e
        assert np.allclose(evaluate(rule(e), at), evaluate(e, at))


def random_formula(rng, depth):
    if not depth:
        return [var("x"), var("z"), var("x"), const(Fraction(int(rng.integers(1, 9)), 2))][rng.integers(4)]
    a, b = random_formula(rng, depth - 1), random_formula(rng, int(rng.integers(depth)))
    forms = [a + b, a - b, a * b, a / b, a**2, a ** Fraction(1, 2), a ** Fraction(-1, 3), call("exp", -a)]
    forms += [call(name, a) for name in ("abs", "log", "tanh")] + [call(name, a, b) for name in ("min", "max")]
    return forms[rng.integers(len(forms))]


@pytest.mark.parametrize("seed", range(4))
@np.errstate(all="ignore")
def test_random_formulas_keep_within_their_bounds(seed):
    rng, checked = np.random.default_rng(seed), 0
    for _ in range(100):
        e, signs, near = random_formula(rng, 3), rng.choice([-1, 1], 2), rng.choice([-3, 0.25, 2, 5], 2)
        sizes, scales = {}, np.exp(rng.exponential(2, (2, 60)) * rng.integers(2, size=(2, 60)))
        for axis, name in enumerate("xz"):
            power = tuple(UNIT * signs[axis] * (j == axis) for j in range(2))
            sizes[name] = sized(Interval(-np.inf, np.inf), Interval(near[axis]), power, abs(near[axis]), power)
        point = dict(zip("xz", near[:, None] * scales ** signs[:, None], strict=True))
        size, value = PowerBounds(sizes, 2, {}, bool(seed % 2))(e), evaluate(e, point) + np.zeros(60)
        fine = (np.abs(value) < 1e30) & (np.abs(value) > 1e-6)
        if not size.range.defined or not fine.any():
            continue
        top, bottom = (np.prod(scales ** (np.array(m)[:, None] / UNIT), axis=0) for m in (size.top, size.bottom))
        slack = 1e-6 * np.abs(value)
        wrong = (value + slack < size.coefficient.lo * top) | (value - slack > size.coefficient.hi * top)
        wrong |= (value + slack < size.range.lo) | (value - slack > size.range.hi)
        wrong |= np.abs(value) + slack < size.least * bottom
        assert not np.any(wrong & fine), e
        assert np.allclose((evaluate(merged(e), point) + np.zeros(60))[fine], value[fine]), e
        checked += 1
    assert checked > 30
