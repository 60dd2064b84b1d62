"""The small chain that holds a Gibbs sampler's spectrum.

A fibre is a set of states that differ in one given coordinate alone. An update averages over fibres, so a
random scan is B B', where B takes fibres to states. Its nonzero spectrum is that of B' B: the chain that
draws a state from the fibre, picks a coordinate, and moves to that coordinate's fibre through the state.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.models.reversal import Network
from mcbound.numerics.arrays import EPS, LIBM, Ints
from mcbound.numerics.logspace import log_sum_by, magnitude


@dataclass(frozen=True, eq=False)
class Fibres:
    """The chain of fibres, and where each state lies among them."""

    network: Network
    through: Ints
    """For each coordinate, the fibre through each state."""


def _labels(others: Ints) -> Ints:
    """Number the distinct rows."""
    order = np.lexsort(others.T)
    labels = np.empty(len(others), dtype=np.int32)
    labels[order] = np.cumsum(np.append(False, np.diff(others[order], axis=0).any(axis=1)))
    return labels


def fibres_of(chain: FiniteChain) -> Fibres | None:
    """The chain of fibres of a Gibbs sampler too large to list, if that is the smaller problem; otherwise None."""
    size, count = chain.states.points.shape
    if chain.scan is None or chain.operator is None or not 2 <= count <= 4:
        return None
    points = chain.states.points.astype(np.int64)
    through = np.array([_labels(np.delete(points, k, axis=1)) for k in range(count)])
    sizes = through.max(axis=1) + 1
    if sizes.sum() > size:
        return None
    through += (np.cumsum(sizes) - sizes)[:, None].astype(np.int32)
    log_masses = log_sum_by(through.ravel(), np.tile(chain.log_pi, count), int(sizes.sum()))
    # Two fibres share at most one state, so each edge is listed once.
    first, second = np.nonzero(~np.eye(count, dtype=bool))
    tails, heads = through[first].ravel(), through[second].ravel()
    rates = csr_array((np.tile(chain.log_pi, len(first)) - log_masses[tails] - np.log(count), (tails, heads)))
    rates.sort_indices()
    summing = EPS * (int(np.bincount(through.ravel()).max()) + 6 * magnitude(chain.log_pi) + 40) + 3 * LIBM
    edges = Edges(rates.indptr, rates.indices, rates.data, 2 * chain.pi_error + summing)
    return Fibres(Network(edges, log_masses - np.log(count)), through)
