"""A discrete draw's masses with a continuous draw integrated out, by Gauss-Legendre rules with proved errors.

The draw z is written as a function of t on the whole line, which is cut into cells. If the integrand is analytic and
at most M in size within the ellipse with foci at a cell's ends and semi-axes that sum to rho times its half-width h,
then the n-point rule errs by at most h (64/15) M rho^(2 - 2n) / (rho^2 - 1). That is because the k-th Chebyshev
coefficient is at most 2 M rho^-k, and the rule errs only on the even ones from 2n, by at most 32/15 times each.
Masses are at most 1, so the two tails add at most their own chance.
"""

import math
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from flint import acb, arb, ctx

from mcbound.enclosure.enclose import Encloser
from mcbound.enclosure.points import Logs
from mcbound.formula.algebra import cancel
from mcbound.formula.exact import ball, exact, interval
from mcbound.formula.expr import INF, ONE, ZERO, Expr, call, rewrite, substitute, var
from mcbound.formula.families import Family, normal_cdf
from mcbound.formula.logarithms import spread_logs, written_log
from mcbound.models.draws.draw_masses import Columns, centred, log_masses, separated
from mcbound.models.draws.step_conditions import Unlisted, over_denominator
from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.interval import Interval, log_add_exp

_NODES, _RHO = 20, 3.0
_ACROSS, _HEIGHT = 1.67, 1.34
"""At least the semi-axes (rho + 1/rho)/2 and (rho - 1/rho)/2."""
_LOG_FACTOR = math.log(64 / 15 / (_RHO**2 - 1)) + (2 - 2 * _NODES) * math.log(_RHO) + 0.01
_MOST_CELLS, _SMALL = 3000, -27.0
_FAILED = "the integral over a continuous draw could not be enclosed closely"


@cache
def _rule() -> tuple[Interval, Interval]:
    with ctx.workprec(128):
        pairs = [[interval(x) for x in arb.legendre_p_root(_NODES, k, weight=True)] for k in range(_NODES)]
    nodes, weights = (Interval([pair[k].lo for pair in pairs], [pair[k].hi for pair in pairs]) for k in (0, 1))
    return nodes, weights


def _log(x: Any) -> Any:
    return x.log(analytic=True)


def _log_add(*pair: Any) -> Any:
    a, b = sorted(pair, key=lambda x: float(x.real.mid()))
    return b + _log(1 + (a - b).exp())


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: operator.methodcaller(name) for name in ("exp", "sin", "cos", "tanh", "erf")},
    "add": lambda *terms: sum(terms),
    "mul": lambda *factors: math.prod(factors),
    "div": operator.truediv,
    "pow": lambda base, power: (_log(base) * power).exp(),
    "log": _log,
    "ln": _log,
    "log1p": lambda x: _log(1 + x),
    "logaddexp": _log_add,
    "Phi": normal_cdf,
    "log_Phi": lambda x: _log(normal_cdf(x)),
    "meet": lambda *forms: min(forms, key=lambda x: float(x.rad()) if x.is_finite() else math.inf),
    "given": lambda guard, x: x if guard.is_finite() else guard,
}


def _analytic(e: Expr, name: str, point: dict[str, int]) -> Callable[[Any], Any]:
    """The formula on complex balls. A finite result shows it to be analytic throughout the ball."""
    if name not in e.variables:
        value = acb(math.nan)
        with suppress(ArithmeticError):  # Another form of a `meet` may serve.
            value = acb(ball(exact(e, point)))
        return lambda _: value
    if e.op == "var":
        return lambda t: t
    parts = [_analytic(arg, name, point) for arg in e.args]
    if e.op == "pow" and (n := e.args[1].integer) is not None:
        return lambda t: parts[0](t) ** n
    if (operation := _OPERATIONS.get(e.op)) is None:
        raise Unlisted(f"a continuous draw is read through `{e.op}`, which is not smooth")
    return lambda t: operation(*(part(t) for part in parts))


