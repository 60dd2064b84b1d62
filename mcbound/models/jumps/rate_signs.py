"""Whether the rate of an indexed move is finite and not negative, for every state and every value of the index."""

from functools import lru_cache
from typing import Any

from mcbound.enclosure.regions import Box
from mcbound.formula.algebra import cancel
from mcbound.formula.differences import term_step
from mcbound.formula.expr import (
    ZERO,
    Expr,
    call,
    given,
    shifted,
)
from mcbound.models.countable.region import against_zero, finite_only, is_positive
from mcbound.models.jumps.finite_sums import trials_of
from mcbound.spec.model import Density, Formula


def never_negative(e: Expr, box: Box) -> bool:
    """Whether e is proved finite and not negative on a box, whose last axis is an index."""
    return _never_negative(e, *map(tuple, (box.names, box.lo, box.hi)))


@lru_cache(maxsize=1024)
def _never_negative(e: Expr, *ends: Any) -> bool:
    # A rate underflows far out, so its sign is read from its parts where it can be.
    box = Box(*ends)

    def positive(x: Expr) -> bool:
        return is_positive(Density(Formula(x, "")), box)

    if e.op == "div" and never_negative(e.args[0], box) and positive(e.args[1]):
        return True
    if e.op in ("add", "mul", "if"):
        guarded = e.op != "if" or against_zero(e.args[0], box).defined
        if guarded and all(never_negative(x, box) for x in e.args[e.op == "if" :]):
            return True
    if e.rational is not None:
        return e.rational >= 0
    if trials := trials_of(e, box.names[-1]):
        return against_zero(call("abs", trials), box).defined
    forms = [finite_only(e)]
    for f in e.args if e.op == "add" else ():
        if f - shifted(f, {box.names[-1]: 1}) - e is ZERO:
            forms.append(given(forms[0], -term_step(f, {box.names[-1]: 1})))
        elif len(e.args) == 2 and positive(f):
            forms.append(given(forms[0], cancel(e / f)))
    return positive(e) or any(against_zero(form, box).lower >= 0 for form in reversed(forms))
