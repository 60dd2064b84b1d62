"""Enclose a likelihood's many terms at once. Terms that differ only in their numbers become one, on arrays."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from mcbound.enclosure.enclose import Encloser, enclose
from mcbound.enclosure.orders import Order
from mcbound.enclosure.power_log import FAR, PowerLogEncloser
from mcbound.formula.expr import Expr, rewrite, substitute, var
from mcbound.numerics.arrays import Floats
from mcbound.numerics.interval import Interval

RADIUS = "|r|"
"""The far variable. No coordinate can have this name."""

_MANY = 8
_FLOATS = 30_000
"""Arrays of about this size stay in the processor's cache."""

Group = tuple[Expr, dict[str, Interval]]


def _shape(e: Expr, numbers: list[Expr], seen: dict[Expr, Expr]) -> Expr:
    """e with a variable for each constant in it, but for exponents. The constants are added to `numbers`."""
    if e not in seen:
        if not e.variables and e.definite:
            seen[e] = var(f"|{len(numbers)}|")
            numbers.append(e)
        elif e.op in ("var", "fold"):
            seen[e] = e
        else:
            free = 1 if e.op == "pow" and e.args[1].op == "const" else len(e.args)
            seen[e] = Expr(e.op, (*(_shape(arg, numbers, seen) for arg in e.args[:free]), *e.args[free:]), e.value)
    return seen[e]


@lru_cache(maxsize=256)
def _groups(total: Expr) -> tuple[list[Group], list[Expr]]:
    """Shapes with their columns of constants, and the terms that are left over."""
    rows: dict[Expr, list[tuple[Expr, list[Expr]]]] = defaultdict(list)
    for term in total.args:
        numbers: list[Expr] = []
        rows[_shape(term, numbers, {})].append((term, numbers))
    groups, rest = [], []
    for shape, members in rows.items():
        if len(members) < 3 or not members[0][1] or not members[0][0].variables:
            rest += [term for term, _ in members]
            continue
        columns = (
            [_constant(number) for number in column] for column in zip(*(row for _, row in members), strict=True)
        )
        groups.append((shape, {f"|{k}|": Interval(*np.array(column).T) for k, column in enumerate(columns)}))
    return groups, rest


@lru_cache(maxsize=1 << 16)
def _constant(e: Expr) -> tuple[float, float]:
    value = enclose(e, {})
    return float(value.lo), float(value.hi)


def _batches(
    total: Expr, values: Mapping[str, Interval]
) -> Iterator[tuple[Expr, dict[str, Interval], tuple[int, ...]]]:
    """Each shape, with values that run over some of its terms along a new first axis, and their joint shape."""
    for shape, columns in _groups(total)[0]:
        used = [value for name, value in values.items() if name in shape.variables or name == RADIUS]
        joint = np.broadcast_shapes(*(value.lo.shape for value in used))
        count, step = len(columns["|0|"].lo), max(1, _FLOATS // max(math.prod(joint), 1))
        for first in range(0, count, step):
            index = (slice(first, first + step), *[None] * len(joint))
            yield (
                shape,
                {**values, **{name: column[index] for name, column in columns.items()}},
                (min(step, count - first), *joint),
            )


def _is_long(e: Expr) -> bool:
    return e.op == "add" and len(e.args) >= _MANY and bool(e.variables) and bool(_groups(e)[0])


def composed(e: Expr, values: Mapping[str, Expr]) -> Expr:
    """Return a node for e at these values of all its variables. Unlike `substitute`, it copies nothing.

    Only a SumEncloser can enclose it.
    """
    return Expr("composed", (e, *values.values()), tuple(values))


def written_out(e: Expr, values: Mapping[str, Expr]) -> Expr:
    """Return e with these values substituted and its `composed` nodes expanded, as order arithmetic needs."""

    def rule(node: Expr) -> Expr | None:
        if node.op == "composed":
            inner = (substitute(arg, values) for arg in node.args[1:])
            return substitute(node.args[0], dict(zip(node.value, inner, strict=True)))
        return values.get(node.value) if node.op == "var" else None

    return rewrite(e, rule)


class SumEncloser(Encloser):
    """An Encloser that takes the like terms of a long sum together, and that knows `composed` nodes."""

    def compute(self, e: Expr) -> Interval:
        """Enclose a formula that has not been met yet."""
        if e.op == "composed":
            return SumEncloser(dict(zip(e.value, map(self, e.args[1:]), strict=True)))(e.args[0])
        if not _is_long(e):
            return super().compute(e)
        sums = (
            Encloser(values)(shape).broadcast(joint).sum(axis=0) for shape, values, joint in _batches(e, self.values)
        )
        return sum(map(self.forgetting, _groups(e)[1]), sum(sums, Interval(0.0)))


class _FarSumEncloser(PowerLogEncloser, SumEncloser):
    """A SumEncloser with order arithmetic in RADIUS."""

    def rule(self, e: Expr) -> Order | None:
        if not _is_long(e):
            return super().rule(e)
        orders = [self.order(term) for term in _groups(e)[1]]
        for shape, values, joint in _batches(e, self.values):
            orders.append(self._total(PowerLogEncloser(values, (), RADIUS).order(shape), joint))
        return self.sum(orders)

    def _total(self, terms: Order, joint: tuple[int, ...]) -> Order:
        """The sum along the first axis, in the largest order there."""
        p, q = (np.broadcast_to(x, joint) for x in terms.p)
        top = p.max(axis=0)
        log_top = np.where(p == top, q, -np.inf).max(axis=0)
        return Order((top, log_top), self.times(terms.c.broadcast(joint), (p - top, q - log_top)).sum(axis=0))


def far_encloser(radius: Floats | float, others: Mapping[str, Interval]) -> Encloser:
    """Return an Encloser for every RADIUS from `radius` on, which must be at least FAR."""
    assert np.all(radius >= FAR)
    return _FarSumEncloser(
        {**others, RADIUS: Interval(radius, np.full_like(radius, math.inf, dtype=float))}, (), RADIUS
    )
