"""A formula as a polynomial in one variable, whose coefficients are any formulas of the others."""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest

from mcbound.formula.expr import ONE, ZERO, Expr, add, choose

_MAX_POWER = 40

Polynomial = Sequence[Expr]
"""The coefficients, from the constant term up."""


def plus(*polynomials: Polynomial) -> Polynomial:
    """Return the sum of some polynomials."""
    return [add(*column) for column in zip_longest(*polynomials, fillvalue=ZERO)]


def times(p: Polynomial, q: Polynomial) -> Polynomial:
    """Return the product of two polynomials."""
    return plus(*([ZERO] * degree + [a * b for b in q] for degree, a in enumerate(p)))


def coefficients(e: Expr, name: str) -> Polynomial | None:
    """Return e as a polynomial in the named variable, if it is plainly one. The last coefficient may be 0.

    >>> from mcbound.formula.expr import var
    >>> coefficients((var("x") + var("k")) ** 2, "k")
    [pow(x, 2), mul(2, x), 1]
    """
    if name not in e.variables:
        return [e]
    if e.op == "var":
        return [ZERO, ONE]
    if e.op not in ("add", "mul", "div", "pow", "if"):
        return None
    parts = [part for arg in e.args if (part := coefficients(arg, name))]
    if len(parts) < len(e.args):
        return None
    match e.op:
        case "add":
            return plus(*parts)
        case "mul":
            return reduce(times, parts)
        case "div" if name not in e.args[1].variables:
            return [c / e.args[1] for c in parts[0]]
        case "pow" if 0 < (power := e.args[1].integer or 0) <= _MAX_POWER:
            return reduce(times, parts[:1] * power)
        case "if" if name not in e.args[0].variables:
            return [a if a is b else choose(e.args[0], a, b) for a, b in zip_longest(*parts[1:], fillvalue=ZERO)]
    return None
