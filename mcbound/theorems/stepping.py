"""Total variation from the law that is computed for one time, k0.

A computed law is a sum of products of positive numbers, so evolution/ bounds its rounding in L1. On a truncation, the
whole chain and the truncated one can run together until the first suppressed exit. So the computed law is within a
known distance of the whole chain's law, and the triangle inequality does the rest.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.evolution.crossing import Steps
from mcbound.evolution.total_variation import DistanceAtTime, TotalVariation
from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.interval import Interval, down, up
from mcbound.results import Bound, Fact
from mcbound.theorems.chi_square import ListedChain, chi_envelope, log_chi_bound
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Envelope, LowerEnd

STATEMENTS = {
    "stepping": "Total variation never rises. So from time k0 on it is at most that of the law computed for k0, plus "
    "an error. The error adds up the rounding and, on a truncation, the chance of an exit by k0, the mass of pi "
    "outside and the mass of the start outside.",
    "stepping, from below": "Total variation never rises. So up to time k0 it is at least that of the law computed for "
    "k0, less the same error as in the bound from above.",
    "submultiplicativity": "From the worst start, 2 TV(j + k) <= 2 TV(j) * 2 TV(k). So if d < 1/2 bounds the distance "
    "at k0, as by stepping, then TV(k) <= (2d)^((k - k0)/k0) / 2 for all k >= k0.",
    "stepping, then Proposition 1": "Let chi be the chi-square distance to pi of the law computed for time k0, and "
    "beta the norm of P on mean-zero functions. Then TV(k) <= chi/2 * beta^(k - k0) + error, where the error bounds "
    "the distance from that law to the true one.",
}
_ROUNDING = Fact(
    "the computed law is within the stated error",
    True,
    "every product is a sum of positive terms, and a Markov kernel does not stretch earlier errors",
)


@dataclass(frozen=True)
class Witness:
    """The time k0 for which to compute the law, in steps of the uniformised chain."""

    steps: Steps


def verify(listed: ListedChain, laws: TotalVariation, witness: Witness) -> list[Envelope]:
    """Return the bounds by stepping and, from the worst start, by submultiplicativity."""
    if (found := _at(listed, laws, witness)) is None:
        return []
    error, since = distance_error(listed, laws, found), found.time / laws.semigroup.kernel.rate
    distance = min(1.0, float(up(found.ceiling + error)))
    numbers = (("computed distance", found.ceiling), ("error, at most", error))
    envelopes = [Envelope(_source("stepping", listed, numbers), since, distance)]
    if listed.start is None and distance < 0.5 and since:
        # If k0 fits j times in k, then TV(k) <= (2d)^j / 2, and j > (k - k0)/k0.
        rate = -(Interval(2 * distance).log() / Interval.of(since)).hi
        half, decay = float(Interval(0.5).log().hi), Decay(max(0.0, float(rate)))
        envelopes.append(Envelope(_source("submultiplicativity", listed, numbers), since, 0.0, half, decay))
    return envelopes


def verify_lower(listed: ListedChain, laws: TotalVariation, witness: Witness) -> list[LowerEnd]:
    """Return the bound from below. Any one start gives such a bound for the worst."""
    if (found := _at(listed, laws, witness)) is None:
        return []
    error, until = distance_error(listed, laws, found), found.time / laws.semigroup.kernel.rate
    numbers = (("computed distance", found.distance), ("error, at most", error))
    least = float(down(found.distance - error))
    return [LowerEnd(_source("stepping, from below", listed, numbers), until, least)] if least > 0 else []


def verify_onward(listed: ListedChain, laws: TotalVariation, decay: Decay, witness: Witness) -> list[Envelope]:
    """Return the bounds of Proposition 1 from the laws at k0. Their error is added to the distance, or else to chi."""
    if (found := _at(listed, laws, witness)) is None or not (decay.proved and listed.pointwise.holds):
        return []
    chain, log_chi = listed.chain, -math.inf
    for batch in laws.laws(found.time):
        mass = float(batch.values.sum(axis=0).min()) * (1 - (chain.size + 2) * EPS)
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(batch.values, 0.0))
        pi_error = chain.pi_error + laws.start.error
        log_chi = max(log_chi, log_chi_bound(logs, chain.log_pi[batch.rows], pi_error, listed.exterior, mass))
    if (error := _law_error(listed, laws, found)) >= 1:
        return []
    source, since = _source("stepping, then Proposition 1", listed), found.time / laws.semigroup.kernel.rate
    envelopes = [chi_envelope(source, since, error, log_chi, decay)]
    if listed.exterior is None and not (listed.start and listed.start.outside):
        # A vector of L1 norm e has a norm in L2(1/pi) of at most e / sqrt(min pi).
        log_error = Interval(error).log() - Interval.around(chain.log_pi.min(), chain.pi_error) / 2.0
        log_chi = float(up(np.logaddexp(log_chi, log_error.hi) + 2 * LIBM, 2 * EPS))
        envelopes.append(chi_envelope(source, since, 0.0, log_chi, decay))
    return envelopes


def distance_error(listed: ListedChain, laws: TotalVariation, found: DistanceAtTime) -> float:
    """Return a bound on the error of a computed distance."""
    chain = listed.chain
    # pi has the error of its logs and of one exp, and the distance is a sum over the states.
    pi = math.expm1(min(chain.pi_error, 1.0)) + LIBM + (chain.size + 2) * EPS
    error = _law_error(listed, laws, found) + pi + (listed.exterior.mass if listed.exterior else 0.0)
    # The worst start may be ruled out by a forecast, which rests on three computed laws.
    return float(up(3 * error if listed.start is None else error, 4 * EPS))


def _law_error(listed: ListedChain, laws: TotalVariation, found: DistanceAtTime) -> float:
    """The rounding in L1, plus the chance that the whole chain has parted from the truncated one."""
    rounding = laws.error(found.time)
    # The expected number of exits is a sum of positive terms, so its rounding is relative.
    error = rounding + found.exits * (1 + 4 * rounding) + (listed.start.outside if listed.start else 0.0)
    return float(up(error, 4 * EPS)) if rounding < 0.25 else math.inf


def _at(listed: ListedChain, laws: TotalVariation, witness: Witness) -> DistanceAtTime | None:
    """The computed distance at the witness's time, or None if that is no time or `laws` are another chain's."""
    steps, exits = witness.steps, listed.exterior.exits if listed.exterior else None
    is_time = isinstance(steps, int | Fraction if listed.chain.continuous_time else int) and steps >= 0
    is_ours = laws.chain is listed.chain and (laws.start is listed.start or (laws.worst and listed.start is None))
    counts_exits = laws.semigroup.kernel.exit_rates is exits
    return laws.at(steps) if is_time and is_ours and counts_exits and laws.semigroup.error < math.inf else None


def _source(method: str, listed: ListedChain, numbers: tuple[tuple[str, float], ...] = ()) -> Bound:
    return Bound("distance", method, STATEMENTS[method], (*listed.hypotheses, _ROUNDING), numbers=numbers)
