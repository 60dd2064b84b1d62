"""The logs of a discrete draw's masses on many rows at once, with a continuous draw integrated out in closed form."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import arb, ctx

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.points import BadPoint, Logs, distinct, logs_at
from mcbound.formula.exact import ball, exact, interval
from mcbound.formula.expr import INF, ONE, ZERO, Expr, add, call, choose, factors_of, mul, var
from mcbound.formula.families import Family
from mcbound.models.draws.step_conditions import Unlisted
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.special import log_gamma

Columns = Mapping[str, Floats]
_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a draw may give: for each outcome its row, the log of its chance, and the values of new integers."""

    rows: Ints
    logs: Logs
    values: dict[str, Interval] = field(default_factory=dict)
    """An interval that is not a point stands for a whole tail."""


class _GridEncloser(Encloser):
    """Rows run down and the values of `name` across. Costly functions are worked out once for each argument."""

    name = ""

    def compute(self, e: Expr) -> Interval:
        if e.op == "log" and e.variables and self.name not in e.variables:
            columns = {name: self.values[name].lo[:, 0] for name in e.variables}
            with suppress(BadPoint):
                logs = logs_at(e.args[0], columns, len(next(iter(columns.values()))))
                return logs.enclosure().only(logs.values > -np.inf)[:, None]
        if e.op != "lgamma" or (x := self(e.args[0])).lo.size < 500:
            return super().compute(e)
        lows, ranks = np.unique(x.lo.ravel(), return_inverse=True)
        highs = lows
        if x.hi is not x.lo:
            np.maximum.at(highs := lows.copy(), ranks, np.broadcast_to(x.hi, x.lo.shape).ravel())
        return log_gamma(Interval(lows, highs))[ranks.reshape(x.lo.shape)]


def runs(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Return each row and value, for the values from each row's `low` to its `high`."""
    counts = np.maximum(high - low + 1, 0)
    rows = np.repeat(np.arange(len(low)), counts)
    return rows, np.arange(len(rows)) + (low - np.cumsum(counts) + counts)[rows]


def _chunks(low: Ints, high: Ints) -> Iterator[slice]:
    size = max(1, _CHUNK // int((high - low).max(initial=0) + 1))
    return (slice(start, start + size) for start in range(0, len(low), size))


def centred(found: Interval) -> Logs:
    """Return finite enclosures as midpoints with one error."""
    radius = np.maximum(found.hi - found.mid, found.mid - found.lo).max(initial=0.0)
    return Logs(found.mid, float(radius) * (1 + 2 * EPS))


def log_masses(e: Expr, name: str, columns: Columns, low: Ints, high: Ints) -> Logs:
    """Return a formula of the rows and of `name` at the `runs`, with -inf exactly where it is that."""
    parts, error = [np.zeros(0)], 0.0
    for part in _chunks(low, high):
        (rows, values), first = runs(low[part], high[part]), low[part, None]
        steps = np.arange(max(0, int((high[part] - low[part]).max()) + 1))[None]
        grid = {key: Interval(columns[key][part, None]) for key in e.variables - {name}}
        grid[name] = Interval(steps + (first if np.ptp(first) else first[0]))
        encloser = _GridEncloser(grid, grid)
        encloser.name = name
        found = encloser(e).broadcast((len(first), steps.size))[steps <= high[part, None] - first]
        is_tight = found.hi - found.lo <= 1e-10 + 1e-12 * min(1e4, steps.size) * 10
        logs, loose = found.mid.copy(), np.flatnonzero(~is_tight)
        error = max(error, centred(found[is_tight]).error)
        if len(loose):
            points = {key: columns[key][part][rows[loose]] for key in e.variables - {name}} | {name: values[loose]}
            try:
                again = logs_at(e, points, len(loose), is_log=True)
            except BadPoint as bad:
                raise Unlisted(f"the chance of a value {bad.reason}") from None
            logs[loose], error = again.values, max(error, again.error)
        parts.append(logs)
    return Logs(np.concatenate(parts), error)


def log_tails(family: Family, shapes: tuple[Expr, ...], columns: Columns, last: Ints) -> Logs:
    """Return, for each row, the log of the chance that a discrete draw passes `last`."""
    assert family.upper_tail
    lo, hi = np.full((2, len(last)), -np.inf)
    for rows, point in distinct(Expr("add", (var("#last"), *shapes)), {**columns, "#last": last}, np.arange(len(last))):
        with ctx.workprec(256):
            tail: Any = family.upper_tail(arb(point["#last"]), *(ball(exact(shape, point)) for shape in shapes))
            if not tail.is_zero():
                if not tail > 0:
                    raise Unlisted("the tail of a draw could not be enclosed")
                found = interval(tail.log())
                lo[rows], hi[rows] = found.lo, found.hi
    return Logs(lo / 2 + hi / 2, centred(Interval(lo, hi)[lo > -np.inf]).error)


def separated(e: Expr, name: str) -> dict[Expr, Expr]:
    """Return e as a sum of parts that hold the named variable, each with a coefficient that does not. ONE has the rest.

    Where the variable is positive, this equals e wherever it is defined.
    """
    if name not in e.variables:
        return {ONE: e}
    moving = [factor for factor in factors_of(e) if name in factor.variables]
    if e.op == "add":
        parts = [separated(term, name) for term in e.args]
        return {
            key: add(*(part.get(key, ZERO) for part in parts)) for key in dict.fromkeys(k for p in parts for k in p)
        }
    if e.op == "mul" and len(moving) == 1:
        scale = mul(*(factor for factor in e.args if factor is not moving[0]))
        return {key: scale * value for key, value in separated(moving[0], name).items()}
    if e.op == "div" and name not in e.args[1].variables:
        return {key: value / e.args[1] for key, value in separated(e.args[0], name).items()}
    if e.op == "if" and name not in e.args[0].variables:
        then, other = (separated(arg, name) for arg in e.args[1:])
        return {key: choose(e.args[0], then.get(key, ZERO), other.get(key, ZERO)) for key in then | other}
    if e.op == "log" and list(inner := separated(e.args[0], name)) == [var(name)]:
        return {call("log", var(name)): ONE, ONE: call("log", inner[var(name)])}
    return {e: ONE}


def closed_form(log_integrand: Expr, name: str, support: tuple[Expr, Expr]) -> Expr | None:
    """Return the log of the integral over the support, if that is Euler's beta or gamma integral."""
    parts, z = separated(log_integrand, name), var(name)
    rest, a = parts.pop(ONE, ZERO), parts.pop(call("log", z), ZERO) + 1
    if support == (ZERO, ONE):
        b = parts.pop(call("log", 1 - z), ZERO) + 1
        total = call("lgamma", a) + call("lgamma", b) - call("lgamma", a + b)
    elif support == (ZERO, INF):
        total = call("lgamma", a) - a * call("log", -parts.pop(z, ZERO))
    else:
        return None
    return None if parts else rest + total
