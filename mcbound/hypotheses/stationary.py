"""Check a finite chain's stationary law pi, which need not be reversible. There are three ways.

1. A formula for pi is tested for global balance at every state, in exact arithmetic.
2. GTH elimination, in any order, gives pi with a bound on its relative error.
3. Any guess p is checked by its residual. The ratio u = pi/p solves (I - W) u = 0, where
   W(x,y) = p(y) r(y,x) / (p(x) q(x)). Off one state, where u = 1, I - W is an M-matrix; so any z > 0 with
   (I - W) z >= |(I - W) 1| there bounds |u - 1|.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from mcbound.enclosure.points import Logs
from mcbound.formula.algebra import cancel
from mcbound.formula.expr import ONE, ZERO, Expr, add, call
from mcbound.job import Job
from mcbound.models.elimination import eliminate
from mcbound.models.finite_chain import Edges
from mcbound.models.state_values import Evaluator, refusal
from mcbound.models.transitions import Transitions, summing_error
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats, Ints
from mcbound.numerics.logspace import log_sum, log_sum_by, magnitude
from mcbound.numerics.sparse import Sparse, is_permutation
from mcbound.spec import model
from mcbound.spec.model import Spec

_MOST_IDENTITIES = 200_000
"""Distinct sums of flows that exact checking will try."""


def verify_stationary(spec: Spec, transitions: Transitions, checked: Bools | None = None) -> None:
    """Refuse a `stationary` that does not balance at one of the checked states."""
    if isinstance(spec.chain, model.MovesSpec) and (claimed := spec.chain.stationary):
        evaluator = Evaluator(transitions.states)
        weights = evaluator.logs(claimed)
        excess = _imbalance(transitions, weights)
        wrong = (excess != 0) | (weights.values == -np.inf)
        if len(rows := np.flatnonzero(wrong if checked is None else wrong & checked)):
            ratio = np.exp(min(excess[rows[0]], 700))
            reason = f"is not stationary: flow in is {ratio:.9g} times flow out" if ratio != 1 else "is 0"
            raise refusal(claimed.formula, evaluator.point(int(rows[0])), reason)


def exact_law(spec: Spec, transitions: Transitions, job: Job) -> Logs | None:
    """The user's stationary law or else the uniform one, if it balances exactly: that spares an elimination."""
    if (
        not isinstance(spec.chain, model.MovesSpec)
        or transitions.exits.any()
        or transitions.edges is None
        or transitions.is_rescaled
    ):
        return None
    claimed, evaluator = spec.chain.stationary or model.Density(model.Formula(ONE, "1")), Evaluator(transitions.states)
    weights = evaluator.logs(claimed)
    if _imbalance(transitions, weights).any() or job.effort_for(len(transitions.edges.heads) * 1e-5) > job.effort:
        return None
    exact = evaluator.exact(call("exp", claimed.formula.expr) if claimed.is_log else claimed.formula.expr)
    return weights if _exactly_stationary(transitions, exact) else None


@np.errstate(invalid="ignore", divide="ignore")
def _imbalance(transitions: Transitions, weights: Logs) -> Floats:
    """log(inflow / outflow) at each state, or 0 where that is within rounding."""
    edges = transitions.edges
    assert edges is not None
    inflow = log_sum_by(edges.heads, weights.values[edges.tails] + edges.log_rates, edges.size)
    outflow = weights.values + np.logaddexp(
        log_sum_by(edges.tails, edges.log_rates, edges.size), np.log(transitions.exits)
    )
    excess = np.nan_to_num(inflow - outflow, posinf=np.inf, neginf=-np.inf)
    crowd = int(np.bincount(edges.heads, minlength=1).max())
    error = weights.error + summing_error(edges) + (crowd + magnitude(inflow) + magnitude(weights.values)) * LIBM
    return np.where(np.abs(excess) <= 8 * error, 0.0, excess)


