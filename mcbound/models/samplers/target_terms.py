"""A target and its `where`, split as far as their form allows into terms of the log target."""

import math
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import Literal, NamedTuple

from mcbound.errors import Unsuited
from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import (
    INF,
    ONE,
    ZERO,
    Expr,
    add,
    call,
    choose,
    is_boolean,
    mul,
    negate,
    nodes,
    rewrite,
    split_coefficient,
    terms_of,
    var,
)
from mcbound.numerics.arrays import EPS
from mcbound.spec.model import Density, Formula

Scale = tuple[float, float]
"""A number other than 0, and a bound on its relative error."""
_UNIT = (1.0, 0.0)
SUM = "@sum"
_SMOOTH = {"var", "add", "mul", "div", "pow", "exp", "log", "ln", "tanh", "sin", "cos"}


class Term(NamedTuple):
    """The log target gains `scale` times `expr`, or times its logarithm if it is a factor.

    The kind `zero` says that `expr` must be 0, and is a correct reading only if it is never negative.
    """

    expr: Expr
    kind: Literal["log", "factor", "zero"]
    scale: float = 1.0
    error: float = 0.0
    """The relative error of `scale`."""


def split_target(target: Density, where: Formula | None, is_small: Callable[[Expr], bool], most: int) -> list[Term]:
    """Return terms whose sum is the log target, and -inf where `where` fails, provided that each is valid."""
    splitter = _Splitter(is_small, most)
    (splitter.log if target.is_log else splitter.factor)(target.formula.expr, _UNIT)
    if where is not None:
        splitter.require(choose(where.expr, 1, 0), True)
    return splitter.terms


def function_of_sum(e: Expr) -> tuple[Expr, list[Expr]] | None:
    """Return e as a formula of SUM with no corner or jump, and that sum's terms, each on one site; or else None."""
    sums: dict[frozenset[tuple[Expr, int]], list[Expr]] = {}

    def rule(node: Expr) -> Expr | None:
        if node.op != "add" or len(node.variables) < 2 or any(len(arg.variables) > 1 for arg in node.args):
            return None
        varying = [arg for arg in node.args if arg.variables]
        lead = split_coefficient(varying[0])[0]
        inner = varying if lead == 1 else [arg / lead for arg in varying]
        # A term may repeat, since `add` does not collect very long coefficients.
        sums[frozenset(Counter(inner).items())] = inner
        return add(lead * var(SUM), *(arg for arg in node.args if not arg.variables))

    outer = rewrite(e, rule)
    if len(sums) != 1 or outer.variables != {SUM} or any(n.variables and n.op not in _SMOOTH for n in nodes(outer)):
        return None
    return outer, next(iter(sums.values()))


def _times(scale: Scale, constant: Expr, invert: bool = False) -> Scale | None:
    """The scale times or over a constant, or None unless that is a number of ordinary size."""
    if constant.variables:
        return None
    try:
        number = constant.value if constant.op == "const" else exact(constant)
        value, error = float(number), 0.0
    except ArithmeticError:
        return None
    if not 1e-100 < abs(value) < 1e100:
        return None
    if not isinstance(number, Fraction):
        ends = interval(number)
        error = 2 * float(ends.hi - ends.lo) / abs(value)
    value, error = scale[0] / value if invert else scale[0] * value, scale[1] + error + 4 * EPS
    return (value, error) if 1e-100 < abs(value) < 1e100 and error < 1e-9 else None


def _never_infinite(e: Expr) -> bool:
    return not any(n.op in ("inf", "logdet") or (n.op == "log" and not n.args[0].rational) for n in nodes(e))


class _Splitter:
    def __init__(self, is_small: Callable[[Expr], bool], most: int) -> None:
        self.is_small, self.most = is_small, most
        self.terms: list[Term] = []

    def keep(self, term: Term) -> None:
        self.terms.append(term)
        if len(self.terms) > self.most:
            raise Unsuited(f"the target has over {self.most:,} terms once it is multiplied out")

    def log(self, e: Expr, scale: Scale) -> None:
        if e.op == "add":
            for term in e.args:
                self.log(term, scale)
        elif e.op == "div" and (inner := _times(scale, e.args[1], invert=True)):
            self.log(e.args[0], inner)
        elif e.op == "mul" and e.variables:
            self.product(e, scale)
        elif e.op == "if" and (never := -INF if scale[0] > 0 else INF) in e.args[1:]:
            holds = e.args[2] is never
            self.require(e.args[0], holds)
            self.log(e.args[1 if holds else 2], scale)
        elif e.op == "log" and scale[0] > 0 and not self.is_small(e):
            self.factor(e.args[0], scale)
        else:
            self.keep(Term(e, "log", *scale))

    def product(self, e: Expr, scale: Scale) -> None:
        rest = []
        for part in e.args:
            if inner := _times(scale, part):
                scale = inner
            else:
                rest.append(part)
        sums = [k for k, part in enumerate(rest) if part.op == "add" and len(part.variables) > 1]
        if len(rest) == 1:
            self.log(rest[0], scale)
        elif sums and (len(sums) == 1 or not (self.is_small(e) or function_of_sum(e))) and _never_infinite(e):
            # Each term that is made here costs several that were written.
            if len(sums) > 1 and 5 * math.prod(len(rest[k].args) for k in sums) > self.most:
                raise Unsuited("a product of long sums has too many terms to multiply out")
            for term in rest.pop(sums[0]).args:
                self.log(mul(*rest, term), scale)
        else:
            self.keep(Term(Expr("mul", tuple(rest)), "log", *scale))

    def factor(self, e: Expr, scale: Scale) -> None:
        is_above = scale[0] > 0
        if e.op == "mul":
            for part in e.args:
                self.factor(part, scale)
        elif e.op == "div" and is_above:
            self.factor(e.args[0], scale)
            self.factor(e.args[1], (-scale[0], scale[1]))
        elif e.op == "exp" and (is_above or _never_infinite(e)):
            self.log(e.args[0], scale)
        elif e.op == "pow" and _never_infinite(e) and (inner := _times(scale, call("ln", e.args[0]))):
            self.log(e.args[1], inner)
        elif is_above and is_boolean(e):
            self.require(e, True)
        elif is_above and e.op == "if" and ZERO in e.args[1:]:
            holds = e.args[2] is ZERO
            self.require(e.args[0], holds)
            self.factor(e.args[1 if holds else 2], scale)
        elif is_above and e.op == "pow" and not self.is_small(e) and (inner := _times(scale, e.args[1])):
            self.factor(e.args[0], inner)
        else:
            self.keep(Term(e, "factor", *scale))

    def require(self, e: Expr, truth: bool) -> None:
        """Add that a condition holds, or that it fails."""
        wrong = ZERO if truth else ONE
        if e.op == "if" and wrong in e.args[1:]:
            holds = e.args[2] is wrong
            self.require(e.args[0], holds)
            self.require(e.args[1 if holds else 2], truth)
        elif self.is_small(e):
            if e is not (ONE if truth else ZERO):
                self.keep(Term(e if truth else negate(e), "factor"))
        else:
            is_zero = truth and e.op in ("eq", "le") and e.args[1] is ZERO
            parts = terms_of(e.args[0]) if is_zero else (e,)
            if not all(map(self.is_small, parts)):
                raise Unsuited(f"one constraint ties {len(e.variables):,} sites together")
            for part in parts:
                self.keep(Term(part, "zero"))
