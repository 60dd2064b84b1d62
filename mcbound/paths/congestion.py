"""The congestion of a path system: the largest ratio of an edge's load to its flow Q(u, v) = pi(u) P(u, v)."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval, up
from mcbound.numerics.logspace import log_error, magnitude
from mcbound.paths.system import PathSystem

LengthFormula: TypeAlias = Callable[[Ints], Interval]
"""The spec's `lengths`. It encloses the log length of the edges whose smaller ends it is given."""


class Supremum(NamedTuple):
    """The log of a supremum over edges, a bound on the error of that log, and the edge that attains it."""

    log: float
    error: float
    edge: int


class Congestion:
    """The constants of a path system. One pass over the paths gives eta and K, and other lengths take another."""

    def __init__(self, system: PathSystem, formula: LengthFormula | None = None) -> None:
        chain, edges = system.chain, system.edges
        self.system, self.formula = system, formula
        self.log_flow = chain.log_pi[edges.tails] + edges.log_rates
        if chain.reversible.holds and edges.reverse is not None:
            # Both are within the error of one true value. Made equal, they halve some systems' work.
            np.minimum(self.log_flow, self.log_flow[edges.reverse], out=self.log_flow)
        self._flow_error = chain.pi_error + edges.error + EPS * magnitude(self.log_flow)
        self._input_error = 2 * chain.pi_error + self._flow_error
        zeros = np.zeros(len(self.log_flow))
        loads = system.loads(zeros)
        self.log_loads = loads.plain
        self.eta = self._supremum(loads.plain, np.zeros(()), loads.error)
        self.K = self._supremum(loads.weighted, zeros, loads.error)

    @cached_property
    def kappa(self) -> Supremum:
        """A(1/Q)."""
        return self.weighted(-self.log_flow, self._flow_error)

    @cached_property
    def _given(self) -> tuple[Ints, Interval]:
        """The smaller end of each edge that some path crosses, and the formula's log length there."""
        assert self.formula is not None
        ends = np.minimum(self.system.edges.tails, self.system.edges.heads)[self.log_loads > -np.inf]
        return ends, self.formula(ends).broadcast(ends.shape)

    @property
    def bad_lengths(self) -> Ints:
        """The states at which the formula was not shown to be positive and finite."""
        ends, logs = self._given
        return np.asarray(ends[~(np.isfinite(logs.lo) & np.isfinite(logs.hi))])

    @cached_property
    def lengths(self) -> Supremum | None:
        """A(w) for the formula's lengths, or None if there is none or it gives some edge no length."""
        if self.formula is None or len(self.bad_lengths):
            return None
        logs = self._given[1]
        centres = np.full(len(self.log_loads), logs.lo[0])
        centres[self.log_loads > -np.inf] = logs.lo
        return self.weighted(centres, float(up(np.max(logs.hi - logs.lo))))

    def weighted(self, log_lengths: Floats, radius: float = 0.0) -> Supremum:
        """A(w), for true log lengths within `radius` of these."""
        spread = float(np.ptp(log_lengths))
        if spread < 1e-11:
            # A(w) ignores scale, so equal lengths give K. That is kappa on any unweighted graph.
            return self.K._replace(error=self.K.error + 2 * (spread + radius))
        loads = self.system.loads(log_lengths)
        return self._supremum(loads.weighted, log_lengths, loads.error + 2 * radius)

    def _supremum(self, log_loads: Floats, log_lengths: Floats, error: float) -> Supremum:
        terms = log_loads - self.log_flow
        terms -= log_lengths
        largest = magnitude(log_loads) + magnitude(self.log_flow) + magnitude(log_lengths)
        edge = int(terms.argmax())
        return Supremum(float(terms[edge]), error + self._input_error + log_error(2, largest), edge)
