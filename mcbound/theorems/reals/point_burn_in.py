"""Total variation from a point on the reals, by way of the first accepted move.

A point has no density, so Rosenthal's Proposition 1 does not apply to it. But the chain is still at the start after k
steps with chance a^k, and otherwise made its first move at some step j + 1, with chance a^j (1 - a). That move has a
density, to which the proposition applies for the k - 1 - j steps that remain.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from mcbound.models.reals.boxes import Boxes
from mcbound.models.reals.cover import Cover, log_total_mass
from mcbound.models.reals.real_chain import RealChain
from mcbound.numerics.interval import Interval
from mcbound.results import RATE, Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Curve, Time
from mcbound.theorems.reals.one_step import Cut, enclose_step
from mcbound.theorems.reals.sharing import shared

METHOD = "the first accepted move"
STATEMENT = (
    "From a point that holds with probability a, let nu be the density of the first accepted move, h the target "
    "density and chi^2 the integral of nu^2/h, less 1. Then TV(k) <= a^k + (1 - a) chi/2 times the sum of a^j "
    "beta^(k-1-j) over j < k. In continuous time the sum is the like integral. (Proved in "
    "theorems/reals/point_burn_in.py.)"
)


@dataclass(frozen=True, eq=False)
class Witness:
    """How finely to cut the proposals from the start, and the boxes on which to bound the target's total mass."""

    cut: Cut
    cover: Cover


@dataclass(frozen=True, eq=False)
class _FirstMove:
    leaving: float
    """A lower bound on 1 - a, or on the rate of leaving in continuous time."""
    log_size: float
    """An upper bound on log((1 - a) chi/2)."""
    log_total: float
    """An upper bound on the log of the target's integral."""


def verify(chain: RealChain, valid: Fact, start: Boxes, decay: Decay, witness: Witness) -> Curve:
    """Return a bound at every time, from any point of the box `start`. `valid` says that the target is a density."""
    move = shared(_first_move, chain, start, witness)
    fact = Fact("the chain can leave the start", None, "no proposal from it was shown to be accepted")
    if move.leaving > 0 and move.log_size < math.inf:
        fact = Fact(fact.claim, True, "by intervals over the proposals")
    numbers = (
        *witness.cut.numbers,
        ("log of the target's integral, at most", move.log_total),
        ("1 - a, at least", move.leaving),
        ("log((1 - a) chi/2), at most", move.log_size),
        (RATE, decay.rate),
    )
    facts, vectors = tuple(dict.fromkeys((valid, fact, *decay.facts))), witness.cover.boxes.listed("the target's cells")
    argument = Bound("distance", METHOD, STATEMENT, facts, numbers=numbers, vectors=vectors)
    return Curve(argument, partial(_distance, move, decay.rate, chain.continuous_time))


@np.errstate(all="ignore")
def _first_move(chain: RealChain, start: Boxes, witness: Witness) -> _FirstMove:
    log_total = float(log_total_mass(chain.target, witness.cover).hi)
    if not (witness.cut.fits(chain) and log_total < math.inf):
        return _FirstMove(0.0, math.inf, log_total)
    level, rate = chain.target.on(start).level, Interval.of(chain.proposal_rate)
    step = enclose_step(chain, start, level, witness.cut)
    accepted = Interval(step.leaving.lo)
    # f_x(y)^2 / h(y) is q(x, y) q(y, x) e^-|log Hastings ratio| / h(x), and `back` is log q(y, x) less its peak.
    mismatch = np.fmax(np.fmax(step.ratio.lo, -step.ratio.hi), 0.0)
    terms = np.where(step.accepted.hi > 0, np.exp(np.fmin(step.back.hi, 0.0) - mismatch), 0.0)
    mean = Interval((terms * step.chances.hi).sum() + step.rest + 1e-300)
    log_square = Interval((mean.log() + chain.steps.log_peak - level[0] + log_total).hi)
    # Without `lazy`, ((1 - a) chi)^2 is that integral less (1 - a)^2.
    share = 1.0 - accepted**2 * (-log_square).exp()
    log_size = (log_square + Interval(max(share.hi, 1e-300)).log()) / 2.0 + (rate / 2.0).log()
    return _FirstMove(float((accepted * rate).lo), float(log_size.hi), log_total)


def _distance(move: _FirstMove, decay_rate: float, continuous_time: bool, time: Time) -> float:
    """With a = e^-rate, the sum is its greatest term times the lesser of k and a geometric series."""
    if time == 0 or not (move.leaving > 0 and move.log_size < math.inf):
        return 1.0
    rate = move.leaving if continuous_time else max(0.0, float((-Interval(-move.leaving).log1p()).lo))
    apart = Interval(abs(Interval(rate) - min(decay_rate, 1e3)).lo)
    shrinks = apart if continuous_time else -(-apart).expm1()
    terms = min(float(Interval.of(time).hi), float((1.0 / shrinks).hi) if shrinks.lo > 0 else math.inf)
    log_size = float((Interval(terms).log() + move.log_size).hi)
    moved = Decay(min(rate, decay_rate)).shrink(log_size, time if continuous_time else time - 1)
    return min(1.0, math.nextafter(Decay(rate).shrink(0.0, time) + moved, 2.0))
