"""The independence sampler on a lattice: P(x, y) = q(y) min(1, w(y)/w(x)), where w = pi/q."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mcbound.enclosure.points import Logs
from mcbound.errors import InputError
from mcbound.models.finite_chain import Edges
from mcbound.models.kinds.metropolis_kernel import REVERSIBLE, support
from mcbound.models.lattice import LatticeStates
from mcbound.models.transitions import Transitions, sorted_edges, summing_error
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import Interval
from mcbound.numerics.logspace import magnitude
from mcbound.spec.model import Density

_LISTED = 1000
"""More states than this get an operator, since their edges number n^2."""


@dataclass(frozen=True, eq=False)
class _Sampler:
    """Sorted by w, each row of P is two running sums."""

    order: Ints
    q: Any
    w: Any
    """In extended precision, for its range."""
    stay: Floats
    error: float

    @property
    def cost(self) -> int:
        return 40 * len(self.order)

    def _apply(self, vector: Floats, pushing: bool) -> Floats:
        v = vector[self.order].T
        q, w = self.q, self.w
        heavier, lighter = (v / w, v) if pushing else (q * v, q * w * v)
        above = np.cumsum(heavier[..., ::-1], axis=-1)[..., ::-1]
        below = np.cumsum(lighter, axis=-1)
        below = np.concatenate([np.zeros_like(below[..., :1]), below[..., :-1]], axis=-1)
        result = np.empty_like(vector)
        result[self.order] = ((q * (w * above + below) if pushing else above + below / w) + self.stay * v).T
        return result

    def push(self, law: Floats) -> Floats:
        return self._apply(law, True)

    def pull(self, function: Floats) -> Floats:
        return self._apply(function, False)


def proposal_logs(lattice: LatticeStates, density: Density, log_total: Interval | None) -> Logs:
    """log q on the lattice, over the total given, or else over its sum there."""
    logs = lattice.evaluator.logs(density)
    if not np.any(logs.values > -np.inf):
        raise InputError("the proposal is 0 at every state; correct it", density.formula.location)
    if log_total is None:
        log_total = logs.total()
    values = logs.values - log_total.mid
    return Logs(values, logs.error + float(log_total.hi - log_total.lo) + EPS * magnitude(values))


def independence_transitions(
    lattice: LatticeStates, target: Density, density: Density, log_total: Interval | None
) -> Transitions:
    """The transitions of an independence sampler. `log_total` is the proposal's, if it sums over an infinite space."""
    proposal = proposal_logs(lattice, density, log_total)
    inner, weights = support(lattice, target)
    log_q = proposal.values[np.isin(lattice.keys, inner.keys)]
    if len(missed := np.flatnonzero(log_q == -np.inf)):
        raise InputError(
            f"the chain is reducible: state {inner.states.show(int(missed[0]))} is never proposed, though its "
            "target is positive; make the proposal positive there",
            density.formula.location,
        )
    size, log_w = len(inner), weights.values - log_q
    error = 3 * proposal.error + 2 * weights.error + 4 * EPS * (magnitude(log_w) + magnitude(log_q))
    # Where the ranges hold all of the target, a proposal beyond them is rejected: that is no way out.
    beyond = max(1 - np.exp(proposal.values).sum(), 0) + error + size * EPS
    exits = np.full(size, beyond if log_total is not None and lattice.is_truncated else 0.0)
    least = weights.total() - Interval.around(log_w.max(), error)
    edges, sampler, listed = None, None, partial(_edges, log_q, log_w, error)
    if size <= _LISTED:
        edges = listed()
        accepted, error = edges.leaving + np.exp(log_q), 2 * summing_error(edges)
    else:
        sampler = _sampler(log_q, log_w, 4 * (error + size * EPS))
        accepted, error = 1 - sampler.stay[np.argsort(sampler.order)], min(sampler.error, 1)
    holding = np.maximum(1 - accepted + np.exp(log_q) - exits, 1e-300)
    found = Transitions(inner.states, edges, holding, error, exits, weights, REVERSIBLE, None, sampler, accepted, least)
    return found if edges else replace(found, unlisted=(size**2, listed))


def _edges(log_q: Floats, log_w: Floats, error: float) -> Edges:
    tails, heads = np.nonzero(~np.eye(len(log_q), dtype=bool))
    return sorted_edges(len(log_q), tails, heads, log_q[heads] + np.minimum(log_w[heads] - log_w[tails], 0), error)


def _sampler(log_q: Floats, log_w: Floats, error: float) -> _Sampler:
    order = np.argsort(log_w)
    reach = 0.45 * float(np.log(np.finfo(np.longdouble).max))
    shifted = log_w[order] - log_w.max()
    q, w = (np.exp(log_q[order].astype(np.longdouble)), np.exp(np.maximum(shifted, -reach).astype(np.longdouble)))
    moving = _Sampler(order, q, w, np.zeros(len(order)), error if shifted[0] >= -reach else np.inf)
    return replace(moving, stay=np.maximum(1 - moving.pull(np.ones(len(order)))[order], 0))
