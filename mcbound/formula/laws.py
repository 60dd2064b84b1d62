"""The laws of `kind: draws`, with Stan's names and parameters. Each is described here and nowhere else.

A law is a monotone function of a draw z from a *standard family*, which has no location or scale. So its density,
its quantiles, their enclosures, its one-step coupling bound and its sampler all follow
from that function and from the family's.

>>> from mcbound.formula.expr import var
>>> LAWS["gamma"].value(var("z"), const(3), const(2))
mul(1/2, z)
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    INF,
    ONE,
    PI,
    ZERO,
    Expr,
    add,
    between,
    call,
    choose,
    compare,
    const,
    every,
    mul,
    substitute,
    var,
)

_HALF = Fraction(1, 2)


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


def _normal_cdf(z: Any) -> Any:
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
    _normal_cdf,
    upper_tail=lambda z: _normal_cdf(-z),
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


@dataclass(frozen=True)
class Law:
    """A law. Each function takes the parameters last, and `categorical` takes its weights one by one."""

    parameters: tuple[str, ...]
    domain: Callable[..., dict[str, Expr]]
    """Each requirement on the parameters, in words and as a condition. They must be finite too."""
    family: Family
    shapes: Callable[..., tuple[Expr, ...]]
    value: Callable[..., Expr] = lambda z, *_: z
    inverse: Callable[..., Expr] = lambda v, *_: v
    """The z that gives the value v."""
    rises: bool = True
    support: Callable[..., tuple[Expr, Expr]] | None = None
    """The ends of its values, where they are not the family's."""
    truncated: Callable[..., Expr] | None = None
    """For the normal law alone, an enclosure of the truncated law's value at the quantile of z. The limits follow z."""

    def ends(self, *parameters: Expr) -> tuple[Expr, Expr]:
        """Return the least and the greatest value."""
        return self.support(*parameters) if self.support else self.family.support(*self.shapes(*parameters))

    def log_density(self, v: Expr, *parameters: Expr) -> Expr:
        """Return the log density, or the log of the mass, at a value between the ends."""
        slope = substitute(derivative(self.inverse(var("#v"), *parameters), "#v"), {"#v": v})
        standard = self.family.log_density(self.inverse(v, *parameters), *self.shapes(*parameters))
        return standard + _ln(slope if self.rises else -slope)


def _positive(**parameters: Expr) -> dict[str, Expr]:
    return {f"{name} must be positive": compare("lt", 0, x) for name, x in parameters.items()}


def _chance(p: Expr) -> dict[str, Expr]:
    return {"p must be from 0 to 1": every([compare("le", 0, p), compare("le", p, 1)])}


def _truncated_normal(z: Expr, low: Expr, high: Expr, mean: Expr, sd: Expr) -> Expr:
    # Past a limit above the mean the tail falls faster than past the mean, where it halves within 0.7.
    reach = sd * (call("abs", z) + Fraction(7, 10))
    least = mean + sd * z if high is INF else call("min", high, mean) - reach
    greatest = mean + sd * z if low is -INF else call("max", low, mean) + reach
    return between(call("max", low, least), call("min", high, greatest))


LAWS = {
    "normal": Law(
        ("mean", "sd"),
        lambda mean, sd: _positive(sd=sd),
        NORMAL,
        lambda *_: (),
        lambda z, mean, sd: mean + sd * z,
        lambda v, mean, sd: (v - mean) / sd,
        truncated=_truncated_normal,
    ),
    "lognormal": Law(
        ("mu", "sigma"),
        lambda mu, sigma: _positive(sigma=sigma),
        NORMAL,
        lambda *_: (),
        lambda z, mu, sigma: call("exp", mu + sigma * z),
        lambda v, mu, sigma: (_ln(v) - mu) / sigma,
        support=lambda *_: (ZERO, INF),
    ),
    "student_t": Law(
        ("df", "location", "scale"),
        lambda df, location, scale: _positive(df=df, scale=scale),
        STUDENT,
        lambda df, *_: (df,),
        lambda z, df, location, scale: location + scale * z,
        lambda v, df, location, scale: (v - location) / scale,
    ),
    "uniform": Law(
        ("low", "high"),
        lambda low, high: {"low must be below high": compare("lt", low, high)},
        UNIFORM,
        lambda *_: (),
        lambda z, low, high: low + (high - low) * z,
        lambda v, low, high: (v - low) / (high - low),
        support=lambda low, high: (low, high),
    ),
    "gamma": Law(
        ("shape", "rate"),
        lambda shape, rate: _positive(shape=shape, rate=rate),
        GAMMA,
        lambda shape, _: (shape,),
        lambda z, _, rate: z / rate,
        lambda v, _, rate: v * rate,
    ),
    "inv_gamma": Law(
        ("shape", "scale"),
        lambda shape, scale: _positive(shape=shape, scale=scale),
        GAMMA,
        lambda shape, _: (shape,),
        lambda z, _, scale: scale / z,
        lambda v, _, scale: scale / v,
        rises=False,
    ),
    "exponential": Law(
        ("rate",),
        lambda rate: _positive(rate=rate),
        GAMMA,
        lambda _: (ONE,),
        lambda z, rate: z / rate,
        lambda v, rate: v * rate,
    ),
    "beta": Law(
        ("a", "b"),
        lambda a, b: _positive(a=a, b=b),
        BETA,
        lambda a, b: (a, b),
    ),
    "bernoulli": Law(("p",), _chance, BINOMIAL, lambda p: (ONE, p)),
    "binomial": Law(
        ("n", "p"),
        lambda n, p: (
            {"n must be a whole number from 0": every([compare("le", 0, n), compare("eq", call("floor", n), n)])}
            | _chance(p)
        ),
        BINOMIAL,
        lambda n, p: (n, p),
    ),
    "poisson": Law(
        ("mean",),
        lambda mean: {"the mean cannot be negative": compare("le", 0, mean)},
        POISSON,
        lambda mean: (mean,),
    ),
    "categorical": Law(
        ("weights",),
        lambda *w: {
            "the weights cannot be negative, or all 0": every(
                [*(compare("le", 0, x) for x in w), compare("lt", 0, add(*w))]
            )
        },
        CATEGORICAL,
        lambda *w: w,
    ),
}

VECTOR_LAWS = {"multi_normal": ("mean", "covariance"), "multi_normal_prec": ("mean", "precision")}
"""The reader writes these out as one normal draw for each entry, given those before."""
