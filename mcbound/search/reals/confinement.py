"""Find a box that a chain in the plane all but never leaves from its start, and a gap for the chain confined to it."""

import math
from fractions import Fraction

import numpy as np

from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import confined
from mcbound.search.reals.cell_refinement import cell_bounds
from mcbound.search.reals.real_burn_in import point_witness
from mcbound.search.reals.real_gap import POWER
from mcbound.theorems.envelope import Curve
from mcbound.theorems.reals import confined_burn_in, point_burn_in
from mcbound.theorems.reals.outer_drift import Lyapunov
from mcbound.truncations.reals.mass_partition import partition_mass
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_DEEPEST = 150.0
_AIM = 0.7
"""This share of the gap is enough, and takes far fewer cells."""


@np.errstate(all="ignore")
def confined_curve(chain: PartitionedChain, start: Boxes, gap: float, epsilon: Fraction, job: Job) -> Curve | None:
    """Return a bound that can fall below epsilon. `gap` guesses the gap in the box, without `lazy`."""
    level = float(log_at(chain.target, start.centres)[0])
    log_ratio = max(chain.partition.cells.total.lo + chain.steps.log_peak.mid - level, 0.0)
    # About so many steps are needed, and together they may lose a twentieth of epsilon.
    log_epsilon = math.log(max(float(epsilon), 1e-60))
    steps = (log_ratio - log_epsilon + 2) / gap / float(chain.proposal_rate)
    depth = float(log_ratio - log_epsilon + math.log(200 * steps))
    if not depth < _DEEPEST:
        return None
    job.stage("a box that the chain seldom leaves")
    partition = partition_mass(chain.target, depth + 5)
    order, cells = np.argsort(-partition.depths), partition.cells
    heavy = order[np.logaddexp.accumulate(-partition.depths[order]) > -depth]
    box = Boxes.join(cells.boxes[heavy], start).hull()
    within = confined(chain, box)
    within = PartitionedChain(**vars(within), partition=partition_mass(within.target))
    decay = cell_bounds(within, Lyapunov(POWER[len(chain.space)]), _AIM * gap, 1.0, job)[1]
    if not decay.rate > 0:
        return None
    inner = point_witness(within)
    curve = point_burn_in.verify(within, within.partition.valid, start, decay, inner)
    horizon = math.ceil(curve.mixing_time(epsilon / 50, chain.continuous_time) or 0)
    witness = confined_burn_in.Witness(Cover(cells.boxes, partition.radius), horizon, inner)
    return confined_burn_in.verify(chain, chain.partition.valid, start, within, decay, witness)
