"""The influences on a site with too many neighbourhoods to list, for the same updates as `listed_influences`.

Let D bound the mixed second difference of the finite logarithms in the site and a neighbour. Changing the neighbour
multiplies the odds of any two values by at most e^D. So it moves a Gibbs law by at most tanh(D/4), and each Metropolis
rate by at most 1 - e^-D of its proposal. The change in the set of legal values is taken as a second step. Under the
same weights w, Gibbs laws on the sets S and T are w(S - T)/w(S) apart, where S is the heavier.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from mcbound.models.samplers.mean_field import MeanField
from mcbound.models.samplers.site_factors import Table
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.theorems.samplers.listed_influences import Neighbourhood


@dataclass(frozen=True, eq=False)
class Extremes:
    """What some factors can do to one site, whatever the others' values. Rounding is left to the slack."""

    rise: Floats
    """At [u, v], the most that the logarithm gains from value u to value v."""
    mixed: Floats
    """For each site, the largest mixed second difference with it."""
    bans: Floats
    """For each site, the most values that the factors which it shares can rule out at once."""
    at_risk: Bools
    """The values that they ever rule out."""


def _of_table(table: Table, axis: int) -> Extremes:
    logs = np.moveaxis(table.logs, axis, 0)
    size, mixed = len(logs), np.zeros(logs.ndim)
    rise = np.array([(logs - own).reshape(size, -1).max(axis=1) for own in logs])
    for other in range(logs.ndim):
        if other != axis:
            along = np.moveaxis(table.logs, (other, axis), (0, 1))
            mixed[other] = max((np.ptp(along[:v] - along[v], axis=1).max() for v in range(1, len(along))), default=0)
    banned = np.zeros(size, bool) if table.banned is None else np.moveaxis(table.banned, axis, 0)
    banned = banned.reshape(size, -1)
    return Extremes(rise, mixed, np.full(logs.ndim, banned.sum(axis=0).max(), float), np.any(banned, axis=1))


def extremes(site: Neighbourhood, known: dict[tuple[Table, int], Extremes]) -> Extremes:
    """Add up the extremes of a site's factors. `known` keeps those of each table."""
    size, count = site.sizes[0], len(site.sizes)
    rise, mixed, bans, at_risk = np.zeros((size, size)), np.zeros(count), np.zeros(count), np.zeros(size, bool)
    for axes, table in site.factors:
        if (key := (table, axes.index(0))) not in known:
            known[key] = _of_table(*key)
        own = known[key]
        rise += own.rise
        at_risk |= own.at_risk
        for k, axis in enumerate(axes):
            mixed[axis] += own.mixed[k]
            bans[axis] += own.bans[k]
    return Extremes(rise, mixed, bans, at_risk)


def smooth_influence(mixed: Floats, is_gibbs: bool) -> Any:
    """The influence that a mixed second difference allows, to within a few roundings."""
    return np.tanh(mixed / 4) if is_gibbs else -np.expm1(-mixed)


def bounded_influences(
    site: Extremes, field: float, shares: Floats | None, rooms: Sequence[float]
) -> tuple[Floats, Floats]:
    """Return what `listed_influences` does for one site. Mean fields add at most `field` to any rise."""
    rise, bans, size = site.rise + field, site.bans[1:], len(site.rise)
    smooth = smooth_influence(site.mixed[1:], shares is None)
    if shares is not None:
        lost = float(shares.max())
        overlaps = [
            max(
                _overlap(shares, rise, np.zeros(size, bool), room) - site.bans[0] * lost,
                _overlap(shares, rise, site.at_risk, room),
            )
            for room in rooms
        ]
        return smooth + bans * lost, np.array(overlaps)
    # Either enough values are always legal, or some value always is. Odds past e^600 round the influence to 1.
    odds = np.exp(np.clip(rise, -600.0, 600.0))
    lost_odds = bans * odds.max()
    share = lost_odds / np.maximum(lost_odds + np.maximum(size - site.bans[0] - bans, 0), 1e-300)
    if not site.at_risk.all():
        least = odds[~site.at_risk][:, site.at_risk].sum(axis=1).min()
        share = np.minimum(share, least / (1 + least))
    return np.minimum(smooth + share, 1.0), np.ones(len(rooms))


def _overlap(shares: Floats, rise: Floats, at_risk: Bools, room: float) -> float:
    """A lower bound on the overlap, if only the values at risk can be illegal."""
    low = np.minimum(shares, shares.T * np.exp(np.minimum(-rise.T, 600.0))) * ~at_risk
    hold = room - shares.sum(axis=1)
    third = np.array([np.minimum(row, low).sum(axis=1) for row in low])
    # Between two legal values, one of the two moves is always accepted.
    either = np.minimum(shares + low.T, shares.T + low) * np.outer(~at_risk, ~at_risk)
    stay_or_go = hold[:, None] + shares
    pair = np.minimum.reduce([np.maximum(either, low + low.T), stay_or_go, stay_or_go.T, hold[:, None] + hold])
    return float((third + pair)[~np.eye(len(low), dtype=bool)].min(initial=room))


def field_rises(fields: Sequence[MeanField], count: int) -> Floats:
    """For each site, at least the change that a new value makes in the mean fields."""
    found = np.zeros(count)
    for field in fields:
        found[field.sites] += field.slope * (np.ptp(field.parts, axis=1) + 2 * field.error)
    return found * (1 + (len(fields) + 4) * EPS)


def field_differences(fields: Sequence[MeanField], sites: Any, work: float) -> Floats:
    """Bound the fields' mixed second difference in each two of these sites, which are in order and hold all theirs.

    If that takes under `work` operations, fields of opposite signs cancel, as the patterns of a Hopfield model do.
    """
    width = max(field.parts.shape[1] for field in fields)
    parts, errors = np.zeros((width, len(fields), len(sites))), np.zeros((len(fields), len(sites)))
    for k, field in enumerate(fields):
        places = np.searchsorted(sites, field.sites)
        parts[:, k, places] = np.pad(field.parts, ((0, 0), (0, width - field.parts.shape[1])), "edge").T
        errors[k, places] = 2 * field.error
    spans = np.ptp(parts, axis=0) + errors
    low, high = np.array([(field.curvature.lo, field.curvature.hi) for field in fields]).T[:, :, None]
    size, rounding = np.maximum(-low, high), 4 * (len(fields) + 8) * EPS
    pairs = list(combinations(range(width), 2))
    if len(fields) == 1 or len(pairs) ** 2 * len(sites) ** 2 * (len(fields) + 10) > work:
        found = spans.T @ (size * spans)
    else:
        found = np.zeros((len(sites), len(sites)))
        for u, v in pairs:
            for x, y in pairs:
                signed = (parts[u] - parts[v]).T @ ((low + high) / 2 * (parts[x] - parts[y]))
                np.maximum(found, np.abs(signed, out=signed), out=found)
        found += spans.T @ (((high - low) / 2 + rounding * size) * spans + size * errors)
        found += errors.T @ (size * spans)
    found *= 1 + rounding
    np.fill_diagonal(found, 0.0)
    return np.asarray(found)
