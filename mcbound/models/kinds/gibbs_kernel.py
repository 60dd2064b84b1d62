"""Gibbs samplers on a lattice: a coordinate is drawn afresh from the target, given all the others."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mcbound.formula.separable import separate
from mcbound.job import Job
from mcbound.models.finite_chain import Edges
from mcbound.models.kinds.metropolis_kernel import support
from mcbound.models.lattice import MAX_ENTRIES, LatticeStates, require_room
from mcbound.models.transitions import Arcs, Transitions, by_construction
from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.logspace import log_error, log_sum_by, magnitude
from mcbound.results import Fact
from mcbound.spec.model import GibbsSpec

_LISTED = 1_500_000
"""A kernel with more entries than this, and many more than its operator needs, is not listed."""


@dataclass(frozen=True, eq=False)
class Update:
    """One coordinate's update. A fibre is a set of states that differ in that coordinate alone."""

    fibres: Ints
    log_chances: Floats
    """Each state's probability within its fibre."""

    @staticmethod
    def along(keys: Ints, log_weights: Floats) -> "Update":
        """The update whose fibres are the sets of states with the same key."""
        fibres = np.unique(keys, return_inverse=True)[1].astype(np.int32)
        return Update(fibres, log_weights - log_sum_by(fibres, log_weights, int(fibres.max()) + 1)[fibres])

    @cached_property
    def sizes(self) -> Ints:
        """The number of states in each fibre."""
        return np.bincount(self.fibres)

    def spread(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each row, by its place in `rows`, paired with every state of its fibre."""
        members = np.argsort(self.fibres, kind="stable")
        counts = self.sizes[self.fibres[rows]]
        source = np.repeat(np.arange(len(rows)), counts)
        offsets = np.cumsum(self.sizes)[self.fibres[rows]] - np.cumsum(counts)
        return source, members[offsets[source] + np.arange(len(source))]

    @cached_property
    def factors(self) -> tuple["csr_array[Any]", "csr_array[Any]"]:
        """P = into @ out: states to their fibres, and fibres to states."""
        place = (self.fibres, np.arange(len(self.fibres) + 1))
        return csr_array((np.ones(len(self.fibres)), *place)), csr_array((np.exp(self.log_chances), *place)).T.tocsr()


@dataclass(frozen=True, eq=False)
class Sweep:
    """The kernel as an operator: the product of the updates if the scan is systematic, and otherwise their mean."""

    updates: list[Update]
    systematic: bool
    error: float

    @property
    def cost(self) -> int:
        """Operations in one push or pull."""
        return 4 * len(self.updates) * len(self.updates[0].fibres)

    @property
    def holding(self) -> Floats:
        """P(x, x) at each state."""
        logs = np.array([update.log_chances for update in self.updates])
        return np.asarray(np.exp(logs.sum(axis=0)) if self.systematic else np.exp(logs).mean(axis=0))

    def _combine(self, vector: Floats, steps: Iterable[tuple[Any, Any]]) -> Floats:
        if not self.systematic:
            return np.asarray(sum(second @ (first @ vector) for first, second in steps) / len(self.updates))
        for first, second in steps:
            vector = second @ (first @ vector)
        return vector

    def push(self, law: Floats) -> Floats:
        """The law after one step."""
        return self._combine(law, ((u.factors[0].T, u.factors[1].T) for u in self.updates))

    def pull(self, function: Floats) -> Floats:
        """The function's expectation after one step."""
        return self._combine(function, (u.factors[::-1] for u in reversed(self.updates)))


def _update(lattice: LatticeStates, k: int, log_weights: Floats) -> Update:
    rest = lattice.keys - lattice.digits(k, lattice.points[:, k]).astype(lattice.keys.dtype) * lattice.strides[k]
    return Update.along(rest, log_weights)


def _random_arcs(updates: list[Update], size: int, error: float) -> Arcs:
    parts = []
    for update in updates:
        tails, heads = update.spread(np.arange(size))
        tails, heads = tails[tails != heads].astype(np.int32), heads[tails != heads].astype(np.int32)
        parts.append((tails, heads, update.log_chances[heads] - math.log(len(updates))))
    return Arcs.join(size, parts, error)


def _sweep_arcs(updates: list[Update], size: int, error: float) -> Arcs:
    """A sweep has one way from x to y, so its rate is a plain product."""
    tails: Ints = np.arange(size)
    heads, logs = tails, np.zeros(size)
    for update in updates:
        source, heads = update.spread(heads)
        tails, logs = tails[source], logs[source] + update.log_chances[heads]
    moved = tails != heads
    return Arcs(size, tails[moved], heads[moved], logs[moved], error)


def _connected(updates: list[Update]) -> bool:
    """Whether fibres link all the states: each state is joined to the first of each of its fibres."""
    size = len(updates[0].fibres)
    firsts = [np.unique(update.fibres, return_index=True)[1][update.fibres] for update in updates]
    links = np.column_stack(firsts).ravel()
    starts = np.arange(size + 1) * len(updates)
    graph: csr_array[Any] = csr_array((np.ones(len(links)), links, starts), shape=(size, size))
    return bool(connected_components(graph, directed=False)[0] == 1)


def _sweep_reversible(chain: GibbsSpec, lattice: LatticeStates, scan: Sweep, log_weights: Floats) -> Fact:
    target = chain.target
    if len(lattice) == math.prod(lattice.sizes) and separate(target.formula.expr, target.is_log) is not None:
        return by_construction("the target is a product, so a sweep draws from it")
    pi, probe = np.exp(log_weights - log_weights.max()), np.random.default_rng(0).random(len(lattice))
    forward, backward = pi * scan.pull(probe), scan.push(pi * probe)
    if np.any(np.abs(forward - backward) > 4 * scan.error * forward + 1e-290):
        return Fact("the chain is reversible", False, "a sweep differs from the sweep in reverse order")
    return Fact("the chain is reversible", None, "a sweep agrees with its reverse only to rounding")


def gibbs_transitions(lattice: LatticeStates, chain: GibbsSpec, job: Job) -> Transitions:
    """The transitions of a Gibbs sampler: as edges if they are few, and otherwise as an operator."""
    lattice, weights = support(lattice, chain.target)
    size, count = len(lattice), len(lattice.sizes)
    updates = [_update(lattice, k, weights.values) for k in range(count)]
    systematic = chain.scan == "systematic" and count > 1
    widest = max(int(update.sizes.max()) for update in updates)
    error = 2 * weights.error + log_error(4, 2 * magnitude(weights.values) + 40) + (widest + count) * EPS
    error *= count if systematic else 1
    scan = Sweep(updates, systematic, 2 * (error + count * LIBM))
    holding = np.maximum(scan.holding, 1e-300)
    reversible = by_construction("each update is a projection in L2(pi)")
    if systematic:
        reversible = _sweep_reversible(chain, lattice, scan, weights.values)
    entries = size**2 if systematic else sum(int(u.sizes @ (u.sizes - 1)) for u in updates)

    def listed() -> Edges:
        return (_sweep_arcs if systematic else _random_arcs)(updates, size, error).merged()

    exits = np.full(size, np.inf if lattice.is_truncated else 0.0)
    transitions = Transitions(lattice.states, None, holding, scan.error, exits, weights, reversible)
    if entries <= max(_LISTED, scan.cost) or not _connected(updates):
        require_room(entries, "transitions", MAX_ENTRIES, job)
        return replace(transitions, edges=listed())
    return replace(transitions, operator=scan, unlisted=(entries, listed))
