"""Decide a finite chain's hypotheses in turn, and assemble the chain. Only here is a WholeChain made."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError
from mcbound.formula.expr import nodes
from mcbound.hypotheses import stationary
from mcbound.hypotheses.claims import IRREDUCIBLE, REVERSIBLE, VALID
from mcbound.hypotheses.irreducible import classes, period
from mcbound.hypotheses.restrict import reducible
from mcbound.hypotheses.reversible import detailed_balance
from mcbound.job import Job
from mcbound.models.assembly import finite_chain
from mcbound.models.finite_chain import Edges, FiniteChain, WholeChain
from mcbound.models.transitions import Transitions, WholeTransitions
from mcbound.results import Fact
from mcbound.spec import model
from mcbound.spec.model import Spec

Search: TypeAlias = Callable[[Edges, Job, str], stationary.Witness]
"""Proposes a witness for pi where no formula gives it, or refuses with the given advice. It is not trusted."""


IS_VALID = Fact(VALID, True, "every formula was evaluated at every state, exactly where rounding left doubt")


def whole_chain(
    spec: Spec, transitions: WholeTransitions, search: Search, job: Job
) -> tuple[WholeChain, WholeTransitions]:
    """The one closed class of these transitions, as a chain with the facts that proofs rest on, and its transitions."""
    found = classes(transitions)
    if found.closed.sum() > 1:
        raise reducible(spec, transitions)
    closed, size = found.closed[found.labels], len(transitions.states)
    kept = transitions if closed.all() else transitions.restricted(closed).whole()
    if len(kept.states) > 1:
        stationary.verify_stationary(spec, kept)
        chain = assemble(spec, kept, search, job)
    else:
        chain = finite_chain(spec, kept, Logs(np.zeros(1), 0.0), Fact(REVERSIBLE, None, "it ends in one state"), 1)
    fact = Fact(IRREDUCIBLE, True, f"its {size:,} states form one communicating class")
    if not closed.all():
        reason = f"it holds {chain.size:,} of the {size:,} states; the others are transient, and pi is 0 on them"
        fact = Fact("the chain has one closed class", True, reason)
    return WholeChain(**vars(chain), facts=(IS_VALID, fact)), kept


def with_transients(spec: Spec, transitions: WholeTransitions, inner: WholeChain) -> WholeChain:
    """The chain on all its states, given the `whole_chain` of the same transitions. log pi is -inf off that class."""
    found, logs = classes(transitions), np.full(len(transitions.states), -np.inf)
    logs[found.closed[found.labels]] = inner.log_pi
    chain = finite_chain(spec, transitions, Logs(logs, 0.0), inner.reversible, inner.period)
    return WholeChain(**vars(replace(chain, log_pi=logs, pi_error=inner.pi_error)), facts=inner.facts)


def assemble(spec: Spec, transitions: Transitions, search: Search, job: Job, known: Fact | None = None) -> FiniteChain:
    """The chain on irreducible transitions, perhaps a truncation's. `known` is what formulas show of reversibility."""
    edges, reversible, weights = transitions.edges, transitions.reversible, transitions.weights
    check_rates(spec, transitions)
    if reversible is None or weights is None:
        rounding = spec.chain.rounding if isinstance(spec.chain, model.MatrixSpec) else 0.0
        reversible, weights = detailed_balance(transitions, rounding, known, job, _most_exact(spec, transitions))
        weights = weights or stationary.exact_law(spec, transitions, job)
    if weights is None:
        assert edges is not None
        weights = Logs(*stationary.verify(edges, search(edges, job, _advice_on_law(spec, transitions))))
    holds = spec.lazy or spec.continuous_time or transitions.exits.any() or transitions.may_hold
    return finite_chain(spec, transitions, weights, reversible, 1 if holds else period(transitions))


def check_rates(spec: Spec, transitions: Transitions) -> None:
    """Refuse rates that floats cannot add up."""
    if transitions.edges is not None and transitions.edges.log_rates.max(initial=0.0) > 650:
        raise LimitError("a rate passes 1e280; measure time in a smaller unit", spec.location)


def _most_exact(spec: Spec, transitions: Transitions) -> float:
    """The most edges to compare exactly. On a truncation that proves nothing, and irrational rates make it slow."""
    rates = [move.rate.expr for move in getattr(spec.chain, "moves", ())]
    irrational = any(x.op in ("exp", "log", "sin", "cos", "tanh") and x.variables for e in rates for x in nodes(e))
    return 5000 if irrational and transitions.exits.any() else math.inf


def _advice_on_law(spec: Spec, transitions: Transitions) -> str:
    takes_one = isinstance(spec.chain, model.MovesSpec) and not (transitions.exits.any() or transitions.is_rescaled)
    return "give the law as `stationary`, " * (takes_one and not getattr(spec.chain, "stationary", None))
