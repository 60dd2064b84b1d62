"""Refinement: the finite chain on a grid's midpoints. Its figures err by the square of the cell width."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mcbound.formula.expr import Expr
from mcbound.hypotheses.reals.metropolis_facts import REVERSIBLE, gibbs_reversible
from mcbound.hypotheses.reals.refusals import refuse_if_no_mean
from mcbound.models.assembly import Lazy
from mcbound.models.finite_chain import Edges, FiniteChain, States
from mcbound.models.kinds.gibbs_kernel import Sweep, Update
from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.density import LogDensity
from mcbound.models.reals.pointwise import log_at
from mcbound.models.reals.proposals import Steps, UniformSteps
from mcbound.models.reals.real_chain import Gibbs
from mcbound.numerics.arrays import Floats, Ints
from mcbound.truncations.reals.mesh import thresholds
from mcbound.truncations.reals.partitioned_chain import PartitionedChain, PartitionedProposal, log_proposal

_FAINTEST = {1: 200.0, 2: 40.0}
"""By dimension: moves are dropped if they are less likely than e^-this in both directions."""


@dataclass(frozen=True, eq=False)
class RealGrid:
    """A chain's moves between the midpoints of a grid's cells."""

    chain: PartitionedChain
    edges: list[Floats]
    depth: float
    """Cells are left out if they hold less than e^-depth of the heaviest one's mass."""
    also: tuple[LogDensity, ...] = ()
    """Other densities, whose mass is kept to the same depth."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(len(axis) - 1 for axis in self.edges)

    @cached_property
    def _all(self) -> Boxes:
        return Boxes.grid(self.edges)

    def samples(self, e: Expr) -> Floats:
        """Return where to read a formula, one column a cell: at its middle, or all over if a jump runs aslant."""
        boxes = self._all
        if all(len(test.variables) < 2 for test in thresholds(e)):
            return boxes.centres[None]
        # A lattice with no point on a cell's diagonals.
        offsets = ((np.arange(21)[:, None] * [1, 13] + [0.3, 0.6]) % 21) / 21 - 0.5
        return np.asarray(boxes.centres + offsets[:, None] * boxes.widths)

    @cached_property
    def table(self) -> Floats:
        """The log density in every cell."""
        return self.table_of(self.chain.target)

    def table_of(self, density: LogDensity) -> Floats:
        """Return the log of a density in every cell."""
        logs = log_at(density, self.samples(density.log))
        return np.asarray(np.logaddexp.reduce(logs) - math.log(len(logs)))

    @cached_property
    def kept(self) -> Ints:
        """The numbers of the cells that are not left out."""
        masses = np.array([self.table, *map(self.table_of, self.also)]) + np.log(self._all.widths).sum(axis=1)
        heavy = (masses >= masses.max(axis=1, keepdims=True) - self.depth).any(axis=0)
        rows = np.flatnonzero(heavy & (masses[0] > -math.inf))
        if len(self.edges) > 1 or not len(rows):
            return rows
        # Valleys stay: they are what the gap depends on.
        return int(rows[0]) + np.flatnonzero(masses[0, rows[0] : rows[-1] + 1] > -math.inf)

    def __len__(self) -> int:
        return len(self.kept)

    @cached_property
    def boxes(self) -> Boxes:
        """Those cells."""
        return self._all[self.kept]

    @cached_property
    def places(self) -> tuple[Ints, ...]:
        """Each kept cell's index along each axis."""
        return np.unravel_index(self.kept, self.shape)

    @cached_property
    def log_volumes(self) -> Floats:
        """The log of each kept cell's volume."""
        return np.asarray(np.log(self.boxes.widths).sum(axis=1))

    @cached_property
    def log_total(self) -> float:
        """The log of the target's integral, by the midpoint rule."""
        return float(np.logaddexp.reduce(self.table[self.kept] + self.log_volumes))

    @cached_property
    def log_pi(self) -> Floats:
        """The log of each kept cell's share of it."""
        return self.table[self.kept] - self.log_total + self.log_volumes

    @cached_property
    def parted(self) -> bool:
        """Whether, on a line, a valley is so deep and wide that the gap is below every float."""
        moves, logs = self.chain.moves, self.log_pi
        if len(self.edges) > 1 or not isinstance(moves, Steps) or moves.means:
            return False
        banks = np.minimum(np.maximum.accumulate(logs), np.maximum.accumulate(logs[::-1])[::-1])
        return bool(self.boxes.widths[banks - logs > 750].sum() > 40 * moves.spreads[0])

    @cached_property
    def coarse(self) -> bool:
        """Whether a cell that matters is wider than the steps."""
        moves = self.chain.moves
        return isinstance(moves, Steps) and bool((self.boxes.widths[self.log_pi > -20] > moves.spreads).any())

    @cached_property
    @np.errstate(all="ignore")
    def log_rates(self) -> Floats:
        """From cell to cell, without `lazy`. The diagonal holds the accepted moves within a cell."""
        moves, points, logs = self.chain.moves, self.boxes.centres, self.table[self.kept] - self.log_total
        if isinstance(moves, Steps) and not moves.means:
            flows = self._walk_flows(moves, logs)
        else:
            assert isinstance(moves, Steps | PartitionedProposal)
            if isinstance(moves, Steps):
                refuse_if_no_mean(moves, points)
            out = log_proposal(moves, points[:, None], points[None]) + self.log_pi[:, None] + self.log_volumes
            flows = np.minimum(out, out.T)
        # Quadrature can overshoot 1 where a narrow cell meets a wide one.
        rates = np.exp(flows - self.log_pi[:, None])
        if (excess := np.log(np.maximum(rates.sum(axis=1) - rates.diagonal(), 1.0))).any():
            flows -= np.maximum(excess[:, None], excess)
        return flows - self.log_pi[:, None]

    def _walk_flows(self, steps: Steps, logs: Floats) -> Floats:
        flows, rises = np.minimum(logs[:, None], logs), None
        for k, place in enumerate(self.places):
            flows += _axis_pairs(steps, k, self.edges[k])[np.ix_(place, place)]
            # A hop between wide cells stands for many short steps, each of which climbs only part of the way.
            centres = self.boxes.centres[:, k]
            if np.diff(self.edges[k]).max() > 1.5 * steps.spreads[k]:
                i, j = np.nonzero(np.abs(place[:, None] - place) == 1)
                hop = (place[j] - place[i]) * math.prod(self.shape[k + 1 :])
                ends = self.kept[i], self.kept[j]
                rise = self.table[ends[0] + hop] - self.table[ends[0]] + self.table[ends[1]] - self.table[ends[1] - hop]
                spared = np.maximum(1 - 1.5 * steps.spreads[k] / np.abs(centres[j] - centres[i]), 0.0)
                rises = logs - logs[:, None] if rises is None else rises
                rises[i, j] -= spared * np.where(np.isfinite(rise), np.clip(rise / 2, -4, 4), 0.0)
        return flows if rises is None else flows + (np.abs(logs - logs[:, None]) - np.abs(rises)) / 2

    @cached_property
    def leaving(self) -> Floats:
        """The chance that a proposal from each cell is accepted."""
        return np.asarray(np.minimum(np.exp(self.log_rates).sum(axis=1), 1.0))

    def finite(self, start: tuple[Floats, Floats] | None = None) -> FiniteChain | None:
        """Return the finite chain on the cells, or None if the grid falls apart.

        A start, with its log rates to the cells, is a last state of no mass.
        """
        chain, points, log_pi = self.chain, self.boxes.centres, self.log_pi
        if len(self) < 2 or self.parted:
            return None
        if isinstance(chain.moves, Gibbs):
            updates = [Update.along(lines, log_pi) for lines in self.places[::-1]]
            sweep = Sweep(updates, chain.moves.scan == "systematic", math.inf)
            lazy = Lazy(sweep, float(1 - chain.proposal_rate), float(chain.proposal_rate))
            holding = None if chain.continuous_time else lazy.stay + lazy.move * sweep.holding
            reversible = gibbs_reversible(chain.moves)
            states = States(chain.space.names, points)
            return FiniteChain(states, None, log_pi, 1e-13, holding, 1e-13, reversible, operator=lazy)
        logs = self.log_rates
        if start is not None:
            log_mass = log_pi.min() - 50
            logs = np.block([[logs, (log_mass + start[1] - log_pi)[:, None]], [start[1], -math.inf]])
            points, log_pi = np.vstack([points, start[0]]), np.append(log_pi, log_mass)
        for faintest in (_FAINTEST[len(self.edges)], 1e5):
            linked = logs > -faintest
            linked = linked | linked.T
            np.fill_diagonal(linked, False)
            pattern: csr_array[Any] = csr_array(linked)
            if connected_components(pattern, directed=False)[0] == 1:
                edges = Edges(pattern.indptr, pattern.indices, logs[linked] + math.log(chain.proposal_rate), 1e-13)
                holding = None if chain.continuous_time else np.maximum(1 - edges.leaving, 0.0)
                return FiniteChain(States(chain.space.names, points), edges, log_pi, 1e-13, holding, 1e-13, REVERSIBLE)
        return None