def _exactly_stationary(transitions: Transitions, weights: Sequence[Expr]) -> bool:
    """Whether flow in equals flow out at every state, in exact arithmetic."""
    edges = transitions.edges
    assert edges is not None and transitions.exact_rates is not None
    flows: list[list[Expr]] = [[] for _ in range(edges.size)]
    signed = cache(lambda weight, rate: (weight * rate, -weight * rate))
    for tail, head, rate in zip(edges.tails.tolist(), edges.heads.tolist(), transitions.exact_rates(), strict=True):
        gained, lost = signed(weights[tail], rate)
        flows[head].append(gained)
        flows[tail].append(lost)
    distinct = {tuple(sorted(terms, key=id)) for terms in flows}
    return len(distinct) <= _MOST_IDENTITIES and all(cancel(add(*terms)) is ZERO for terms in distinct)


class Guess(NamedTuple):
    """A guess at log pi, up to a constant, and the z that bounds its error."""

    log_pi: Floats
    z: Floats
    held: int | None = None
    """The state where u = 1. By default, the one with the most flow."""


Witness: TypeAlias = Ints | Guess
"""An order of elimination, or a guess."""


def verify(edges: Edges, witness: Witness) -> tuple[Floats, float]:
    """The normalised log pi of an irreducible chain, and a bound on the error of each log: inf if none is proved."""
    if isinstance(witness, Guess):
        if witness.log_pi.shape == witness.z.shape == (edges.size,) and (witness.held or 0) in range(edges.size):
            return BalanceEquations(edges, witness.log_pi, witness.held).law(witness.z)
    elif is_permutation(witness, edges.size):
        elimination = eliminate(edges, witness)
        law = elimination.stationary()
        return _normalise(law.logs(float(law.exponent.max())), elimination.error)
    return _normalise(np.zeros(edges.size), math.inf)


class BalanceEquations:
    """The equations for u - 1, where u is the ratio of pi to a guess: `matrix` (u - 1) = `excess`."""

    @np.errstate(all="ignore")
    def __init__(self, edges: Edges, log_guess: Floats, held: int | None = None) -> None:
        size, self._edges, self._log_guess = edges.size, edges, log_guess
        log_leaving = edges.log_leaving
        tilt = log_guess[edges.tails] - log_guess[edges.heads]
        weights = csr_array(edges.matrix(np.exp(tilt + edges.log_rates - log_leaving[edges.heads])).T)
        free = np.arange(size) != (np.argmax(log_guess + log_leaving) if held is None else held)
        mask = diags_array(1.0 * free)
        self.matrix: Sparse = csr_array(eye_array(size) - mask @ weights @ mask)
        """I - W, but I at the state where u = 1."""
        self.excess: Floats = (weights @ np.ones(size) - 1) * free
        terms = np.diff(weights.indptr) + np.diff(edges.indptr).max()
        sizes = magnitude(tilt) + 2 * magnitude(edges.log_rates) + math.log(size)
        self.rounding: Floats = EPS * (terms + 4 * sizes) + 4 * LIBM
        """The relative error of a product with each row of W: from its sums, and the logs under each exp."""
        self.residual: Floats = (np.abs(self.excess) + 2 * self.rounding * np.maximum(self.excess + 1, 1.0)) * free
        """An upper bound on the true |excess|."""

    @np.errstate(all="ignore")
    def law(self, z: Floats) -> tuple[Floats, float]:
        """The normalised guess, and the bound that z proves on the error of each log; inf if z proves none."""
        margin = self.matrix @ z - 2 * self.rounding * (abs(self.matrix) @ z)
        if not (np.all((z > 0) & (z < 0.5) & (margin >= self.residual)) and self.rounding.max() < 0.01):
            return _normalise(self._log_guess, math.inf)
        # By the matrix-tree theorem, an error in the log rates moves a ratio of masses by at most 2 n times as much.
        return _normalise(self._log_guess, -math.log1p(-z.max()) * 1.01 + 2 * len(z) * self._edges.error)


def _normalise(logs: Floats, error: float) -> tuple[Floats, float]:
    rounding = 4 * EPS * (magnitude(logs) + 100) + 4 * LIBM
    return logs - log_sum(logs), 2 * (error + rounding)
