"""A formula at many integer points, each to nearly full precision.

Intervals do the bulk. Points where they are wide or undecided are done again exactly, so `x/10 == 0.3`
holds at 3, a rate that is 0 is known to be, and 10^x / factorial(x) has a logarithm at x = 10^6.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.errors import LimitError
from mcbound.formula.exact import Number, Undecided, Undefined, exact, interval, log_interval, sign
from mcbound.formula.expr import Expr
from mcbound.formula.logarithms import log_of, spread_logs
from mcbound.numerics.arrays import EPS, Bools, Floats, Ints
from mcbound.numerics.interval import Interval

Columns = Mapping[str, Any]

_CHUNK = 1 << 14
_MAX_EXACT = 300_000
_MAX_POLISH = 5_000


@dataclass
class BadPoint(Exception):
    """The formula is unusable at the point in this row."""

    row: int
    reason: str


@dataclass(frozen=True)
class Logs:
    """Logarithms in floats, each within `error` of the truth."""

    values: Floats
    """-inf at an exact 0."""
    error: float

    def enclosure(self) -> Interval:
        """Return an interval for each logarithm."""
        return Interval.around(self.values, self.error)

    def total(self) -> Interval:
        """Enclose the log of the sum of the numbers."""
        return Interval.around(self.values[self.values > -np.inf], self.error).log_sum_exp()


def _enclose(e: Expr, columns: Columns, count: int, rows: Ints | None = None) -> tuple[Floats, Floats]:
    size = count if rows is None else len(rows)
    lo, hi = np.empty(size), np.empty(size)
    chunk = _CHUNK if e.variables else max(size, 1)
    for start in range(0, size, chunk):
        part = slice(start, start + chunk)
        chosen = part if rows is None else rows[part]
        found = enclose(e, {name: Interval(columns[name][chosen]) for name in e.variables}, e.variables)
        lo[part], hi[part] = found.lo, found.hi
    return lo, hi


def distinct(e: Expr, columns: Columns, rows: Ints) -> Iterator[tuple[Ints, dict[str, int]]]:
    """Yield the rows in groups that agree on e's variables, each with its point."""
    names = sorted(e.variables)
    table = np.array([columns[name][rows] for name in names], dtype=np.int64).reshape(len(names), len(rows))
    order = np.lexsort(table[::-1]) if names else np.arange(len(rows))
    starts = np.flatnonzero(np.diff(table[:, order], axis=1).any(axis=0)) + 1
    if len(starts) > _MAX_EXACT:
        raise LimitError(f"a formula needs exact arithmetic at over {_MAX_EXACT:,} states; simplify it")
    for group in np.split(order, starts) if len(rows) else ():
        yield rows[group], dict(zip(names, table[:, group[0]].tolist(), strict=True))


def _redo(e: Expr, columns: Columns, which: Bools, lo: Floats, hi: Floats, read: Callable[[Number], Interval]) -> None:
    """Overwrite `lo` and `hi` in these rows, by exact evaluation."""
    for rows, point in distinct(e, columns, np.flatnonzero(which)):
        try:
            found = read(exact(e, point))
        except Undefined as fault:
            raise BadPoint(int(rows[0]), f"is undefined: {fault}") from None
        except Undecided as fault:
            raise BadPoint(int(rows[0]), f"cannot be evaluated: {fault}") from None
        except ValueError as fault:
            raise BadPoint(int(rows[0]), str(fault)) from None
        lo[rows], hi[rows] = found.lo, found.hi


@np.errstate(all="ignore")
def _loose(lo: Floats, hi: Floats, unit: float) -> Bools:
    """Where an enclosure is worth redoing. Slightly wide ones are, unless they are too many."""
    width = np.where(lo == hi, 0.0, (hi - lo) / np.maximum(unit, np.abs(lo)))
    wide = ~(width <= 1e-11)
    return wide if np.count_nonzero(wide) <= _MAX_POLISH else ~(width <= 1e-6)


@np.errstate(all="ignore")
def _finite(value: Number) -> Interval:
    found = interval(value)
    if not np.isfinite(found.hi - found.lo):
        raise ValueError("is infinite, or too large for a float")
    return found


def values_at(e: Expr, columns: Columns, count: int) -> Interval:
    """Enclose a formula at each of `count` points. Raises BadPoint where it is undefined or infinite."""
    lo, hi = _enclose(spread_logs(e), columns, count)
    if not np.array_equal(lo, hi):
        _redo(e, columns, _loose(lo, hi, 1e-290), lo, hi, _finite)
    return Interval(lo, hi)


def integers_at(e: Expr, columns: Columns, count: int) -> Ints:
    """Return a formula's values, clipped to 2^62. Raises BadPoint where one is not a whole number."""

    def read(value: Number) -> Interval:
        found = interval(value)
        if not isinstance(value, float) and getattr(value, "denominator", 0) != 1:
            raise ValueError(f"is {float(found.mid):g}, not a whole number")
        return found

    lo, hi = _enclose(e, columns, count)
    _redo(e, columns, (lo != hi) | (lo != np.floor(lo)), lo, hi, read)
    return np.clip(lo, -(2.0**62), 2.0**62).astype(np.int64)


def _read_log(value: Number) -> Interval:
    if sign(value) < 0 or isinstance(value, float):
        raise ValueError(f"is {float(interval(value).mid):.6g}, but must be finite and not negative")
    return _finite_log(log_interval(value)) if sign(value) else Interval(-math.inf)


def _finite_log(found: Interval) -> Interval:
    if not -1e300 < found.lo <= found.hi < 1e300:
        raise ValueError("is infinite, or so far from 1 that its logarithm passes 1e300")
    return found


def _read_given_log(value: Number) -> Interval:
    return Interval(value) if isinstance(value, float) and value < 0 else _finite_log(interval(value))


@np.errstate(all="ignore")
def logs_at(e: Expr, columns: Columns, count: int, is_log: bool = False) -> Logs:
    """Return the logarithms of a formula that may not be negative; with `is_log`, the formula is that already."""
    if not e.variables and count > 1:
        single = logs_at(e, columns, 1, is_log)
        return Logs(np.full(count, single.values[0]), single.error)
    if is_log:
        lo, hi = _enclose(spread_logs(e), columns, count)
    else:
        lo, hi = _enclose(e, columns, count)
        zero = (lo == 0) & (hi == 0)
        logs = Interval(lo, hi).log()
        lo, hi = np.where(zero, -np.inf, logs.lo), np.where(zero, -np.inf, logs.hi)
        again = np.flatnonzero(~(hi - lo <= 1e-11) & ~zero)
        lo[again], hi[again] = _enclose(log_of(e), columns, count, again)
    _redo(e, columns, _loose(lo, hi, 1.0), lo, hi, _read_given_log if is_log else _read_log)
    middle = lo / 2 + hi / 2
    radius = np.fmax.reduce(np.maximum(hi - middle, middle - lo), initial=0.0)
    # The radius was rounded once, and this product is rounded too.
    return Logs(middle, float(radius) * (1 + 2 * EPS))
