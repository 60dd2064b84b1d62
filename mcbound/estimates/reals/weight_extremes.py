"""The gap and the holding of an independence sampler, from the extremes of its weight w = target/proposal.

With both densities normalised, the gap is 1/sup w. A point of weight v is left with probability E min(1, w/v)
under the proposal, so the least holding is where w is least.
"""

import math
from collections.abc import Iterator

import numpy as np

from mcbound.enclosure.sums import SumEncloser
from mcbound.estimates.estimate import Estimate
from mcbound.estimates.reals.extrapolation import falls_by, least, limit_of
from mcbound.estimates.reals.far_points import directions, rays_to, towards
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.arrays import Floats
from mcbound.truncations.reals.partitioned_chain import PartitionedProposal, subdivided
from mcbound.truncations.reals.quadrature import independent_draws
from mcbound.truncations.reals.weight_partition import WeightPartition

_NOISE = 1e-8
"""A log weight that rounding may have moved by more is not used."""


@np.errstate(all="ignore")
def independence_gap(weight: WeightPartition) -> Estimate:
    """Return the gap without `lazy`."""
    target, proposal = weight.target, weight.proposal
    if proposal is target:
        return Estimate(1.0)
    scale, cells = target.log_total - proposal.log_total, weight.cells
    rows = np.append(np.argsort(-cells.level.lo)[:200], np.argsort(-cells.level.hi)[:200])
    logs = _log_weights(weight, np.vstack([cells.boxes.centres[rows], target.mode]))
    found = [limit_of(scale - np.nanmax(logs, initial=-math.inf, keepdims=True))]
    for ray in _along_rays(weight):
        found += [limit_of(scale - ray), limit_of(scale - ray.max(keepdims=True))]
    gap = least(found)
    return Estimate(min(gap.value, 1.0), gap.error + gap.value * (target.log_total_error + proposal.log_total_error))


@np.errstate(all="ignore")
def most_leaving(weight: WeightPartition, edges: list[Floats]) -> Estimate:
    """Return the greatest chance that a proposal is accepted. `edges` resolve the target."""
    target, proposal = weight.target, weight.proposal
    if proposal is target:
        return Estimate(1.0)
    seen = _log_weights(weight, np.vstack([target.cells.boxes.centres, proposal.heavy.boxes.centres]))
    lowest = min([np.nanmin(seen, initial=math.inf), *(ray[-1] - falls_by(ray) for ray in _along_rays(weight))])
    chances = []
    for multiple in (1, 3):
        points, shares = independent_draws(
            PartitionedProposal(proposal.density, proposal), [subdivided(axis, multiple) for axis in edges]
        )
        logs = log_at(target.density, points) - log_at(proposal.density, points)
        logs, shares = logs[logs > -math.inf], shares[logs > -math.inf]
        lowest = min(lowest, logs[shares > 1e-20].min(initial=math.inf))
        chances.append(float(shares @ np.exp(np.fmin(logs - lowest, 0.0))))
    return Estimate(min(chances[1], 1.0), abs(chances[1] - chances[0]))


def _along_rays(weight: WeightPartition) -> Iterator[Floats]:
    """The log weight towards each end of the space, and towards a point where it may have a pole."""
    space, cells = weight.density.space, weight.cells
    rays = [ray for end in ends_of(space) for ray in rays_to(weight.target, end)]
    if len(poles := cells.boxes[cells.level.hi == math.inf]):
        top = int(np.argmax(np.fmax(_log_weights(weight, poles.centres), -math.inf)))
        width, reach = poles.widths[top], weight.target.strips.hull().widths[0]
        for way in directions(len(space)):
            ray = towards(poles.centres[top], way * reach)
            rays.append(ray[(np.abs(ray - poles.centres[top]) > 1e6 * width).any(axis=1)])
    sizes = np.cumsum([len(ray) for ray in rays])
    for logs in np.split(_log_weights(weight, np.vstack(rays)), sizes[:-1]):
        if len(known := np.flatnonzero(~np.isnan(logs))):
            gaps = np.flatnonzero(np.diff(known) > 1)
            yield logs[known[gaps[-1] + 1 :] if len(gaps) else known]


def _log_weights(weight: WeightPartition, points: Floats) -> Floats:
    """NaN where the target is 0, or rounding hides the weight. Cancelled forms serve only where the plain one fails."""
    h, g = weight.target.density, weight.proposal.density
    over, found = SumEncloser(h.space.ranges(points, points)), np.full(len(points), math.nan)
    for form in (weight.density.log, h.log - g.log):
        logs = over(form).broadcast(len(points))
        found = np.where(np.abs(logs.hi - logs.lo) < _NOISE * np.maximum(1.0, np.abs(logs.mid) / 1e3), logs.mid, found)
    return np.where(log_at(h, points) > -math.inf, found, math.nan)
