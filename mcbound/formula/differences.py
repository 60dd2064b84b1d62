"""Differences."""

from collections.abc import Mapping
from functools import lru_cache

from mcbound.formula.algebra import cancel, cancel_keeping_domain
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    ZERO,
    Expr,
    add,
    call,
    meet,
    nodes,
    shifted,
    substitute,
    terms_of,
    var,
)
from mcbound.formula.logarithms import first_forms, log_of


@lru_cache(maxsize=256)
def log_quotient(top: Expr, bottom: Expr) -> Expr:
    """log(top / bottom), where both are positive, in forms that survive their overflow and near-equality."""
    ratio = cancel(top / bottom)
    spread = cancel_keeping_domain(first_forms(log_of(top, True) - log_of(bottom, True)))
    return meet(log_of(ratio, True), call("log1p", cancel(ratio - 1)), spread)


def step(log_f: Expr, shift: Mapping[str, int]) -> Expr:
    """log f(x + shift) - log f(x), wherever f is positive at both points."""
    plain = first_forms(log_f)
    ratio = cancel(call("exp", shifted(plain, shift) - plain))
    exact = meet(log_of(ratio, True), call("log1p", cancel(ratio - 1)))
    # Where a first form is undefined, its cancelled logarithms are those of |u|, unless a function holds them.
    holders = [x for x in nodes(plain) if x.op in ("min", "max", "logaddexp") and not x.variables.isdisjoint(shift)]
    holders += [x for x in nodes(plain) if x.op == "exp"]
    nested = any(x.op in ("ln", "log") for holder in holders for x in nodes(holder))
    factors = ratio.args if ratio.op == "mul" else [ratio]
    if not nested and all(_is_rational(x.args[0] if x.op == "exp" else x) for x in factors):
        return exact if _is_rational(ratio) else log_of(ratio, True)
    forms = log_f.args[:1] if log_f.op == "meet" else ()
    whole = [given_at_both(form, shift, step(form, shift)) for form in forms]
    parts = [term_step(term, shift) for term in terms_of(log_f)]
    return meet(*whole, add(*parts), given_at_both(plain, shift, exact))


def given_at_both(e: Expr, shift: Mapping[str, int], value: Expr) -> Expr:
    """`value`, defined only where e is defined both at x and at x + shift."""
    return call("given", e, call("given", shifted(e, shift), value))


def _is_rational(e: Expr) -> bool:
    """Whether e is a rational function. A ratio made of such needs no other form."""
    whole_power = e.op == "pow" and e.args[1].integer is not None
    plain = e.op in ("var", "add", "mul", "div") or whole_power
    return not e.variables or (plain and all(map(_is_rational, e.args)))


def term_step(e: Expr, shift: Mapping[str, int]) -> Expr:
    """By cancellation, and by the mean value theorem."""
    if e.variables.isdisjoint(shift):
        return ZERO
    along = {name: var(name) + by * call("between", 0, 1) for name, by in shift.items()}
    slope = add(*(by * derivative(e, name) for name, by in shift.items()))
    return meet(cancel(shifted(e, shift) - e), substitute(call("given", e, slope), along))
