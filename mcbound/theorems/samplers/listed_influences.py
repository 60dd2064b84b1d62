"""The influences on a site, by listing every configuration of its neighbours, legal or not.

A value is legal if none of the site's own factors is then 0. Off the support the update may be anything, and is this:
Gibbs draws among the legal values, or among all if there is none, and Metropolis rejects every value that is not legal.
Both use the tables' finite logarithms. On the support that is the chain as written.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbound.models.samplers.site_factors import Factor
from mcbound.numerics.arrays import EPS, LIBM, Floats


@dataclass(frozen=True)
class Neighbourhood:
    """A site's factors, with the site numbered 0 and its neighbours from 1. Sites of one shape have equal ones."""

    sizes: tuple[int, ...]
    factors: tuple[Factor, ...]

    @property
    def slack(self) -> float:
        """At least the error of any sum of chances, or of their differences, that is computed from the tables.

        A sum of logarithms, less another, is off by at most 2e. That changes each chance by a factor within
        e^(2e), and two laws enter a difference. Once the slack passes 1, the bounds say nothing.
        """
        count = len(self.factors) + 4
        e = sum(table.error + count * EPS * table.size for _, table in self.factors)
        return 16 * e + 16 * (self.sizes[0] + count) * (EPS + LIBM)


def listed_influences(sites: Sequence[Neighbourhood], shares: Floats | None, rooms: Sequence[float]) -> tuple[Any, Any]:
    """Return each neighbour's influence and, for each room, the overlap, without the slack: one row a site.

    The sites differ only in their tables' numbers. For Metropolis, `shares` are the proposal's rates, and the update
    holds with the rest of a total rate `room`. The overlap is the least that its laws from two own values share.
    """
    sizes = sites[0].sizes
    logs, banned = np.zeros((len(sites), *sizes)), np.zeros((len(sites), *sizes), bool)
    for k, (axes, _) in enumerate(sites[0].factors):
        tables = [site.factors[k][1] for site in sites]
        order = (0, *(1 + np.argsort(axes)))
        shape = (len(sites), *(size if axis in axes else 1 for axis, size in enumerate(sizes)))
        logs += np.array([table.logs for table in tables]).transpose(order).reshape(shape)
        if any(table.banned is not None for table in tables):
            zeros = [np.zeros(t.logs.shape, bool) if t.banned is None else t.banned for t in tables]
            banned |= np.array(zeros).transpose(order).reshape(shape)
    # The rates have these axes: the site, its present value, its next value, and then each neighbour's value.
    if shares is None:
        logs[banned & ~banned.all(axis=1, keepdims=True)] = -np.inf
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        rates, overlaps = (weights / weights.sum(axis=1, keepdims=True))[:, None], np.ones((len(sites), len(rooms)))
    else:
        forth = shares.reshape(1, *shares.shape, *[1] * (len(sizes) - 1))
        # Shares differ by a factor under e^300, so the cap on the ratio changes no minimum.
        ratios = np.exp(np.minimum(logs[:, None] - logs[:, :, None], 600.0))
        rates = np.minimum(forth, forth.swapaxes(1, 2) * ratios) * ~banned[:, None]
        overlaps = np.column_stack([_overlap(rates, room) for room in rooms])
    found = np.zeros((len(sites), len(sizes) - 1))
    for j in range(len(sizes) - 1):
        along = np.moveaxis(rates, 3 + j, 0)
        for value in range(1, len(along)):
            change = along[:value] - along[value]
            # Holding takes up the difference between the two totals.
            apart = (np.abs(change).sum(axis=3) + np.abs(change.sum(axis=3))) / 2
            found[:, j] = np.maximum(found[:, j], apart.reshape(value, len(sites), -1).max(axis=(0, 2)))
    return found, overlaps


def _overlap(rates: Floats, room: float) -> Any:
    laws, least = rates.copy(), np.full(len(rates), room)
    for u in range(rates.shape[1]):
        laws[:, u, u] = room - rates[:, u].sum(axis=1)
        if u:
            shared = np.minimum(laws[:, :u], laws[:, u : u + 1]).sum(axis=2)
            least = np.minimum(least, shared.reshape(len(rates), -1).min(axis=1))
    return least
