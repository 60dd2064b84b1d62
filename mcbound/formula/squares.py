"""Complete the squares of a normal likelihood, exactly: a sum over the data becomes three terms at most."""

from collections import defaultdict
from fractions import Fraction

import numpy as np

from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    ONE,
    Expr,
    add,
    factors_of,
    mul,
    rewrite,
    split_coefficient,
    substitute,
    var,
)

_MANY = 4


def complete_squares(e: Expr, names: tuple[str, ...]) -> Expr:
    """Return e with each long sum of squares of affine forms in `names` as a short one. The values are the same."""

    def rule(node: Expr) -> Expr | None:
        if node.op != "add" or len(node.args) < _MANY:
            return None
        groups: dict[tuple[Expr, bool], list[tuple[Fraction, list[Fraction], Expr]]] = defaultdict(list)
        terms = []
        for term in node.args:
            if found := _as_square(term, names):
                weight, form, cofactor = found
                groups[cofactor, weight > 0].append((weight, form, term))
            else:
                terms.append(term)
        if all(len(group) < _MANY for group in groups.values()):
            return None
        for (cofactor, _), group in groups.items():
            gram = sum(weight * np.outer(np.array(form), np.array(form)) for weight, form, _ in group)
            terms.append(cofactor * _squares(np.asarray(gram), [*map(var, names), ONE]))
        return add(*terms)

    return rewrite(e, rule)


def _as_square(term: Expr, names: tuple[str, ...]) -> tuple[Fraction, list[Fraction], Expr] | None:
    """term as weight * (an affine form)^2 * cofactor; the form by its coefficients, the constant last."""
    weight, rest = split_coefficient(term)
    factors = factors_of(rest)
    for k, factor in enumerate(factors):
        others = mul(*factors[:k], *factors[k + 1 :])
        if factor.op == "div" and (found := _as_square(factor.args[0], names)):
            return weight * found[0], found[1], others * (found[2] / factor.args[1])
        if factor.op == "pow" and factor.args[1].integer == 2:
            base, divisor = factor.args[0].args if factor.args[0].op == "div" else (factor.args[0], ONE)
            form = [*(derivative(base, name) for name in names), substitute(base, dict.fromkeys(names, 0))]
            if all(part.op == "const" for part in form):
                return weight, [part.value for part in form], others / divisor**2
    return None


def _squares(gram: np.ndarray, basis: list[Expr]) -> Expr:
    """A semidefinite quadratic form as a sum of squares, by elimination."""
    squares = []
    for k in range(len(basis)):
        if pivot := gram[k, k]:
            row = gram[k] / pivot
            squares.append(pivot * add(*(c * e for c, e in zip(row, basis, strict=True))) ** 2)
            gram = gram - pivot * np.outer(row, row)
    return add(*squares)
