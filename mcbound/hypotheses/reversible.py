"""Whether a finite chain is reversible. Floats may refute detailed balance; only exact arithmetic affirms it."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ONE, UNDEFINED, Expr
from mcbound.hypotheses.claims import REVERSIBLE
from mcbound.hypotheses.irreducible import spanning_tree, sum_from_root
from mcbound.job import Job
from mcbound.models.finite_chain import Edges
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.logspace import magnitude, running_sums
from mcbound.results import Fact

_SECONDS_AN_EDGE = 3e-5
_MAX_SYMBOLIC = 20_000
"""Distinct irrational identities that exact checking will try."""


def potential(steps: Floats, error: float, tree: tuple[Edges, Ints] | None = None) -> Logs:
    """Sums of steps from state 0, along a line or a tree. steps[x] leads into x, and has this error."""
    return Logs(*running_sums(steps, error, np.cumsum if tree is None else partial(sum_from_root, *tree)))


def detailed_balance(
    transitions: Transitions, rounding: float, proved: Fact | None, job: Job, most_edges: float = math.inf
) -> tuple[Fact, Logs | None]:
    """Whether irreducible transitions are reversible, and if so their stationary weights.

    `rounding` is the relative error of entries that were printed to a few digits, and `proved` is what the formulas
    have shown. More than `most_edges` are not tested in exact arithmetic.
    """
    edges, show = transitions.edges, transitions.states.show
    assert edges is not None
    if edges.line is not None:
        steps = np.concatenate([[0.0], edges.line[0] - edges.line[1]])
        return Fact(REVERSIBLE, True, "it is a birth-death chain"), potential(steps, 2 * edges.error)
    if edges.reverse is None:
        pattern = edges.matrix(np.ones(len(edges.heads), dtype=np.int8))
        tails, heads = ((pattern - pattern.T) > 0).nonzero()
        return Fact(REVERSIBLE, False, f"it moves from {show(tails[0])} to {show(heads[0])}, but never back"), None
    order, entering = spanning_tree(edges)
    odds = edges.log_rates - edges.log_rates[edges.reverse]
    weights = potential(odds[entering], 2 * edges.error, (edges, entering))
    if len(edges.heads) == 2 * (edges.size - 1):
        return Fact(REVERSIBLE, True, "its graph is a tree"), weights
    misses = np.abs(weights.values[edges.tails] + odds - weights.values[edges.heads])
    worst = int(misses.argmax())
    fact = proved if proved is not None and proved.holds else Fact(REVERSIBLE, None, "it is so only to rounding")
    if misses[worst] > 4 * (weights.error + edges.error + EPS * magnitude(odds)):
        ends = f"{show(edges.tails[worst])} and {show(edges.heads[worst])}"
        fact = Fact(REVERSIBLE, False, f"a cycle through {ends} is likelier one way round than the other")
    elif not fact.holds and len(odds) > most_edges:
        return fact, None
    elif (
        not fact.holds
        and transitions.exact_rates
        and job.affords("the exact test of reversibility", len(odds) * _SECONDS_AN_EDGE)
    ):
        fact = _kolmogorov(edges, transitions.exact_rates(), order, entering) if edges.error < 1 else fact
    if fact.holds:
        return fact, weights
    depth = int(sum_from_root(edges, entering, np.ones(edges.size, dtype=np.int64)).max())
    if misses[worst] <= max(min(2 * (2 * depth + 1) * rounding, 0.1), 1e-12 * depth):
        exactly = "not exactly so" if fact.fails else "was not shown to be exactly so"
        job.note(f"The chain is reversible up to rounding, but {exactly}: proofs take it as it is written.")
    return fact, None


def _kolmogorov(edges: Edges, rates: Sequence[Expr], order: Ints, entering: Ints) -> Fact:
    """Carry exact weights down a spanning tree, then test every other edge against them."""
    assert edges.reverse is not None
    undecided = Fact(REVERSIBLE, None, "it is so to rounding, but its irrational rates could not be compared")
    if UNDEFINED in set(rates):
        return undecided

    @cache
    def carry(weight: Expr, there: Expr, back: Expr) -> Expr:
        value = weight * there / back
        return value if value.op == "const" else cancel(value)

    tails, heads, reverse, into = (x.tolist() for x in (edges.tails, edges.heads, edges.reverse, entering))
    weights, symbolic = [ONE] * edges.size, set()
    for edge in [into[state] for state in order[1:].tolist()] + list(range(len(heads))):
        found = carry(weights[tails[edge]], rates[edge], rates[reverse[edge]])
        if found.op != "const":
            symbolic.add((weights[tails[edge]], rates[edge], rates[reverse[edge]]))
        if len(symbolic) > _MAX_SYMBOLIC:
            return undecided
        if heads[edge] and into[heads[edge]] == edge:
            weights[heads[edge]] = found
        elif found is not weights[heads[edge]] and (ratio := cancel(found / weights[heads[edge]])) is not ONE:
            return (
                undecided if ratio.rational is None else Fact(REVERSIBLE, False, "Kolmogorov's criterion fails exactly")
            )
    return Fact(REVERSIBLE, True, "detailed balance holds on every edge, in exact arithmetic")
