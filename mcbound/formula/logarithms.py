"""Logarithms."""

from functools import lru_cache

from mcbound.formula.algebra import cancel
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
    meet,
    mul,
    nodes,
    rewrite,
    split_coefficient,
    terms_of,
)

_TOTAL = {"const", "pi", "var", "add", "mul", "abs", "min", "max", "exp", "sin", "cos", "tanh", "floor"}
"""Operations that have a finite value wherever their arguments do."""


@lru_cache(maxsize=1 << 14)
def log_of(e: Expr, strict: bool = False) -> Expr:
    """log e, spread over products, powers and sums so that e itself may overflow or underflow.

    It is -inf where e is 0. With `strict` it is undefined there instead, so being defined proves e > 0.
    """
    direct = call("ln" if strict else "log", e)
    match e.op:
        case "exp":
            return spread_logs(e.args[0], strict)
        case "if":
            return choose(e.args[0], *(log_of(arg, strict) for arg in e.args[1:]))
        case "min" | "max":
            spread = call(e.op, *(log_of(arg, strict) for arg in e.args))
        case "fold" if e.value[0] == "mul":
            spread = Expr("fold", (*e.args[:2], log_of(e.args[2], strict)), ("add", e.value[1]))
        case "gamma":
            spread = call("lgamma", *e.args)
        case "div":
            spread = add_keeping_domain(log_of(e.args[0], strict), -log_of(e.args[1], True))
        case "pow":
            base, exponent = e.args
            even = exponent.integer is not None and exponent.integer % 2 == 0
            spread = exponent * log_of(base, strict or (exponent.rational or 0) < 0)
            if even:
                spread = meet(
                    spread, exponent * call("ln" if strict or exponent.value < 0 else "log", call("abs", base))
                )
        case "mul" if split_coefficient(e)[0] > 0:
            spread = add_keeping_domain(*(log_of(arg, strict) for arg in e.args))
        case "add" if _overflows(e) and 0 < len(tests := _switches(e)) <= 4:
            return choose(tests[0], *(log_of(rewrite(e, {tests[0]: v}.get), strict) for v in (ONE, ZERO)))
        case "add" if _overflows(e) and all(split_coefficient(arg)[0] > 0 for arg in e.args):
            spread = _log_sum([log_of(arg, strict) for arg in e.args])
        case _:
            return direct
    return meet(spread, direct)


def add_keeping_domain(*terms: Expr) -> Expr:
    """The sum, which stays undefined wherever a term is, even if that term cancels."""
    total = add(*terms)
    kept = set(_summands(total))
    lost = [x for term in terms for x in _summands(term) if x not in kept and _may_be_undefined(x)]
    return add(total, *(call("given", x, 0) for x in dict.fromkeys(lost)))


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
    factors = [x for term in e.args for x in (term.args if term.op == "mul" else [term])]
    return [x.args[0] if x.op == "if" else x for x in factors if x.op == "if" or x.op in COMPARISONS]


@lru_cache(maxsize=1 << 14)
def _overflows(e: Expr) -> bool:
    power = e.op == "pow" and not -8 <= (e.args[1].rational or 99) <= 8
    return power or e.op in ("exp", "gamma") or any(map(_overflows, e.args))


def _log_sum(logs: list[Expr]) -> Expr:
    half = len(logs) // 2
    return call("logaddexp", _log_sum(logs[:half]), _log_sum(logs[half:])) if half else logs[0]


def spread_logs(e: Expr, strict: bool = False) -> Expr:
    """e, with each logarithm in it spread by `log_of`. With `strict`, being defined proves it finite."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "log":
            return log_of(node.args[0], strict)
        return UNDEFINED if strict and node is INF else None

    return rewrite(e, rule)


def log_density(f: Expr, is_log: bool, strict: bool = False) -> Expr:
    """The logarithm of a density, which may be written as that already."""
    return spread_logs(f, strict) if is_log else log_of(f, strict)


@lru_cache(maxsize=1 << 14)
def first_forms(e: Expr) -> Expr:
    """e with each `meet` replaced by its first form. The result equals e wherever it is defined.

    Unequal parts can share a first form: both log max(|x|, 1) and log max(x, 1) may have max(log x, 0). So
    terms that cancel leave their domain behind.
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "add":
            return add_keeping_domain(*map(first_forms, node.args))
        return first_forms(node.args[0]) if node.op == "meet" else None

    return rewrite(e, rule)


def separate(f: Expr, is_log: bool = False) -> dict[str, Expr] | None:
    """log f as a sum of one term for each variable and a constant, if it is plainly one.

    The terms are right wherever they are all defined.
    """
    parts: dict[str, list[Expr]] = {}
    pending = list(terms_of(first_forms(log_density(f, is_log, True))))
    while pending:
        term = pending.pop()
        factors = term.args if term.op == "mul" else (term,)
        varying = [x for x in factors if x.variables]
        if len(term.variables) == 1:
            parts.setdefault(min(term.variables), []).insert(0, term)
        elif len(varying) == 1 and varying[0].op == "add":
            pending += [mul(*(x for x in factors if not x.variables), part) for part in varying[0].args]
        elif varying:
            expanded = terms_of(cancel(term))
            # Expanding could cancel a logarithm where it is undefined.
            has_logs = any(x.op in ("ln", "lgamma") and x.variables for x in nodes(term))
            if has_logs or any(len(part.variables) > 1 for part in expanded):
                return None
            pending += expanded
    return {name: add_keeping_domain(*terms) for name, terms in parts.items()}
