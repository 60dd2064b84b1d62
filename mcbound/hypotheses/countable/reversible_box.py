"""A reversible walk on the finite box that a witness names, with the moves out of the box suppressed.

Suppressing moves keeps detailed balance, so the law on the box is the whole chain's, conditioned on the box.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from mcbound.hypotheses.countable.facts import Facts
from mcbound.hypotheses.irreducible import classes, period
from mcbound.hypotheses.reversible import detailed_balance
from mcbound.job import Job
from mcbound.models.assembly import finite_chain
from mcbound.models.countable.countable_chain import CountableChain
from mcbound.models.countable.region import holds_ranges
from mcbound.models.finite_chain import FiniteChain
from mcbound.models.kinds.metropolis_kernel import metropolis_transitions
from mcbound.models.kinds.moves_kernel import moves_transitions
from mcbound.models.lattice import Ranges, list_states
from mcbound.models.transitions import Transitions
from mcbound.spec.model import MetropolisSpec, MovesProposal, NeighbourProposal, Spec

_LARGEST_LOG_RATE = 650
"""Past this, a sum of rates could overflow."""


@dataclass(frozen=True, eq=False)
class Truncation:
    """The finite chain on a box, and its transitions with the rates out of the box."""

    ranges: Ranges
    transitions: Transitions
    chain: FiniteChain
    complete: bool
    """False if states that the cut left stranded were dropped."""


_BUILT: WeakKeyDictionary[CountableChain, dict[object, Truncation | None]] = WeakKeyDictionary()
"""Estimates, searches and checks ask for the same boxes."""


def reversible_box(chain: CountableChain, facts: Facts, ranges: Ranges, job: Job) -> Truncation | None:
    """The truncation to a box, if the chain is a reversible walk and all the box's states communicate within it."""
    if not (chain.walk and facts.reversible.holds and holds_ranges(chain.space, ranges)):
        return None
    built, key = _BUILT.setdefault(chain, {}), tuple(map(tuple, ranges))
    if key not in built:
        built[key] = _assembled(chain.spec, facts, ranges, _transitions(chain, ranges, job), job)
    return built[key]


def _transitions(chain: CountableChain, ranges: Ranges, job: Job) -> Transitions:
    kind, states, are_rates = chain.spec.chain, list_states(chain.space, ranges, job), chain.spec.continuous_time
    if isinstance(kind, MetropolisSpec) and isinstance(kind.proposal, NeighbourProposal | MovesProposal):
        return metropolis_transitions(states, kind.target, kind.proposal, are_rates, job)
    return replace(moves_transitions(states, chain.moves, are_rates, job), accepted=None)


def _assembled(spec: Spec, facts: Facts, ranges: Ranges, transitions: Transitions, job: Job) -> Truncation | None:
    edges, reversible, weights = transitions.edges, transitions.reversible, transitions.weights
    if edges is None or edges.size < 2 or len(classes(transitions)) > 1 or edges.log_rates.max() > _LARGEST_LOG_RATE:
        return None
    if reversible is None or weights is None:
        reversible, weights = detailed_balance(transitions, 0.0, facts.reversible, job)
    if weights is None:
        return None
    holds = spec.lazy or spec.continuous_time or transitions.exits.any() or transitions.may_hold
    finite = finite_chain(spec, transitions, weights, reversible, 1 if holds else period(transitions))
    return Truncation(ranges, transitions, finite, True)
