"""Closed forms for the sum of w(k) over k >= start, where w is a polynomial p times a standard term t.

Let t be positive with B(k) t(k + 1) = A(k) t(k), where A and B have degree at most 1. That covers the geometric,
Poisson, negative binomial and Yule-Simon laws. Then k^j B(k - 1) t(k) has the difference D_j(k) t(k), with
D_j = (k + 1)^j A(k) - k^j B(k - 1), so those series telescope. p is a combination of the D_j and perhaps of 1, and
the sum of t itself is an exponential, binomial or logarithmic series. A power of k gives Hurwitz's zeta function.

Every series that is summed here converges absolutely.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, reduce

from flint import ctx, fmpq

from mcbound.enclosure.rays import ray
from mcbound.enclosure.regions import branch_tests, on_box
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import ball, exact, sign
from mcbound.formula.expr import ONE, PI, ZERO, Expr, add, call, const, mul, nodes, shifted, substitute, var
from mcbound.formula.linear_algebra import as_fraction
from mcbound.formula.polynomials import Polynomial, coefficients, plus, times
from mcbound.models.countable.region import is_positive
from mcbound.spec.model import Density, Formula

_MOST_TERMS = 256
"""The terms that a closed form may write out."""


@dataclass(frozen=True)
class Sum:
    """A value that lies within `radius` of `centre`."""

    centre: Expr
    radius: Expr = ZERO

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.centre + other.centre, self.radius + other.radius)

    def times(self, factor: Expr) -> "Sum":
        """The value multiplied by a formula."""
        return Sum(factor * self.centre, call("abs", factor) * self.radius)


def signed_factors(e: Expr, power: int = 1) -> Iterator[tuple[Expr, int]]:
    """The factors of a product or quotient, each with the power 1 or -1."""
    if e.op in ("mul", "div"):
        for place, arg in enumerate(e.args):
            yield from signed_factors(arg, -power if e.op == "div" and place else power)
    else:
        yield e, power


def product(factors: list[tuple[Expr, int]]) -> Expr:
    """The product of factors that each have the power 1 or -1."""
    return mul(*(x for x, power in factors if power > 0)) / mul(*(x for x, power in factors if power < 0))


@lru_cache(maxsize=1024)
def closed_sum(w: Expr, name: str, start: int) -> Sum | None:
    """The sum of w from `start` on, if it has a closed form. Only a zeta function's value has a radius."""
    for stop in (start + skip for skip in (0, 1, 2, 4, 16, 64, _MOST_TERMS)):
        piece = on_box(w, ray(name, stop))
        if not any(name in node.variables and branch_tests(node) for node in nodes(piece)):
            try:
                if (tail := _smooth_sum(piece, name, stop)) is None:
                    return None
                centre = cancel(add(tail.centre, *(substitute(w, {name: k}) for k in range(start, stop))))
                return None if isinstance(exact(centre), float) else Sum(centre, tail.radius)
            except ArithmeticError:
                return None
    return None


def _smooth_sum(w: Expr, name: str, start: int) -> Sum | None:
    if w is ZERO:
        return Sum(ZERO)
    outer, factors = list[tuple[Expr, int]](), list[tuple[Expr, int]]()
    for x, power in signed_factors(w):
        is_outer = name not in x.variables or (power > 0 and coefficients(x, name))
        (outer if is_outer else factors).append((x, power))
    p = product(outer)
    for place, (x, power) in enumerate(factors):
        if x.op == "add" and power > 0:
            others = product(factors[:place] + factors[place + 1 :])
            if others is ONE and (found := _by_parts(p, x, name, start)):
                return found
            parts = [_smooth_sum(p * others * term, name, start) for term in x.args]
            return None if None in parts else sum(filter(None, parts), Sum(ZERO))
    if not is_positive(Density(Formula(product(factors), "")), ray(name, start)):
        return None
    return _hypergeometric(p, factors, name, start) or _zeta_series(p, factors, name, start)


def _by_parts(p: Expr, difference: Expr, name: str, start: int) -> Sum | None:
    """The sum of p(k) (f(k) - f(k + 1)) by parts, where f is a power that falls faster than p grows."""
    for f in difference.args:
        factors = [(x, power) for x, power in signed_factors(f) if name in x.variables]
        law = _power_law(factors, name, start) if f - shifted(f, {name: 1}) - difference is ZERO else None
        if law and sign(exact(law[2] + 1 - len(coefficients(p, name) or ()))) > 0:
            before = shifted(p, {name: -1})
            rest = _smooth_sum(cancel(p - before) * f, name, start)
            return rest and rest + Sum(substitute(before * f, {name: start}))
    return None


