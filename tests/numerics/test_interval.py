"""The one contract of Interval, that the output encloses the truth, against exact rationals and mpmath."""

import itertools
import math
import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from references.makers import LONG

from mcbound.numerics import interval
from mcbound.numerics.arrays import TINY
from mcbound.numerics.interval import HUGE, Interval, down, exp_down, exp_up, up

pytestmark = pytest.mark.filterwarnings("error")

mp = mpmath.MPContext()
mp.prec = 2200  # enough to add any two floats exactly

SPECIAL = [0.0, TINY, 3 * TINY, 2.0**-1022, 1e-300, 1e-160, 2.0**-53, 0.1, 1 - 2.0**-53, 1.0, 1 + 2.0**-52, 3.0]
SPECIAL += [709.7, 709.8, 745.2, 2.0**53, 1e160, HUGE / 2, HUGE, math.inf]
NAN = Interval(math.nan)


def intervals(seed, count=150):
    """Points, narrow and wide intervals, with ends of every size. Each holds some real number."""
    rng = np.random.default_rng(seed)
    ordinary = np.exp(rng.normal(size=(2, count)) * rng.choice([1, 10, 150], count))
    ends = np.where(rng.random((2, count)) < 0.5, rng.choice(SPECIAL, (2, count)), ordinary)
    ends *= rng.choice([-1, 1], (2, count))
    ends[0] = ends[0].clip(-HUGE, HUGE)
    width = rng.integers(3, size=count)
    ends[1] = np.choose(width, [ends[0], np.nextafter(ends[0], 0), ends[1]])
    return Interval(ends.min(axis=0), ends.max(axis=0))


def inside(x):
    """Rationals in a single interval: its ends, or numbers past the floats for infinite ones, its middle and 0."""
    lo, hi = (
        Fraction(end) if math.isfinite(end) else int(np.sign(end)) * Fraction(2**1030)
        for end in map(float, (x.lo, x.hi))
    )
    return {lo, hi, (lo + hi) / 2} | ({Fraction(0)} if lo <= 0 <= hi else set())


def real(q):
    return mp.mpf(q.numerator) / q.denominator


def encloses(x, value):
    return float(x.lo) <= value <= float(x.hi)


def exp(x):
    """e^x, with the argument held where the result is far past the floats anyway."""
    return mp.exp(min(max(x, -5000), 5000))


@pytest.mark.parametrize("seed", range(2 * LONG))
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("ours", "truth"),
    [(f, f) for f in (operator.add, operator.sub, operator.mul, operator.truediv)]
    + [(interval.minimum, min), (interval.maximum, max), (interval.hull, min), (interval.hull, max)],
)
def test_arithmetic_encloses_exact_rationals(ours, truth, exact, seed):
    a, b = intervals(seed), intervals(seed + 1000)
    b = Interval(b.lo.clip(-HUGE, HUGE)) if exact else b
    result = ours(a, b)
    for k in range(len(a.lo)):
        if truth is operator.truediv and encloses(b[k], 0):
            assert not result[k].defined
        else:
            assert all(encloses(result[k], truth(x, y)) for x in inside(a[k]) for y in inside(b[k])), (a[k], b[k])


@pytest.mark.parametrize("power", [-3, -2, 0, 1, 2, 3, 8])
def test_powers_enclose_exact_rationals(power):
    a = intervals(power + 3)
    result = a**power
    for k in range(len(a.lo)):
        if power < 0 and encloses(a[k], 0):
            assert not result[k].defined
        else:
            assert all(encloses(result[k], x**power) for x in inside(a[k])), a[k]


@pytest.mark.parametrize("seed", range(LONG))
@pytest.mark.parametrize(
    ("name", "truth", "least"),
    [
        ("exp", exp, -math.inf),
        ("expm1", lambda x: exp(x) - 1, -math.inf),
        ("log", mp.log, 0),
        ("log1p", lambda x: mp.log(1 + x), -1),
        ("sqrt", mp.sqrt, 0),
        ("__abs__", abs, -math.inf),
        ("__neg__", operator.neg, -math.inf),
    ],
)
def test_functions_enclose_mpmath_and_are_undefined_off_their_domains(name, truth, least, seed):
    a = intervals(seed, 200)
    result = getattr(a, name)()
    for k in range(len(a.lo)):
        if a.lo[k] < least:
            assert not result[k].defined
        else:
            assert all(encloses(result[k], truth(real(x))) for x in inside(a[k])), a[k]