def _on_line(family: Family, shapes: tuple[Expr, ...], name: str) -> tuple[Expr, Expr]:
    """A rising map from the line onto the support, and the log of its slope."""
    t, support = var(name), family.support(*shapes)
    if support == (ZERO, ONE):
        return 1 / (1 + call("exp", -t)), -call("logaddexp", 0, t) - call("logaddexp", 0, -t)
    return (call("exp", t), t) if support == (ZERO, INF) else (t, ZERO)


def _kept_from_cancelling(e: Expr) -> Expr:
    """The same formula, with each chance 1 - p in a form that keeps its digits where p is near 1."""

    def rule(node: Expr) -> Expr | None:
        if node.op != "log":
            return None
        if (rest := 1 - node.args[0]).op == "exp":
            return call("log", call("tanh", -rest.args[0] / 2)) + call("logaddexp", 0, rest.args[0])
        return written_log(over_denominator(node.args[0]))

    return spread_logs(rewrite(e, rule))


def _at_row(e: Expr, name: str, point: dict[str, int]) -> Expr:
    """The formula at a point, without the named variable where that cancels, as in a chance that is 0 or 1."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "log" and name in node.variables and name not in (plain := cancel(node.args[0])).variables:
            return call("log", plain)
        return None

    return rewrite(substitute(e, point), rule)


class _Row:
    """The integrals of one row, whose log integrands are sums of `terms` with a coefficient for each value."""

    def __init__(self, terms: list[Expr], scales: list[Interval], name: str, point: dict[str, int]) -> None:
        self.terms, self.scales, self.name = terms, [scale[:, None] for scale in scales], name
        self.fixed = {key: Interval(float(value)) for key, value in point.items()}
        self.complex = [_analytic(term, name, point) for term in terms]

    def errors(self, centres: Floats, halves: Floats) -> Floats:
        """The log of a bound on the rule's error, for each value and cell."""
        boxes = [acb(arb(c, h * _ACROSS), arb(0, h * _HEIGHT)) for c, h in zip(centres, halves, strict=True)]
        total = Interval(halves).log() + _LOG_FACTOR
        for term, scale in zip(self.complex, self.scales, strict=True):
            middle, radius = np.array(
                [(float(x.real.mid()), float(x.real.rad()) if x.is_finite() else np.nan) for x in map(term, boxes)]
            ).T
            total = total + scale * Interval.around(middle, radius * 1.001 + abs(middle) * EPS + 1e-300)
        return np.asarray(np.where(total.defined, total.hi, np.inf))

    def sums(self, centres: Floats, halves: Floats) -> Interval:
        """The log of the rule's sum, for each value and cell. Rounding is bounded by the sizes of the terms."""
        nodes, weights = _rule()
        encloser = Encloser(self.fixed | {self.name: nodes * halves[:, None] + centres[:, None]}, self.fixed)
        shape = (len(centres), _NODES)
        parts = [encloser(term).broadcast(shape) for term in self.terms] + [(weights * halves[:, None]).log()]
        scales = [*self.scales, Interval(np.ones(self.scales[0].lo.shape))]
        a, b = np.hstack([s.mid for s in scales]), np.array([p.mid.ravel() for p in parts])
        wide_a = np.hstack([s.hi - s.lo for s in scales]) + (len(parts) + 4) * EPS * abs(a)
        wide_b = np.array([(p.hi - p.lo).max(axis=1) for p in parts])
        size_b = abs(b).reshape(-1, *shape).max(axis=2) + wide_b
        logs = (a @ b).reshape(-1, *shape)
        top = logs.max(axis=2)
        total = top + np.log(np.exp(logs - top[..., None]).sum(axis=2))
        radius = 1.01 * (abs(a) @ wide_b + wide_a @ size_b) + 2 * EPS * abs(total) + 8 * _NODES * LIBM
        return Interval.around(total, radius)

    def integral(self, tail: Callable[[float, int], float], spend: Callable[[int], None]) -> Interval:
        """Widen the range and halve cells, until tails and errors are small beside every integral."""
        reach, spent = [2.0, 2.0], 0
        centres, halves = np.array([-1.5, -0.5, 0.5, 1.5]), np.full(4, 0.5)
        cells, errors, lo, hi = np.zeros((2, 0)), *np.zeros((3, len(self.scales[0].lo), 0))
        while (spent := spent + len(centres)) <= _MOST_CELLS:
            spend(len(centres))
            found = self.sums(centres, halves)
            cells, errors = np.hstack([cells, [centres, halves]]), np.hstack([errors, self.errors(centres, halves)])
            lo, hi = np.hstack([lo, found.lo]), np.hstack([hi, found.hi])
            if np.isnan(lo).any() or halves.min() < 2.0**-24:
                break
            goal = lo.max(axis=1) + _SMALL
            tails = [tail(side * far, side) for side, far in zip((-1, 1), reach, strict=True)]
            coarse = (errors > goal[:, None]).any(axis=0)
            (c, h), fresh = cells[:, coarse], []
            for k in (k for k in (0, 1) if tails[k] > goal.min()):
                fresh.append(((2 * k - 1) * 1.5 * reach[k], reach[k] / 2))
                reach[k] *= 2
            if not fresh and not coarse.any():
                total = Interval(lo, hi).log_sum_exp(axis=1)
                missed = log_add_exp(Interval(errors).log_sum_exp(axis=1), Interval(max(tails)) + 1.0)
                share = (missed - total).exp().hi
                return total + Interval(-share, share).log1p()
            if max(reach) > 5000:
                break
            centres = np.concatenate([c - h / 2, c + h / 2, [pair[0] for pair in fresh]])
            halves = np.concatenate([h / 2, h / 2, [pair[1] for pair in fresh]])
            cells, errors, lo, hi = (x[:, ~coarse] for x in (cells, errors, lo, hi))
        raise Unlisted(_FAILED)


