"""Find an order of elimination, or a guess at pi, for the checks in `stationary`. Nothing here is trusted.

It is a search, but stands below search/ because truncations need it too.
"""

import math

import numpy as np

from mcbound.errors import LimitError
from mcbound.hypotheses.stationary import BalanceEquations, Guess, Witness
from mcbound.job import Job
from mcbound.models.elimination_order import ordering_of
from mcbound.models.finite_chain import Edges
from mcbound.numerics.arrays import EPS
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.logspace import log_sum_by, magnitude
from mcbound.numerics.ordering import GTH, QUICK

_GOOD, _USABLE = 1e-7, 1e-4
_ROUNDS = 40


def stationary_witness(edges: Edges, job: Job, advice: str = "") -> Witness:
    """A witness for an irreducible chain's pi. `advice` leads the remedies if none is within reach."""
    ordering = ordering_of(edges)
    cost = ordering.cost(GTH, job, QUICK)
    job.stage("the stationary law")
    iterated = None
    if cost[0] > QUICK or not fits(job, *cost):
        iterated = _iterate(edges, min(cost[0], allowance(job)))
        if iterated is not None and iterated[1] <= _GOOD:
            return iterated[0]
        cost = ordering.cost(GTH, job)
    if fits(job, *cost):
        return ordering.order
    if iterated is not None and iterated[1] <= _USABLE:
        return iterated[0]
    raise LimitError(
        f"the stationary law of these {edges.size:,} states is out of reach: iteration did not settle, and "
        f"elimination would take about {cost[0]:.2g} s and {cost[1]:.2g} GB; {advice}"
        f"make the chain smaller, or allow the work with --effort {math.ceil(2 * job.effort_for(*cost))}."
    )


@np.errstate(all="ignore")
def _iterate(edges: Edges, seconds: float) -> tuple[Guess, float] | None:
    """A guess and its error. Each round solves for pi over the guess and rescales it, which reaches further out."""
    size, tails, heads = edges.size, edges.tails, edges.heads
    krylov = Krylov(size, len(heads), seconds)
    guess, settled = np.zeros(size), False
    for _ in range(_ROUNDS):
        for _ in range(0 if settled else 3):
            inflow = log_sum_by(heads, guess[tails] + edges.log_rates, size) - edges.log_leaving
            guess = inflow + np.logaddexp(np.minimum(guess - inflow, 3.0) - 1.5, 0.0)
        guess -= guess.max()
        balance = BalanceEquations(edges, guess)
        if np.all(np.abs(balance.excess) <= 2 * balance.rounding + 2 * EPS * magnitude(guess)):
            wanted = balance.residual + balance.residual.mean()
            z = 1.1 * krylov.solve(balance.matrix, wanted, 0.03 / math.sqrt(size))
            return Guess(guess, z), balance.law(z)[1]
        change = krylov.solve(balance.matrix, balance.excess, 1e-8)
        if not (np.all(np.isfinite(change)) and krylov.steps > 0):
            return None
        settled = bool(np.abs(change).max() < 0.5)
        guess += np.log1p(np.maximum(change, 1e-7 - 1))
        krylov.steps -= 40
    return None
