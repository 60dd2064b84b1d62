"""Decide a finite chain's hypotheses in turn, and assemble the chain. Only here is a WholeChain made."""

import math
from collections.abc import Callable
from typing import TypeAlias

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError
from mcbound.formula.expr import nodes
from mcbound.hypotheses import stationary
from mcbound.hypotheses.claims import IRREDUCIBLE, VALID
from mcbound.hypotheses.irreducible import period
from mcbound.hypotheses.restrict import irreducible_transitions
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


def whole_chain(
    spec: Spec, transitions: WholeTransitions, search: Search, job: Job
) -> tuple[WholeChain, WholeTransitions]:
    """The chain with the facts that proofs rest on, and its transitions. `restrict` may pick one class of it."""
    kept = irreducible_transitions(spec, transitions, job)
    if len(kept.states) < len(transitions.states) and spec.restrict != "start" and spec.start and spec.start.weight:
        job.note("The start's weights are taken on that class alone.")
    stationary.verify_stationary(spec, kept)
    chain = assemble(spec, kept, search, job)
    facts = (
        Fact(VALID, True, "every formula was evaluated at every state, exactly where rounding left doubt"),
        Fact(IRREDUCIBLE, True, f"its {chain.size:,} states form one communicating class"),
    )
    return WholeChain(**vars(chain), facts=facts), kept


def assemble(spec: Spec, transitions: Transitions, search: Search, job: Job, known: Fact | None = None) -> FiniteChain:
    """The chain on irreducible transitions, perhaps a truncation's. `known` is what formulas show of reversibility."""
    edges, reversible, weights = transitions.edges, transitions.reversible, transitions.weights
    if edges is not None and edges.log_rates.max() > 650:
        raise LimitError("a rate passes 1e280; measure time in a smaller unit", spec.location)
    if reversible is None or weights is None:
        rounding = spec.chain.rounding if isinstance(spec.chain, model.MatrixSpec) else 0.0
        reversible, weights = detailed_balance(transitions, rounding, known, job, _most_exact(spec, transitions))
        weights = weights or stationary.exact_law(spec, transitions, job)
    if weights is None:
        assert edges is not None
        weights = Logs(*stationary.verify(edges, search(edges, job, _advice_on_law(spec, transitions))))
    holds = spec.lazy or spec.continuous_time or transitions.exits.any() or transitions.may_hold
    return finite_chain(spec, transitions, weights, reversible, 1 if holds else period(transitions))


def _most_exact(spec: Spec, transitions: Transitions) -> float:
    """The most edges to compare exactly. On a truncation that proves nothing, and irrational rates make it slow."""
    rates = [move.rate.expr for move in getattr(spec.chain, "moves", ())]
    irrational = any(x.op in ("exp", "log", "sin", "cos", "tanh") and x.variables for e in rates for x in nodes(e))
    return 5000 if irrational and transitions.exits.any() else math.inf


def _advice_on_law(spec: Spec, transitions: Transitions) -> str:
    takes_one = isinstance(spec.chain, model.MovesSpec) and not (transitions.exits.any() or transitions.is_rescaled)
    return "give the law as `stationary`, " * (takes_one and not getattr(spec.chain, "stationary", None))
