"""Refine the window's cells until the bounds on the gap of a chain with a normal or uniform proposal are close."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE, positive
from mcbound.job import Job
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.pointwise import mean_at
from mcbound.numerics.arrays import Floats
from mcbound.results import Bound, Fact, not_proved
from mcbound.search.reals.cell_trial import CellTrial
from mcbound.search.reals.window_choice import Region, choose_region
from mcbound.theorems.decay import Decay
from mcbound.theorems.reals import cell_comparison, lowest_spectrum, positivity
from mcbound.theorems.reals.cell_pairs import CellPairs
from mcbound.theorems.reals.outer_drift import Lyapunov
from mcbound.theorems.reals.sharing import shared
from mcbound.theorems.reals.window import Window
from mcbound.truncations.reals.partitioned_chain import PartitionedChain

_CELLS = {1: (300, 1200, 2800), 2: (900, 1800, 3000, 5000)}
"""By dimension: the partitions tried in turn. The first only shows where cells are needed."""
_CELLS_A_STEP, _MOST_BANDED, _MOST_PAIRS = 56, 20_000, 4e7
_ROUGHEST = {1: 0.4, 2: 0.6}
_FLATTER = {1: 1, 2: 6}
"""The first cells are shared out by this root of the mass. In the plane the light ones are the weakest."""
_LOOSENESS = 0.7
"""A cell whose mass is not known to within a factor of 2 would weaken the chain on cells."""


def cell_bounds(
    chain: PartitionedChain, v: Lyapunov, estimate: float, ceiling: float, job: Job
) -> tuple[list[Bound], Decay, Boxes | None]:
    """Return bounds on the gap, the decay that they give, and the cells on which they were proved.

    `estimate` guesses the gap and `ceiling` is proved to be above it, both without `lazy`.
    """
    size, valid = len(chain.space), chain.partition.valid
    if not valid.holds:
        return [not_proved("gap", "cells", cell_comparison.STATEMENT, valid)], Decay(), None
    goal = min(max(estimate, 1e-14), 1.0) * (1.0 if size == 1 else 0.9)
    region = choose_region(chain, v, goal, job)
    if size == 1 and 1.02 * goal < ceiling < 3 * goal:
        region = _wide_enough(region, goal, job)
    trials = []
    for trial in finer_trials(region, min(goal, region.theta) if region.theta > 0 else goal, job):
        trials.append(trial)
        ceiling = min(ceiling, *(bound.upper / float(chain.proposal_rate) for bound in trial.upper_bounds))
        if len(trials) > 1 and _good_enough(trial, estimate, ceiling, len(trials)):
            break
    if not trials:
        reason = "the steps are too short beside the target, or the target is too rough"
        crowded = Fact("few enough cells resolve the chain", None, reason)
        return [not_proved("gap", "cells", cell_comparison.STATEMENT, valid, crowded)], Decay(), None
    best = max(trials[::-1], key=lambda trial: max(trial.expected, 0.0))
    lower = _lower_bound(best, job)
    # The lowest spectrum seldom needs the finest cells.
    roomy = next((trial for trial in trials[1:] if trial.least_cell_bound > best.expected), best)
    uppers = [bound for trial in trials for bound in trial.upper_bounds]
    return [lower, *uppers], _decay(roomy, lower, job), best.pairs.cells.boxes


def _good_enough(trial: CellTrial, gap: float, ceiling: float, tries: int) -> bool:
    space = trial.region.chain.space
    if trial.expected >= (1.0 if len(space) == 1 else 0.97) * trial.region.theta > 0:
        return True
    if len(space) == 1:
        return trial.expected >= 0.96 * max(gap, ceiling / 1.04)
    if tries == 2:
        return trial.expected >= 0.75 * gap or not trial.region.theta > 0
    # The last partition of the plane is dear, so it is tried only on a box, and if it may reach half the gap.
    return bool(space.unbounded.any()) or not 0.25 * gap < trial.expected < 0.51 * gap


def _wide_enough(region: Region, goal: float, job: Job) -> Region:
    """In an exponential tail the slow function fades slowly, and cutting it off would spoil the upper bound."""
    for _ in range(2):
        pilot = next(islice(finer_trials(region, goal, job), 1, None), None) if region.rest.any() else None
        if pilot is None or pilot.cost_of_the_edge < 0.01 * goal:
            break
        region = region.widened()
    return region


def finer_trials(region: Region, goal: float, job: Job) -> Iterator[CellTrial]:
    """Yield ever finer partitions, each with its cells where the last one lost most."""
    base, chain = region.inside, region.chain
    # Where an edge of the support crosses a cell, there is no variation to tell of it.
    variation = np.where(np.isfinite(base.variation), np.minimum(base.variation, 60), 2.0)
    rough = np.minimum(base.boxes.widths / chain.steps.spreads + variation / 2, 1e12)
    errors = np.exp((base.mass.hi - base.mass.hi.max()) / _FLATTER[len(chain.space)])
    errors /= errors.sum()
    counts, banded = _counts(region, job)
    enough = goal if len(chain.space) > 1 else math.inf
    for count in counts:
        boxes, parents = base.boxes.split(_share_out(rough, errors, count, _ROUGHEST[len(chain.space)]))
        job.stage(f"a proof on {len(boxes):,} cells")
        order = np.argsort(boxes.lo[:, 0])
        window = Window(
            boxes[order], region.outside, chain.partition.radius, region.drift.v, banded, _LOOSENESS, enough
        )
        pairs = shared(CellPairs, chain, window)
        if pairs.partition.holds and pairs.tight.sum() > 1 and _size(pairs) < _MOST_PAIRS * job.effort:
            yield (trial := CellTrial(region, pairs, goal))
            errors = (errors + 2 * np.bincount(parents[order][pairs.kept], trial.error_indicators(), len(base))) / 3


def _size(pairs: CellPairs) -> int:
    return sum((rows.stop - rows.start) * (columns.stop - columns.start) for rows, columns in pairs.blocks)


def _counts(region: Region, job: Job) -> tuple[list[int], bool]:
    """The sizes of the partitions, and whether they are banded. Short steps need many cells, but few pairs."""
    steps, boxes = region.chain.steps, region.inside.boxes
    pilot, *later = _CELLS[len(steps.space)]
    counts = [pilot, *(round(count * job.effort ** (1 / 3)) for count in later)]
    length = boxes.hull().widths[0, 0]
    if len(steps.space) == 1 and np.abs(mean_at(steps, boxes.centres) - boxes.centres).max() < length / 16:
        wanted, most = _CELLS_A_STEP * length / steps.spreads[0] / steps.variance, _MOST_BANDED * job.effort
        if counts[-1] < wanted < 12 * most / steps.variance:
            return [round(min(wanted, most) / share) for share in (12, 4, 2, 1)], True
    return counts if len(boxes) <= counts[2] else [], False


def _share_out(rough: Floats, errors: Floats, count: int, roughest: float) -> Floats:
    """Pieces for each side of each cell, about `count` in all, that minimise the sum of error * roughness."""
    size = rough.shape[1]

    def pieces(fineness: Floats | float) -> Floats:
        return np.asarray(np.maximum(np.round(rough * np.reshape(fineness, (-1, 1))), 1.0))

    least = 1 / roughest
    while pieces(least).prod(axis=1).sum() > max(0.6 * count, len(rough)):
        least /= 1.2
    wanted, low, high = (errors / rough.prod(axis=1)) ** (1 / (size + 1)), 1e-30, 1e30
    for _ in range(24):
        middle = math.sqrt(low * high)
        fits = pieces(np.maximum(middle * wanted, least)).prod(axis=1).sum() <= count
        low, high = (middle, high) if fits else (low, middle)
    return pieces(np.maximum(low * wanted, least))


def _lower_bound(trial: CellTrial, job: Job) -> Bound:
    """The comparison's bound, or a record of what stood in its way."""
    region, chain = trial.region, trial.region.chain
    valid, method = chain.partition.valid, "cells" if region.theta == math.inf else "cells and drift"
    if not region.theta > 0:
        obstacle = Fact(cell_comparison.drift_claim(region.drift.v), None, region.failure)
    elif (witness := trial.gap_witness(job)) and (bound := cell_comparison.verify(chain, valid, witness)).proved:
        return bound
    else:
        obstacle = Fact(cell_comparison.HAS_A_GAP, None, _why_no_gap(trial))
    return not_proved("gap", method, cell_comparison.STATEMENT, valid, REVERSIBLE, obstacle)


def _why_no_gap(trial: CellTrial) -> str:
    if trial.goal < 1e-9:
        return "it is too small to tell from rounding"
    upper = trial.upper_bounds[0].upper / float(trial.region.chain.proposal_rate)
    # The loss is first order in the cells' width, so only a near miss can be made up.
    near = trial.expected > -trial.goal / 2 and upper > trial.goal / 2
    return f"{len(trial.pairs.cells):,} cells were too coarse" + "; a larger --effort may do it" * near


def _decay(trial: CellTrial, gap: Bound, job: Job) -> Decay:
    """A bound on beta in discrete time. In continuous time the gap alone gives one."""
    chain = trial.region.chain
    if chain.continuous_time or not gap.proved:
        return Decay()
    if positive(chain).holds:
        return positivity.verify(chain, gap)
    witness = trial.lowest_spectrum_witness(gap.lower / float(chain.proposal_rate), job)
    return lowest_spectrum.verify(chain, chain.partition.valid, gap, witness)
