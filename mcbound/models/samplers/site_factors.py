"""A target on a finite product of sites, as a product of factors that are each a table on a few sites.

Every factor is shown to be defined, finite and not negative on the whole product, so the target is too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from mcbound.enclosure.points import BadPoint, logs_at
from mcbound.errors import Unsuited
from mcbound.formula.expr import Expr
from mcbound.models.samplers.mean_field import MeanField, mean_field
from mcbound.models.samplers.target_terms import Term, split_target
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.spec.model import Density, Lattice

MAX_TABLE = 2**14


@dataclass(frozen=True, eq=False)
class Table:
    """A factor's values, with one axis for each of its sites."""

    logs: Floats
    """Its logarithm, within `error`. Where the factor is 0, any finite number stands in."""
    error: float
    banned: Bools | None = None
    """Where it is 0, if anywhere."""

    @cached_property
    def size(self) -> float:
        """The largest modulus in `logs`."""
        return float(np.abs(self.logs).max())


Factor = tuple[tuple[int, ...], Table]


@dataclass(frozen=True, eq=False)
class SiteFactors:
    """The target, with `where`, up to a positive constant. A state gives each site the place of its value."""

    names: Sequence[str]
    values: Sequence[tuple[int, ...]]
    factors: Sequence[Factor]
    fields: Sequence[MeanField]

    @cached_property
    def at(self) -> list[list[Factor]]:
        """The factors of each site."""
        found: list[list[Factor]] = [[] for _ in self.names]
        for factor in self.factors:
            for site in factor[0]:
                found[site].append(factor)
        return found

    def conflicts(self, state: Sequence[int], site: int) -> Any:
        """For each value of a site, how many of its factors are 0 when the other sites are as in the state."""
        count = np.zeros(len(self.values[site]), int)
        for sites, table in self.at[site]:
            if table.banned is not None:
                count += table.banned[tuple(slice(None) if k == site else state[k] for k in sites)]
        return count

    def is_legal(self, state: Sequence[int]) -> bool:
        """Whether the target is positive at a state."""
        return not any(t.banned[tuple(state[k] for k in sites)] for sites, t in self.factors if t.banned is not None)


def site_factors(space: Lattice, values: Sequence[tuple[int, ...]], target: Density, most: int) -> SiteFactors:
    """Split the target and `where` into at most so many factors. Raises Unsuited if that cannot be done."""
    names = [axis.name for axis in space.axes]
    tables = _Tables(names, values)
    factors, fields = [], []
    for term in split_target(target, space.where, tables.fits, most):
        if tables.fits(term.expr):
            factors += tables.factors(term)
        else:
            fields.append(mean_field(term, tables.unary))
    return SiteFactors(names, values, factors, fields)


class _Tables:
    """Tabulates terms, once for each shape: terms that differ only in the names of their sites share a table."""

    def __init__(self, names: Sequence[str], values: Sequence[tuple[int, ...]]) -> None:
        self.site, self.values = {name: k for k, name in enumerate(names)}, values
        self.shapes: dict[Any, list[Factor]] = {}
        self.scaled: dict[tuple[Table, float, float], Table] = {}

    def fits(self, e: Expr) -> bool:
        return len(e.variables) <= 20 and math.prod(len(self.values[self.site[v]]) for v in e.variables) <= MAX_TABLE

    def unary(self, term: Term) -> list[tuple[int, Floats, float]]:
        found = self.factors(term)
        if any(table.banned is not None for _, table in found):
            raise Unsuited("a sum over many sites may be infinite")
        return [(sites[0], table.logs, table.error) for sites, table in found]

    def factors(self, term: Term) -> list[Factor]:
        order: dict[str, int] = {}
        shape = _shape(term.expr, term.expr.variables, order, {})
        sites = [self.site[name] for name in order]
        key = (shape, term.kind, term.scale > 0, *(self.values[k] for k in sites))
        if key not in self.shapes:
            self.shapes[key] = _parts(self._table(term, list(order)))
        return [(tuple(sites[k] for k in axes), self._times(table, term)) for axes, table in self.shapes[key]]

    def _times(self, table: Table, term: Term) -> Table:
        key = (table, size := abs(term.scale), term.error)
        if key not in self.scaled:
            error = 2 * size * (table.error + table.size * (term.error + EPS)) + 1e-300
            if not size * table.size + error < 1e100:
                raise Unsuited("a term of the log target passes 1e100")
            self.scaled[key] = Table(table.logs * size, error, table.banned)
        return self.scaled[key]

    def _table(self, term: Term, names: list[str]) -> Table:
        """The term with its scale's sign, but not its size."""
        grids = np.meshgrid(*(self.values[self.site[name]] for name in names), indexing="ij")
        columns = {name: grid.ravel() for name, grid in zip(names, grids, strict=True)}
        shape, is_log = grids[0].shape if names else (), term.kind == "log"
        try:
            found = logs_at(-term.expr if is_log and term.scale < 0 else term.expr, columns, math.prod(shape), is_log)
        except BadPoint as bad:
            place = ", ".join(f"{name} = {column[bad.row]}" for name, column in columns.items()) or "every state"
            raise Unsuited(f"at {place} a part of the target or of `where` {bad.reason}") from None
        logs = found.values.reshape(shape)
        banned = logs == -np.inf
        if term.kind == "zero":
            logs, banned = np.zeros(shape), ~banned
        elif term.kind == "factor" and term.scale < 0:
            if banned.any():
                raise Unsuited("the target may divide by 0")
            logs = -logs
        if banned.all():
            raise Unsuited("the target is 0 wherever `where` holds")
        return Table(np.where(banned, logs[~banned].max(), logs), found.error, banned if banned.any() else None)


def _shape(e: Expr, free: frozenset[str], order: dict[str, int], seen: dict[Expr, int]) -> Any:
    """The tree with each site replaced by its place in `order`, to which new ones are added."""
    if e.op == "var" and e.value in free:
        return order.setdefault(e.value, len(order))
    if not e.args or not e.variables:
        return e
    if e in seen:
        return (seen[e],)
    seen[e] = len(seen)
    return (e.op, e.value, *(_shape(arg, free, order, seen) for arg in e.args))


def _parts(table: Table) -> list[Factor]:
    """The table on its axes, with its zeros moved to pairs of axes if those say the same.

    This matters off the support: with a (b + c) == 0 whole, c would seem to bear on b wherever a = 1.
    """
    axes, banned = tuple(range(table.logs.ndim)), table.banned
    if banned is None or len(axes) < 3:
        return [(axes, table)] if axes else []
    pairs, joined = [], np.zeros_like(banned)
    for pair in combinations(axes, 2):
        rest = tuple(k for k in axes if k not in pair)
        if (always := np.asarray(banned.all(axis=rest, keepdims=True))).any():
            joined |= always
            pairs.append((pair, Table(np.zeros(always.squeeze(rest).shape), 0.0, always.squeeze(rest))))
    if not np.array_equal(joined, banned):
        return [(axes, table)]
    return [*pairs, *([(axes, Table(table.logs, table.error))] if table.error or table.size else [])]
