"""The forms that a bound on total variation takes, and the claims that follow from one.

Total variation never rises. So a bound at one time holds at all later ones, and any time at which a bound is below
epsilon is at least the mixing time. Likewise a lower bound at one time holds at all earlier ones.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Protocol

from mcbound.evolution.crossing import first_time_below
from mcbound.numerics.interval import Interval
from mcbound.results import RATE, Bound
from mcbound.theorems.decay import Decay

Time = int | Fraction

_LONGEST = 2**400


class DistanceBound(Protocol):
    """An upper bound on total variation as a function of time, with its argument."""

    @property
    def argument(self) -> Bound:
        """The theorem, its hypotheses and its numbers."""

    def distance(self, time: Time) -> float | None:
        """Return the bound at this time, or None if it says nothing so early."""

    def mixing_time(self, epsilon: Fraction, continuous_time: bool) -> int | float | None:
        """Return a time at which the bound is below epsilon, rounded up, or None if there is none."""


@dataclass(frozen=True)
class Envelope:
    """The bound TV(k) <= floor + e^log_size * beta^(k - since), for all k >= since."""

    source: Bound
    """The theorem that gives it, with the hypotheses and numbers that do not concern beta."""
    since: Fraction
    floor: float
    log_size: float = -math.inf
    decay: Decay = field(default_factory=Decay)

    @cached_property
    def argument(self) -> Bound:
        """The theorem, with the hypotheses and numbers of the decay too."""
        since = _shown(self.since)
        numbers = ((("k0", since),) if since else ()) + self.source.numbers
        numbers += ((RATE, self.decay.rate),) if self.log_size > -math.inf else ()
        return replace(self.source, facts=tuple(dict.fromkeys(self.source.facts + self.decay.facts)), numbers=numbers)

    def distance(self, time: Time) -> float | None:
        """Return the bound at this time, or None before `since`."""
        if time < self.since:
            return None
        rest = self.decay.shrink(self.log_size, time - self.since)
        return min(1.0, math.nextafter(self.floor + rest, 2.0) if self.floor and rest else self.floor + rest)

    def mixing_time(self, epsilon: Fraction, continuous_time: bool) -> int | float | None:
        """Return the time at which the bound falls below epsilon, or None if it never does."""
        wait = self.decay.wait(self.log_size, epsilon - Fraction(self.floor), continuous_time)
        return None if wait is None else _rounded_up(self.since + Fraction(wait), continuous_time)


@dataclass(frozen=True)
class Curve:
    """A bound of any other form, which holds from time 0."""

    argument: Bound
    bound_at: Callable[[Time], float]

    def distance(self, time: Time) -> float:
        """Return the bound at this time."""
        return self.bound_at(time)

    def mixing_time(self, epsilon: Fraction, continuous_time: bool) -> int | float | None:
        """Return a time at which the bound is below epsilon. The search for it is checked, not trusted."""
        level = float(Interval.of(epsilon).lo)
        time = first_time_below(self.bound_at, level, continuous_time, 0, lambda t: 2 * t + 1 if t < _LONGEST else None)
        return None if time is None or not self.bound_at(time) < epsilon else _rounded_up(time, continuous_time)


@dataclass(frozen=True)
class LowerEnd:
    """The bound TV(k) >= least, for all k <= until."""

    source: Bound
    until: Fraction
    least: float

    def distance(self, time: Time, continuous_time: bool) -> Bound | None:
        """Return the claim about the distance at this time, or None if it is too late."""
        given = ("k", float(time) if continuous_time else int(time))
        # A time may have been rounded down by a part in 2^52. In that share of `until` steps of the uniformised chain
        # the distance moves by under EPS a step, which the bound on the rounding of each step covers many times over.
        return self._claim("distance", given, self.least) if time <= self.until else None

    def mixing_time(self, epsilon: Fraction, continuous_time: bool) -> Bound | None:
        """Return the claim that the mixing time comes after `until`, or None if the distance may be below epsilon."""
        time = float(Interval.of(self.until).lo) if continuous_time else int(self.until) + 1
        # An epsilon is printed as a float, and the claim must hold for that too.
        is_above = self.least > float(epsilon)
        return self._claim("mixing", ("epsilon", float(epsilon)), time) if is_above else None

    def _claim(self, quantity: str, given: tuple[str, float], lower: float) -> Bound:
        until = _shown(self.until)
        return replace(
            self.source, quantity=quantity, lower=lower, numbers=(given, ("k0", until), *self.source.numbers)
        )


def uniform_envelope(decay: Decay) -> Envelope:
    """Return TV(k) <= beta^k, for a decay that holds from every start. Any other gives only TV <= 1."""
    source = Bound("distance", "uniform decay", f"TV(k) <= beta^k from every start. {decay.theorem}", ())
    return Envelope(source, Fraction(0), 0.0 if decay.uniform else 1.0, 0.0, decay)


def distance_claim(bound: DistanceBound, time: Time, continuous_time: bool) -> Bound:
    """Return the claim that a bound makes about the distance at one time."""
    return _claim(bound, "distance", ("k", float(time) if continuous_time else int(time)), bound.distance(time))


def mixing_claim(bound: DistanceBound, epsilon: Fraction, continuous_time: bool) -> Bound:
    """Return the claim that a bound makes about one mixing time."""
    return _claim(bound, "mixing", ("epsilon", float(epsilon)), bound.mixing_time(epsilon, continuous_time))


def _claim(bound: DistanceBound, quantity: str, given: tuple[str, float], value: float | None) -> Bound:
    argument, upper = bound.argument, math.inf if value is None else value
    return replace(argument, quantity=quantity, lower=0.0, upper=upper, numbers=(given, *argument.numbers))


def _shown(time: Fraction) -> int | float:
    return int(time) if time.denominator == 1 or time > sys.float_info.max else float(time)


def _rounded_up(time: Time, continuous_time: bool) -> int | float:
    return float(Interval.of(time).hi) if continuous_time else int(time)
