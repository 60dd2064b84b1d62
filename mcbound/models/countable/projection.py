"""A finite state projection (Munsky and Khammash, 2006): some listed states, and one more that absorbs all the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.formula.expr import Expr
from mcbound.job import Job
from mcbound.models.assembly import slowed
from mcbound.models.countable.formula_generator import FormulaGenerator
from mcbound.models.finite_chain import Edges
from mcbound.models.kinds.moves_kernel import moves_transitions
from mcbound.models.lattice import LatticeStates, states_among
from mcbound.models.stopped_chain import spread
from mcbound.models.transitions import Arcs, Transitions, sorted_edges
from mcbound.numerics.arrays import Bools, Floats, Ints
from mcbound.numerics.interval import Interval


@dataclass(frozen=True, eq=False)
class Projection:
    """A generator's moves out of the listed states. Arrays over `edges` have one more entry, for the outside."""

    generator: FormulaGenerator
    lattice: LatticeStates
    transitions: Transitions

    def __len__(self) -> int:
        return len(self.lattice)

    @property
    def points(self) -> Ints:
        """The listed states, one a row."""
        return self.lattice.points

    @cached_property
    def edges(self) -> Edges:
        """The rates, with `lazy` applied."""
        inner, exits = self.transitions.edges, self.transitions.log_exits
        assert inner is not None and exits is not None
        rim = np.flatnonzero(exits.values > -np.inf)
        order = np.argsort(tails := np.append(inner.tails, rim), kind="stable")
        heads, logs = np.append(inner.heads, 0 * rim + len(self)), np.append(inner.log_rates, exits.values[rim])
        edges = sorted_edges(len(self) + 1, tails[order], heads[order], logs[order], max(inner.error, exits.error))
        return slowed(edges, self.generator.lazy) if self.generator.lazy else edges

    @property
    def holding(self) -> Floats:
        """The chance of staying put at each listed state, in discrete time."""
        if self.generator.are_rates:
            return np.maximum(1 - self.edges.leaving[:-1], 0.0)
        return float(self.generator.lazy) + float(1 - self.generator.lazy) * self.transitions.holding

    @cached_property
    def outside(self) -> Bools:
        """The mark of the last state."""
        return self.mark(len(self))

    def mark(self, row: int) -> Bools:
        """Return the mark of one state."""
        return np.asarray(np.arange(len(self) + 1) == row)

    def rows(self, points: Ints) -> Ints:
        """Return the row of each point, or -1."""
        return self.lattice.find(np.zeros(len(points), dtype=np.int64), dict(enumerate(points.T)))

    def reached_from(self, row: int) -> Bools:
        """Return the listed states to which one of them leads within the list."""
        return spread(self.edges, self.mark(row), ~self.outside) & ~self.outside

    def redirected(self, row: int, kept: Bools) -> Edges:
        """Return the edges among the kept states, with each move to any other state sent to this row instead."""
        edges, number = self.edges, np.cumsum(kept) - 1
        heads = np.where(kept[edges.heads], edges.heads, row)
        used = kept[edges.tails] & (heads != edges.tails)
        moves = number[edges.tails[used]], number[heads[used]], edges.log_rates[used]
        return Arcs.join(int(kept.sum()), [moves], edges.error).merged()

    def values(self, e: Expr, rows: Ints | None = None) -> Interval:
        """Enclose a formula at the listed states, or at some of them. It is undefined where it may have no value."""
        points, names = self.points if rows is None else self.points[rows], self.lattice.states.names
        columns = {name: Interval(column) for name, column in zip(names, points.T, strict=True)}
        return enclose(e, columns, names).broadcast(len(points))


def project(generator: FormulaGenerator, points: Ints, job: Job) -> Projection:
    """Return the projection onto those of the points that are states. There must be one."""
    lattice = states_among(generator.space, points)
    return Projection(generator, lattice, moves_transitions(lattice, generator.moves, generator.are_rates, job))
