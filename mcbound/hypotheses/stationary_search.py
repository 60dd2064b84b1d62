"""Find an order of elimination, or a guess at pi, for the checks in `stationary`. Nothing here is trusted.

It is a search, but stands below search/ because truncations need it too.
"""

import math

import numpy as np
from scipy.sparse import csr_array, diags_array

from mcbound.errors import LimitError
from mcbound.hypotheses.stationary import BalanceEquations, Guess, Witness
from mcbound.job import Job
from mcbound.models.elimination_order import elimination_cost, ordering_of
from mcbound.models.finite_chain import Edges
from mcbound.numerics.arrays import EPS, Floats
from mcbound.numerics.budget import allowance, fits
from mcbound.numerics.krylov import Krylov
from mcbound.numerics.logspace import log_sum_by, magnitude
from mcbound.numerics.ordering import GTH, INSTANT, LU, QUICK, Ordering
from mcbound.numerics.sparse import Factors

_GOOD, _USABLE = 1e-7, 1e-4
_ROUNDS = 40


def stationary_witness(edges: Edges, job: Job, advice: str = "") -> Witness:
    """A witness for an irreducible chain's pi. `advice` leads the remedies if none is within reach."""
    ordering = ordering_of(edges)
    cost = ordering.cost(GTH, job, QUICK)
    job.stage("the stationary law")
    if cost[0] > INSTANT and (guess := _by_factors(edges, ordering, job)):
        return guess
    iterated = None
    if cost[0] > QUICK or not fits(job, *cost):
        iterated = _iterate(edges, min(cost[0], allowance(job)))
        if iterated is not None and iterated[1] <= _GOOD:
            return iterated[0]
        cost = elimination_cost(edges, ordering, job)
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
def _by_factors(edges: Edges, ordering: Ordering, job: Job) -> Guess | None:
    """A guess from plain LU factors, which are far quicker than GTH. None unless it is proved about as accurate."""
    cost = ordering.cost(LU, job, QUICK)
    if cost[0] > QUICK or not fits(job, *cost) or edges.line is not None:
        return None
    balance = csr_array((diags_array(edges.leaving) - edges.rates).T)
    # The factors are accurate only if the state that is held at 1 is heavy, so a first try may just find one.
    held = int(np.argmax(_smoothed(edges)))
    for _ in range(2):
        unit = 1.0 * (np.arange(edges.size) == held)
        mask = diags_array(1 - unit)
        try:
            factors = Factors(csr_array(mask @ balance @ mask + diags_array(unit)), ordering.order)
        except RuntimeError:
            return None
        guess = factors.solve(unit - mask @ (balance @ unit))
        flow = np.abs(guess) * edges.leaving
        if flow.max() < 100 * flow[held]:
            break
        held = int(np.argmax(flow))
    if not np.all((guess > 1e-280) & (flow > 1e-280) & (flow < 1e280)):
        return None
    equations = BalanceEquations(edges, np.log(guess), held)
    z = 1.1 * factors.solve(flow * (equations.residual + equations.residual.mean())) / guess
    z[held] = equations.residual.mean()
    return Guess(np.log(guess), z, held) if equations.law(z)[1] <= 16 * EPS * ordering.entries else None


def _smoothed(edges: Edges) -> Floats:
    """The law of the jump chain some steps after a uniform start."""
    law, arrivals = np.ones(edges.size), csr_array(edges.rates.T)
    for _ in range(min(4 * math.isqrt(edges.size), 1000)):
        law = (law + 3 * (arrivals @ (law / edges.leaving))) / 4
    return law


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
