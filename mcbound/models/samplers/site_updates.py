"""A Gibbs or Metropolis sampler on finite integer vectors whose every update changes one site."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from mcbound.formula.exact import exact
from mcbound.formula.expr import Expr, substitute, var
from mcbound.models.lattice import MAX_COORDINATE, axis_size
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import (
    Density,
    GibbsSpec,
    Lattice,
    MetropolisSpec,
    Move,
    MovesProposal,
    NeighbourProposal,
    Spec,
)

MAX_VALUES = 128
_SITE = "@site"


@dataclass(frozen=True, eq=False)
class SiteProposal:
    """What Metropolis proposes at one site, before `lazy`."""

    shares: Floats
    """The chance or rate from each value to each other, over `leaving`. Each is rounded once."""
    leaving: Fraction
    """The largest total from one value to the others."""
    total: Fraction
    """The same with the proposals to stay."""


@dataclass(frozen=True, eq=False)
class SiteUpdates:
    """Such a sampler."""

    space: Lattice
    values: Sequence[tuple[int, ...]]
    target: Density
    proposals: Sequence[SiteProposal] | None
    """One a site, or None for Gibbs."""
    is_sweep: bool
    activity: Fraction
    """1 - lazy."""
    continuous_time: bool


def site_updates(spec: Spec) -> SiteUpdates | None:
    """Return the spec's chain in this form, or None if it has another."""
    chain = spec.chain
    if not isinstance(chain, GibbsSpec | MetropolisSpec) or not isinstance(space := chain.space, Lattice):
        return None
    if space.permutations or any(axis_size(a) > MAX_VALUES or max(-a.low, a.high) > MAX_COORDINATE for a in space.axes):
        return None
    values = [axis.values or tuple(range(int(axis.low), int(axis.high) + 1)) for axis in space.axes]
    proposals, is_sweep = None, False
    if isinstance(chain, GibbsSpec):
        is_sweep = chain.scan == "systematic" and len(values) > 1
    else:
        if isinstance(chain.proposal, NeighbourProposal):
            by_size = {size: _neighbours(size, len(values)) for size in set(map(len, values))}
            proposals = [by_size[len(own)] for own in values]
        elif isinstance(chain.proposal, MovesProposal):
            proposals = _by_site(chain.proposal.moves, space, values)
        if proposals is None or not (spec.continuous_time or sum(p.total for p in proposals) <= 1):
            return None
    return SiteUpdates(space, values, chain.target, proposals, is_sweep, 1 - spec.lazy, spec.continuous_time)


def _proposal(size: int, rates: dict[tuple[int, int], Fraction]) -> SiteProposal:
    shares, leaving, staying = np.zeros((size, size)), [Fraction(0)] * size, [Fraction(0)] * size
    for (u, v), rate in rates.items():
        (staying if u == v else leaving)[u] += rate
    most = max(leaving)
    for (u, v), rate in rates.items():
        shares[u, v] = rate / most if u != v else 0.0
    return SiteProposal(shares, most, max(a + b for a, b in zip(leaving, staying, strict=True)))


def _neighbours(size: int, sites: int) -> SiteProposal:
    steps = [(u, v) for u in range(size) for v in (u - 1, u + 1) if 0 <= v < size]
    return _proposal(size, dict.fromkeys(steps, Fraction(1, 2 * sites)))


def _by_site(moves: Sequence[Move], space: Lattice, values: Sequence[tuple[int, ...]]) -> list[SiteProposal] | None:
    """Each site's proposal, if every move reads and changes one site alone, at rational rates."""
    own: dict[str, list[tuple[Expr, Expr]]] = {axis.name: [] for axis in space.axes}
    for move in moves:
        if move.over or len(move.to) != 1:
            return None
        ((name, to),) = move.to
        if not to.variables | move.rate.expr.variables <= {name}:
            return None
        own[name].append((substitute(to, {name: var(_SITE)}), substitute(move.rate.expr, {name: var(_SITE)})))
    read = cache(_read)
    found = [read(tuple(pairs), taken) for pairs, taken in zip(own.values(), values, strict=True)]
    return None if None in found else [proposal for proposal in found if proposal]


def _read(moves: tuple[tuple[Expr, Expr], ...], values: tuple[int, ...]) -> SiteProposal | None:
    rates: dict[tuple[int, int], Fraction] = {}
    places = {Fraction(value): k for k, value in enumerate(values)}
    for to, chance in moves:
        for u, value in enumerate(values):
            try:
                rate = exact(chance, {_SITE: value})
                there = Fraction(value) if rate == 0 else exact(to, {_SITE: value})
            except ArithmeticError:
                there = rate = math.nan
            if not isinstance(rate, Fraction) or not isinstance(there, Fraction) or there.denominator > 1:
                return None
            if rate and not 1e-50 < rate < 1e50:
                return None
            if rate and there in places:
                rates[u, places[there]] = rates.get((u, places[there]), Fraction(0)) + rate
    return _proposal(len(values), rates)
