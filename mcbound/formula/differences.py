"""Differences f(x + s) - f(x), in forms that stay tight far out, where subtracting two enclosures gives nothing."""

from collections.abc import Mapping
from functools import lru_cache

from mcbound.formula.algebra import cancel, cancel_keeping_domain
from mcbound.formula.calculus import derivative
from mcbound.formula.expr import (
    ZERO,
    Expr,
    add,
    between,
    call,
    factors_of,
    given,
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
    """Return log(top / bottom), where both are positive, in forms that survive overflow and near-equality."""
    ratio = cancel(top / bottom)
    spread = cancel_keeping_domain(first_forms(log_of(top, True) - log_of(bottom, True)))
    return meet(log_of(ratio, True), call("log1p", cancel(ratio - 1)), spread)


def step(log_f: Expr, shift: Mapping[str, int]) -> Expr:
    """Return log f(x + shift) - log f(x), which is right wherever f is positive at both points.

    If the ratio of the two values cancels to something simple, that is all. If not, the forms are the ratio, and
    the sum of each term's step.

    >>> step(-call("lgamma", var("x")), {"x": 1}).args[0]
    mul(-1, ln(x))
    """
    plain = first_forms(log_f)
    ratio = cancel(call("exp", shifted(plain, shift) - plain))
    by_ratio = meet(log_of(ratio, True), call("log1p", cancel(ratio - 1)))
    # `plain` may be undefined where f is positive: it has 2 log u for log u^2. Cancelling turns such a log u into a
    # factor u of the ratio, which is then right up to its sign, and so right wherever its logarithm is defined.
    simple = all(_is_rational(x.args[0] if x.op == "exp" else x) for x in factors_of(ratio))
    if simple and not _has_inner_log(plain, shift):
        return by_ratio if _is_rational(ratio) else log_of(ratio, True)
    first = log_f.args[:1] if log_f.op == "meet" else ()
    by_first = [given_at_both(form, shift, step(form, shift)) for form in first]
    by_terms = add(*(term_step(term, shift) for term in terms_of(log_f)))
    return meet(*by_first, by_terms, given_at_both(plain, shift, by_ratio))


def _has_inner_log(e: Expr, shift: Mapping[str, int]) -> bool:
    """Whether a logarithm lies inside a function, through which a wrong sign could change more than a sign."""
    outer = [x for x in nodes(e) if x.op in ("min", "max", "logaddexp") and not x.variables.isdisjoint(shift)]
    outer += [x for x in nodes(e) if x.op == "exp"]
    return any(x.op in ("ln", "log") for function in outer for x in nodes(function))


def given_at_both(e: Expr, shift: Mapping[str, int], value: Expr) -> Expr:
    """Return `value`, defined only where e is defined both at x and at x + shift."""
    return given(e, given(shifted(e, shift), value))


def _is_rational(e: Expr) -> bool:
    """Whether e is a rational function. A ratio made of such needs no other form."""
    whole_power = e.op == "pow" and e.args[1].integer is not None
    plain = e.op in ("var", "add", "mul", "div") or whole_power
    return not e.variables or (plain and all(map(_is_rational, e.args)))


def term_step(e: Expr, shift: Mapping[str, int]) -> Expr:
    """Return e(x + shift) - e(x) where both are defined, in two forms: cancelled, and by the mean value theorem."""
    if e.variables.isdisjoint(shift):
        return ZERO
    along = {name: var(name) + by * between(0, 1) for name, by in shift.items()}
    slope = add(*(by * derivative(e, name) for name, by in shift.items()))
    return meet(cancel(shifted(e, shift) - e), substitute(given(e, slope), along))
