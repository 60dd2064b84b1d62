"""Find an order of elimination, or a guess at pi, for the checks in `stationary`. Nothing here is trusted.

It is a search, but stands below search/ because truncations need it too.
"""

import math

import numpy as np

from mcbound.errors import LimitError
from mcbound.hypotheses.stationary import BalanceEquations, law_by_elimination
from mcbound.job import Job
from mcbound.models.finite_chain import Edges
from mcbound.models.reversal import ordering_of
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.logspace import log_sum_by, magnitude
from mcbound.numerics.ordering import GTH, QUICK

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
        return law_by_elimination(edges, ordering.order)
    if iterated is not None and iterated[1] <= _USABLE:
        return iterated
    raise LimitError(
        f"the stationary law of these {edges.size:,} states is out of reach: iteration did not settle, and "
        f"elimination would take about {cost[0]:.2g} s and {cost[1]:.2g} GB; {advice}"
        f"make the chain smaller, or allow the work with --effort {math.ceil(2 * job.effort_for(*cost))}."
    )


@np.errstate(all="ignore")
def _iterate(edges: Edges, seconds: float) -> tuple[Floats, float] | None:
    """Solve for pi over the guess, rescale the guess by it, and repeat: each round reaches further down the tails."""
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
            return balance.law(1.1 * krylov.solve(balance.matrix, wanted, 0.03 / math.sqrt(size)))
        change = krylov.solve(balance.matrix, balance.excess, 1e-8)
        if not (np.all(np.isfinite(change)) and krylov.steps > 0):
            return None
        settled = bool(np.abs(change).max() < 0.5)
        guess += np.log1p(np.maximum(change, 1e-7 - 1))
        krylov.steps -= 40
    return None
