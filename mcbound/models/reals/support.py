"""What the form of a log density says about where the density is 0, and where it may jump."""

from functools import lru_cache

from mcbound.formula.algebra import cancel
from mcbound.formula.expr import (
    INF,
    ONE,
    ZERO,
    Expr,
    call,
    choose,
    compare,
    every,
    negate,
    rebuild,
    rewrite,
    split_coefficient,
)


@lru_cache(maxsize=1 << 12)
def support_of(log: Expr) -> Expr:
    """Return a condition that fails only where a log density is -inf."""
    coefficient, rest = split_coefficient(log)
    if log is -INF or log is call("log", 0):
        return ZERO
    if coefficient > 0 and rest is not log:
        return support_of(rest)
    if log.op == "if":
        parts = [support_of(arg) for arg in log.args[1:]]
        return ONE if parts == [ONE, ONE] else choose(log.args[0], *parts)
    if log.op in ("add", "meet"):
        return every(part for part in map(support_of, log.args) if part is not ONE)
    return negate(compare("eq", log.args[0], 0)) if log.op == "log" and log.variables else ONE


def clamped(log: Expr, margins: tuple[Expr, ...] = ()) -> Expr:
    """Return the same function, but defined across the edge of a condition such as x + y < 1.

    Under that condition log(1 - x - y) is log(max(1 - x - y, 0)), which intervals can enclose on the edge.
    """

    def rule(node: Expr) -> Expr | None:
        if node.op == "if":
            condition, then, otherwise = node.args
            return choose(condition, clamped(then, margins + _margins(condition)), clamped(otherwise, margins))
        if node.op == "log" or (node.op == "pow" and node.args[1].integer is None):
            base, *rest = node.args
            if any((cancel(base / margin).rational or 0) > 0 for margin in margins):
                return rebuild(node, (call("max", base, 0), *rest))
        return None

    return rewrite(log, rule)


def _margins(condition: Expr) -> tuple[Expr, ...]:
    """Formulas that are nonnegative where the condition holds."""
    if condition.op in ("lt", "le"):
        return (condition.args[1] - condition.args[0],)
    if condition.op == "if" and condition.args[2] is ZERO:
        return _margins(condition.args[0]) + _margins(condition.args[1])
    return ()
