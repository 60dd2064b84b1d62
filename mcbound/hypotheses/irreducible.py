"""Communicating classes and period. They depend only on which rates are positive, which is known exactly."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from mcbound.models.finite_chain import Edges, States
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Classes:
    """The communicating classes. `labels` gives the class of each state."""

    labels: Ints
    transient: Bools
    """For each class, whether a listed move leaves it."""
    closed: Bools
    """For each class, whether nothing leaves it, not even by an exit from the truncation."""

    def __len__(self) -> int:
        return len(self.closed)

    @property
    def sizes(self) -> Ints:
        """The number of states in each class."""
        return np.bincount(self.labels)

    def describe(self, states: States) -> str:
        """The first few classes, closed ones first."""
        first = np.unique(self.labels, return_index=True)[1]
        found = []
        for label in np.lexsort((first, ~self.closed))[:4]:
            rows = np.flatnonzero(self.labels == label)
            names = [str(states.show(row)) for row in (rows if len(rows) <= 4 else rows[[0, 1, -1]])]
            listed = ", ".join(names if len(rows) <= 4 else [*names[:2], "...", names[2]])
            closed = "absorbing" if len(rows) == 1 else "closed"
            role = "transient" if self.transient[label] else closed if self.closed[label] else "and beyond"
            found.append(f"{{{listed}}} ({role})")
        return ", ".join(found) + (f" and {len(self) - 4:,} more" if len(self) > 4 else "")


def classes(transitions: Transitions) -> Classes:
    """The communicating classes of these transitions. A kernel too large to list has one by construction."""
    edges = transitions.edges
    labels: Ints
    if edges is None or edges.line is not None:
        count, labels = 1, np.zeros(len(transitions.states), dtype=np.int32)
    else:
        count, labels = edges.components
    transient, cut = np.zeros((2, count), dtype=bool)
    cut[labels[transitions.exits > 0]] = True
    if edges is not None and count > 1:
        transient[labels[edges.tails[labels[edges.tails] != labels[edges.heads]]]] = True
    return Classes(labels, transient, ~transient & ~cut)


def reachable(edges: Edges, row: int) -> Ints:
    """The states that can be reached from this one, itself included."""
    return np.asarray(breadth_first_order(edges.matrix(edges.log_rates), row, return_predecessors=False))


def spanning_tree(edges: Edges) -> tuple[Ints, Ints]:
    """The states in breadth-first order from state 0, and the edge that leads to each (any edge for 0)."""
    order, parents = breadth_first_order(edges.matrix(edges.log_rates), 0)
    entering = np.zeros(edges.size, dtype=np.int64)
    used = np.flatnonzero(parents[edges.heads] == edges.tails)
    entering[edges.heads[used]] = used
    return order, entering


def sum_from_root(edges: Edges, entering: Ints, steps: Ints) -> Ints:
    """Each state's sum of `steps` along the tree, by pointer doubling. steps[x] belongs to the edge into x."""
    parents, sums = edges.tails[entering].astype(np.int64), steps.copy()
    parents[0] = sums[0] = 0
    while parents.any():
        sums, parents = sums + sums[parents], parents[parents]
    return sums


def period(transitions: Transitions, held: bool = True) -> int:
    """The period of irreducible transitions: the gcd of the lengths of cycles. Holds count unless `held` is off."""
    edges = transitions.edges
    if edges is None or (held and transitions.holding.any()) or not len(edges.heads):
        return 1
    if edges.line is not None:
        return 2
    depth = sum_from_root(edges, spanning_tree(edges)[1], np.ones(edges.size, dtype=np.int64))
    return int(np.gcd.reduce(depth[edges.tails] + 1 - depth[edges.heads]))
