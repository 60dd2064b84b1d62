"""The matrix of influences of a single-site sampler, rounded up.

Metropolis picks site i with a chance c_i, and proposes there with the rest of its rates over c_i. Any c_i will do that
are at least the sites' rates of leaving and sum to at most 1, and larger ones give more overlap. Past twice the rate of
leaving there is no more to gain. A generator has no limit on the sum, and its gap is that of the chain.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.models.samplers.site_factors import SiteFactors, Table
from mcbound.models.samplers.site_updates import SiteProposal, SiteUpdates
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import down, up
from mcbound.theorems.samplers import bounded_influences as bounded
from mcbound.theorems.samplers.listed_influences import Neighbourhood, listed_influences

_BATCH = 2**20
_MOST_AXES = 60
"""NumPy allows 64, and listing takes a few besides the sites. Only sites with one value can be so many."""
_Shape = tuple[Neighbourhood, SiteProposal | None, float]


@dataclass(frozen=True, eq=False)
class Influences:
    """A step takes the chances p that two runs differ at each site to at most (1 - pace) p + pace B p."""

    matrix: "csr_array[Any]"
    """B, or for a sweep the matrix whose rows are applied in turn."""
    pace: Fraction
    is_sweep: bool = False


def influences(chain: SiteUpdates, target: SiteFactors, work: float) -> tuple[Influences, Influences]:
    """Return the influences for the chain as it runs, and for its generator. Listing takes about `work` at most."""
    count, proposals = len(chain.values), chain.proposals
    rooms = [2.0, 2.0]
    if proposals and not chain.continuous_time and (total := chain.activity * sum(p.leaving for p in proposals)):
        rooms[0] = float(min(1 / total, Fraction(2)))
    matrix, overlaps = _local(chain, target, rooms, work)
    if target.fields:
        matrix = matrix + _from_fields(target, proposals is None, 10 * work)
        matrix.data *= 1 + 2 * EPS
    if proposals is None:
        both = Influences(matrix, chain.activity / (1 if chain.is_sweep else count), chain.is_sweep)
        return both, both
    leaving = np.array([float(p.leaving * chain.activity) for p in proposals])
    step = _metropolis(matrix, leaving, overlaps[:, 0], chain)
    return step, step if rooms[0] == rooms[1] else _metropolis(matrix, leaving, overlaps[:, 1], chain)


def _metropolis(matrix: "csr_array[Any]", leaving: Floats, overlaps: Floats, chain: SiteUpdates) -> Influences:
    meeting = np.maximum(down(leaving * overlaps, 4 * EPS), 0.0)
    pace = float(meeting.max()) or min(float(leaving.max()), 1.0) or 1.0
    # Two runs never differ at a site with one value.
    own = np.where([len(values) > 1 for values in chain.values], 1 - meeting / pace + 2 * EPS, 0.0)
    return Influences(csr_array(diags_array(up(leaving / pace, 8 * EPS)) @ matrix + diags_array(own)), Fraction(pace))


def _from_fields(target: SiteFactors, is_gibbs: bool, work: float) -> "csr_array[Any]":
    """These add to the tables' influences, since both bounds are subadditive in the mixed difference."""
    sites = np.unique(np.concatenate([field.sites for field in target.fields])).astype(np.int32)
    dense = bounded.smooth_influence(bounded.field_differences(target.fields, sites, work), is_gibbs)
    dense *= 1 + 4 * (LIBM + EPS)
    count = len(target.names)
    starts = (len(sites) * np.searchsorted(sites, np.arange(count + 1))).astype(np.min_scalar_type(-(count**2) - 2**16))
    return csr_array((dense.ravel(), np.tile(sites, len(sites)), starts), shape=(count, count))


def _local(chain: SiteUpdates, target: SiteFactors, rooms: list[float], work: float) -> tuple["csr_array[Any]", Floats]:
    count = len(chain.values)
    rises = bounded.field_rises(target.fields, count).tolist()
    shapes: dict[_Shape, list[int]] = defaultdict(list)
    neighbours = []
    for site in range(count):
        order = {site: 0}
        factors = tuple((tuple(order.setdefault(k, len(order)) for k in ks), table) for ks, table in target.at[site])
        hood = Neighbourhood(tuple(len(chain.values[k]) for k in order), factors)
        shapes[hood, chain.proposals[site] if chain.proposals else None, rises[site]].append(site)
        neighbours.append(list(order)[1:])
    starts = np.cumsum([0, *map(len, neighbours)])
    entries, overlaps = np.zeros(starts[-1]), np.zeros((count, 2))
    for shape, found, overlap in _each_shape(list(shapes), rooms, work):
        sites, slack = shapes[shape], shape[0].slack
        entries[starts[sites][:, None] + np.arange(len(found))] = found * (1 + 4 * EPS) + slack
        overlaps[sites] = overlap - slack
    columns = np.array([k for own in neighbours for k in own], int)
    return csr_array((entries, columns, starts), shape=(count, count)), overlaps


def _each_shape(shapes: Sequence[_Shape], rooms: list[float], work: float) -> Iterator[tuple[_Shape, Floats, Floats]]:
    """List the cheapest shapes while the work lasts, and bound the rest."""
    alike: dict[Any, list[_Shape]] = defaultdict(list)
    for shape in shapes:
        hood, proposal, rise = shape
        alike[hood.sizes, tuple(axes for axes, _ in hood.factors), proposal, rise > 0].append(shape)
    known: dict[tuple[Table, int], bounded.Extremes] = {}
    for (sizes, axes, proposal, has_field), group in sorted(alike.items(), key=lambda item: math.prod(item[0][0])):
        shares = proposal.shares if proposal else None
        cells = math.prod(sizes) * (sizes[0] if proposal else 1)
        cost = len(group) * cells * (sum(sizes) + len(axes))
        if not has_field and cells <= _BATCH and len(sizes) <= _MOST_AXES and cost <= work:
            work -= cost
            for start in range(0, len(group), _BATCH // cells):
                batch = group[start : start + _BATCH // cells]
                yield from zip(batch, *listed_influences([shape[0] for shape in batch], shares, rooms), strict=True)
        else:
            for shape in group:
                yield shape, *bounded.bounded_influences(bounded.extremes(shape[0], known), shape[2], shares, rooms)
