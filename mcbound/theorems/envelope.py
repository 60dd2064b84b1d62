"""Every bound on total variation here has one form:

    TV(k) <= floor + size * e^(-rate (k - k0))    for all k >= k0.

The arguments that give one are stated in THEOREMS.
"""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from mcbound.models.finite_chain import Exterior, FiniteChain, Law
from mcbound.numerics.arrays import EPS, LIBM, Floats
from mcbound.numerics.interval import Interval, exp_up
from mcbound.results import RATE, Bound, Fact
from mcbound.theorems.decay import Decay

THEOREMS = {
    "Proposition 1": "TV(k) <= chi/2 * beta^k, where chi^2 = sum mu0^2/pi - 1. Any mass that the start puts "
    "outside the truncation is added.",
    "uniform decay": "TV(k) <= beta^k from every start.",
    "stepping": "Total variation never rises. At step k it is at most that of the computed law, plus the "
    "rounding, plus on a truncation the chance of an exit by then, pi's mass outside and the start's.",
    "stepping, then Proposition 1": "TV(k0 + k) <= chi/2 * beta^k + error, where chi is that of the law "
    "computed for step k0 and the error is that of stepping.",
    "submultiplicativity": "From the worst start, 2 TV(j + k) <= 2 TV(j) * 2 TV(k).",
}


@dataclass(frozen=True)
class Envelope:
    method: str
    facts: tuple[Fact, ...]
    since: Fraction
    floor: float
    log_size: float = -math.inf
    decay: Decay = field(default_factory=Decay)
    numbers: tuple[tuple[str, float], ...] = ()

    def distance(self, time: int | Fraction) -> float | None:
        if time < self.since:
            return None
        rest = self.decay.shrink(self.log_size, time - self.since)
        return min(1.0, math.nextafter(self.floor + rest, 2.0) if self.floor and rest else self.floor + rest)

    def mixing_time(self, epsilon: Fraction, continuous_time: bool) -> int | float | None:
        wait = self.decay.wait(self.log_size, epsilon - Fraction(self.floor), continuous_time)
        if wait is None:
            return None
        time = self.since + Fraction(wait)
        return float(Interval.of(time).hi) if continuous_time else int(time)

    def bound(self) -> Bound:
        since = int(self.since) if self.since.denominator == 1 else float(self.since)
        numbers = ((("k0", since),) if since else ()) + self.numbers
        if self.log_size > -math.inf:
            numbers += ((RATE, self.decay.rate),)
        facts = tuple(dict.fromkeys(self.facts + self.decay.facts))
        return Bound("distance", self.method, THEOREMS[self.method], facts, numbers=numbers)

    def claim(self, quantity: str, at: int | Fraction, value: float, continuous_time: bool) -> Bound:
        """The bound `value` on the distance at a time, or on the mixing time at an epsilon."""
        given = ("epsilon", float(at)) if quantity == "mixing" else ("k", float(at) if continuous_time else int(at))
        bound = self.bound()
        return replace(bound, quantity=quantity, upper=value, numbers=(given, *bound.numbers))


def start_envelope(chain: FiniteChain, start: Law | None, decay: Decay, exterior: Exterior | None) -> Envelope:
    """Proposition 1 from time 0. It is a proof only where `pi_facts` hold."""
    pi_error = chain.pi_error if math.isfinite(chain.pi_error) else 0.0
    if start is None:
        logs, log_pi, error = np.zeros(1), chain.log_pi.min(keepdims=True), 0.0
    else:
        support = np.isfinite(start.log_mass)
        logs, log_pi, error = start.log_mass[support], chain.log_pi[support], start.error
    log_chi = log_chi_bound(logs[:, None], log_pi, pi_error + 2 * error, exterior, 1.0)
    floor = min(1.0, start.outside) if start else 0.0
    return spectral_envelope("Proposition 1", pi_facts(chain, exterior), Fraction(0), floor, log_chi, decay)


def pi_facts(chain: FiniteChain, exterior: Exterior | None) -> tuple[Fact, ...]:
    error = chain.pi_error + (-math.log1p(-exterior.mass) if exterior and exterior.mass < 1 else 0.0)
    known = error < 1 and not (exterior and exterior.mass >= 1)
    reason = f"each log pi is within {error * 1.1:.2g}" if known else "the error of its computed value is unknown"
    enclosed = Fact("the stationary law is enclosed", True if known else None, reason)
    return (*chain.facts, *(exterior.facts if exterior else ()), enclosed)


def spectral_envelope(
    method: str, facts: tuple[Fact, ...], since: Fraction, floor: float, log_chi: float, decay: Decay
) -> Envelope:
    log_size = float((log_chi - Interval(2.0).log()).hi) if math.isfinite(log_chi) else log_chi
    chi = ("chi, at most", exp_up(log_chi)) if log_chi < 700 else ("log chi, at most", log_chi)
    numbers = (chi, ("error, at most", floor)) if floor else (chi,)
    return Envelope(method, facts, since, floor, log_size, decay, numbers)


def log_chi_bound(logs: Floats, log_pi: Floats, error: float, exterior: Exterior | None, mass: float) -> float:
    """An upper bound on log sqrt(sum mu^2/pi - mass^2) over columns mu, if each term's log has that error."""
    terms = 2 * logs - log_pi[:, None]
    top = float(terms.max())
    # Terms more than 750 below the top do not count; the others' logs are no larger than this.
    magnitude = abs(top) + 750 + 2 * float(np.abs(log_pi[(terms > top - 750).any(axis=1)]).max())
    total = Interval(float(np.exp(terms - top).sum(axis=0).max())).log() + top
    total += error + 2 * LIBM * magnitude + (len(logs) + 2) * EPS
    if exterior and exterior.mass < 1:
        total -= Interval(-exterior.mass).log1p()
    share = -(2.0 * Interval(mass).log() - Interval(total.hi)).expm1()
    return float(((Interval(total.hi) + Interval(share.hi).log()) / 2.0).hi) if share.hi > 0 else -math.inf