def integrated(
    family: Family,
    shapes: tuple[Expr, ...],
    log_mass: Expr,
    names: tuple[str, str],
    columns: Columns,
    ends: tuple[Ints, Ints],
    spend: Callable[[float, float], None],
) -> Logs:
    """Return the log of E exp(log_mass) over the draw names[0], for each row and each value of names[1] in its ends."""
    (z, y), found, seconds = names, [], 0.0
    value, log_slope = _on_line(family, shapes, z)
    whole = substitute(log_mass + family.log_density(var(z), *shapes), {z: value}) + log_slope
    parts = separated(_kept_from_cancelling(whole), z)
    if any(y in term.variables for term in parts):
        raise Unlisted(_FAILED)
    for row, (low, high) in enumerate(zip(*ends, strict=True)):
        point = {key: int(column[row]) for key, column in columns.items()}
        if z not in (fixed := _at_row(log_mass, z, point)).variables:
            found.append(log_masses(fixed, y, {}, np.array([low]), np.array([high])))
            continue
        grid = {key: Interval(float(k)) for key, k in point.items()} | {y: Interval(np.arange(low, high + 1.0))}
        encloser = Encloser(grid, grid)
        scales = [encloser(scale).broadcast(high + 1 - low) for scale in parts.values()]

        def tail(t: float, side: int, point: dict[str, int] = point) -> float:
            function = family.upper_tail if side > 0 else family.cdf
            assert function
            with ctx.workprec(128 + 2 * int(abs(t))):
                end = _analytic(value, z, point)(acb(t)).real
                chance = function(end, *(ball(exact(shape, point)) for shape in shapes))
                return float(interval(chance.upper().log()).hi) if chance.is_finite() else 0.0

        def charge(cells: int, values: int = high + 1 - low, done: int = row + 1) -> None:
            nonlocal seconds
            seconds += 3e-3 + cells * (6e-5 + 6e-7 * values)
            spend(seconds / done * len(ends[0]), 0)

        found.append(centred(_Row(list(parts), scales, z, point).integral(tail, charge)))
    if not all(logs.error < 1e-7 for logs in found):
        raise Unlisted(_FAILED)
    return Logs(np.concatenate([logs.values for logs in found]), max(logs.error for logs in found))
