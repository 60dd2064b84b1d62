"""Proved distances and mixing times: the least of all the envelopes that hold.

On a truncation, the whole chain and the truncated one can run together until the first suppressed exit,
and pi is the truncation's but for its mass outside. So a computed law is within a known total variation,
its drift, of the whole chain's law.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mcbound.evolution.semigroup import TooCostly
from mcbound.evolution.total_variation import TIE, DistanceAtTime, TotalVariation
from mcbound.evolution.uniformisation import Ticks
from mcbound.models.finite_chain import Exterior, FiniteChain, Law
from mcbound.numerics.arrays import EPS, LIBM
from mcbound.numerics.interval import Interval, up
from mcbound.results import Bound, Fact
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import Envelope, log_chi_bound, pi_facts, spectral_envelope, start_envelope

ROUNDING = Fact(
    "the computed law is within the stated error",
    True,
    "every product is a sum of positive terms, and a Markov kernel does not stretch earlier errors",
)


class DistanceBounds:
    def __init__(
        self,
        chain: FiniteChain,
        start: Law | None,
        survey: TotalVariation | None,
        decay: Decay,
        exterior: Exterior | None,
        whole: bool,
    ) -> None:
        """`whole` says that the chain and its exterior account for every state."""
        self.chain, self.exterior, self.whole = chain, exterior, whole
        self.decay = decay if decay.proved else None
        self.facts = pi_facts(chain, exterior)
        sound = whole and all(fact.holds for fact in self.facts)
        self.survey = survey if sound and survey and survey.flow.error < math.inf else None
        self.outside = start.outside if start else 0.0
        self.envelopes: list[Envelope] = []
        if self.decay and sound:
            self.envelopes.append(start_envelope(chain, start, decay, exterior))
        if self.decay and decay.uniform:
            self.envelopes.append(Envelope("uniform decay", (), Fraction(0), 0.0, 0.0, decay))
        self._seen: set[Ticks] = set()
        self._continued: set[Ticks] = set()
        self._used: dict[tuple[str, int | Fraction], tuple[float, Envelope]] = {}

    def distance(self, time: int | Fraction) -> float | None:
        """The least bound on the distance at this time, or None if there is none."""
        self._absorb()
        found = [(value, e) for e in self.envelopes if (value := e.distance(time)) is not None]
        return self._least(found, "distance", time)

    def mixing_time(self, epsilon: Fraction) -> int | float | None:
        """The least bound on the time to come within epsilon, or None if there is none."""
        self._absorb()
        continuous = self.chain.continuous_time
        found = [(time, e) for e in self.envelopes if (time := e.mixing_time(epsilon, continuous)) is not None]
        return self._least(found, "mixing", epsilon)

    def tighten(self, epsilon: Fraction, reachable: bool) -> None:
        """Step on until the distance is below epsilon with room for its error.

        If the error outgrows epsilon, continue instead from the last law whose error is still small.
        """
        if (survey := self.survey) is None:
            return
        level, small = float(epsilon) * (1 - TIE), float(epsilon) / 1000
        for _ in range(3 if reachable else 0):
            if level <= survey.floor or (time := survey.first_below(level)) is None:
                break
            reading = survey.read(time)
            slack = self._slack(reading) + (reading.ceiling - reading.distance)
            self._absorb()
            proved = float(up(reading.distance + slack, 8 * EPS)) < epsilon
            if proved and slack < small:
                return
            if proved or slack > epsilon / 2:
                break
            level = float(epsilon) - min(4 * slack, 1.25 * slack + 10 * small)
        time = survey.reached
        while time > 1 and (survey.error(time) > max(small, 4 * survey.error(0)) or survey.read(time).exits > small):
            time = 1 << (time.bit_length() - 2)
        self._continue_from(survey.read(time))

    def proofs(self, epsilons: Iterable[Fraction], times: Iterable[int | Fraction]) -> list[Bound]:
        """The argument behind the last figure given for each of these."""
        asked = [*(("mixing", epsilon) for epsilon in epsilons), *(("distance", time) for time in times)]
        used = [(key, *self._used[key]) for key in dict.fromkeys(asked) if key in self._used]
        return [envelope.claim(*key, value, self.chain.continuous_time) for key, value, envelope in used]

    def obstacle(self) -> str | None:
        """Why nothing was proved, where the gap's own notes do not say."""
        if self._used:
            return None
        if not self.whole:
            return "nothing is proved about the stationary mass outside a truncation"
        for fact in self.facts:
            if not fact.holds:
                return f"it stayed open whether {fact.claim} ({fact.reason})"
        return None

    def _least(self, found: list[tuple[float, Envelope]], quantity: str, at: int | Fraction) -> int | float | None:
        if not found:
            return None
        self._used[quantity, at] = min(found, key=lambda pair: pair[0])
        return self._used[quantity, at][0]

    def _absorb(self) -> None:
        """Add what the survey's new readings prove."""
        if (survey := self.survey) is None:
            return
        for reading in [r for time, r in survey.readings.items() if time not in self._seen]:
            self._seen.add(reading.time)
            self.envelopes += self._stepped(reading)
            if reading.distance < 1e-3 and survey.count * self.chain.size <= 100_000:
                with suppress(TooCostly):
                    self._continue_from(reading)

    def _since(self, reading: DistanceAtTime) -> Fraction:
        assert self.survey is not None
        return Fraction(reading.time) / self.survey.flow.kernel.rate

    def _drift(self, reading: DistanceAtTime) -> float:
        """The rounding in L1, plus the chance that the whole chain has parted from the truncated one."""
        assert self.survey is not None
        rounding = self.survey.error(reading.time)
        # The tally of exits is a sum of positive terms, so its rounding is relative.
        drift = rounding + reading.exits * (1 + 4 * rounding) + self.outside
        return float(up(drift, 4 * EPS)) if rounding < 0.25 else math.inf

    def _slack(self, reading: DistanceAtTime) -> float:
        """A bound on the error of a computed distance. A forecast for the worst start rests on three laws."""
        pi = math.expm1(self.chain.pi_error) + LIBM + (self.chain.size + 2) * EPS
        slack = self._drift(reading) + pi + (self.exterior.mass if self.exterior else 0.0)
        return float(up(slack if reading.start is None else 3 * slack, 4 * EPS))

    def _stepped(self, reading: DistanceAtTime) -> Iterator[Envelope]:
        slack, since = self._slack(reading), self._since(reading)
        distance = min(1.0, float(up(reading.ceiling + slack)))
        numbers = (("computed distance", reading.ceiling), ("error, at most", slack))
        facts = (*self.facts, ROUNDING)
        yield Envelope("stepping", facts, since, distance, numbers=numbers)
        if reading.start is not None and distance < 0.5 and since:
            # If k0 fits j times in k, then TV(k) <= (2d)^j / 2, and j > (k - k0)/k0.
            rate = -(Interval(2 * distance).log() / Interval.of(since)).hi
            decay, half = Decay(max(0.0, float(rate))), float(Interval(0.5).log().hi)
            yield Envelope("submultiplicativity", facts, since, 0.0, half, decay, numbers)

    def _continue_from(self, reading: DistanceAtTime) -> None:
        """Proposition 1 from the laws at a reading. Their drift is added to the distance, or else to chi."""
        chain, survey, since = self.chain, self.survey, self._since(reading)
        if survey is None or self.decay is None or reading.time in self._continued:
            return
        self._continued.add(reading.time)
        log_chi, error = -math.inf, chain.pi_error + survey.start.error
        for laws in survey.laws(reading.time):
            mass = float(laws.values.sum(axis=0).min()) * (1 - (chain.size + 2) * EPS)
            with np.errstate(divide="ignore"):
                logs = np.log(np.maximum(laws.values, 0.0))
            log_chi = max(log_chi, log_chi_bound(logs, chain.log_pi[laws.rows], error, self.exterior, mass))
        if (drift := self._drift(reading)) >= 1:
            return
        method, facts = "stepping, then Proposition 1", (*self.facts, ROUNDING)
        self.envelopes.append(spectral_envelope(method, facts, since, drift, log_chi, self.decay))
        if self.exterior is None and not self.outside:
            log_drift = Interval(drift).log() - Interval.around(chain.log_pi.min(), chain.pi_error) / 2.0
            log_chi = float(up(np.logaddexp(log_chi, log_drift.hi) + 2 * LIBM, 2 * EPS))
            self.envelopes.append(spectral_envelope(method, facts, since, 0.0, log_chi, self.decay))
