"""A chain on reals together with where its mass lies: what every search and estimate starts from."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.errors import InputError
from mcbound.formula.exact import to_float
from mcbound.hypotheses.reals.refusals import refuse_if_parted, refuse_if_unreached
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.pointwise import log_at, mean_at
from mcbound.models.reals.proposals import Steps, UniformSteps
from mcbound.models.reals.real_chain import Gibbs, Independent, RealChain, real_chain
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Density, Formula, Spec
from mcbound.truncations.reals.mass_partition import MassPartition, partition_mass

_NODES = {1: 8000, 2: 200}
"""By dimension: about how many cells an axis resolve an independent proposal."""


@dataclass(frozen=True, eq=False)
class PartitionedProposal(Independent):
    """An independent proposal, with a partition of its mass."""

    partition: MassPartition

    @cached_property
    def edges(self) -> list[Floats]:
        """For each axis, the edges of cells that resolve the proposal, wherever its mass is."""
        size, cells = len(self.density.space), self.partition.heavy
        boxes = cells.boxes[cells.mass.hi > self.partition.cells.total.lo - 24 / size]
        found = []
        for knots in map(np.union1d, boxes.lo.T, boxes.hi.T):
            fine = subdivided(knots, math.ceil(_NODES[size] / len(knots)))
            found.append(np.append(fine[: -1 : max(1, len(fine) // _NODES[size])], fine[-1]))
        return found


@dataclass(frozen=True, eq=False)
class PartitionedChain(RealChain):
    """A chain, with a partition of its target's mass. No theorem reads the partition."""

    moves: Steps | PartitionedProposal | Gibbs
    partition: MassPartition


def partitioned_chain(spec: Spec) -> PartitionedChain:
    """Return a spec's chain with its mass found. Refuses one that is seen to be reducible."""
    chain = real_chain(spec)
    target, moves = partition_mass(chain.target), chain.moves
    if isinstance(moves, UniformSteps):
        refuse_if_parted(moves, target.cells)
    if isinstance(moves, Independent):
        proposal = target if moves.density is chain.target else partition_mass(moves.density)
        if proposal is not target:
            solid = target.cells.boxes[target.cells.mass.lo > -math.inf]
            refuse_if_unreached(chain.target, moves.density, solid, proposal.cells.boxes[proposal.cells.empty])
        moves = PartitionedProposal(moves.density, proposal)
    return PartitionedChain(chain.target, moves, chain.proposal_rate, chain.continuous_time, target)


def start_of(spec: Spec, chain: PartitionedChain) -> Floats | MassPartition:
    """Return the start: a point or a density. It is the mode, unless the spec names one."""
    start, target = spec.start, chain.target
    if start and start.weight:
        within = Formula(target.support, "", start.location)
        return partition_mass(LogDensity(chain.space, Density(start.weight), "the start", within))
    if not (start and start.point):
        return chain.partition.mode
    point = np.array([to_float(coordinate) for coordinate in start.point])
    if log_at(target, point) == -math.inf:
        message = f"the target is 0 or has no value at the start, {chain.space.spell(point)}"
        raise InputError(f"{message}; start where it is positive", start.location)
    return point


def log_proposal(moves: Steps | PartitionedProposal, x: Floats, y: Floats) -> Floats:
    """Return log q(x, y) in floats, normalised, for points along the last axis."""
    if isinstance(moves, PartitionedProposal):
        return log_at(moves.density, y) - moves.partition.log_total + np.zeros(x.shape[:-1])
    mean = mean_at(moves, x)
    shapes = (moves.log_shape((y[..., k] - mean[..., k]) / scale) for k, scale in enumerate(moves.scales.mid))
    return np.asarray(sum(shapes, moves.log_peak.mid))


def subdivided(edges: Floats, multiple: int) -> Floats:
    """Return the edges with each cell cut into so many equal parts."""
    return np.interp(np.arange((len(edges) - 1) * multiple + 1) / multiple, np.arange(len(edges)), edges)
