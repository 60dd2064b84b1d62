"""The terms of which a polynomial Lyapunov function is made."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ONE, Expr, add, mul, var
from mcbound.search.countable.sample_states import Frame

_MOST_TERMS = 400


@dataclass(frozen=True)
class Term:
    """A product of linear forms that vanish at the centre, perhaps on one phase only."""

    expr: Expr
    text: str
    degree: int
    size: float
    """Its value one spread out along each axis."""


def bases(frame: Frame, degree: int) -> Iterator[list[Term]]:
    """Yield lists of terms up to a degree, the simplest first."""
    axes = [k for k in range(len(frame.centre)) if frame.is_wide[k] or not frame.phases]
    units = [np.eye(len(frame.centre), dtype=int)[k].tolist() for k in axes]
    options = [_terms(frame, units, degree, phased) for phased in (degree - 1, degree)[: 1 + bool(frame.phases)]]
    # Where fast reactions undo each other, V must not feel them at its leading order. No margin survives that unless
    # the terms that would are left out.
    conserved, reactants = _fast_reactions(frame, axes)
    if conserved and degree > 1:
        parts = (_terms(frame, forms, degree, degree - 1) for forms in (conserved, [units[k] for k in reactants]))
        options.append(list({term.expr: term for part in parts for term in part}.values()))
    yield from filter(None, options)


def _terms(frame: Frame, forms: Sequence[Sequence[int]], degree: int, phased: int) -> list[Term]:
    """The monomials in some linear forms. Those up to the degree `phased` have a coefficient for each phase."""
    if math.comb(len(forms) + degree, degree) > _MOST_TERMS:
        return []
    factors, found = [_linear(frame, weights) for weights in forms], []
    for order in range(degree + 1):
        for picked in itertools.combinations_with_replacement(factors, order):
            powers = [x.text + f"^{picked.count(x)}" * (picked.count(x) > 1) for x in dict.fromkeys(picked)]
            expr, size = mul(*(x.expr for x in picked)), math.prod(x.size for x in picked)
            for test, words in [(ONE, "")] * bool(order) + frame.phases * (order <= phased):
                found.append(Term(test * expr, "*".join(filter(None, [words, *powers])), order, size))
    return found if len(found) <= _MOST_TERMS else []


def _linear(frame: Frame, weights: Sequence[int]) -> Term:
    pairs = [(weight, name) for weight, name in zip(weights, frame.generator.box.names, strict=True) if weight]
    centre = sum(weight * x for weight, x in zip(weights, frame.centre, strict=True))
    parts = [name if weight == 1 else f"{weight}*{name}" for weight, name in pairs] + [str(-centre)] * bool(centre)
    text = " + ".join(parts).replace("+ -", "- ")
    expr = add(*(weight * var(name) for weight, name in pairs), -centre)
    return Term(expr, text if expr.op == "var" else f"({text})", 1, float(np.abs(weights) @ frame.spread))


def _fast_reactions(frame: Frame, axes: list[int]) -> tuple[list[list[int]], list[int]]:
    """The linear forms that the moves with superlinear rates conserve, and the places of their reactants in `axes`."""
    names, shifts, reactants = frame.generator.box.names, [], set()
    far = np.array([frame.centre + frame.spread * frame.is_wide * radius for radius in (1e3, 1e4)]).round()
    for move in (move for move in frame.generator.moves if move.over is None):
        near_rate, far_rate = frame.at(move.rate.expr, far)
        shift = [cancel(dict(move.to).get(names[k], var(names[k])) - var(names[k])).integer for k in axes]
        if far_rate > 30 * near_rate and None not in shift:
            shifts.append(shift)
            reactants |= {place for place, k in enumerate(axes) if names[k] in move.rate.expr.variables}
    if not shifts:
        return [], []
    kernel, count = fmpz_mat(shifts).nullspace()
    forms = np.zeros((count, len(names)), dtype=int)
    forms[:, axes] = np.array(kernel.tolist(), dtype=int).T[:count]
    return [(form // np.gcd.reduce(form) * np.sign(form.sum() or 1)).tolist() for form in forms], sorted(reactants)
