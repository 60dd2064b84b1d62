"""A piecewise formula on a box of integers, as smaller boxes on each of which one piece applies and can cancel."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mcbound.enclosure.regions import Box, branch_tests, on_box
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import COMPARISONS, ZERO, Expr, choose, compare, every, nodes, substitute, var

_FARTHEST = 2.0**50
_FEW = 64
"""A range this short may be taken value by value."""


class Case(NamedTuple):
    """A box, and a formula in lowest terms that equals the given one there, wherever that is defined and finite."""

    box: Box
    formula: Expr


def cases(e: Expr, box: Box, most: int, to_zero: bool = False) -> Iterator[Case]:
    """Yield cases whose boxes partition this one, after at most so many cuts. Any choice of cuts would be sound.

    With `to_zero`, short ranges are cut too while the formula has not cancelled to 0.
    """
    pending = [(box, e)]
    for box, e in pending:
        single = {name: int(lo) for name, lo, hi in zip(box.names, box.lo, box.hi, strict=True) if lo == hi}
        with suppress(InputError):  # A power too large to write out stays as it is.
            e = cancel(substitute(on_box(e, box), single))
        cut = None
        if e is not ZERO and len(pending) < 2 * most:
            cut = _at_a_branch(e, box) or (_across(e.variables, box, _FEW) if to_zero else None)
        if cut is None:
            yield Case(box, e)
        else:
            k, last = cut
            pending.append((replace(box, hi=[*box.hi[:k], last, *box.hi[k + 1 :]]), e))
            pending.append((replace(box, lo=[*box.lo[:k], last + 1, *box.lo[k + 1 :]]), e))


def joined(found: Sequence[Case], whole: Box) -> Expr:
    """Return one formula for all the cases of a box."""
    e = found[-1].formula
    for box, formula in reversed(found[:-1]):
        above = (compare("le", int(a), var(x)) for x, a, b in zip(box.names, box.lo, whole.lo, strict=True) if a > b)
        below = (compare("le", var(x), int(a)) for x, a, b in zip(box.names, box.hi, whole.hi, strict=True) if a < b)
        e = e if formula is e else choose(every([*above, *below]), formula, e)
    return e


def _at_a_branch(e: Expr, box: Box) -> tuple[int, int] | None:
    """An axis, and the last value of its lower part, for a cut that helps to decide some branch of e."""
    tests = [test for node in nodes(e) for test in branch_tests(node) if test.op in COMPARISONS and test.variables]
    for test in (test for test in tests if len(test.variables) == 1):
        (name,) = test.variables
        k, excess = list(box.names).index(name), test.args[0] - test.args[1]
        at_0, at_1 = (substitute(excess, {name: x}).rational for x in (0, 1))
        if at_0 is not None and at_1 is not None and at_0 != at_1:
            root = at_0 / (at_0 - at_1)
            if substitute(excess, {name: root}) is ZERO and abs(root) < _FARTHEST:
                for last in (math.floor(root), math.ceil(root) - 1):
                    if box.lo[k] <= last < box.hi[k]:
                        return k, last
    return _across(frozenset().union(*(test.variables for test in tests)), box, math.inf)


def _across(names: frozenset[str], box: Box, longest: float) -> tuple[int, int] | None:
    """A cut of the range nearest 0 among these: at its middle, or at twice its finite end."""
    ranges = [
        (max(lo, -hi, 0), k, lo, hi)
        for k, (name, lo, hi) in enumerate(zip(box.names, box.lo, box.hi, strict=True))
        if name in names and 0 < hi - lo <= longest
    ]
    if not ranges or min(ranges)[0] > _FARTHEST:
        return None
    _, k, lo, hi = min(ranges)
    if math.isfinite(hi - lo):
        return k, int(lo + hi) // 2
    return k, int(max(2 * lo, 0) if hi == math.inf else min(2 * hi, 0) - 1)
