"""Products with their like factors merged, so that an enclosure meets each factor once.

>>> from mcbound.formula.expr import var
>>> x = var("x")
>>> merged((x ** Fraction(1, 2) * var("z")) ** 2 / x)
pow(z, 2)
"""

from fractions import Fraction
from functools import lru_cache

from mcbound.formula.algebra import cancel, is_polynomial
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    ONE,
    ZERO,
    Expr,
    add,
    call,
    factors_of,
    mul,
    rebuild,
    split_coefficient,
    substitute,
    summands,
)


@lru_cache(maxsize=1 << 14)
def merged(e: Expr) -> Expr:
    """Return a formula that equals e wherever e is defined and its logarithms are finite."""
    if not e.variables or not e.args or e.op in ("fold", "between"):
        return e
    e = rebuild(e, map(merged, e.args))
    if e.op == "log" and any(part.op == "exp" for part in factors_of(e.args[0])):
        parts = factors_of(e.args[0])
        rest = mul(*(part for part in parts if part.op != "exp"))
        return add(*(part.args[0] for part in parts if part.op == "exp"), call("log", rest))
    if e.op not in ("mul", "div", "pow", "exp") or not e.definite:
        return e
    powers, logs = dict[Expr, Fraction](), list[Expr]()
    _collect(e, Fraction(1), powers, logs)
    for multiple, body in _terms(add(*logs)):
        if body.op == "log":
            logs.append(-multiple * body)
            powers[body.args[0]] = powers.get(body.args[0], Fraction(0)) + multiple
    exponent = add(*(multiple * body for multiple, body in _terms(add(*logs))))
    return mul(*(base**power for base, power in powers.items()), call("exp", exponent))


def _terms(e: Expr) -> list[tuple[Fraction, Expr]]:
    """The terms of a sum, with rational multiples of sums opened."""
    return [(by * k, body) for term, by in summands(e) for k, body in [split_coefficient(term)]]


def _collect(e: Expr, power: Fraction, powers: dict[Expr, Fraction], logs: list[Expr]) -> None:
    inner = e.args[1].rational if e.op == "pow" else None
    # A root passes into a product only if at most one factor can be negative.
    splits = power.denominator == 1 or sum(not _is_positive(part) for part in e.args) <= 1
    if e.op == "exp" and e.variables:
        logs.append(power * e.args[0])
    elif e.op in ("mul", "div") and e.variables and splits:
        for k, part in enumerate(e.args):
            _collect(part, -power if e.op == "div" and k else power, powers, logs)
    elif inner is not None and e.variables and (power.denominator == 1 or inner.numerator % 2 or inner.denominator > 1):
        _collect(e.args[0], power * inner, powers, logs)
    else:
        powers[e] = powers.get(e, Fraction(0)) + power


def _is_positive(e: Expr) -> bool:
    return e.op == "exp" or (e.rational or 0) > 0


def as_quotient(e: Expr) -> Expr:
    """Return 1 - a/b as (b - a)/b, in which terms may cancel, and any other formula as it is."""
    if e.op == "add" and len(e.args) == 2 and ONE in e.args:
        for part in factors_of(e - 1):
            if part.op == "pow" and part.args[1].integer == -1:
                return merged((part.args[0] + merged((e - 1) * part.args[0])) * part)
    return e


def partial_fraction(e: Expr) -> Expr:
    """Return (a + b v)/(c + d v) as A + B/(c + d v), which reads v once, and any other formula as it is."""
    if len(e.variables) != 1 or (short := cancel(e)).op != "div":
        return e
    (name,), (top, bottom) = e.variables, short.args
    b, d = derivative(top, name).rational, derivative(bottom, name).rational
    if b is None or not d:
        return e
    return b / d + substitute(top - b / d * bottom, {name: 0}) / bottom if all(map(is_polynomial, short.args)) else e


def magnitudes(*factors: tuple[Expr, Fraction]) -> dict[Expr, Fraction]:
    """Return the size of a product of powers, as the power of each of its distinct factors' sizes."""
    powers, waiting = dict[Expr, Fraction](), [(merged(e), power) for e, power in factors]
    while waiting:
        e, power = waiting.pop()
        if e.op in ("mul", "abs"):
            waiting += [(part, power) for part in e.args]
        elif e.op == "pow" and (inner := e.args[1].rational) is not None:
            waiting.append((e.args[0], power * inner))
        else:
            powers[e] = powers.get(e, Fraction(0)) + power
    return {base: power for base, power in powers.items() if power}


def log_slope(e: Expr, name: str) -> Expr:
    """Return the derivative of log |e|, factor by factor."""
    if name not in e.variables:
        return ZERO
    if e.op == "mul":
        return add(*(log_slope(part, name) for part in e.args))
    if e.op == "pow" and name not in e.args[1].variables:
        return e.args[1] * log_slope(e.args[0], name)
    return merged(derivative(e.args[0], name) if e.op == "exp" else derivative(e, name) / e)
