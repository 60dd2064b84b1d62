"""Any chain's generator L acting on f sqrt(pi). In that basis its adjoint in L2(pi) is its transpose."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.job import Job
from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import Floats
from mcbound.numerics.budget import step_seconds
from mcbound.numerics.lanczos import Apply
from mcbound.numerics.sparse import Sparse
from mcbound.results import Fact

_TOO_WIDE = "The chain mixes too slowly to resolve: its kernel is too wide in range to list."

VISIBLE = -600 * math.log(10)


@dataclass(frozen=True, eq=False)
class Generator:
    """L / unit, where the unit is at least the largest total rate."""

    forward: Apply
    adjoint: Apply
    root: Floats
    unit: float
    operations: float
    matrix: "Sparse | None" = None

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.root)

    @property
    def step_seconds(self) -> float:
        """About how long one step of a Krylov method takes."""
        return step_seconds(self.size, self.operations)

    def exponential(self, vector: Floats, time: float, adjoint: bool = False) -> Floats:
        """e^(time L / unit) vector, as a Poisson mixture of powers of I + L / unit."""
        apply, total = self.adjoint if adjoint else self.forward, math.exp(-time) * vector
        for k in range(1, poisson_terms(time)):
            vector = vector + apply(vector)
            total += math.exp(k * math.log(time) - time - math.lgamma(k + 1)) * vector
        return total

    def dense(self) -> Floats:
        """L / unit as a dense matrix."""
        if self.matrix is not None:
            return np.asarray(self.matrix.toarray())
        return np.column_stack([self.forward(column) for column in np.eye(self.size)])


def poisson_terms(time: float) -> int:
    """How many terms of a Poisson mixture with this mean leave only rounding out."""
    return int(time + 9 * math.sqrt(time) + 12)


def generator_of(chain: FiniteChain) -> Generator:
    """The chain's generator. An operator is applied through floats, so it loses the states where pi < 1e-600."""
    root = np.exp(chain.log_pi / 2)
    root /= np.linalg.norm(root)
    if (edges := chain.edges) is not None:
        unit = max(float(edges.leaving.max()), 1e-300)
        tilt = (chain.log_pi[edges.tails] - chain.log_pi[edges.heads]) / 2
        beside = edges.matrix(np.exp(edges.log_rates + tilt - math.log(unit)))
        matrix = csr_array(beside - diags_array(edges.leaving / unit))
        return Generator(matrix.__matmul__, matrix.T.__matmul__, root, unit, matrix.nnz, matrix)
    operator = chain.operator
    assert operator is not None
    seen = chain.log_pi > VISIBLE
    over_root = seen / np.maximum(root, 1e-305)
    return Generator(
        lambda vector: root * seen * operator.pull(vector * over_root) - vector,
        lambda vector: over_root * operator.push(vector * root * seen) - vector,
        *(root, 1.0, 3 * operator.cost),
    )


def with_kernel(chain: FiniteChain, kernel: Floats, continuous_time: bool) -> FiniteChain:
    """A chain with the same pi and this dense kernel. For true values only: it tracks no errors."""
    moves = csr_array(np.maximum(kernel - np.diag(kernel.diagonal()), 0.0))
    edges = Edges(moves.indptr, moves.indices, np.log(moves.data), 0.0)
    holding = None if continuous_time else kernel.diagonal().copy()
    reversible = Fact("the chain is reversible", None, "not needed")
    return FiniteChain(chain.states, edges, chain.log_pi, chain.pi_error, holding, math.inf, reversible, chain.period)


def listed(chain: FiniteChain, job: Job) -> FiniteChain | None:
    """The chain with its edges written out, for the methods that avoid subtraction."""
    if chain.operator is None:
        return chain
    size = chain.size
    if chain.log_pi.min() < -600:
        job.note(_TOO_WIDE)
        return None
    seconds = size * step_seconds(size, 3 * chain.operator.cost) + 2e-9 * size**3 / 3
    if not job.affords("the spectrum of a kernel that mixes very slowly", seconds, 1.5e-7 * size**2):
        return None
    kernel = np.column_stack([chain.operator.pull(column) for column in np.eye(size)])
    if not np.all(np.count_nonzero(kernel, axis=1) > (kernel.diagonal() != 0)):  # Some state's moves all underflow.
        job.note(_TOO_WIDE)
        return None
    return with_kernel(chain, kernel, chain.continuous_time)


def affords_extra(job: Job, what: str, seconds: float, share: float = 1 / 30) -> bool:
    """Whether a figure of lesser interest fits its share of the budget. If not, a note says how to ask."""
    needed = job.effort_for(seconds / share)
    if needed > job.effort:
        remedy = f"; --effort {math.ceil(needed)} asks for more" if needed < 1000 else ""
        job.note(f"Left out {what}, to save time on a chain this large{remedy}.")
    return needed <= job.effort
