"""Run a chain that draws from a density on one or two reals, by rejection under its cells' upper bounds."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mcbound.errors import LimitError
from mcbound.formula.expr import ONE, substitute
from mcbound.models.reals.boxes import Boxes, Space
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Floats
from mcbound.spec.model import Density, Formula, MetropolisSpec, NormalProposal, Spec, UniformProposal
from mcbound.truncations.reals.mass_partition import MassPartition, partition_mass
from mcbound.truncations.reals.partitioned_chain import (
    PartitionedChain,
    PartitionedProposal,
    log_proposal,
    partitioned_chain,
    start_of,
)

_BLOCK = 1024
_AHEAD = 8
"""Proposals that are judged at once, since they cost no more than one."""
_PATIENCE = 1_000_000


def step_start(spec: Spec, random: np.random.Generator) -> Floats | None:
    """Return a draw from a Metropolis chain's starting law, or else the mode. None leaves the choice open."""
    chain = spec.chain
    assert isinstance(chain, MetropolisSpec)
    if not isinstance(chain.proposal, NormalProposal | UniformProposal):
        if not (spec.start and spec.start.weight):
            return None  # the mode may lie on an edge, which a log-normal or Langevin step cannot leave
        # The start does not depend on the proposal, and not every proposal has a model on a grid.
        plain = NormalProposal((Formula(ONE, "1"),) * len(chain.space.axes))
        spec = replace(spec, chain=replace(chain, proposal=plain))
    return _start(spec, partitioned_chain(spec), random)


def _start(spec: Spec, chain: PartitionedChain, random: np.random.Generator) -> Floats:
    start = start_of(spec, chain)
    return next(_draws(start, random)) if isinstance(start, MassPartition) else start


def real_rows(spec: Spec, steps: int, random: np.random.Generator) -> Iterator[list[Any]]:
    """Return the start and one row a step of a Gibbs or independence sampler. In continuous time a row is a jump."""
    chain = partitioned_chain(spec)
    return _rows(chain, _start(spec, chain, random), steps, random)


def _rows(chain: PartitionedChain, point: Floats, steps: int, random: np.random.Generator) -> Iterator[list[Any]]:
    moves, rate, time = chain.moves, float(chain.proposal_rate), 0.0
    assert isinstance(moves, Gibbs | PartitionedProposal)
    run = (
        _Gibbs(chain, moves, random).run(point)
        if isinstance(moves, Gibbs)
        else _metropolis(chain, moves, point, random)
    )
    yield [time] * chain.continuous_time + point.tolist()
    for _ in range(steps):
        if not chain.continuous_time:
            point = next(run) if rate == 1 or random.random() < rate else point
            yield point.tolist()
            continue
        for tries, later in enumerate(run, 1):
            if later is not point:
                break
            if tries > _PATIENCE:
                raise LimitError(f"no proposal from {chain.space.spell(point)} was accepted in {_PATIENCE:,} tries")
        point, time = later, time + random.gamma(tries) / rate
        yield [time, *point.tolist()]


def _metropolis(
    chain: PartitionedChain, moves: PartitionedProposal, point: Floats, random: np.random.Generator
) -> Iterator[Floats]:
    """The state after each proposal: the same object, if it was rejected."""
    level = log_at(chain.target, point)
    draws = _draws(moves.partition, random)
    while True:
        with np.errstate(all="ignore"):
            offers = np.array([next(draws) for _ in range(_AHEAD)])
            levels = log_at(chain.target, offers)
            ratios = levels - level
            ratios += log_proposal(moves, offers, point[None]) - log_proposal(moves, point[None], offers)
        for k, accepted in enumerate((-random.standard_exponential(_AHEAD) < ratios).tolist()):
            if accepted:
                point, level = offers[k], levels[k]
            yield point
            if accepted:
                break


def _accepted(
    density: LogDensity, boxes: Boxes, tops: Floats, logs: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Those of so many tries that survive. `tops` bound the log density, and `logs` weigh the boxes."""
    weights = np.cumsum(np.exp(logs - logs.max()))
    rows = np.searchsorted(weights, random.random(count) * weights[-1])
    points = boxes.lo[rows] + boxes.widths[rows] * random.random((count, boxes.lo.shape[1]))
    return np.asarray(points[-random.standard_exponential(count) < log_at(density, points) - tops[rows]])


def _draws(found: MassPartition, random: np.random.Generator) -> Iterator[Floats]:
    """Cells with no bound, or far too high a one, are left out: the partition saw no mass in them."""
    cells = found.heavy[found.heavy.level.hi + found.heavy.boxes.log_volumes.hi < found.cells.total.lo + 5]
    if not (found.contained and len(cells)) or cells.total.lo < found.cells.total.lo - 1e-3:
        location = found.density.written.formula.location
        raise LimitError(f"{found.density.what} is too rough or too wide to draw from; narrow the range", location)
    logs = cells.level.hi + cells.boxes.log_volumes.hi
    while True:
        yield from _accepted(found.density, cells.boxes, cells.level.hi, logs, _BLOCK, random)


class _Gibbs:
    def __init__(self, chain: PartitionedChain, moves: Gibbs, random: np.random.Generator) -> None:
        self.target, self.scan, self.random = chain.target, moves.scan, random
        self.cells, self.total = chain.partition.heavy, chain.partition.cells.total.lo

    def run(self, point: Floats) -> Iterator[Floats]:
        while True:
            for axis in (0, 1) if self.scan == "systematic" else (int(self.random.integers(2)),):
                point = self._update(point, axis)
            yield point

    @cached_property
    def _masses(self) -> Floats:
        return np.asarray(self.cells.level.hi + self.cells.boxes.log_volumes.hi - self.total)

    def _update(self, point: Floats, axis: int) -> Floats:
        """Under the cells that the line crosses; or, far from the mass, under a partition of the line itself."""
        boxes, other = self.cells.boxes, 1 - axis
        rows = np.flatnonzero((boxes.lo[:, other] <= point[other]) & (point[other] < boxes.hi[:, other]))
        if len(rows) and -9 < self._masses[rows].max() < 5:
            line, tops = Boxes(boxes.lo[rows], boxes.hi[rows]), self.cells.level.hi[rows]
            line.lo[:, other] = line.hi[:, other] = point[other]
            found = _accepted(self.target, line, tops, tops + np.log(line.widths[:, axis]), 32, self.random)
            if len(found):
                return np.asarray(found[0])
        space = self.target.space
        log = substitute(self.target.log, {space.names[other]: Fraction(point[other])})
        formula = Formula(log, "", self.target.written.formula.location)
        conditional = LogDensity(Space((space.axes[axis],)), Density(formula, True), "the conditional density")
        return np.where(np.arange(2) == axis, next(_draws(partition_mass(conditional), self.random)), point)
