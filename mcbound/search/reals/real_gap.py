"""Try each theorem on the gap of a chain on reals, with witnesses drawn from the partition of its mass."""

import math
from collections.abc import Callable

import numpy as np

from mcbound.formula.expr import Expr
from mcbound.hypotheses.reals.growth_at_ends import Strips
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.space_ends import ends_of
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound
from mcbound.search.reals.cell_refinement import cell_bounds
from mcbound.search.reals.real_burn_in import finest_cut
from mcbound.theorems.decay import Decay
from mcbound.theorems.reals import (
    box_holding,
    exponential_tails,
    heavy_tails,
    importance_ratio,
    unbounded_density,
    unbounded_weight,
)
from mcbound.theorems.reals.outer_drift import Lyapunov
from mcbound.truncations.reals.partitioned_chain import PartitionedChain
from mcbound.truncations.reals.weight_partition import WeightPartition

POWER = {1: 0.5, 2: 0.3125}
"""V is h^-power. 1/2 gives the most drift. In the plane the cells are the weaker part, and pay less for a flatter V."""
_MASS_CELLS = {1: 6000, 2: 40_000}
_PEAKS = 200


def walk_bounds(
    chain: PartitionedChain, log_v: Expr | None, hardest: Floats, guess: Callable[[], float], job: Job
) -> tuple[list[Bound], Decay, Boxes | None]:
    """Return the bounds for a normal or uniform proposal, the decay that they give, and the cells that they used.

    `hardest` is a point that seems hard to leave, and `guess` gives about the gap without `lazy`. Both only steer.
    """
    bounds = [bound for bound in (*_from_the_ends(chain), _around(chain, hardest)) if bound.proved]
    ceiling = min((bound.upper for bound in bounds), default=math.inf) / float(chain.proposal_rate)
    size = len(chain.space)
    if not (ceiling > 1e-16 and job.affords("the proof by cells", chain.target.size * (1e-3 if size == 1 else 1e-2))):
        return bounds, Decay(), None
    more, decay, cells = cell_bounds(chain, Lyapunov(POWER[size], log_v), min(guess(), ceiling), ceiling, job)
    return bounds + more, decay, cells


def _from_the_ends(chain: PartitionedChain) -> list[Bound]:
    valid, found = chain.partition.valid, []
    for end in ends_of(chain.space):
        strips = Strips(end.axis, end.side, chain.partition.strips)
        if not end.finite:
            heavy = heavy_tails.verify(chain, valid, strips)
            found.append(heavy if heavy.proved else exponential_tails.verify(chain, valid, strips))
        elif chain.partition.singular:
            found.append(unbounded_density.verify(chain, valid, strips))
    return found


def _around(chain: PartitionedChain, point: Floats) -> Bound:
    """The bound from a box about the point that is tiny, but wide enough for the floats."""
    reach = np.maximum(np.abs(point) * 1e-13, 1e-9 * np.minimum(chain.steps.spreads, np.abs(point) + 1e-200))
    box = Boxes(chain.space.clip(point - reach)[None], chain.space.clip(point + reach)[None])
    return box_holding.verify(chain, chain.partition.valid, box_holding.Witness(box, finest_cut(chain)))


def independence_sampler_bounds(chain: PartitionedChain, weight: WeightPartition, job: Job) -> tuple[Bound, Decay]:
    """Return an independence sampler's bounds on the gap and on beta."""
    target, proposal = weight.target, weight.proposal
    valid = target.valid, proposal.valid
    if proposal is target or not (target.valid.holds and proposal.valid.holds):
        return importance_ratio.verify(chain, valid, None)
    for end in ends_of(chain.space):
        if (bound := unbounded_weight.verify(chain, valid, Strips(end.axis, end.side, target.strips))).proved:
            return bound, Decay()
    count = min(_MASS_CELLS[len(chain.space)], 20_000_000 // (target.density.size + proposal.density.size))
    boxes = weight.cells.boxes
    peaks = boxes[np.argsort(-weight.cells.level.lo)[:_PEAKS]]
    witness = importance_ratio.Witness(target.cover(count), proposal.cover(count), Cover(boxes, weight.radius), peaks)
    bound, decay = importance_ratio.verify(chain, valid, witness)
    if bound.lower == 0 < bound.upper:
        job.note("The gap is not proved to be positive: intervals found no bound on target/proposal.")
    return bound, decay
