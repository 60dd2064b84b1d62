"""Formulas for the drift -LV/V of V = pi^(-1/2), on a reversible walk.

Write q = q(x, y) and q' = q(y, x) for the move to y = x + s. Detailed balance gives V(y)/V(x) = sqrt(q'/q), so the
move's term in the drift is q (1 - V(y)/V(x)) = q - sqrt(q q'). Every formula below equals that, or a sum of such
terms. They differ only in how tight they stay in interval arithmetic. `meet` lists several forms of one value.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from mcbound.formula.algebra import cancel
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import ONE, Expr, add, call, choose, every, meet, nodes, substitute, var
from mcbound.formula.logarithms import first_forms
from mcbound.models.countable.lattice_walk import LatticeWalk, Shift, opposite
from mcbound.models.countable.weight_ratios import increments_along, log_ratios, rates_both_ways

_HALF, _QUARTER = Fraction(1, 2), Fraction(1, 4)
_SMOOTH = {"var", "add", "mul", "div", "pow", "exp", "ln"}


def sum_over_moves(walk: LatticeWalk, terms: Mapping[Shift, Expr]) -> Expr:
    """Return the sum of the terms of those moves that land on a state."""
    return add(*(choose(walk.lands(shift), term, 0) for shift, term in terms.items()))


@lru_cache(maxsize=8)
def move_terms(walk: LatticeWalk) -> tuple[dict[Shift, Expr], dict[Shift, Expr]]:
    """Return q - sqrt(q q') for each move, and sqrt(q q') for each move."""
    terms, geometric_means = {}, {}
    for shift, rates in rates_both_ways(walk).items():
        if _has_symmetric_proposal(walk, shift):
            # With g = log pi(y)/pi(x) and a proposal w, q = w min(1, e^g) and q' = w min(1, e^-g).
            g, w = log_ratios(walk)[shift], walk.scale * walk.listed(shift)
            terms[shift], geometric_means[shift] = w * _psi(g), w * call("exp", -call("abs", g) / 2)
        else:
            root, root_back = (rate**_HALF for rate in rates)
            terms[shift], geometric_means[shift] = root * (root - root_back), root * root_back
    return terms, geometric_means


def total_drift(walk: LatticeWalk, terms: Mapping[Shift, Expr]) -> Expr:
    """Return the drift, from the first result of `move_terms`.

    Along a valley the terms of opposite moves nearly cancel, which their plain sum shows only on narrow cells. So
    where both moves land, their sum is also written as a square and a small remainder.
    """
    pairs, splits = [], []
    for shift in (s for s in terms if s > opposite(s) or opposite(s) not in terms):
        moves = [s for s in (shift, opposite(shift)) if s in terms]
        plain, both_land = sum_over_moves(walk, {s: terms[s] for s in moves}), every(map(walk.lands, moves))
        found = (_split_metropolis if walk.target else _split_rates)(walk, shift) if len(moves) == 2 else []
        splits.append([(choose(both_land, square, plain), choose(both_land, rest, 0)) for square, rest in found])
        pairs.append(meet(plain, *(square + rest for square, rest in splits[-1][:1])))
    if walk.target:
        return add(*pairs)
    # With unbounded rates a square of high order hides the sign of all the rest, so that is also summed apart.
    # `given(1, e)` is e, in brackets that the outer sum does not open.
    regrouped = (
        square + call("given", ONE, add(rest, *pairs[:k], *pairs[k + 1 :]))
        for k, options in enumerate(splits)
        for square, rest in options
    )
    return meet(add(*pairs), *regrouped)


def _split_rates(walk: LatticeWalk, shift: Shift) -> list[tuple[Expr, Expr]]:
    """Write the terms of the moves s and -s as a square and a remainder, in one or more ways.

    Let a(x)^2 and b(x)^2 be the rates of s and -s, da = a(x - s) - a(x) and db = b(x + s) - b(x). The two terms are
    a (a - b - db) + b (b - a - da) = (a - b)^2 - a db - b da.
    """
    back = opposite(shift)
    a, b = ((walk.scale * walk.listed(s)) ** _HALF for s in (shift, back))
    da, db = increments_along(walk, a, [back])[back], increments_along(walk, b, [shift])[shift]
    ways = [((a - b) ** 2, -a * db - b * da)]
    if sum(map(abs, shift)) > 2:
        # Completing the square leaves one rate in the remainder, which suits a curved valley like that of 2A <-> B.
        ways.append(((a - b + da / 2) ** 2, -a * (da + db) - da**2 / 4))
        ways.append(((a - b - db / 2) ** 2, -b * (da + db) - db**2 / 4))
    return ways


def _split_metropolis(walk: LatticeWalk, shift: Shift) -> list[tuple[Expr, Expr]]:
    """Write the terms of the moves s and -s as a square and a remainder, if both have one symmetric proposal w.

    With g and h the log ratios of s and -s, the terms are w (psi(g) + psi(h)). Now psi(g) + psi(-g) is
    (1 - e^(-|g|/2))^2, and by the mean value theorem psi(h) - psi(-g) = (g + h) psi'(t) for a t between -g and h.
    """
    back = opposite(shift)
    if not (_has_symmetric_proposal(walk, shift) and walk.listed(shift) is walk.listed(back)):
        return []
    if (g_plus_h := _second_difference(walk, shift)) is None:
        return []
    g, h, w = log_ratios(walk)[shift], log_ratios(walk)[back], walk.scale * walk.listed(shift)
    # psi'(t) is u^2 - u/2 for t <= 0, where d = 1, and d/2 for t >= 0, where u = 1.
    u, d = _monotone_parts(call("between", -g, h))
    slope = (u - _QUARTER) ** 2 - _QUARTER**2 + (d - 1) / 2
    return [(w * (1 - call("exp", -call("abs", g) / 2)) ** 2, w * g_plus_h * slope)]


def _has_symmetric_proposal(walk: LatticeWalk, shift: Shift) -> bool:
    return walk.target is not None and walk.listed(shift) is walk.listed_back(shift)


def _monotone_parts(g: Expr) -> tuple[Expr, Expr]:
    """Return u = e^(min(g, 0)/2) and d = e^(-max(g, 0)/2), of which at least one is 1."""
    return call("exp", call("min", g, 0) / 2), call("exp", -call("max", g, 0) / 2)


def _psi(g: Expr) -> Expr:
    """Return psi(g) = min(1, e^g) - e^(-|g|/2) = u^2 - u d = (1 - d) + (u^2 - u).

    The last form names u and d once each, so that however wide g is, the enclosure stays above -1/4.
    """
    u, d = _monotone_parts(g)
    return 1 - d + (u - _HALF) ** 2 - _HALF**2


def _second_difference(walk: LatticeWalk, shift: Shift) -> Expr | None:
    """Return f(x + s) - 2 f(x) + f(x - s) for the log target f, if it is constant or f is smooth and has roots.

    By Taylor's theorem it is the second derivative of f(x + t s) in t, at some t between -1 and 1.
    """
    difference = cancel(log_ratios(walk)[shift] + log_ratios(walk)[opposite(shift)])
    if not difference.variables:
        return difference
    f = curvature = first_forms(walk.log_target)
    varying = [node for node in nodes(f) if node.variables]
    if any(x.op not in _SMOOTH for x in varying) or all(x.op != "pow" or x.args[1].integer for x in varying):
        return None
    for _ in range(2):
        curvature = add(*(by * derivative(curvature, name) for name, by in walk.named(shift).items()))
    segment = {name: var(name) + by * call("between", -1, 1) for name, by in walk.named(shift).items()}
    return substitute(call("given", f, curvature), segment)
