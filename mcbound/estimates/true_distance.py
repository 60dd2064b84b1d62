"""The true total variation distance and mixing time, computed without any bound."""

import math
from fractions import Fraction
from functools import cached_property

from mcbound.estimates.deviation import AGREEMENT, UNDERFLOW, Deviation
from mcbound.evolution.crossing import Steps, first_time_below
from mcbound.evolution.semigroup import Plan, TooCostly
from mcbound.evolution.total_variation import FAINT, TIE, TotalVariation

DIGITS = 11
"""The digits of a long mixing time that rounding leaves alone."""


class LostInRounding(Exception):
    """The distance is too small for floats to follow."""


class TrueDistance:
    """Distances that keep their digits however small they are."""

    def __init__(self, laws: TotalVariation) -> None:
        self.laws, self.rate = laws, laws.semigroup.kernel.rate

    def at(self, time: int | Fraction) -> float:
        """Return the distance at a time. Raises LostInRounding if floats cannot tell it."""
        steps = time * self.rate if self.laws.chain.continuous_time else time
        found = self.laws.at(steps)
        # The distance may stop falling up to FAINT above a periodic floor, which matters if the floor is low.
        if found.distance >= FAINT / (AGREEMENT if self.laws.floor else 1):
            return min(1.0, max(found.distance, self.laws.floor))
        self._require_faint(found.time, min(25.0, float(min(steps, 25 * found.time) / (found.time or 1))))
        return self._faint(steps)

    def mixing_time(self, epsilon: Fraction) -> int | float:
        """The first time at which the distance is below epsilon. A tie is not below."""
        level = float(epsilon) * (1 - TIE)
        if self.laws.floor >= level:
            return math.inf
        steps = self.laws.first_below(level if self.laws.floor else max(level, FAINT))
        if steps is None or level < 1e6 * UNDERFLOW:
            raise LostInRounding
        if level < FAINT and not self.laws.floor:
            self._require_faint(steps, 10 + math.log(level) / math.log(FAINT))
            level, last_above = float(epsilon) * (1 - 1e3 * TIE), max(0, math.ceil(steps) - 1)
            steps = first_time_below(self._faint, level, self.laws.chain.continuous_time, last_above) or 0
        if self.laws.chain.continuous_time:
            if steps / self.rate > 10**308:
                raise TooCostly(math.inf, 0.0)
            return float(f"{float(steps / self.rate):.{DIGITS - 1}e}")
        return round(int(steps), min(0, DIGITS - len(str(steps))))

    def _require_faint(self, steps: Steps, repeats: float) -> None:
        """Check the cost of following every start's difference from pi over so many such stretches."""
        semigroup, columns, size = (
            self.laws.semigroup,
            2 * self.laws.count,
            self.laws.chain.size,
        )
        stretch = semigroup.plan(steps, columns, size).seconds
        bookkeeping = 4 * int(steps).bit_length() * columns * size * 1e-8
        semigroup.require(Plan((1 + repeats) * (2 * stretch + bookkeeping), 16e-9 * columns * size))

    def _faint(self, steps: Steps) -> float:
        largest, ceiling = 0.0, 0.0
        for batch in self._deviations:
            distance, doubt = batch.at(steps, largest)
            largest, ceiling = max(largest, distance), max(ceiling, distance + doubt)
        if ceiling > largest * (1 + AGREEMENT):
            raise LostInRounding
        return largest

    @cached_property
    def _deviations(self) -> list[Deviation]:
        """The tracked start's batch comes first, so that the others can stop early."""
        tracked = self.laws.tracked or 0
        batches = sorted(self.laws.batches(), key=lambda batch: not batch.low <= tracked < batch.high)
        return [Deviation(self.laws, batch) for batch in batches]
