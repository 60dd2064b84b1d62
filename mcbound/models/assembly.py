"""From transitions and a stationary law to a FiniteChain. `lazy` and `time` are applied here, once."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import LimitError
from mcbound.formula.exact import log_interval
from mcbound.models.finite_chain import Edges, FiniteChain, Operator, Scan
from mcbound.models.transitions import Transitions
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.logspace import log_sum, magnitude
from mcbound.results import Fact
from mcbound.spec import model
from mcbound.spec.model import Spec


@dataclass(frozen=True, eq=False)
class Lazy:
    """The operator stay I + move P."""

    inner: Operator
    stay: float
    move: float
    """1 - stay, with the digits that a float near 1 loses."""

    @property
    def cost(self) -> int:
        """Operations in one push or pull."""
        return self.inner.cost

    @property
    def error(self) -> float:
        """A bound on the L1 error of pushing one law."""
        return self.inner.error + 4 * EPS

    def push(self, law: Floats) -> Floats:
        """The law after one step."""
        return self.stay * law + self.move * self.inner.push(law)

    def pull(self, function: Floats) -> Floats:
        """The function's expectation after one step."""
        return self.stay * function + self.move * self.inner.pull(function)


def slowed(edges: Edges, lazy: Fraction) -> Edges:
    """The edges of the chain that first stays put with this chance."""
    if not lazy:
        return edges
    slowing = log_interval(1 - lazy)
    logs = edges.log_rates + float(slowing.mid)
    return Edges(edges.indptr, edges.heads, logs, edges.error + float(slowing.hi - slowing.lo) + EPS * magnitude(logs))


def holding_of(spec: Spec, transitions: Transitions) -> Floats | None:
    """P(x, x), with `lazy` and the moves that would leave a truncation. None in continuous time."""
    stay, suppressed = float(spec.lazy), np.where(transitions.exits < np.inf, transitions.exits, 0.0)
    return None if spec.continuous_time else stay + (1 - stay) * np.minimum(transitions.holding + suppressed, 1.0)


def finite_chain(spec: Spec, transitions: Transitions, weights: Logs, reversible: Fact, period: int) -> FiniteChain:
    """The chain with these transitions and stationary weights. It holds where it would leave a truncation."""
    log_pi = weights.values - log_sum(weights.values)
    # A weight and the total each bring their error. The rest is rounding in the sum and in two subtractions.
    pi_error = 2 * weights.error + 2 * EPS * (magnitude(weights.values) + magnitude(log_pi)) + 64 * LIBM
    stay, edges, operator = float(spec.lazy), transitions.edges, transitions.operator
    if edges is not None:
        edges = slowed(edges, spec.lazy)
    if spec.lazy and operator is not None:
        if 1 - spec.lazy < 1e-200:
            raise LimitError("`lazy` is within 1e-200 of 1, too near for a kernel this large; lower it")
        operator = Lazy(operator, stay, float(1 - spec.lazy))
    return FiniteChain(
        transitions.states,
        edges,
        log_pi,
        pi_error if math.isfinite(pi_error) else math.inf,
        holding_of(spec, transitions),
        2 * transitions.holding_error + 4 * EPS,
        reversible,
        period,
        operator,
        Scan(spec.chain.scan == "systematic", spec.lazy) if isinstance(spec.chain, model.GibbsSpec) else None,
    )


def without_law(spec: Spec, transitions: Transitions) -> FiniteChain:
    """The chain for stepping alone, where it has no single stationary law. Its log pi is NaN."""
    size, unknown = len(transitions.states), Fact("the chain is reversible", None, "it has no single stationary law")
    chain = finite_chain(spec, transitions, Logs(np.zeros(size), math.inf), unknown, 1)
    return replace(chain, log_pi=np.full(size, np.nan))
