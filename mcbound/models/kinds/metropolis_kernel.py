"""Metropolis-Hastings on a lattice: x -> y is accepted with min(1, pi(y) q(y,x) / (pi(x) q(x,y)))."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import InputError
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ZERO, Expr, call
from mcbound.job import Job
from mcbound.models.finite_chain import Edges
from mcbound.models.kinds.moves_kernel import moves_transitions
from mcbound.models.lattice import MAX_ENTRIES, LatticeStates, require_room
from mcbound.models.transitions import FAINT_HOLDING, Transitions, by_construction, sorted_edges, summing_error
from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.logspace import magnitude
from mcbound.spec.model import Density, Move, MovesProposal, NeighbourProposal

REVERSIBLE = by_construction("the Metropolis-Hastings rule gives detailed balance")
_BLOCK = 4096


def support(lattice: LatticeStates, target: Density) -> tuple[LatticeStates, Logs]:
    """The states of positive target, and its logarithm there."""
    logs = lattice.evaluator.logs(target)
    positive = logs.values > -np.inf
    if not positive.any():
        raise InputError("the target is 0 at every state tried; correct it or the ranges", target.formula.location)
    return lattice.keep(positive), Logs(logs.values[positive], logs.error)


def _neighbours(lattice: LatticeStates, job: Job) -> Transitions:
    require_room(len(lattice) * sum(min(size - 1, 2) for size in lattice.sizes), "transitions", MAX_ENTRIES, job)
    share = 1 / (2 * len(lattice.sizes))
    # Each state's neighbours, in rising order, or -1.
    table, exits = np.full((2 * len(lattice.sizes), len(lattice)), -1, dtype=np.int32), np.zeros(len(lattice))
    for k, stride in enumerate(lattice.strides):
        digits = lattice.digits(k, lattice.points[:, k])
        for by, last in ((-1, 0), (1, lattice.sizes[k] - 1)):
            rows = np.flatnonzero(digits != last)
            heads = lattice.locate(lattice.keys[rows] + by * stride)
            table[k if by < 0 else -1 - k, rows] = heads
            if lattice.ranges[k] != (lattice.space.axes[k].low, lattice.space.axes[k].high):
                rim = np.flatnonzero(digits == last)
                exits[rim] += lattice.beyond(rim, {k: lattice.points[rim, k].astype(np.int64) + by})
    indptr, heads = _listed(table)
    edges = Edges(indptr, heads, np.full(len(heads), math.log(share)), LIBM * (1 - math.log(share)))
    holding = (2 * len(lattice.sizes) - np.diff(edges.indptr) - exits) * share
    return Transitions(lattice.states, edges, holding, 2 * EPS, exits * share * (1 + 2 * EPS))


def _listed(table: Ints) -> tuple[Ints, Ints]:
    """The entries of each column that are not -1, as compressed rows. Blocks keep the transposition in the cache."""
    indptr = np.append(0, np.cumsum(np.count_nonzero(table >= 0, axis=0)))
    heads = np.empty(indptr[-1], dtype=np.int32 if indptr[-1] < 2**31 - 1 else np.int64)
    for first in range(0, table.shape[1], _BLOCK):
        block = table[:, first : first + _BLOCK].T.ravel()
        heads[indptr[first] : indptr[min(first + _BLOCK, table.shape[1])]] = block.compress(block >= 0)
    return indptr.astype(heads.dtype), heads


def _reverses(edges: Edges) -> Ints:
    """The index of each edge's reverse, -1 where there is none."""
    if edges.reverse is not None:
        return edges.reverse
    keys = edges.tails.astype(np.int64) * edges.size + edges.heads
    wanted = edges.heads.astype(np.int64) * edges.size + edges.tails
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def _exact_rejections(
    lattice: LatticeStates, target: Density, moves: Sequence[Move], proposed: Transitions, job: Job
) -> Floats:
    """The chance of a rejection at each state, to relative accuracy, and 0 only where it is 0."""
    q, formula = proposed.edges, target.formula
    assert q is not None and proposed.exact_rates is not None
    reverses, given = _reverses(q), {move.rate.expr for move in moves}
    plain = len(given) == 1 and not any(e.variables for e in (formula.expr, *given))
    if plain and q.reverse is not None and np.array_equal(q.log_rates, q.log_rates[reverses]):
        return np.zeros(q.size)
    require_room(len(q.heads), "proposals to compare exactly", MAX_ENTRIES // 10, job)
    weights, rates = lattice.evaluator.exact(formula.expr), [*proposed.exact_rates(), ZERO]

    @cache
    def rejection(here: Expr, there: Expr, out: Expr, back: Expr) -> float:
        ratio = call("exp", there - here) if target.is_log else there / here
        excess = replace(formula, expr=cancel(out - back * ratio))
        return float(np.maximum(lattice.evaluator.at(np.zeros(1, int)).chances(excess)[0][0], 0.0))

    ends = zip(q.tails.tolist(), q.heads.tolist(), rates, reverses.tolist(), strict=False)
    rejected = [rejection(weights[x], weights[y], out, rates[k]) for x, y, out, k in ends]
    return np.asarray(np.bincount(q.tails, rejected, q.size))


def metropolis_transitions(
    lattice: LatticeStates,
    target: Density,
    proposal: NeighbourProposal | MovesProposal,
    continuous_time: bool,
    job: Job,
) -> Transitions:
    """The transitions of a Metropolis chain with a local proposal, on the states of positive target."""
    lattice, weights = support(lattice, target)
    symmetric = isinstance(proposal, NeighbourProposal)
    if isinstance(proposal, MovesProposal):
        proposed = moves_transitions(lattice, proposal.moves, continuous_time, job)
    else:
        proposed = _neighbours(lattice, job)
    q = proposed.edges
    assert q is not None
    back = q.log_rates if symmetric else np.append(q.log_rates, -np.inf)[_reverses(q)]
    logs = weights.values[q.heads]
    logs -= np.repeat(weights.values, np.diff(q.indptr))
    logs += back
    np.minimum(q.log_rates, logs, out=logs)
    error = q.error + 2 * weights.error + 2 * EPS * (magnitude(logs) + magnitude(q.log_rates))
    if (made := logs > -np.inf).all():
        edges = Edges(q.indptr, q.heads, logs, error)
    else:
        edges = sorted_edges(q.size, q.tails[made], q.heads[made], logs[made], error)
    rejected = np.zeros(q.size) if continuous_time else q.leaving - edges.leaving
    rejected[rejected <= summing_error(edges)] = 0.0
    hardly_holds = not continuous_time and (proposed.holding + proposed.exits + rejected).max() < FAINT_HOLDING
    if isinstance(proposal, MovesProposal) and hardly_holds:
        rejected = _exact_rejections(lattice, target, proposal.moves, proposed, job)
    accepted = edges.leaving + (0 if proposed.accepted is None else proposed.accepted)
    return replace(
        proposed.holding_at(rejected),
        edges=edges,
        holding_error=proposed.holding_error + 3 * summing_error(edges) + summing_error(q),
        weights=weights,
        reversible=REVERSIBLE,
        exact_rates=None,
        accepted=accepted if symmetric or not continuous_time else None,
    )
