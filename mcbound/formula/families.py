"""The standard families behind the laws of `kind: draws`. They have shapes, but no location or scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcbound.formula.expr import (
    INF,
    ONE,
    PI,
    ZERO,
    Expr,
    add,
    call,
    choose,
    compare,
    const,
    mul,
)


def _ln(x: Expr) -> Expr:
    return call("log", x)


def _lgamma(x: Expr) -> Expr:
    return call("lgamma", x)


def _times_log(a: Expr, x: Expr) -> Expr:
    """a log x, which is 0 where a is."""
    return choose(compare("eq", a, 0), 0, a * _ln(x))


@dataclass(frozen=True)
class Family:
    """A standard family. Each function takes its shapes last."""

    name: str
    """Its name in scipy.stats, which takes the same shapes and gives its quantiles in floats."""
    support: Callable[..., tuple[Expr, Expr]]
    log_density: Callable[..., Expr]
    """At z within the support."""
    cdf: Callable[..., Any] | None = None
    """For a continuous family, the distribution function in Arb's balls. A discrete one sums its masses."""
    peaks: Callable[..., tuple[Expr, Expr]] = lambda *_: (ZERO, ONE)
    """For a continuous family with density p, where p is greatest, and where z p(z) is.

    If p is bounded it has one peak. So has |z| p(z) on each side of 0, and a family that has both sides is symmetric.
    """

    upper_tail: Callable[..., Any] | None = None
    """The chance of passing z, in Arb's balls, with the digits that 1 less the cdf loses. A finite sum needs none."""
    moment: Callable[..., Expr] | None = None
    """E z^k, for a whole k from 0, where all of those are finite."""

    @property
    def is_whole(self) -> bool:
        """Whether it is a law on the integers."""
        return self.cdf is None


def _student_cdf(z: Any, df: Any) -> Any:
    tail = (df / (df + z * z)).beta_lower(df / 2, (df * 0 + 1) / 2, regularized=True) / 2
    return tail if z < 0 else 1 - tail if z > 0 else tail.union(1 - tail)


def _student_log(z: Expr, df: Expr) -> Expr:
    return _lgamma((df + 1) / 2) - _lgamma(df / 2) - _ln(df * PI) / 2 - (df + 1) / 2 * call("log1p", z**2 / df)


def normal_cdf(z: Any) -> Any:
    """Return Phi on one of Arb's balls, real or complex."""
    return (-z / (z * 0 + 2).sqrt()).erfc() / 2


def _rising(a: Expr, k: int) -> Expr:
    return mul(*(a + j for j in range(k)))


def _from_factorial_moments(k: int, falling: Callable[[int], Expr]) -> Expr:
    """E z^k from each E z (z - 1) ... (z - j + 1), by Stirling's numbers of the second kind."""
    counts = [sum((-1) ** (j - i) * math.comb(j, i) * i**k for i in range(j + 1)) for j in range(k + 1)]
    return add(*(count // math.factorial(j) * falling(j) for j, count in enumerate(counts)))


def _beta_peak(a: Expr, b: Expr) -> Expr:
    inside = choose(compare("eq", a, 1), 0, (a - 1) / (a + b - 2))
    return choose(compare("lt", a, 1), 0, choose(compare("lt", b, 1), 1, inside))


NORMAL = Family(
    "norm",
    lambda: (-INF, INF),
    lambda z: -(z**2) / 2 - _ln(2 * PI) / 2,
    normal_cdf,
    upper_tail=lambda z: normal_cdf(-z),
    moment=lambda k: const(0 if k % 2 else math.prod(range(1, k, 2))),
)
UNIFORM = Family(
    "uniform",
    lambda: (ZERO, ONE),
    lambda z: ZERO,
    lambda z: z,
    upper_tail=lambda z: 1 - z,
    moment=lambda k: ONE / (k + 1),
)
GAMMA = Family(
    "gamma",
    lambda a: (ZERO, INF),
    lambda z, a: _times_log(a - 1, z) - z - _lgamma(a),
    lambda z, a: z.gamma_lower(a, regularized=True),
    upper_tail=lambda z, a: z.gamma_upper(a, regularized=True),
    moment=lambda k, a: _rising(a, k),
    peaks=lambda a: (call("max", a - 1, 0), a),
)
BETA = Family(
    "beta",
    lambda a, b: (ZERO, ONE),
    lambda z, a, b: _times_log(a - 1, z) + _times_log(b - 1, 1 - z) + _lgamma(a + b) - _lgamma(a) - _lgamma(b),
    lambda z, a, b: z.beta_lower(a, b, regularized=True),
    upper_tail=lambda z, a, b: (1 - z).beta_lower(b, a, regularized=True),
    moment=lambda k, a, b: _rising(a, k) / _rising(a + b, k),
    peaks=lambda a, b: (_beta_peak(a, b), _beta_peak(a + 1, b)),
)
STUDENT = Family("t", lambda df: (-INF, INF), _student_log, _student_cdf, upper_tail=lambda z, df: _student_cdf(-z, df))
BINOMIAL = Family(
    "binom",
    lambda n, p: (ZERO, n),
    lambda z, n, p: _times_log(z, p) + _times_log(n - z, 1 - p) + _lgamma(n + 1) - _lgamma(z + 1) - _lgamma(n - z + 1),
    moment=lambda k, n, p: _from_factorial_moments(k, lambda j: _rising(n - j + 1, j) * p**j),
)
POISSON = Family(
    "poisson",
    lambda mean: (ZERO, INF),
    lambda z, mean: _times_log(z, mean) - mean - _lgamma(z + 1),
    upper_tail=lambda z, mean: mean.gamma_lower(z + 1, regularized=True),
    moment=lambda k, mean: _from_factorial_moments(k, lambda j: mean**j),
)
CATEGORICAL = Family(
    "categorical",
    lambda *w: (ZERO, const(len(w) - 1)),
    lambda z, *w: _ln(call("lookup", z, *w)) - _ln(add(*w)),
    moment=lambda k, *w: add(*(j**k * weight for j, weight in enumerate(w))) / add(*w),
)
"""The one family that SciPy lacks. Its shapes are the weights."""
