"""A step whose draws are normal, with constant spreads and with means that are linear in what came before."""

from fractions import Fraction

import numpy as np

from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import const, var
from mcbound.formula.families import NORMAL
from mcbound.formula.laws import LAWS
from mcbound.models.samplers.linear_chain import LinearChain
from mcbound.models.samplers.quadratic_form import CONSTANT, Form, quadratic_of
from mcbound.numerics.interval import Interval
from mcbound.numerics.interval_matrices import product, transposed
from mcbound.spec.model import DrawsSpec, Reals, Statement

_MOST_ENTRIES = 2e7


def linear_chain(chain: DrawsSpec, lazy: Fraction, continuous_time: bool) -> LinearChain | None:
    """Return the step as x <- Bx + c + noise, if it is one and every coordinate ranges over the whole line."""
    space, statements, size = chain.space, chain.statements, len(chain.names)
    if not isinstance(space, Reals) or any(axis.low or axis.high or axis.whole for axis in space.axes):
        return None
    width = size + 1 + sum(statement.law is not None for statement in statements)
    if (size + len(statements)) * width > _MOST_ENTRIES:
        return None
    # A row gives one value in terms of the old state, 1, and a standard normal variable for each draw.
    lo, hi = np.zeros((2, size + len(statements), width))
    lo[:size, :size] = hi[:size, :size] = np.eye(size)
    rows, column = {name: k for k, name in enumerate(chain.names)}, size
    for row, statement in enumerate(statements, size):
        if (found := _linear_form(statement)) is None:
            return None
        names, form = found
        weights = {names[k] if k != CONSTANT else "": interval(exact(const(value))) for k, value in form.items()}
        column += statement.law is not None
        read = [name for name in weights if name in rows]
        total = Interval(np.zeros(width))
        if read:
            ends = (np.array([float(getattr(weights[name], end)) for name in read]) for end in ("lo", "hi"))
            taken = [rows[name] for name in read]
            total = product(Interval(*ends), Interval(lo[taken], hi[taken]))
        for name, place in (("", size), ("#z", column)):
            total += weights.get(name, Interval(0.0)) * (np.arange(width) == place).astype(float)
        lo[row], hi[row], rows[statement.result] = total.lo, total.hi, row
    new = Interval(*(ends[[rows[name] for name in chain.results]] for ends in (lo, hi)))
    if not np.all(abs(new).hi < 1e100):
        return None
    noise = new[:, size + 1 :]
    return LinearChain(new[:, :size], new[:, size], product(noise, transposed(noise)), 1 - lazy, continuous_time)


def _linear_form(statement: Statement) -> tuple[list[str], Form] | None:
    """The value as a linear form in some names, of which #z is the draw's own standard normal variable."""
    value, law = statement.arguments[0], LAWS[statement.law] if statement.law else None
    if law:
        # The reader has checked each requirement that is constant.
        requirements = law.domain(*statement.arguments).values()
        if law.family is not NORMAL or statement.limits or any(condition.variables for condition in requirements):
            return None
        value = law.value(var("#z"), *statement.arguments)
    found = quadratic_of(value, names := sorted(value.variables))
    return None if found is None or found.products else (names, found.linear)
