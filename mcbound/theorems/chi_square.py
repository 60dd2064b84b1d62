"""Rosenthal's Proposition 1: total variation from the chi-square distance of the start.

By Cauchy-Schwarz, 2 TV is at most the L2(pi) norm of mu/pi - 1. That norm is chi at time 0, and each step multiplies it
by at most beta. There is no witness: the start and the bound on beta are all that the theorem takes.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.models.finite_chain import Exterior, FiniteChain, Law, WholeChain
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import Interval, exp_up
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Envelope

METHOD = "Proposition 1"
STATEMENT = (
    "Let beta be the norm of P on the mean-zero functions of L2(pi), mu the law at the start, and chi^2 the sum of "
    "mu^2/pi, less 1. Then the total variation distance after k steps is at most chi/2 * beta^k (Rosenthal, Markov "
    "chain convergence: from finite to infinite, Proposition 1). Any mass that mu puts outside a truncation is added."
)
_NO_EXTERIOR = Fact("the stationary mass outside a truncation is small", None, "no theorem bounds it for this chain")
_NO_WORST = Fact("the worst start is listed", None, "a truncation leaves out some starts")


@dataclass(frozen=True, eq=False)
class ListedChain:
    """A start on a whole finite chain, or on a truncation. Nothing is proved of a truncation without its exterior."""

    chain: FiniteChain
    start: Law | None
    """None stands for the worst start."""
    exterior: Exterior | None = None

    @property
    def hypotheses(self) -> tuple[Fact, ...]:
        """The facts about the whole chain, and that the error of pi is bounded."""
        outside = self.exterior.mass if self.exterior else 0.0
        error = self.chain.pi_error - math.log1p(-outside) if outside < 1 else math.inf
        reason = (
            f"each log pi is within {error * 1.1:.2g}" if error < 1 else "the error of its computed value is unknown"
        )
        if self.exterior and not self.exterior.is_conditioned:
            reason = f"it is within {outside * 1.1:.2g} of the listed one in total variation"
        facts = self.chain.facts if isinstance(self.chain, WholeChain) else (_NO_EXTERIOR,)
        return (
            *(self.exterior.facts if self.exterior else facts),
            *[_NO_WORST] * (self.start is None and self.exterior is not None),
            Fact("the stationary law is enclosed", True if error < 1 else None, reason),
        )

    @property
    def pointwise(self) -> Fact:
        """That pi is bounded below at each state, which chi needs and total variation does not."""
        claim = "each stationary mass is enclosed"
        if self.exterior and not self.exterior.is_conditioned:
            return Fact(claim, None, "the stationary law is known only in total variation")
        return Fact(claim, True, "the listed law is the whole chain's, conditioned on the listed states")


def verify(listed: ListedChain, decay: Decay) -> Envelope:
    """Return the bound from time 0. It is a proof only if its argument says so."""
    chain, start = listed.chain, listed.start
    # Where the error is unknown a hypothesis is open, and the figure serves as an estimate.
    pi_error = chain.pi_error if math.isfinite(chain.pi_error) else 0.0
    if start is None:  # chi is greatest from the state of least mass.
        logs, log_pi, error = np.zeros(1), chain.log_pi.min(keepdims=True), 0.0
    else:
        support = np.isfinite(start.log_mass)
        logs, log_pi, error = start.log_mass[support], chain.log_pi[support], start.error
    log_chi = log_chi_bound(logs[:, None], log_pi, pi_error + 2 * error, listed.exterior, 1.0)
    source = Bound(
        "distance", METHOD, STATEMENT, listed.hypotheses + (listed.pointwise,) * (not listed.pointwise.holds)
    )
    return chi_envelope(source, Fraction(0), min(1.0, start.outside) if start else 0.0, log_chi, decay)


def chi_envelope(source: Bound, since: Fraction, error: float, log_chi: float, decay: Decay) -> Envelope:
    """Return TV(k) <= error + chi/2 * beta^(k - since), with chi and the error among its numbers."""
    log_size = float((log_chi - Interval(2.0).log()).hi) if math.isfinite(log_chi) else log_chi
    chi = ("chi, at most", exp_up(log_chi)) if log_chi < 700 else ("log chi, at most", log_chi)
    numbers = (chi, ("error, at most", error)) if error else (chi,)
    return Envelope(
        Bound("distance", source.method, source.theorem, source.facts, numbers=numbers), since, error, log_size, decay
    )


def log_chi_bound(logs: Floats, log_pi: Floats, error: float, exterior: Exterior | None, mass: float) -> float:
    """Return an upper bound on log sqrt(sum mu^2/pi - mass^2), for every column mu of e^logs.

    `error` bounds the error in the log of each term, and `mass` is at most each column's sum.
    """
    if np.any(log_pi == -np.inf):  # A transient state.
        return math.inf
    terms = 2 * logs - log_pi[:, None]
    top = float(terms.max())
    # Terms more than 750 below the top underflow to less than one rounding. The others' logs are at most this large.
    magnitude = abs(top) + 750 + 2 * float(np.abs(log_pi[(terms > top - 750).any(axis=1)]).max())
    total = Interval(float(np.exp(terms - top).sum(axis=0).max())).log() + top
    # Each term passes through a log and an exp, and the sum rounds once for each.
    total += error + 2 * LIBM * magnitude + (len(logs) + 2) * EPS
    if exterior and exterior.mass < 1:  # The whole chain's pi is the listed one times 1 less the mass outside.
        total -= Interval(-exterior.mass).log1p()
    share = -(2.0 * Interval(mass).log() - Interval(total.hi)).expm1()
    if not share.hi > 0:  # NaN must not pass for chi = 0.
        return -math.inf if share.hi <= 0 else math.inf
    return float(((Interval(total.hi) + Interval(share.hi).log()) / 2.0).hi)
