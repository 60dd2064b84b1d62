"""What a finite chain and a truncation both add to a report: the acceptance rate, and the arrays for plots."""

import numpy as np

from mcbound.models.finite_chain import FiniteChain
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import Floats
from mcbound.results import Detail


def acceptance(transitions: Transitions, chain: FiniteChain) -> float | None:
    """The chance that a Metropolis chain in equilibrium accepts its proposal."""
    return None if transitions.accepted is None else min(1.0, float(chain.pi @ transitions.accepted))


def detail(chain: FiniteChain, slow: Floats | None, congestion: Floats | None) -> Detail:
    """The arrays over the chain's states and edges that plots and vector files need."""
    states = chain.states
    edges = None if congestion is None or chain.edges is None else (chain.edges.tails, chain.edges.heads)
    return Detail(states.names, np.asarray(states.points, float), states.labels, chain.log_pi, slow, edges, congestion)
