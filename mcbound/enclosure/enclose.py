"""Interval arithmetic on a formula. Arithmetic on whole numbers stays exact, so comparisons are decided.

An enclosure holds every value that the formula takes on the ranges. If its ends are not NaN, that also proves the
formula to have a value throughout them. A condition is 1 where it holds and 0 where it fails.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce

import numpy as np

from mcbound.enclosure.linear_systems import log_determinant, solution
from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import COMPARISONS, Expr, call, unroll
from mcbound.numerics import interval as iv
from mcbound.numerics import normal_law
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import log_gamma, real_power, wave

MANY_TERMS = 64
"""A sum of more terms than this is added up plainly, and its parts are not remembered."""

_EXACT = 2.0**51
"""Floats hold every whole number below this, with room to spare."""
_NOWHERE = Interval(math.nan)
_KEEPS_WHOLE = {"add", "mul", "min", "max", "abs", "mod", "if", "lookup"}


def enclose(e: Expr, values: Mapping[str, Interval], whole: Iterable[str] = ()) -> Interval:
    """Enclose a formula on these ranges. The variables named in `whole` take only integer values."""
    return Encloser(values, whole)(e)


class Encloser:
    """Encloses any number of formulas on the same ranges, sharing their common parts."""

    def __init__(self, values: Mapping[str, Interval], whole: Iterable[str] = ()) -> None:
        self.values = values
        self.whole_names = frozenset(whole)
        self.known: dict[Expr, Interval] = {}
        self.wholes: dict[Expr, bool] = {}
        self.solutions: dict[Expr, list[Interval]] = {}

    def __call__(self, e: Expr) -> Interval:
        """Enclose a formula."""
        if e not in self.known:
            with np.errstate(all="ignore"):
                self.known[e] = self.compute(e)
        return self.known[e]

    def is_whole(self, e: Expr) -> bool:
        """Return whether the form of e shows that it takes only integer values."""
        if e not in self.wholes:
            if e.op == "pow":
                whole = (e.args[1].integer or 0) > 0 and self.is_whole(e.args[0])
            elif e.op in _KEEPS_WHOLE:
                whole = all(map(self.is_whole, e.args))
            else:
                whole = e.op in COMPARISONS or e.op == "floor" or e.integer is not None
            self.wholes[e] = whole or (e.op == "var" and e.value in self.whole_names)
        return self.wholes[e]

    def compute(self, e: Expr) -> Interval:
        """Enclose a formula that has not been met yet, from the enclosures of its parts."""
        if e.op == "var":
            return self.values[e.value]
        if e.op == "const":
            return Interval.of(e.value)
        if not e.variables and e.definite:
            return _constant(e)
        if (found := self._without_all_parts(e)) is not None:
            return found
        args = [self(arg) for arg in e.args]
        if e.op == "lookup" and not self.is_whole(e.args[0]):
            args[0] = args[0].only(args[0].lo == args[0].hi)
        if self.is_whole(e):
            return _exact_arithmetic(e, args) or _rounded_inwards(e, args)
        return self._fraction_of_whole(e) or _apply(e, args)

    def _without_all_parts(self, e: Expr) -> Interval | None:
        """Enclose e if it is one of the cases in which its arguments are not all to be enclosed and kept."""
        if e.op == "fold":
            start, stop = self(e.args[0]), self(e.args[1])
            if np.any(start.lo != start.hi) or np.any(stop.lo != stop.hi):
                return _NOWHERE
            return self(unroll(e, np.min(start.lo), np.max(stop.hi))).only(start.defined & stop.defined)
        if e.op == "eq" and e.args[0] is call("floor", e.args[1]) and self.is_whole(e.args[1]):
            return Interval(1.0).only(self(e.args[1]).defined)
        if e.op == "if" and np.all(self(e.args[0]).lo == 1):
            return self(e.args[1])
        if e.op == "if" and np.all(self(e.args[0]).hi == 0):
            return self(e.args[2])
        if e.op == "entry":
            if (system := e.args[0]) not in self.solutions:
                self.solutions[system] = solution([self(arg) for arg in system.args])
            return _lookup(self(e.args[1]), *self.solutions[system])
        if e.op == "add" and len(e.args) > MANY_TERMS:
            return reduce(operator.add, map(self.forgetting, e.args))
        return None

    def forgetting(self, e: Expr) -> Interval:
        """Enclose one term of a long sum, without keeping an array for each of its parts."""
        before = len(self.known)
        result = self(e)
        while len(self.known) > max(before, 200):
            self.known.popitem()
        return result

    def _fraction_of_whole(self, e: Expr) -> Interval | None:
        """A rational times a whole number, exact wherever the result is whole: x/10 == 3 at x = 30."""
        if e.op != "mul" or len(e.args) != 2 or e.args[0].op != "const" or not self.is_whole(e.args[1]):
            return None
        x, (p, q) = self(e.args[1]), e.args[0].value.as_integer_ratio()
        if x.hi is not x.lo or max(abs(p), q) >= _EXACT or not np.all(np.abs(x.lo) * abs(p) < _EXACT):
            return None
        # x p is exact, so there is one rounding. It is below 1/q, and so cannot carry a fraction to a whole number.
        value = x.lo * p / q
        slack = np.abs(value) * (value != np.rint(value)) * 2.0**-52
        return Interval(value - slack, value + slack)


def _constant(e: Expr) -> Interval:
    try:
        value = exact(e)
    except ArithmeticError:
        return _NOWHERE
    if isinstance(value, float):
        return Interval(iv.HUGE, value) if value > 0 else Interval(value, -iv.HUGE)
    return interval(value)


def _exact_arithmetic(e: Expr, args: list[Interval]) -> Interval | None:
    """Sums, products and remainders of small exact integers need no rounding."""
    if e.op not in ("add", "mul", "mod") or any(x.hi is not x.lo for x in args):
        return None
    sizes = [float(np.max(np.abs(x.lo), initial=0)) for x in args]
    if not (math.prod(max(size, 1.0) for size in sizes) if e.op == "mul" else sum(sizes)) < _EXACT:
        return None
    return Interval(reduce(getattr(operator, e.op), (x.lo for x in args)))


def _rounded_inwards(e: Expr, args: list[Interval]) -> Interval:
    """Enclose a formula whose values are whole numbers."""
    result = _apply(e, args)
    if e.op == "mod":
        result = result.clip(np.minimum(args[1].lo + 1, 0), np.maximum(args[1].hi - 1, 0))
    lo, hi = np.ceil(result.lo), np.floor(result.hi)
    return Interval(lo, None if np.array_equal(lo, hi) else hi)


def compared(op: str, x: Interval, y: Interval) -> Interval:
    """Enclose x < y, x <= y or x == y: the lower end says whether it must hold, and the upper whether it may."""
    if op == "eq":
        must, may = (x.hi <= y.lo) & (y.hi <= x.lo), (x.lo <= y.hi) & (y.lo <= x.hi)
    else:
        must, may = COMPARISONS[op](x.hi, y.lo), COMPARISONS[op](x.lo, y.hi)
    return Interval(must, may).only(x.defined & y.defined)


def _floor(x: Interval) -> Interval:
    return Interval(np.floor(x.lo), np.floor(x.hi))


def _branch(condition: Interval, then: Interval, otherwise: Interval) -> Interval:
    unless_sure = iv.select(condition.hi == 0, otherwise, iv.hull(then, otherwise))
    return iv.select(condition.lo == 1, then, unless_sure).only(condition.defined)


def _lookup(index: Interval, *items: Interval) -> Interval:
    result = Interval(math.inf, -math.inf)
    for k, item in enumerate(items):
        if np.any(possible := (index.lo <= k) & (k <= index.hi)):
            result = iv.select(possible, iv.hull(result, item), result)
    return result.only((index.lo > -1) & (index.hi < len(items)) & result.defined)


_PAIRWISE: dict[str, Callable[[Interval, Interval], Interval]] = {
    "add": operator.add,
    "mul": operator.mul,
    "min": iv.minimum,
    "max": iv.maximum,
    "meet": iv.meet,
}
_OPERATIONS: dict[str, Callable[..., Interval]] = {
    **{op: partial(compared, op) for op in COMPARISONS},
    "div": operator.truediv,
    "pow": real_power,
    "exp": Interval.exp,
    "log": Interval.log,
    "ln": lambda x: x.log().only(x.lo > 0),
    "log1p": Interval.log1p,
    "logaddexp": iv.log_add_exp,
    "abs": abs,
    "floor": _floor,
    "mod": lambda x, y: (x - y * _floor(x / y)).clip(np.minimum(y.lo, 0), np.maximum(y.hi, 0)),
    "sin": lambda x: wave(x, "sin"),
    "cos": lambda x: wave(x, "cos"),
    "tanh": lambda x: x.rising(np.tanh).clip(np.where(x.lo >= 0, 0.0, -1.0), np.where(x.hi <= 0, 0.0, 1.0)),
    "erf": normal_law.erf,
    "Phi": normal_law.cdf,
    "log_Phi": normal_law.log_cdf,
    "logdet": log_determinant,
    "solve": lambda *_: _NOWHERE,
    "lgamma": log_gamma,
    "gamma": lambda x: log_gamma(x).exp(),
    "if": _branch,
    "lookup": _lookup,
    "between": iv.hull,
    "given": lambda guard, x: x.only(guard.defined),
    "zero_if_constant": lambda x: Interval(0.0).only(x.lo == x.hi),
}


def _apply(e: Expr, args: list[Interval]) -> Interval:
    if e.op in _PAIRWISE:
        return reduce(_PAIRWISE[e.op], args)
    if e.op == "pow" and (n := e.args[1].integer) is not None and abs(n) < _EXACT:
        return args[0] ** n
    return _OPERATIONS[e.op](*args)
