import math
from fractions import Fraction

import pytest
from scipy import special, stats

from mcbound.formula.bind import Binder
from mcbound.formula.exact import to_float
from mcbound.formula.expr import ZERO, const, var
from mcbound.formula.parser import parse
from mcbound.models.jumps.series_sums import diverges, log_series_sum, series_sum


def term(text):
    return Binder().bind(parse(text), {"k": var("k")})


@pytest.mark.parametrize(
    ("text", "start", "total"),
    [
        ("(5/6)^k / 6", 0, 1),
        ("k^2 * 0.5^k", 1, 6),
        ("0.5^(2*k + 1)", -1, Fraction(8, 3)),
        ("0.5^k - 0.25^k", 0, Fraction(2, 3)),
        ("(1 - exp(-0.3)) * exp(-0.3*k)", 0, 1),
        ("exp(-0.8) * 0.8^k / factorial(k)", 0, 1),
        ("k^2 * exp(-3) * 3^k / factorial(k)", 1, 12),
        ("exp(-3) * 3^(k - 1) / factorial(k - 1)", 1, 1),
        ("exp(k*log(2) - 2 - lgamma(k + 1))", 0, 1),
        ("binomial(k + 2, k) * 0.2^k * 0.8^3", 0, 1),
        ("k * binomial(k + 1.5, k) * 0.2^k * 0.8^2.5", 0, Fraction(5, 8)),
        ("gamma(k + 0.5) / (gamma(0.5) * factorial(k)) * 0.3^k * sqrt(0.7)", 0, 1),
        ("binomial(5, k) * 0.3^k * 0.7^(5 - k)", 0, 1),
        ("0.25 if k == 0 else 0.75 * 0.5^k", 0, 1),
        ("1 / (k * (k + 1))", 1, 1),
        ("k * 4 / (k * (k + 1) * (k + 2))", 1, 2),
        ("6 / (pi^2 * k^2)", 1, 1),
        ("k^-1.5 - (k + 1)^-1.5", 1, 1),
    ],
)
def test_standard_laws_are_summed_exactly(text, start, total):
    found = series_sum(term(text), "k", start)
    assert (found.centre, found.radius) == (const(total), ZERO)


@pytest.mark.parametrize(
    ("text", "start", "total", "width"),
    [
        ("k^-2.2", 1, special.zeta(2.2), 1e-20),
        ("k / (2*k + 1)^3.5", 1, (special.zeta(2.5, 1.5) - special.zeta(3.5, 1.5) / 2) / 2**3.5, 1e-20),
        ("k * (k^-2.5 - (k + 1)^-2.5)", 1, special.zeta(2.5), 1e-20),
        ("0.9^k / k", 1, math.log(10), 1e-10),
        ("0.999^k / k", 1, math.log(1000), 1e-9),
        ("1 / (k^2 + 1)", 0, (1 + math.pi / math.tanh(math.pi)) / 2, 1e-9),
        ("1 / (k * (k + 2))", 1, 0.75, 1e-8),
        ("exp(-k^2)", 0, sum(math.exp(-k * k) for k in range(9)), 1e-10),
        ("exp(-sqrt(k))", 0, math.fsum(math.exp(-math.sqrt(k)) for k in range(4000)), 1e-10),
        ("log(k) / k^3", 1, 0.19812624288563685, 1e-7),
        ("0.5^k * (k % 2)", 0, 2 / 3, 1e-10),
        ("1 if k <= 500 else 0", 1, 500, 1e-8),
    ],
)
def test_other_sums_are_enclosed(text, start, total, width):
    found = series_sum(term(text), "k", start)
    assert abs(to_float(found.centre) - total) <= to_float(found.radius) + 2e-15 * total
    assert to_float(found.radius) < width


@pytest.mark.parametrize("text", ["1", "1/k", "k^-0.5", "1.01^k", "k / (k * (k + 1))", "k * (1/k - 1/(k + 1))"])
def test_a_divergent_series_has_no_sum(text):
    assert series_sum(term(text), "k", 1) is None
    assert diverges(term(text), "k", 1) or "-" in text


@pytest.mark.parametrize("text", ["(-1)^k / k", "1 / (k - 7)^2", "1 / (k * log(k + 1))", "0.5^k / (k - 300)"])
def test_a_series_with_a_pole_or_without_absolute_convergence_has_no_sum(text):
    assert series_sum(term(text), "k", 1) is None


@pytest.mark.parametrize(
    ("text", "start", "log"),
    [
        ("0.5^k", 50_000, -49_999 * math.log(2)),
        ("exp(-2) * 2^k / factorial(k)", 30, stats.poisson.logsf(29, 2)),
        ("exp(-2) * 2^k / factorial(k)", 2000, special.logsumexp(stats.poisson.logpmf(range(2000, 2100), 2))),
        ("k^-1.1", 400, math.log(special.zeta(1.1, 400))),
        ("binomial(k + 1.5, k) * 0.2^k * 0.8^2.5", 300, stats.nbinom.logsf(299, 2.5, 0.8)),
    ],
)
def test_a_faint_tail_keeps_its_digits(text, start, log):
    found = log_series_sum(term(text), "k", start)
    assert found.lo - 1e-11 <= log <= found.hi + 1e-11
    assert found.hi - found.lo < 1e-9
