"""The laws of `kind: draws`, with Stan's names and parameters. Each is described here and nowhere else.

A law is a monotone function of a draw z from a standard family (families.py). So its density, its quantiles, their
enclosures, its one-step coupling bound and its sampler all follow from that function and from the family's.

>>> from mcbound.formula.expr import const, var
>>> LAWS["gamma"].value(var("z"), const(3), const(2))
mul(1/2, z)
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    INF,
    ONE,
    ZERO,
    Expr,
    add,
    between,
    call,
    compare,
    every,
    substitute,
    var,
)
from mcbound.formula.families import BETA, BINOMIAL, CATEGORICAL, GAMMA, NORMAL, POISSON, STUDENT, UNIFORM, Family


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
        return standard + call("log", slope if self.rises else -slope)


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
        lambda v, mu, sigma: (call("log", v) - mu) / sigma,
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
