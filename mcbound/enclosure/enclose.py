"""A formula on arrays of intervals. Arithmetic on whole numbers stays exact, so comparisons are decided."""

import math
import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from mcbound.formula.exact import exact, interval
from mcbound.formula.expr import COMPARISONS, Expr, call, unroll
from mcbound.numerics import interval as iv
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import log_gamma, real_power, wave

_EXACT = 2.0**51
_NOWHERE = Interval(math.nan)
_PAIRWISE = {"add": operator.add, "mul": operator.mul, "min": iv.minimum, "max": iv.maximum, "meet": iv.meet}
_KEEPS_WHOLE = {"add", "mul", "min", "max", "abs", "mod", "if", "lookup"}


def enclose(e: Expr, values: Mapping[str, Interval], whole: Iterable[str] = ()) -> Interval:
    """Enclose a formula. The variables named in `whole` take only integer values."""
    return Encloser(values, whole)(e)


class Encloser:
    """Encloses any number of formulas on the same ranges, sharing their common parts."""

    def __init__(self, values: Mapping[str, Interval], whole: Iterable[str] = ()) -> None:
        self.values = values
        self.whole_names = frozenset(whole)
        self.known: dict[Expr, Interval] = {}
        self.wholes: dict[Expr, bool] = {}

    def __call__(self, e: Expr) -> Interval:
        if e not in self.known:
            with np.errstate(all="ignore"):
                self.known[e] = self.compute(e)
        return self.known[e]

    def is_whole(self, e: Expr) -> bool:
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
        if e.op == "var":
            return self.values[e.value]
        if e.op == "const":
            return Interval.of(e.value)
        if not e.variables and e.definite:
            return _constant(e)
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
        if e.op == "add" and len(e.args) > 64:
            return reduce(operator.add, map(self.forgetting, e.args))
        args = [self(arg) for arg in e.args]
        if e.op == "lookup" and not self.is_whole(e.args[0]):
            args[0] = args[0].only(args[0].lo == args[0].hi)
        if not self.is_whole(e):
            return self.fraction_of_whole(e) or _apply(e, args)
        if (result := _whole_arithmetic(e, args)) is not None:
            return result
        result = _apply(e, args)
        if e.op == "mod":
            result = result.clip(np.minimum(args[1].lo + 1, 0), np.maximum(args[1].hi - 1, 0))
        lo, hi = np.ceil(result.lo), np.floor(result.hi)
        return Interval(lo, None if np.array_equal(lo, hi) else hi)

    def forgetting(self, e: Expr) -> Interval:
        """Enclose one term of a long sum, without keeping an array for each of its parts."""
        before = len(self.known)
        result = self(e)
        while len(self.known) > max(before, 200):
            self.known.popitem()
        return result

    def fraction_of_whole(self, e: Expr) -> Interval | None:
        """A rational times a whole number, exact wherever the result is whole: x/10 == 3 at x = 30."""
        if e.op != "mul" or len(e.args) != 2 or e.args[0].op != "const" or not self.is_whole(e.args[1]):
            return None
        x, (p, q) = self(e.args[1]), e.args[0].value.as_integer_ratio()
        if x.hi is not x.lo or max(abs(p), q) >= _EXACT or not np.all(np.abs(x.lo) * abs(p) < _EXACT):
            return None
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


def _whole_arithmetic(e: Expr, args: list[Interval]) -> Interval | None:
    """Sums and products of small exact integers need no rounding."""
    if e.op not in ("add", "mul", "mod") or any(x.hi is not x.lo for x in args):
        return None
    sizes = [float(np.max(np.abs(x.lo), initial=0)) for x in args]
    if not (math.prod(max(size, 1.0) for size in sizes) if e.op == "mul" else sum(sizes)) < _EXACT:
        return None
    return Interval(reduce(getattr(operator, e.op), (x.lo for x in args)))


def _truth(surely: Any, possibly: Any, a: Interval, b: Interval) -> Interval:
    return Interval(surely, possibly).only(a.defined & b.defined)


def _apply(e: Expr, args: list[Interval]) -> Interval:
    if e.op in _PAIRWISE:
        result: Interval = reduce(_PAIRWISE[e.op], args)
        return result
    x, y = args[0], args[-1]
    match e.op:
        case "div":
            return x / y
        case "pow":
            n = e.args[1].integer
            return x**n if n is not None and abs(n) < _EXACT else real_power(x, y)
        case "exp" | "log" | "log1p":
            return getattr(x, e.op)()  # type: ignore[no-any-return]
        case "ln":
            return x.log().only(x.lo > 0)
        case "abs":
            return abs(x)
        case "floor":
            return Interval(np.floor(x.lo), np.floor(x.hi))
        case "mod":
            turns = x / y
            rest = x - y * Interval(np.floor(turns.lo), np.floor(turns.hi))
            return rest.clip(np.minimum(y.lo, 0), np.maximum(y.hi, 0))
        case "sin" | "cos":
            return wave(x, e.op)
        case "tanh":
            return x.rising(np.tanh).clip(np.where(x.lo >= 0, 0.0, -1.0), np.where(x.hi <= 0, 0.0, 1.0))
        case "lgamma":
            return log_gamma(x)
        case "gamma":
            return log_gamma(x).exp()
        case "logaddexp":
            return iv.log_add_exp(x, y)
        case "lt":
            return _truth(x.hi < y.lo, x.lo < y.hi, x, y)
        case "le":
            return _truth(x.hi <= y.lo, x.lo <= y.hi, x, y)
        case "eq":
            return _truth((x.hi <= y.lo) & (y.hi <= x.lo), (x.lo <= y.hi) & (y.lo <= x.hi), x, y)
        case "if":
            return iv.select(x.lo == 1, args[1], iv.select(x.hi == 0, y, iv.hull(args[1], y))).only(x.defined)
        case "lookup":
            return _lookup(x, args[1:])
        case "between":
            return iv.hull(x, y)
        case "given":
            return y.only(x.defined)
        case "steady":
            return Interval(0.0).only(x.lo == x.hi)
    raise NotImplementedError(e.op)


def _lookup(index: Interval, items: list[Interval]) -> Interval:
    result = Interval(math.inf, -math.inf)
    for k, item in enumerate(items):
        if np.any(possible := (index.lo <= k) & (k <= index.hi)):
            result = iv.select(possible, iv.hull(result, item), result)
    return result.only((index.lo > -1) & (index.hi < len(items)) & result.defined)
