"""A chain's additive and multiplicative reversibilisations, (L + L*)/2 and P P*, which hold its gap and its norm."""

import math
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.inertia import SymmetricMatrix
from mcbound.numerics.logspace import log_add, magnitude
from mcbound.numerics.sparse import Sparse

LOST = 1e-290
"""Smaller entries of P P* are left out, since underflow may have touched them."""


@dataclass(frozen=True, eq=False)
class Network:
    """An exactly reversible chain, whose log rates are within `edges.error` of those listed.

    It stands for another, whose conductances and masses differ from its own by bounded factors.
    """

    edges: Edges
    log_pi: Floats
    distortion: float = 0.0
    """A bound on |log| of the ratio of the two chains' gaps, and of their rates."""

    @cached_property
    def root(self) -> Floats:
        """sqrt(pi), the null vector of `matrix`."""
        root = np.exp(self.log_pi / 2)
        return np.asarray(root / np.linalg.norm(root))

    @cached_property
    def log_unit(self) -> float:
        """The log of the largest rate. `matrix` is in that unit, so that it stays within the floats."""
        return float(self.edges.log_rates.max())

    @cached_property
    def leaving(self) -> Floats:
        """The total rate out of each state, over e^log_unit."""
        logs = self.edges.log_rates - self.log_unit
        return np.add.reduceat(np.exp(logs, out=logs), self.edges.indptr[:-1])

    @cached_property
    def matrix(self) -> Sparse:
        """H / e^log_unit, where H = -L in the basis that makes it symmetric."""
        logs = self.edges.log_rates
        beside = logs[self.edges.reverse]
        beside += logs
        beside /= 2
        beside -= self.log_unit
        return csr_array(diags_array(self.leaving, format="csr") - self.edges.matrix(np.exp(beside, out=beside)))

    def radius(self, log_error: float = 0.0) -> float:
        """A bound on the 2-norm of the error in `matrix`, if the log rates are off by this much more.

        The off-diagonal part is similar to the matrix of rates, so its norm is at most the largest row sum.
        """
        rounding = 2 * EPS * magnitude(self.edges.log_rates) + LIBM
        total = self.edges.error + log_error + rounding
        if not total < 1:
            return math.inf
        summing = EPS * float(np.max(np.diff(self.edges.indptr) * self.leaving))
        return 1.01 * (2 * math.expm1(total) * float(self.leaving.max()) + math.exp(total) * summing) + 1e-290

    @cached_property
    def symmetric(self) -> SymmetricMatrix:
        """`matrix` with its error, ready for proofs by inertia."""
        return SymmetricMatrix(self.matrix, self.radius())


def _both_ways(edges: Edges, log_pi: Floats, log_weight: float, distortion: float) -> Network:
    """The rates weight * (r + r*), where r* is the reversal under the masses e^log_pi, taken as exact."""
    if edges.reverse is not None:
        union, forward, backward = edges, edges.log_rates, edges.log_rates[edges.reverse]
    else:
        # One integer holds the places of an edge and of its reverse, counted from 1.
        places = edges.matrix(np.arange(1, len(edges.heads) + 1))
        both = csr_array(places + places.T * 2**32)
        del places
        both.sort_indices()
        logs = np.append(-np.inf, edges.log_rates)
        forward, backward = logs[both.data % 2**32], logs[both.data // 2**32]
        union = Edges(both.indptr, both.indices, forward, 0.0)
        del both, logs
    tilt = log_pi[union.heads] - log_pi[union.tails]
    rounding = 4 * EPS * (magnitude(edges.log_rates) + magnitude(tilt) + 2) + 2 * LIBM
    log_rates = log_add(forward, backward + tilt) + log_weight
    return Network(Edges(union.indptr, union.heads, log_rates, rounding), log_pi, distortion)


_ADDITIVE: WeakKeyDictionary[FiniteChain, Network] = WeakKeyDictionary()
"""Each is built once, so that an estimate and a proof share its order of elimination and its factors."""


def additive(chain: FiniteChain) -> Network:
    """(L + L*)/2, which has the chain's Dirichlet form."""
    assert chain.edges is not None
    if chain.reversible.holds:
        return Network(chain.edges, chain.log_pi)
    if chain not in _ADDITIVE:
        _ADDITIVE[chain] = _both_ways(chain.edges, chain.log_pi, -math.log(2), chain.edges.error + 2 * chain.pi_error)
    return _ADDITIVE[chain]


def product_is_irreducible(chain: FiniteChain, holding: Floats) -> bool:
    """Whether P P* is irreducible. If not, some function keeps its whole norm through a step: beta is 1."""
    assert chain.edges is not None
    size = chain.size
    step = csr_array(chain.edges.matrix(np.ones(len(chain.edges.heads))) + diags_array(1.0 * (holding > 0)))
    step.eliminate_zeros()
    indptr = np.append(step.indptr, np.full(size, step.nnz))
    before_and_after = csr_array((step.data, step.indices + size, indptr), shape=(2 * size, 2 * size))
    return bool(connected_components(before_and_after, directed=False)[0] == 1)


def _product_operations(edges: Edges) -> tuple[float, bool]:
    """The multiply-adds of a sparse product P P*, and whether a dense one is quicker."""
    operations = float(np.square(np.bincount(edges.heads) + 1.0).sum())
    return operations, operations > edges.size**3 / 50


def product_cost(chain: FiniteChain) -> tuple[float, float]:
    """The seconds and gigabytes that `multiplicative` takes."""
    assert chain.edges is not None
    operations, dense = _product_operations(chain.edges)
    entries = min(operations, chain.size**2)
    return (5e-11 * chain.size**3 if dense else 3e-9 * operations) + 2e-7 * entries, 1.5e-7 * entries


def multiplicative(chain: FiniteChain, holding: Floats) -> Network | None:
    """P P* with these holding probabilities, taken as exact. None if it falls apart once tiny rates are left out."""
    edges, size = chain.edges, chain.size
    assert edges is not None
    dense = _product_operations(edges)[1]
    tilt = chain.log_pi[edges.tails] - chain.log_pi[edges.heads]
    stay = diags_array(holding)
    step = edges.rates + stay
    back = (edges.matrix(np.exp(edges.log_rates + tilt)) + stay).T
    product = csr_array(step.toarray() @ back.toarray() if dense else step @ back).tocoo()
    # Of an edge's two rates, the one toward the heavier state is the larger, and the last to underflow.
    rank = np.argsort(np.argsort(chain.log_pi))
    kept = (rank[product.row] < rank[product.col]) & (product.data > LOST)
    half = csr_array((product.data[kept], (product.row[kept], product.col[kept])), shape=(size, size))
    if connected_components(half, directed=False)[0] > 1:
        return None
    terms = int(np.diff(edges.indptr).max()) + 1
    rounding = EPS * (terms + 2 * magnitude(edges.log_rates) + 2 * magnitude(tilt)) + 3 * LIBM
    logs = np.log(half.data)
    distortion = 2 * edges.error + 4 * chain.pi_error + rounding + LIBM * magnitude(logs)
    return _both_ways(Edges(half.indptr, half.indices, logs, 0.0), chain.log_pi, 0.0, distortion)