def _axis_pairs(steps: Steps, k: int, edges: Floats) -> Floats:
    """The log of the integral of one coordinate's proposal density over each pair of cells."""
    centres, widths, scale = edges[1:] / 2 + edges[:-1] / 2, np.diff(edges), steps.scales.mid[k]
    apart = np.abs(centres[:, None] - centres)
    if isinstance(steps, UniformSteps):
        # The share of the pair within reach, since the density jumps.
        inside = np.clip((scale - apart) / (widths[:, None] + widths) * 2, -1.0, 1.0)
        shape = np.log(0.5 + inside - inside * np.abs(inside) / 2)
    else:
        shape = steps.log_shape(apart / scale)
    logs = shape + (steps.log_height.mid - math.log(scale)) + np.log(widths[:, None] * widths)
    if (wide := np.flatnonzero(np.diff(centres) > steps.spreads[k])).size:
        # Between cells wider than the steps, the neighbours' share is set to give the walk its variance.
        moments = np.triu(np.exp(logs) * apart, 2)
        crossing = np.cumsum(np.cumsum(moments[:, ::-1], axis=1)[:, ::-1], axis=0).diagonal(1)
        variance = steps.spreads[k] ** 2
        missing = np.maximum(variance / 2 - crossing[wide], variance / 8)
        logs[wide, wide + 1] = logs[wide + 1, wide] = np.log(missing / np.diff(centres)[wide])
    own = logs.diagonal().copy()
    np.fill_diagonal(logs, -math.inf)
    np.fill_diagonal(logs, np.minimum(own, np.log(np.maximum(widths - np.exp(logs).sum(axis=1), widths * 1e-3))))
    return np.asarray(logs)
