"""What each statement of a step requires of its values, and the check of that on ranges."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from mcbound.enclosure.enclose import Encloser
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ONE, Expr, call, compare, conjuncts, every, some, split_coefficient, terms_of
from mcbound.formula.laws import LAWS
from mcbound.models.countable.region import finite_only
from mcbound.numerics.arrays import Bools
from mcbound.numerics.interval import Interval, select
from mcbound.spec.model import Axis, RealAxis, Statement


class Unlisted(Exception):
    """The step's transitions cannot be enclosed. The text says why."""


class OpenEncloser(Encloser):
    """Encloses with chance 1: a continuous draw is never at the end of its range, and an exponential is never 0."""

    def _is_positive(self, e: Expr) -> Bools:
        is_open = np.asarray(e.op == "exp" or (e.op == "var" and not self.is_whole(e)))
        if e.op == "mul":
            is_open = np.all(np.broadcast_arrays(*map(self._is_positive, e.args)), axis=0)
        elif e.op == "add":
            is_open = np.any(np.broadcast_arrays(*(self._is_positive(x) & (self(x).lo == 0) for x in e.args)), axis=0)
        return np.asarray((self(e).lo > 0) | ((self(e).lo == 0) & is_open))

    def compute(self, e: Expr) -> Interval:
        """Enclose a formula, dividing by what may be arbitrarily near 0."""
        if e.op == "mul" and split_coefficient(e)[0] == -1:
            return -self(-e)  # A product would round 1 - p below 0.
        found = super().compute(e)
        if e.op == "div" and not np.all(found.defined):
            return select(
                found.defined, found, self(e.args[0]) * Interval(0.0, np.inf).only(self._is_positive(e.args[1]))
            )
        return found


def requirements(statement: Statement, axes: tuple[Axis | RealAxis, ...]) -> Iterator[tuple[str, Expr]]:
    """Yield each requirement in words, with its condition: a draw's on its parameters, an assignment's on its value."""
    if statement.law:
        yield from LAWS[statement.law].domain(*statement.arguments).items()
        law = LAWS[statement.law]
        if statement.limits and not law.family.is_whole:
            (low, high), (least, most) = statement.limits, law.ends(*statement.arguments)
            pairs = (low, high), (least, high), (low, most)
            yield "the truncation must leave some values", every(compare("lt", *pair) for pair in pairs)
        return
    if statement.axis is None:
        return
    axis, (value,), name = axes[statement.axis], statement.arguments, statement.label
    axis = axis.whole or axis if isinstance(axis, RealAxis) else axis
    if isinstance(axis, Axis):
        yield f"{name} must be a whole number", compare("eq", call("floor", value), value)
        if axis.values is not None:
            yield f"{name} must be one of its declared values", some(compare("eq", value, k) for k in axis.values)
    for end, is_low in ((axis.low, True), (axis.high, False)):
        if end is not None and end not in (np.inf, -np.inf):
            bound = end if isinstance(end, Expr) else int(end)
            sides = (bound, value) if is_low else (value, bound)
            yield f"{name} must be at {'least' if is_low else 'most'} {bound}, as declared", compare("le", *sides)


def invalid(statement: Statement, state: str, fault: str) -> InputError:
    """Return the refusal of a statement that fails with positive chance from a state."""
    remedy = "correct the statement, or change the declared range"
    return InputError(f"from {state}, `{statement.text}` can fail: {fault}; {remedy}", statement.location)


def is_finite(e: Expr, encloser: Encloser) -> Bools:
    """Return where a formula surely has a finite value."""
    return encloser(finite_only(e)).defined


def over_denominator(e: Expr) -> Expr:
    """Return a sum over the denominator of its first quotient."""
    for term in terms_of(e):
        scale, rest = split_coefficient(term)
        if rest.op == "div":
            return ((e - term) * rest.args[1] + scale * rest.args[0]) / rest.args[1]
    return e


def surely(condition: Expr, encloser: Encloser) -> Bools:
    """Return where a condition on finite values holds throughout the ranges."""
    found = np.asarray(True)
    for part in conjuncts(condition) if condition is not ONE else ():
        holds = encloser(part).lo == 1
        if part.op in ("le", "lt") and not np.all(holds):
            # Rounding hides that 1/(1 + e^v) <= 1, but not that e^v/(1 + e^v) >= 0.
            with suppress(ArithmeticError):
                for form in (over_denominator(margin := part.args[1] - part.args[0]), cancel(margin)):
                    holds = holds | (encloser(compare(part.op, 0, form)).lo == 1)
        found = found & holds
    return found
