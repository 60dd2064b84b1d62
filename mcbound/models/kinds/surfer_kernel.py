"""The random surfer: P(x, y) = (1 - p) W(x, y) + t(x)/n, for a walk W on n states.

t(x) is p, or 1 at a dangling state, whose row of W is 0. A small chain is listed, and a large one keeps W sparse.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.formula.exact import log_interval
from mcbound.formula.expr import UNDEFINED, Expr, const
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, States
from mcbound.models.kinds.matrix_kernel import matrix_transitions
from mcbound.models.pagerank import pagerank
from mcbound.models.transitions import Transitions, sorted_edges
from mcbound.numerics.arrays import EPS, LIBM, Floats, Ints
from mcbound.numerics.logspace import log_add, magnitude
from mcbound.numerics.sparse import Sparse
from mcbound.results import Fact
from mcbound.spec.model import MatrixSpec, Teleport

_LISTED = 1000
"""More states than this get an operator, since their edges number n^2."""
_COMPARED = 10_000
"""The links on which a large chain is tested for detailed balance."""


@dataclass(frozen=True, eq=False)
class Surfer:
    """The operator. `links` is (1 - p) W and `jumps` is t, each entry within the relative error `misread`."""

    links: Sparse
    jumps: Floats
    misread: float

    @cached_property
    def arrivals(self) -> Sparse:
        """The transpose of `links`."""
        return csr_array(self.links.T)

    @property
    def cost(self) -> int:
        """Operations in one push or pull."""
        return 2 * self.links.nnz + 4 * len(self.jumps)

    @property
    def error(self) -> float:
        """A bound on the L1 error of pushing one law. No sum has more than n terms."""
        return self.misread + (len(self.jumps) + 4) * EPS

    def push(self, law: Floats) -> Floats:
        """The law after one step."""
        return np.asarray(self.arrivals @ law + self.jumps @ law / len(self.jumps))

    def pull(self, function: Floats) -> Floats:
        """The function's expectation after one step."""
        return np.asarray(self.links @ function + np.multiply.outer(self.jumps, function.mean(axis=0)))

    def row(self, state: int) -> tuple[Ints, Floats]:
        """The other states that links lead to, and then -1 for any other state at random, each with its chance."""
        span = slice(*self.links.indptr[state : state + 2])
        heads, chances = self.links.indices[span], self.links.data[span]
        elsewhere = self.jumps[state] * (1 - 1 / len(self.jumps))
        return np.append(heads[heads != state], -1), np.append(chances[heads != state], elsewhere)


def surfer_transitions(matrix: MatrixSpec, teleport: Teleport, job: Job) -> Transitions:
    """The transitions of the surfer who follows a matrix's links."""
    walk, p = matrix_transitions(matrix), teleport.chance
    assert walk.edges is not None
    size, jumps = walk.edges.size, np.where(teleport.dangling, 1.0, float(p))
    loops = np.where(teleport.dangling, 0.0, float(1 - p) * walk.holding)
    misread = math.expm1(min(walk.edges.error, 1.0)) + LIBM + 4 * EPS
    holding, holding_error = loops + jumps / size, walk.holding_error + 4 * EPS
    listed = partial(_edges, walk.edges, teleport)
    if size <= _LISTED:
        exact = partial(_exact_rates, matrix, teleport)
        return Transitions(walk.states, listed(), holding, holding_error, walk.exits, exact_rates=exact)
    surfer = Surfer(csr_array(float(1 - p) * walk.edges.rates + diags_array(loops)), jumps, misread)
    weights = pagerank(surfer.arrivals, misread, job)
    reversible = _reversible(surfer, walk.states, weights.values, weights.error)
    return Transitions(
        *(walk.states, None, holding, holding_error, walk.exits, weights, reversible),
        operator=surfer,
        unlisted=(size**2, listed),
    )


def _edges(walk: Edges, teleport: Teleport) -> Edges:
    size, p = walk.size, teleport.chance
    follow, jump, stranded = map(log_interval, (1 - p, p / size, Fraction(1, size)))
    logs = np.repeat(np.where(teleport.dangling, stranded.mid, jump.mid)[:, None], size, axis=1)
    logs[walk.tails, walk.heads] = log_add(logs[walk.tails, walk.heads], walk.log_rates + follow.mid)
    widths = sum(float(x.hi - x.lo) for x in (follow, jump, stranded))
    rounding = 2 * EPS * (magnitude(walk.log_rates) + magnitude(logs) - float(follow.lo)) + 4 * LIBM
    tails, heads = np.nonzero(~np.eye(size, dtype=bool))
    return sorted_edges(size, tails, heads, logs[tails, heads], walk.error + widths + rounding)


def _exact_rates(matrix: MatrixSpec, teleport: Teleport) -> list[Expr]:
    weights, p, size = matrix.weights, teleport.chance, len(teleport.dangling)
    read, found = matrix.exact or (lambda k: Fraction(weights.data[k])), []
    for x in range(size):
        links = {int(weights.indices[k]): read(k) for k in range(*weights.indptr[x : x + 2])}
        known = {y: weight for y, weight in links.items() if weight is not None}
        jump, total = (1 if teleport.dangling[x] else p) / Fraction(size), sum(known.values())
        row = [const(jump) if known == links else UNDEFINED] * size
        for y, weight in known.items() if known == links else ():
            row[y] = const(jump + (1 - p) * weight / total)
        found += row[:x] + row[x + 1 :]
    return found


def _reversible(surfer: Surfer, states: States, logs: Floats, error: float) -> Fact:
    """Floats may refute detailed balance on some link. Nothing here affirms it."""
    claim, links = "the chain is reversible", surfer.links.tocoo()
    tails, heads = (ends[:: links.nnz // _COMPARED + 1] for ends in (links.row, links.col))
    if len(tails):
        there, back = (
            logs[x] + np.log(surfer.links[x, y] + surfer.jumps[x] / len(logs))
            for x, y in ((tails, heads), (heads, tails))
        )
        worst = int(np.abs(there - back).argmax())
        if abs(there[worst] - back[worst]) > 4 * (error + surfer.misread) + 1e-10:
            ends = f"{states.show(tails[worst])} and {states.show(heads[worst])}"
            return Fact(claim, False, f"the flow between {ends} is greater one way than the other")
    return Fact(claim, None, "it has too many transitions to compare exactly")