@pytest.mark.parametrize("seed", range(2 * LONG))
def test_sums_enclose_the_sums_of_their_ends(seed):
    a = intervals(seed, 120)
    a = Interval(a.lo.reshape(-1, 3), a.hi.reshape(-1, 3))
    sums, logs, pairs = a.sum(1), a.log_sum_exp(1), interval.log_add_exp(a[:, 0], a[:, 1])
    for k, pick in itertools.product(range(len(a.lo)), (min, max)):
        terms = [pick(inside(a[k, j])) for j in range(3)]
        assert not sums[k].defined or encloses(sums[k], sum(terms)), a[k]
        for found, count in (logs, 3), (pairs, 2):
            top = max(terms[:count])
            truth = real(top) + mp.log(sum(exp(real(x - top)) for x in terms[:count]))
            assert encloses(found[k], truth), a[k]


def test_a_long_sum_that_cancels():
    terms = np.random.default_rng(0).normal(size=5000) * 1e10
    total = Interval(np.concatenate([terms, [1e-3], -terms])).sum()
    assert encloses(total, 1e-3) and total.hi - total.lo < 1e3


def test_what_may_be_undefined_stays_so():
    one = Interval(1.0)
    for nan in (NAN, Interval(math.nan, 1.0), Interval(1.0, math.nan)):
        results = [f(nan) for f in (Interval.exp, Interval.expm1, Interval.log, Interval.log1p, Interval.sqrt, abs)]
        results += [nan**2, nan**3, nan**-1, nan**0, -nan, nan.sum(), nan.clip(0, 1), nan * 0.0]
        for f in (operator.add, operator.sub, operator.mul, operator.truediv, interval.minimum, interval.hull):
            results += [f(nan, one), f(one, nan)]
        results += [interval.maximum(nan, one), interval.log_add_exp(nan, one)]
        assert [k for k, result in enumerate(results) if result.defined] == []
        assert (interval.meet(nan, one).lo, interval.meet(one, nan).hi) == (1, 1)


def test_what_is_exact_stays_exact():
    unbounded = Interval(-math.inf, math.inf)
    for result, value in [
        (Interval(0.5) + 0.25, 0.75),
        (1 - Interval(1.0), 0),
        (Interval(TINY) + TINY, 2 * TINY),
        (unbounded * 0.0, 0),
        (Interval(0.0) / Interval(TINY, math.inf), 0),
        (Interval(0.0).exp(), 1),
        (Interval(1.0).log(), 0),
    ]:
        assert result.lo == result.hi == value


def test_ordinary_results_are_a_few_roundings_wide():
    x = Interval(np.exp(np.random.default_rng(0).normal(size=100)))
    for result in (x + 0.1, x * 0.1, 0.1 / x, x**3, x.exp(), x.expm1(), x.log(), x.log1p(), x.sqrt()):
        assert np.all(result.hi - result.lo <= 1e-14 * np.abs(result.mid))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("value", [0, 3, 2**53 + 1, 10**400, Fraction(1, 3), Fraction(1, 10**400), Fraction(HUGE) + 1])
def test_ints_and_fractions_are_enclosed_by_neighbouring_floats(value, sign):
    x = Interval.of(sign * value)
    assert encloses(x, sign * value) and x.hi <= math.nextafter(x.lo, math.inf)


@np.errstate(over="ignore")
def test_directed_roundings_move_outward():
    for x in [sign * value for value in SPECIAL[:-1] for sign in (1, -1)]:
        assert down(x) < x < up(x)
        assert 0 <= exp_down(x) <= exp(real(Fraction(x))) <= exp_up(x) > 0
    assert (down(math.inf), up(-math.inf)) == (down(HUGE), up(-HUGE))
