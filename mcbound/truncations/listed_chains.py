"""Finite chains made from a projection and a guess at its stationary masses, for the estimates and for stepping."""

from dataclasses import replace

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.hypotheses import stationary
from mcbound.hypotheses.countable.reversible_box import Truncation
from mcbound.hypotheses.irreducible import classes
from mcbound.hypotheses.reversible import detailed_balance
from mcbound.hypotheses.stationary_search import stationary_witness
from mcbound.job import Job
from mcbound.models.assembly import finite_chain
from mcbound.models.countable.projection import Projection, project
from mcbound.models.finite_chain import FiniteChain, States
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.logspace import log_sum
from mcbound.results import Fact
from mcbound.spec.model import Spec
from mcbound.truncations.growth import Grown
from mcbound.truncations.regeneration import Regeneration

_UNKNOWN = Fact("the chain is reversible", None, "a truncation cannot show that")


def _logs(mass: Floats) -> Floats:
    return np.log(np.maximum(mass, 1e-300))


def held_chain(spec: Spec, projection: Projection, mass: Floats, z: Ints, reversible: Fact, period: int) -> FiniteChain:
    """Return the chain that holds instead of leaving the list. States that z does not lead to have no mass."""
    reached = projection.reached_from(int(projection.rows(z)[0]))[:-1]
    return finite_chain(
        spec, projection.transitions, Logs(np.where(reached, _logs(mass), -np.inf), 0.0), reversible, period
    )


def returning_chain(spec: Spec, projection: Projection, mass: Floats, z: Ints, reversible: Fact) -> FiniteChain:
    """Return the irreducible chain that goes back to z instead of leaving the list. `mass` is stationary for it."""
    kept = projection.reached_from(row := int(projection.rows(z)[0]))
    edges, logs = projection.redirected(row, kept), _logs(mass[kept[:-1]])
    states = States(projection.lattice.states.names, projection.points[kept[:-1]])
    holding = None if spec.continuous_time else np.maximum(1 - edges.leaving, 0.0)
    return FiniteChain(states, edges, logs - log_sum(logs), np.inf, holding, 1e-15, reversible)


def narrowed(cycles: Regeneration, grown: Grown, kept: Ints, share: float = 0.0) -> tuple[Projection, Floats]:
    """Return a list that loses several times as much, or lacks this share of the states, with its masses."""
    error, kept = grown.traffic.error, np.vstack([kept, cycles.z])
    # The faintest states may be all that joins the modes of a stiff chain, or be listed for the sake of a rare event.
    points = grown.pruned(
        min(1e3 * error, max(30 * error, 1e-4)), kept, 0.0 if cycles.is_stiff or error < 1e-13 else share
    )
    cycles, projection = replace(cycles, start=None), project(grown.projection.generator, points, cycles.job)
    cycles(projection)
    mass, z = cycles.masses[projection], int(projection.rows(cycles.z)[0])
    if cycles.is_stiff and (reached := projection.reached_from(z)).sum() > 1:
        edges = projection.redirected(z, reached)
        mass[reached[:-1]] = np.exp(stationary.verify(edges, stationary_witness(edges, cycles.job))[0])
    return projection, mass


def recurrent_class(spec: Spec, projection: Projection, mass: Floats, z: Ints) -> Truncation:
    """Return the listed states that communicate with z. Its chain is not reversible if the whole is seen not to be."""
    labels = classes(projection.transitions).labels
    keep = labels == labels[projection.rows(z)[0]]
    transitions = projection.transitions.restricted(keep)
    seen = detailed_balance(transitions, 0.0, None, Job(), 0)[0] if keep.sum() > 1 else _UNKNOWN
    chain = finite_chain(spec, transitions, Logs(_logs(mass[keep]), 0.0), seen, 1)
    return Truncation(projection.lattice.ranges, transitions, chain, False)
