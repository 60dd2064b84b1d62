"""Logarithms of formulas, expanded so that a density may overflow or underflow while its logarithm does not.

An expansion such as log(u v) = log u + log v fails where u and v are negative. So it is offered as the *first form*
of a `meet`, and the plain logarithm as the last. Each rewriting here is right wherever its result is defined.
"""

from functools import lru_cache

from mcbound.formula.expr import (
    COMPARISONS,
    INF,
    ONE,
    UNDEFINED,
    ZERO,
    Expr,
    add,
    call,
    choose,
    factors_of,
    given,
    meet,
    nodes,
    rewrite,
    split_coefficient,
    terms_of,
)

_TOTAL = {"const", "pi", "var", "add", "mul", "abs", "min", "max", "exp", "sin", "cos", "tanh", "floor"}
_TOTAL |= {"erf", "Phi", "log_Phi"}
"""Operations that have a finite value wherever their arguments do."""


@lru_cache(maxsize=1 << 14)
def log_of(e: Expr, strict: bool = False) -> Expr:
    """Return log e, expanded over products, powers and sums of exponentials.

    It is -inf where e is 0. With `strict` it is undefined there instead, so being defined proves e > 0.

    >>> from mcbound.formula.expr import var
    >>> log_of(var("x") * call("exp", -var("y")))
    meet(add(log(x), mul(-1, y)), log(mul(x, exp(mul(-1, y)))))
    """
    e = _complemented(e)
    if e.op == "Phi":
        return call("log_Phi", spread_logs(e.args[0], strict))
    if e.op == "exp":
        return spread_logs(e.args[0], strict)
    if e.op == "if":
        return choose(e.args[0], *(log_of(arg, strict) for arg in e.args[1:]))
    if e.op == "add" and _overflows(e) and 0 < len(tests := _switches(e)) <= 4:
        return choose(tests[0], *(log_of(rewrite(e, {tests[0]: v}.get), strict) for v in (ONE, ZERO)))
    return meet(*_expansions(e, strict), call("ln" if strict else "log", e))


def written_log(e: Expr) -> Expr:
    """Return log e as a formula writes it, but with the tails of the normal and logistic laws kept from rounding.

    >>> from mcbound.formula.expr import var
    >>> written_log(1 - call("Phi", var("x")))
    log_Phi(mul(-1, x))
    """
    e = _complemented(e)
    return call("log_Phi", *e.args) if e.op == "Phi" else call("log", e)


def _complemented(e: Expr) -> Expr:
    """e, or F(-u) if it is 1 - F(u) and F is the normal or the logistic distribution function."""
    if e.op != "add" or len(e.args) != 2 or ONE not in e.args:
        return e
    law = -e.args[e.args[0] is ONE]
    if law.op == "Phi":
        return call("Phi", -law.args[0])
    if law.op == "div" and law.args[0] is ONE and (odds := law.args[1] - 1).op == "exp":
        return 1 / (1 + call("exp", -odds.args[0]))
    return e


def _expansions(e: Expr, strict: bool) -> list[Expr]:
    """Forms of log e by the laws of logarithms. A part that e divides by must be positive, so its log is strict."""
    match e.op:
        case "min" | "max":
            return [call(e.op, *(log_of(arg, strict) for arg in e.args))]
        case "fold" if e.value[0] == "mul":
            return [Expr("fold", (*e.args[:2], log_of(e.args[2], strict)), ("add", e.value[1]))]
        case "gamma":
            return [call("lgamma", *e.args)]
        case "div":
            return [add_keeping_domain(log_of(e.args[0], strict), -log_of(e.args[1], True))]
        case "pow":
            base, exponent = e.args
            strict = strict or (exponent.rational or 0) < 0
            if exponent.integer is None or exponent.integer % 2:
                return [exponent * log_of(base, strict)]
            of_size = call("ln" if strict else "log", call("abs", base))
            return [meet(exponent * log_of(base, strict), exponent * of_size)]
        case "mul" if split_coefficient(e)[0] > 0:
            return [add_keeping_domain(*(log_of(arg, strict) for arg in e.args))]
        case "add" if _overflows(e) and all(split_coefficient(arg)[0] > 0 for arg in e.args):
            return [_log_sum([log_of(arg, strict) for arg in e.args])]
    return []


def add_keeping_domain(*terms: Expr) -> Expr:
    """Return the sum, which stays undefined wherever a term is, even if that term cancels.

    >>> from mcbound.formula.expr import var
    >>> log = call("ln", var("x"))
    >>> add_keeping_domain(log, -log)
    given(ln(x), 0)
    """
    total = add(*terms)
    kept = set(_summands(total))
    lost = [x for term in terms for x in _summands(term) if x not in kept and _may_be_undefined(x)]
    return add(total, *(given(x, 0) for x in dict.fromkeys(lost)))


def _summands(e: Expr) -> list[Expr]:
    """The terms of e without their coefficients, opening the sums that `add` opens."""
    scale, rest = split_coefficient(e)
    return [split_coefficient(term)[1] for term in (terms_of(rest) if abs(scale) == 1 else (rest,))]


def _may_be_undefined(e: Expr) -> bool:
    def is_total(x: Expr) -> bool:
        whole_power = x.op == "pow" and (x.args[1].integer or 0) > 0
        constant_log = x.op in ("ln", "log") and (x.args[0].rational or 0) > 0
        return x.op in _TOTAL or x.op in COMPARISONS or x.op == "if" or whole_power or constant_log

    return not all(map(is_total, nodes(e)))


def _switches(e: Expr) -> list[Expr]:
    """The conditions that can turn a term of a sum off."""
    factors = [x for term in e.args for x in factors_of(term)]
    return [x.args[0] if x.op == "if" else x for x in factors if x.op == "if" or x.op in COMPARISONS]


@lru_cache(maxsize=1 << 14)
def _overflows(e: Expr) -> bool:
    """Whether e has a part that may soon leave the range of floats."""
    power = e.op == "pow" and not -8 <= (e.args[1].rational or 99) <= 8
    return power or e.op in ("exp", "gamma", "Phi") or any(map(_overflows, e.args))


def _log_sum(logs: list[Expr]) -> Expr:
    """The log of a sum, from the logs of its terms."""
    half = len(logs) // 2
    return call("logaddexp", _log_sum(logs[:half]), _log_sum(logs[half:])) if half else logs[0]


def spread_logs(e: Expr, strict: bool = False) -> Expr:
    """Return e with each logarithm in it expanded by `log_of`. With `strict`, being defined proves it finite."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "log":
            return log_of(node.args[0], strict)
        return UNDEFINED if strict and node is INF else None

    return rewrite(e, rule)


def log_density(f: Expr, is_log: bool, strict: bool = False) -> Expr:
    """Return the expanded logarithm of a density f, or f expanded if it is the logarithm already."""
    return spread_logs(f, strict) if is_log else log_of(f, strict)


@lru_cache(maxsize=1 << 14)
def first_forms(e: Expr) -> Expr:
    """Return e with each `meet` replaced by its first form, which algebra can work on. It equals e where defined.

    Unequal parts can share a first form: both log max(|x|, 1) and log max(x, 1) may have max(log x, 0). So
    terms that cancel leave their domain behind.

    >>> from mcbound.formula.expr import var
    >>> first_forms(log_of(var("x") ** 2))
    mul(2, log(x))
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "add":
            return add_keeping_domain(*map(first_forms, node.args))
        return first_forms(node.args[0]) if node.op == "meet" else None

    return rewrite(e, rule)