def _ratio(factors: list[tuple[Expr, int]], name: str) -> tuple[Polynomial, Polynomial] | None:
    """t(k + 1)/t(k) as A and a monic B, if their degrees are at most 1."""
    growth, rest = ONE, []
    for x, power in factors:
        exponent = coefficients(x.args[1], name) if x.op == "pow" and not x.args[0].variables else None
        if exponent and len(exponent) == 2:  # `cancel` knows only rational bases.
            growth *= x.args[0] ** (power * exponent[1])
        else:
            rest.append((x, power))
    ratio = cancel(shifted(product(rest), {name: 1}) / product(rest))
    top, bottom = (coefficients(x, name) for x in (ratio.args if ratio.op == "div" else (ratio, ONE)))
    if not (top and bottom and len(top) <= len(bottom) <= 2):
        return None
    return [cancel(growth * c / bottom[-1]) for c in top], [*(cancel(c / bottom[-1]) for c in bottom[:-1]), ONE]


def _hypergeometric(p: Expr, factors: list[tuple[Expr, int]], name: str, start: int) -> Sum | None:
    if (ratio := _ratio(factors, name)) is None or (left := coefficients(p, name)) is None:
        return None
    top, bottom = ratio
    limit = top[-1] if len(top) == len(bottom) else ZERO
    # With a ratio that tends to 1, t falls as k to the power A(0) - B(0).
    is_power = limit is ONE and len(bottom) == 2
    if sign(exact(top[0] - bottom[0] + len(left) if is_power else limit - 1)) >= 0:
        return None
    before = [bottom[0] - 1, ONE] if len(bottom) == 2 else bottom
    extra, total = int(len(bottom) == 2 and not is_power), ZERO
    for j in reversed(range(len(left) - extra)):
        difference = plus(reduce(times, [[ONE, ONE]] * j, top), [ZERO] * j + [-c for c in before])
        share = cancel(left[j + extra] / difference[j + extra])
        left = [cancel(c - share * d) for c, d in zip(left[: j + extra], difference, strict=False)]
        total -= share * start**j * add(*(c * start**degree for degree, c in enumerate(before)))
    if left and left[0] is not ZERO:
        if (whole := _over_first_term(top[0], limit, bottom[0], start)) is None:
            return None
        total += left[0] * whole
    return Sum(total * substitute(product(factors), {name: start}))


def _over_first_term(b: Expr, a: Expr, c: Expr, start: int) -> Expr | None:
    """The sum of t over t(start), where the ratio is (a k + b)/(k + c) and c is whole.

    In m = k + c - 1, t is a multiple of the terms of the series for e^b' or (1 - a)^(-b'/a), with b' = b - a (c - 1).
    Where b' is 0, they are those of the series for -log(1 - a).
    """
    if c.integer is None or not 0 <= start + c.integer - 1 <= _MOST_TERMS:
        return None
    b, terms = cancel(b - a * (c - 1)), [ONE]
    if b is ZERO and a is not ZERO and start + c.integer > 1:
        terms = [a**m / m for m in range(1, start + c.integer)]
        return (-call("log", cancel(1 - a)) - add(*terms[:-1])) / terms[-1]
    for m in range(start + c.integer - 1):
        terms.append(terms[-1] * (a * m + b) / (m + 1))
    whole = call("exp", b) if a is ZERO else (1 - a) ** cancel(-b / a)
    return (whole - add(*terms[:-1])) / terms[-1] if sign(exact(terms[-1])) else None


def _power_law(factors: list[tuple[Expr, int]], name: str, start: int) -> tuple[Expr, Expr, Expr] | None:
    """a, c and s, if the product is (a (k + c))^-s with a and start + c positive."""
    powers = [(x.args[0], power * x.args[1]) if x.op == "pow" else (x, const(power)) for x, power in factors]
    line = coefficients(powers[0][0], name) if len({base for base, _ in powers}) == 1 else None
    s = -add(*(power for _, power in powers))
    if not line or len(line) != 2 or s.variables or sign(exact(line[1])) <= 0:
        return None
    shift = cancel(line[0] / line[1])
    return (line[1], shift, s) if sign(exact(start + shift)) > 0 else None


def _zeta_series(p: Expr, factors: list[tuple[Expr, int]], name: str, start: int) -> Sum | None:
    if (law := _power_law(factors, name, start)) is None:
        return None
    a, shift, s = law
    moved = coefficients(substitute(p, {name: var(name) - shift}), name)
    if not moved or sign(exact(s - len(moved))) <= 0:
        return None
    return sum((zeta(s - j, start + shift).times(c) for j, c in enumerate(moved)), Sum(ZERO)).times(a**-s)


def zeta(s: Expr, first: Expr) -> Sum:
    """The sum of (first + k)^-s over k >= 0, for s > 1 and first > 0. Euler's formula gives it at an even s."""
    if (n := s.integer) and n % 2 == 0 and n <= 20 and first.integer and first.integer <= _MOST_TERMS:
        whole = abs(as_fraction(fmpq.bernoulli(n))) * 2 ** (n - 1) / math.factorial(n) * PI**n
        return Sum(whole - sum(Fraction(1, k**n) for k in range(1, first.integer)))
    with ctx.workprec(100):
        value = ball(exact(s)).zeta(ball(exact(first)))
        return Sum(*(const(as_fraction(x.fmpq())) for x in (value.mid(), value.rad())))
