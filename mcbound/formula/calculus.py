"""Derivatives, in a form that makes the mean value theorem hold across kinks, and fail safely at jumps."""

from fractions import Fraction
from functools import lru_cache

from mcbound.formula.algebra import cancel_keeping_domain
from mcbound.formula.expr import (
    ONE,
    PI,
    ZERO,
    Expr,
    add,
    between,
    call,
    choose,
    compare,
    given,
    meet,
    mul,
    split_coefficient,
    terms_of,
)
from mcbound.formula.linear_algebra import order_of

_HALF = Fraction(1, 2)


@lru_cache(maxsize=1 << 14)
def derivative(e: Expr, name: str) -> Expr:
    """Return an expression whose enclosure over a range holds every slope of e between two points of it.

    e must be defined on the range. The result is undefined on a range where e may jump.

    >>> from mcbound.formula.expr import var
    >>> derivative(call("abs", var("x")) ** 3, "x")
    mul(3, pow(abs(x), 2), if(lt(x, 0), -1, 1))
    """
    if name not in e.variables:
        return ZERO
    if e.op == "var":
        return ONE
    if e.op in ("floor", "lt", "le", "eq", "between", "fold", "zero_if_constant"):
        return _no_jump(e)
    slopes = [derivative(arg, name) for arg in e.args]
    if e.op in ("mod", "abs", "min", "max", "if", "lookup", "meet", "given"):
        return _piecewise_slope(e, slopes, name)
    if e.op in ("solve", "logdet"):
        return _matrix_slope(e, slopes)
    u, v, du, dv = e.args[0], e.args[-1], slopes[0], slopes[-1]
    match e.op:
        case "entry":
            return call("entry", du, v)
        case "add":
            return add(*slopes)
        case "mul":
            return add(*(mul(d, *e.args[:k], *e.args[k + 1 :]) for k, d in enumerate(slopes) if d is not ZERO))
        case "div":
            return du / v - u * dv / v**2
        case "pow":
            return v * u ** (v - 1) * du if dv is ZERO else e * (dv * call("ln", u) + v * du / u)
        case "logaddexp":
            return weighted_mean(u, v, du, dv)
    return _outer_slope(e) * du


@lru_cache(maxsize=64)
def second_derivative(e: Expr, first: str, second: str) -> Expr:
    """Return an expression that encloses a second derivative. It is undefined on a range where a slope may jump."""
    parts = []
    for term in terms_of(e):
        (weight, body), slope = split_coefficient(term), derivative(term, first)
        inner = [derivative(body.args[0], name) for name in (first, second)] if body.op == "lgamma" else []
        if inner and all(part.op == "const" for part in inner):
            # trigamma(y) = 1/y + 1/(2 y^2) + t/y^3 with 0 < t < 1/6, taken one step up for accuracy.
            u, y = body.args[0], body.args[0] + 1
            parts.append(mul(weight, *inner, u**-2 + 1 / y + y**-2 / 2 + between(0, Fraction(1, 6)) / y**3))
        elif slope.definite:
            parts.append(derivative(slope, second))
        else:
            # A slope that is only known to lie between two formulas cannot be differentiated.
            return _no_jump(between(0, 1))
    return add(*parts)


def _matrix_slope(e: Expr, slopes: list[Expr]) -> Expr:
    """(log det A)' is the trace of A^-1 A'. If A x = b, then x' solves A x' = b' - A' x."""
    n = order_of(e)
    matrix, rows = e.args[: n * n], [slopes[i * n : (i + 1) * n] for i in range(n)]
    if e.op == "logdet":
        columns = [(k, column) for k, column in enumerate(zip(*rows, strict=True)) if set(column) != {ZERO}]
        return add(*(call("entry", Expr("solve", (*matrix, *column)), k) for k, column in columns))
    x = [call("entry", e, k) for k in range(n)]
    return Expr("solve", (*matrix, *(b - add(*map(mul, row, x)) for b, row in zip(slopes[n * n :], rows, strict=True))))


def _piecewise_slope(e: Expr, slopes: list[Expr], name: str) -> Expr:
    """Where a test is undecided, `choose` encloses both pieces' slopes, and so every slope across a kink."""
    u, v, du, dv = e.args[0], e.args[-1], slopes[0], slopes[-1]
    match e.op:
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
            # The condition's slope is 0 where the condition is constant, and undefined elsewhere.
            return du + choose(u, slopes[1], dv)
        case "lookup":
            return _no_jump(u) + call("lookup", u, *slopes[1:])
        case "meet":
            return meet(*(given(form, d) for form, d in zip(e.args, slopes, strict=True)))
    return given(u, dv)


def _no_jump(e: Expr) -> Expr:
    """0, and undefined where e may jump. As a `between`, it cannot cancel against a copy and so hide the jump."""
    return between(0, call("zero_if_constant", e))


def _outer_slope(e: Expr) -> Expr:
    """f'(u), where e is f(u). The last case is that of gamma and lgamma."""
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
        case "erf":
            return 2 * call("exp", -(u**2)) / PI**_HALF
        case "Phi":
            return call("exp", -(u**2) / 2) / (2 * PI) ** _HALF
        case "log_Phi":
            # The quotient's parts cancel far out. Its excess over max(-u, 0) is greatest at 0, where it is 0.7979.
            quotient = call("exp", -(u**2) / 2 - e) / (2 * PI) ** _HALF
            # Sampford's and Birnbaum's bounds on it hold for every u, and close in on each other as u falls.
            close = between(((u**2 + 8) ** _HALF - 3 * u) / 4, ((u**2 + 4) ** _HALF - u) / 2)
            return meet(quotient, call("max", -u, 0) + between(0, Fraction(4, 5)), close)
    # digamma(y) = log y - 1/(2y) - t/y^2 with 0 < t < 1/12, taken two steps up for accuracy.
    y = u + 2
    digamma = call("ln", y) - 1 / (2 * y) - between(0, Fraction(1, 12)) / y**2 - 1 / u - 1 / (u + 1)
    return given(call("ln", u), digamma) * (e if e.op == "gamma" else 1)


def weighted_mean(log_a: Expr, log_b: Expr, x: Expr, y: Expr) -> Expr:
    """Return (a x + b y) / (a + b), for positive weights a and b that are given by their logarithms."""
    odds = meet(log_a - log_b, cancel_keeping_domain(log_a - log_b))
    weighted = x / (1 + call("exp", -odds)) + y / (1 + call("exp", odds))
    return meet(weighted, given(log_a, given(log_b, between(x, y))))
