"""Rewritings that keep enclosures tight far out: logarithms, slopes, and steps f(x + s) - f(x)."""

from collections.abc import Mapping
from fractions import Fraction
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
    compare,
    meet,
    mul,
    nodes,
    rewrite,
    shifted,
    split_coefficient,
    substitute,
    terms_of,
    var,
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
            return stable(e.args[0], strict)
        case "if":
            return choose(e.args[0], *(log_of(arg, strict) for arg in e.args[1:]))
        case "min" | "max":
            spread = call(e.op, *(log_of(arg, strict) for arg in e.args))
        case "fold" if e.value[0] == "mul":
            spread = Expr("fold", (*e.args[:2], log_of(e.args[2], strict)), ("add", e.value[1]))
        case "gamma":
            spread = call("lgamma", *e.args)
        case "div":
            spread = cautious_sum(log_of(e.args[0], strict), -log_of(e.args[1], True))
        case "pow":
            base, exponent = e.args
            even = exponent.integer is not None and exponent.integer % 2 == 0
            spread = exponent * log_of(base, strict or (exponent.rational or 0) < 0)
            if even:
                spread = meet(
                    spread, exponent * call("ln" if strict or exponent.value < 0 else "log", call("abs", base))
                )
        case "mul" if split_coefficient(e)[0] > 0:
            spread = cautious_sum(*(log_of(arg, strict) for arg in e.args))
        case "add" if _overflows(e) and 0 < len(tests := _switches(e)) <= 4:
            return choose(tests[0], *(log_of(rewrite(e, {tests[0]: v}.get), strict) for v in (ONE, ZERO)))
        case "add" if _overflows(e) and all(split_coefficient(arg)[0] > 0 for arg in e.args):
            spread = _log_sum([log_of(arg, strict) for arg in e.args])
        case _:
            return direct
    return meet(spread, direct)


def cautious_sum(*terms: Expr) -> Expr:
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


def stable(e: Expr, strict: bool = False) -> Expr:
    """e, with each logarithm in it spread by `log_of`. With `strict`, being defined proves it finite."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "log":
            return log_of(node.args[0], strict)
        return UNDEFINED if strict and node is INF else None

    return rewrite(e, rule)


def log_density(f: Expr, is_log: bool, strict: bool = False) -> Expr:
    """The logarithm of a density, which may be written as that already."""
    return stable(f, strict) if is_log else log_of(f, strict)


@lru_cache(maxsize=1 << 14)
def derivative(e: Expr, name: str) -> Expr:
    """An expression whose enclosure over a range holds every slope of e between two points of it.

    e must be defined on the range. The result is undefined where e may jump.
    """
    if name not in e.variables:
        return ZERO
    if e.op == "var":
        return ONE
    if e.op in ("floor", "lt", "le", "eq", "between", "fold", "steady"):
        return _no_jump(e)
    slopes = [derivative(arg, name) for arg in e.args]
    u, v, du, dv = e.args[0], e.args[-1], slopes[0], slopes[-1]
    match e.op:
        case "add":
            return add(*slopes)
        case "mul":
            return add(*(mul(d, *e.args[:k], *e.args[k + 1 :]) for k, d in enumerate(slopes) if d is not ZERO))
        case "div":
            return du / v - u * dv / v**2
        case "pow":
            return v * u ** (v - 1) * du if dv is ZERO else e * (dv * call("ln", u) + v * du / u)
        case "mod":
            turns = call("floor", u / v)
            return du - dv * turns + _no_jump(turns)
        case "abs":
            return choose(compare("lt", u, 0), -du, du)
        case "min" | "max":
            rest = call(e.op, *e.args[1:])
            first = compare("lt", *((u, rest) if e.op == "min" else (rest, u)))
            return choose(first, du, derivative(rest, name))
        case "if":
            return du + choose(u, slopes[1], dv)
        case "lookup":
            return _no_jump(u) + call("lookup", u, *slopes[1:])
        case "meet":
            return meet(*(call("given", form, d) for form, d in zip(e.args, slopes, strict=True)))
        case "given":
            return call("given", u, dv)
        case "logaddexp":
            return mixture(u, v, du, dv)
    return _outer_slope(e) * du


def _no_jump(e: Expr) -> Expr:
    """0, and undefined where e may jump. As a `between`, it cannot cancel against a copy and so hide the jump."""
    return call("between", 0, call("steady", e))


def _outer_slope(e: Expr) -> Expr:
    u = e.args[0]
    match e.op:
        case "exp":
            return e
        case "log" | "ln":
            return 1 / u
        case "log1p":
            return 1 / (1 + u)
        case "sin":
            return call("cos", u)
        case "cos":
            return -call("sin", u)
        case "tanh":
            return 1 - e**2
    # digamma(y) = log y - 1/(2y) - t/y^2 with 0 < t < 1/12, taken two steps up for accuracy.
    y = u + 2
    digamma = call("ln", y) - 1 / (2 * y) - call("between", 0, Fraction(1, 12)) / y**2 - 1 / u - 1 / (u + 1)
    return call("given", call("ln", u), digamma) * (e if e.op == "gamma" else 1)


def mixture(log_a: Expr, log_b: Expr, x: Expr, y: Expr) -> Expr:
    """(a x + b y) / (a + b) for positive weights a and b."""
    odds = meet(log_a - log_b, given_cancelled(log_a - log_b))
    weighted = x / (1 + call("exp", -odds)) + y / (1 + call("exp", odds))
    return meet(weighted, call("given", log_a, call("given", log_b, call("between", x, y))))


def given_cancelled(e: Expr) -> Expr:
    """The cancelled form of e, defined only where e is."""
    short = cancel(e)
    return e if short is e else call("given", e, short)


@lru_cache(maxsize=256)
def log_quotient(top: Expr, bottom: Expr) -> Expr:
    """log(top / bottom), where both are positive, in forms that survive their overflow and near-equality."""
    ratio = cancel(top / bottom)
    spread = given_cancelled(first_forms(log_of(top, True) - log_of(bottom, True)))
    return meet(log_of(ratio, True), call("log1p", cancel(ratio - 1)), spread)


@lru_cache(maxsize=1 << 14)
def first_forms(e: Expr) -> Expr:
    """e with each `meet` replaced by its first form. The result equals e wherever it is defined.

    Unequal parts can share a first form: both log max(|x|, 1) and log max(x, 1) may have max(log x, 0). So
    terms that cancel leave their domain behind.
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "add":
            return cautious_sum(*map(first_forms, node.args))
        return first_forms(node.args[0]) if node.op == "meet" else None

    return rewrite(e, rule)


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
    return {name: cautious_sum(*terms) for name, terms in parts.items()}
