"""The rate of an indexed move, as a sum of products of a formula of the state and a formula of the index."""

import math
from collections.abc import Iterator
from itertools import product as pairs

from mcbound.formula.expr import (
    COMPARISONS,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    choose,
    compare,
    const,
    nodes,
    rewrite,
    substitute,
    var,
)
from mcbound.formula.polynomials import coefficients
from mcbound.models.jumps.closed_sums import product, signed_factors
from mcbound.spec.model import Axis, Lattice

Terms = list[tuple[Expr, Expr]]
"""A sum of products a(x) w(k), of a formula of the state and a formula of the index."""

_MOST_TERMS = 200
_MOST_SPLITS = 6


def separated(e: Expr, index: str, space: Lattice, splits: int = _MOST_SPLITS) -> Terms | None:
    """A formula as a sum of products a(x) w(k), which equals it wherever it is defined. None if none is found."""
    if index not in e.variables:
        return [] if e is ZERO else [(e, ONE)]
    if e.variables == {index}:
        return [(ONE, e)]
    if (found := _by_form(e, index, space, splits)) is None and splits and (cases := list(_cases(e, index, space))):
        found = []
        for condition, case in cases:
            if (terms := separated(case, index, space, splits - 1)) is None:
                return None
            found += [(choose(condition, a, 0), w) for a, w in terms]
    if found is None or len(found) > _MOST_TERMS:
        return None
    return [(add(*(a for a, other in found if other is w)), w) for w in dict.fromkeys(w for _, w in found)]


def _by_form(e: Expr, index: str, space: Lattice, splits: int) -> Terms | None:
    def parts(*formulas: Expr) -> list[Terms] | None:
        found = []
        for x in formulas:
            if (terms := separated(x, index, space, splits)) is None:
                return None
            found.append(terms)
        return found

    if e.op == "add" and (found := parts(*e.args)):
        return [term for terms in found for term in terms]
    if e.op == "if" and e.args[0].variables == {index} and (found := parts(*e.args[1:])):
        test = e.args[0]
        return [(a, choose(test, w, 0)) for a, w in found[0]] + [(a, choose(test, 0, w)) for a, w in found[1]]
    factors = list(signed_factors(e)) if e.op in ("mul", "div") else _power_factors(e, index)
    if not factors or not (found := parts(*(x for x, _ in factors))):
        return None
    powers = [power for _, power in factors]
    if math.prod(map(len, found)) > _MOST_TERMS or any(
        len(t) != 1 for t, p in zip(found, powers, strict=True) if p < 0
    ):
        return None
    sides = (
        [product(list(zip(side, powers, strict=True))) for side in zip(*way, strict=True)] for way in pairs(*found)
    )
    return [(a, w) for a, w in sides]


def _power_factors(e: Expr, index: str) -> list[tuple[Expr, int]]:
    """A small whole power as a product, or b^(u(x) + v(k)) as b^u b^v, where b is e or a positive rational."""
    if e.op == "pow" and 0 < abs(power := e.args[1].integer or 0) <= 4:
        return [(e.args[0], 1 if power > 0 else -1)] * abs(power)
    if e.op != "exp" and not (e.op == "pow" and (e.args[0].rational or 0) > 0):
        return []
    exponent = coefficients(e.args[-1], index)
    if not exponent or any(c.variables for c in exponent[1:]):
        return []
    base = e.args[0] if e.op == "pow" else call("exp", 1)
    return [(base ** exponent[0], 1), (base ** add(*(c * var(index) ** j for j, c in enumerate(exponent) if j)), 1)]


def _cases(e: Expr, index: str, space: Lattice) -> Iterator[tuple[Expr, Expr]]:
    """Conditions that split the states, each with a simpler form of e. There may be none."""
    for axis in space.axes:
        if axis.name in e.variables and len(values := axis.values or _few_values(axis)):
            yield from ((compare("eq", var(axis.name), x), substitute(e, {axis.name: x})) for x in values)
            return
    states = {axis.name for axis in space.axes}
    for test in nodes(e):
        if test.op in COMPARISONS and test.variables and test.variables <= states:
            yield from ((choose(test, x, 1 - x), rewrite(e, {test: const(x)}.get)) for x in (1, 0))
            return


def _few_values(axis: Axis) -> range:
    return range(int(axis.low), int(axis.high) + 1) if axis.high - axis.low < 16 else range(0)
