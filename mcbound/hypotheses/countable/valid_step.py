"""That every statement of a step of draws is valid, from every state of an unbounded range of integers."""

import math

import numpy as np

from mcbound.enclosure.infimum import infimum
from mcbound.formula.expr import INF, Expr, add, call, compare, conjuncts, substitute
from mcbound.formula.laws import LAWS
from mcbound.formula.polynomials import coefficients
from mcbound.models.countable.region import box_of, finite_only
from mcbound.models.draws.integer_transitions import IntegerStep
from mcbound.models.draws.step_conditions import OpenEncloser, is_finite, requirements, surely
from mcbound.models.draws.step_matrix import with_range_checks
from mcbound.numerics.interval import Interval
from mcbound.results import Fact

_CLAIM = "every statement is valid from every state"


class _Ranges:
    """The range of the state and of each draw so far. A draw's ends may depend on what came before it."""

    def __init__(self, chain: IntegerStep) -> None:
        self.box, self.ends = box_of(chain.space), dict[str, tuple[Expr, Expr]]()
        values = {name: Interval(lo, hi) for name, lo, hi in zip(self.box.names, self.box.lo, self.box.hi, strict=True)}
        self.encloser = OpenEncloser(values, values)

    def add(self, name: str, low: Expr, high: Expr, is_whole: bool) -> None:
        old, self.ends[name] = self.encloser, (low, high)
        value = Interval(old(self.least(low)).lo, -old(self.least(-high)).lo)
        self.encloser = OpenEncloser({**old.values, name: value}, old.whole_names | ({name} if is_whole else set()))

    def least(self, e: Expr) -> Expr:
        """A formula at most e, with each draw in which it is linear and monotone put at an end."""
        if e.op == "min":
            return call("min", *map(self.least, e.args))
        for name, (low, high) in reversed(self.ends.items()):
            if (line := coefficients(e, name)) and len(line) == 2:
                slope = self.encloser(line[1])
                end = low if slope.lo >= 0 else high if slope.hi <= 0 else INF
                e = e if end in (INF, -INF) else substitute(e, {name: end})
        return e

    def cases(self, e: Expr) -> list[Expr]:
        """Formulas that are each at most e: a sum that subtracts a minimum may subtract any of its arguments."""
        terms = list(e.args) if e.op == "add" else []
        for k, term in enumerate(terms):
            if (-term).op == "min":
                return [add(*terms[:k], -arg, *terms[k + 1 :]) for arg in (-term).args]
        return [e]

    def holds(self, condition: Expr) -> bool:
        if np.all(surely(condition, self.encloser)):
            return True
        if condition.op not in ("le", "lt"):
            return False
        for e in map(self.least, self.cases(condition.args[1] - condition.args[0])):
            if np.all(surely(compare(condition.op, 0, e), self.encloser)):
                return True
            if e.variables <= set(self.box.names):
                lower = infimum(e, self.box, goal=0.0 if condition.op == "le" else math.ulp(0.0), boxes=300).lower
                if lower > 0 or (lower == 0 and condition.op == "le"):
                    return True
        return False

    def is_finite(self, e: Expr) -> bool:
        if np.all(is_finite(e, self.encloser)):
            return True
        return e.variables <= set(self.box.names) and infimum(finite_only(e), self.box, -math.inf, boxes=300).defined


def valid_step(chain: IntegerStep) -> Fact:
    """Return the fact, which is open if the ranges do not show it."""
    ranges = _Ranges(chain)
    for statement in with_range_checks(chain.step.statements):
        doubts = ["its values must be finite"] * (not all(map(ranges.is_finite, statement.arguments)))
        doubts += ["its truncation must leave some values"] * bool(statement.limits)
        doubts += [
            words for words, c in requirements(statement, chain.axes) if not all(map(ranges.holds, conjuncts(c)))
        ]
        if doubts:
            return Fact(_CLAIM, None, f"in `{statement.text}`, {doubts[0]}, which was not shown")
        if statement.law:
            law = LAWS[statement.law]
            ranges.add(statement.result, *law.ends(*statement.arguments), law.family.is_whole)
    return Fact(_CLAIM, True, "by enclosures over the whole range and the support of each draw")
