"""The one question that a path system answers, and what all systems share.

Given edge lengths w and a base, what is each edge's load: the sum of pi(x) pi(y) (base + |path|_w) over the
ordered pairs whose path crosses it? The answer is linear in the base, so it comes as two coefficients.
Edges are directed, random paths count by their expectation, and every array of edges is in the chain's order.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from mcbound.errors import InputError
from mcbound.models.finite_chain import Edges, FiniteChain
from mcbound.numerics.arrays import Floats, Ints
from mcbound.numerics.logspace import log_error, magnitude
from mcbound.results import State

MISSING = -1


class Loads(NamedTuple):
    """An edge's load is base * e^plain + e^weighted. Both logs are -inf where no path crosses it."""

    plain: Floats
    weighted: Floats
    error: float
    """A bound on the rounding in each finite log, with log pi and the log lengths taken as exact."""


class PathSystem(ABC):
    """One path for every ordered pair of states. Constructing one that does not suit raises InputError."""

    name: str

    def __init__(self, chain: FiniteChain, edges: Edges) -> None:
        self.chain, self.states = chain, chain.states
        self.log_pi = chain.log_pi
        self.edges = edges

    @abstractmethod
    def loads(self, log_lengths: Floats) -> Loads:
        """The loads for these lengths, whose logs are finite."""

    @property
    @abstractmethod
    def seconds(self) -> float:
        """About how long `loads` takes, from a count of operations."""

    def rounding(self, steps: float, log_lengths: Floats, log_count: float = 0.0) -> float:
        """The error after so many steps on sums of pi(x) pi(y) w(e), scaled by at most e^log_count."""
        # No such sum has more than e^100 terms.
        return log_error(steps, 2 * magnitude(self.log_pi) + magnitude(log_lengths) + log_count + 100)

    def find(self, tails: Ints, heads: Ints) -> Ints:
        """The index of each edge, or MISSING."""
        if not len(tails):
            return tails
        numbered = self.edges.matrix(np.arange(1, len(self.edges.heads) + 1, dtype=self.edges.indptr.dtype))
        return np.asarray(numbered[tails, heads] - 1)

    def require(self, tails: Ints, heads: Ints) -> Ints:
        """The index of each edge. All must exist."""
        found = self.find(tails, heads)
        if found.min(initial=0) == MISSING:
            first = found.argmin()
            raise self.refusal(self.states.show(int(tails[first])), self.states.show(int(heads[first])))
        return found

    def refusal(self, tail: State, head: State) -> InputError:
        """The error for a path that needs an edge which the chain lacks."""
        return InputError(
            f"{self.name} paths cross the edge from {tail} to {head}, which has probability 0; "
            "use `paths: geodesic`, which suits every chain"
        )
