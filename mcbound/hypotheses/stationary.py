"""The stationary law of a chain that need not be reversible, each entry with a proved relative error.

GTH elimination carries its own bound. Where it would fill in too much, a guess p is improved by iteration
and then checked. The ratio u = pi/p solves (I - W) u = 0, with W(x,y) = p(y) r(y,x) / (p(x) q(x)). Off one
state, where u = 1, I - W is an M-matrix; so any z with (I - W) z >= |(I - W) 1| there bounds |u - 1|.
"""

import math

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from mcbound.errors import LimitError
from mcbound.job import Job
from mcbound.models.finite_chain import Edges
from mcbound.models.reversal import eliminate, ordering_of
from mcbound.numerics.arrays import EPS, LIBM, Bools, Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.gth import GTH, QUICK
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.logspace import log_sum, log_sum_by, magnitude
from mcbound.numerics.sparse import Sparse

_GOOD, _USABLE = 1e-7, 1e-4
_ROUNDS = 40


def stationary_law(edges: Edges, job: Job, advice: str = "") -> tuple[Floats, float]:
    """The normalised log pi of an irreducible chain, and a bound on the absolute error of each log.

    `advice` leads the remedies if the law is out of reach.
    """
    ordering = ordering_of(edges)
    cost = ordering.cost(GTH, job, QUICK)
    job.stage("the stationary law")
    iterated = None
    if cost[0] > QUICK or not fits(job, *cost):
        iterated = _iterate(edges, min(cost[0], allowance(job)))
        if iterated is not None and iterated[1] <= _GOOD:
            return iterated
        cost = ordering.cost(GTH, job)
    if fits(job, *cost):
        elimination = eliminate(edges, ordering)
        law = elimination.stationary()
        return _normalise(law.logs(float(law.exponent.max())), elimination.error)
    if iterated is not None and iterated[1] <= _USABLE:
        return iterated
    raise LimitError(
        f"the stationary law of these {edges.size:,} states is out of reach: iteration did not settle, and "
        f"elimination would take about {cost[0]:.2g} s and {cost[1]:.2g} GB; {advice}"
        f"make the chain smaller, or allow the work with --effort {math.ceil(2 * job.effort_for(*cost))}."
    )


def _normalise(logs: Floats, error: float) -> tuple[Floats, float]:
    rounding = 4 * EPS * (magnitude(logs) + 100) + 4 * LIBM
    return logs - log_sum(logs), 2 * (error + rounding)


@np.errstate(all="ignore")
def _iterate(edges: Edges, seconds: float) -> tuple[Floats, float] | None:
    """Solve for u, rescale the guess by it, and repeat: each round reaches further down the tails."""
    size, tails, heads = edges.size, edges.tails, edges.heads
    log_leaving = log_sum_by(tails, edges.log_rates, size)
    krylov = Krylov(size, len(heads), seconds)
    guess, settled = np.zeros(size), False
    for _ in range(_ROUNDS):
        for _ in range(0 if settled else 3):
            inflow = log_sum_by(heads, guess[tails] + edges.log_rates, size) - log_leaving
            guess = inflow + np.logaddexp(np.minimum(guess - inflow, 3.0) - 1.5, 0.0)
        guess -= guess.max()
        tilt = guess[tails] - guess[heads]
        weights = csr_array(edges.matrix(np.exp(tilt + edges.log_rates - log_leaving[heads])).T)
        free = np.arange(size) != np.argmax(guess + log_leaving)
        weights_free = _grounded(weights, free)
        excess = (weights @ np.ones(size) - 1) * free
        terms = np.diff(weights.indptr) + np.diff(edges.indptr).max()
        sizes = magnitude(tilt) + 2 * magnitude(edges.log_rates) + math.log(size)
        rounding = EPS * (terms + 4 * sizes) + 4 * LIBM
        if np.all(np.abs(excess) <= 2 * rounding + 2 * EPS * magnitude(guess)):
            error = _check(weights_free, (np.abs(excess) + 2 * rounding) * free, rounding, krylov)
            return _normalise(guess, error + 2 * size * edges.error)
        change = krylov.solve(weights_free, excess, 1e-8)
        if not (np.all(np.isfinite(change)) and krylov.steps > 0):
            return None
        settled = bool(np.abs(change).max() < 0.5)
        guess += np.log1p(np.maximum(change, 1e-7 - 1))
        krylov.steps -= 40
    return None


def _grounded(weights: Sparse, free: Bools) -> Sparse:
    """I - W on the free states, and I on the other."""
    mask = diags_array(1.0 * free)
    return csr_array(eye_array(len(free)) - mask @ weights @ mask)


def _check(matrix: Sparse, residual: Floats, rounding: Floats, krylov: Krylov) -> float:
    """A bound on |log u|, from a z > 0 that is verified to have matrix z >= residual."""
    wanted = residual + residual.mean()
    cover = krylov.solve(matrix, wanted, 0.03 / math.sqrt(len(wanted))) * 1.1
    verified = np.all(cover > 0) and np.all(matrix @ cover - 2 * rounding * (abs(matrix) @ cover) >= residual)
    return -math.log1p(-cover.max()) * 1.01 if verified and cover.max() < 0.5 else math.inf
