"""The true total variation distance and mixing time, computed without any bound."""

import math
from fractions import Fraction
from functools import cached_property

from mcbound.estimates.deviation import AGREEMENT, UNDERFLOW, Deviation
from mcbound.evolution.semigroup import Plan
from mcbound.evolution.total_variation import FAINT, TIE, TotalVariation
from mcbound.evolution.trajectories import crossing, stride
from mcbound.evolution.uniformisation import Ticks

DIGITS = 11
"""The digits of a long mixing time that rounding leaves alone."""


class LostInRounding(Exception):
    """The distance is too small for floats to follow."""


class TrueDistance:
    def __init__(self, survey: TotalVariation) -> None:
        self.survey, self.rate = survey, survey.flow.kernel.rate

    def at(self, time: int | Fraction) -> float:
        ticks = time * self.rate if self.survey.chain.continuous_time else time
        reading = self.survey.read(ticks)
        # A reading may come to rest up to FAINT above a periodic floor, which matters if the floor is low.
        if reading.distance >= FAINT / (AGREEMENT if self.survey.floor else 1):
            return min(1.0, max(reading.distance, self.survey.floor))
        self._require_faint(reading.time, min(25.0, float(min(ticks, 25 * reading.time) / (reading.time or 1))))
        return self._faint(ticks)

    def mixing_time(self, epsilon: Fraction) -> int | float:
        """The first time at which the distance is below epsilon. A tie is not below."""
        level = float(epsilon) * (1 - TIE)
        if self.survey.floor >= level:
            return math.inf
        ticks = self.survey.first_below(level if self.survey.floor else max(level, FAINT))
        if ticks is None or level < 1e6 * UNDERFLOW:
            raise LostInRounding
        if level < FAINT and not self.survey.floor:
            self._require_faint(ticks, 10 + math.log(level) / math.log(FAINT))
            ticks = self._first_faint(float(epsilon) * (1 - 1e3 * TIE), max(0, math.ceil(ticks) - 1))
        if self.survey.chain.continuous_time:
            return float(f"{float(min(ticks / self.rate, Fraction(10**308))):.{DIGITS - 1}e}")
        return round(int(ticks), min(0, DIGITS - len(str(ticks))))

    def _require_faint(self, ticks: Ticks, repeats: float) -> None:
        """Check the cost of following every start's difference from pi over so many such stretches."""
        flow, columns, size = self.survey.flow, 2 * self.survey.count, self.survey.chain.size
        stretch = flow.plan(ticks, columns, size).seconds
        legs = 4 * int(ticks).bit_length() * columns * size * 1e-8
        flow.require(Plan((1 + repeats) * (2 * stretch + legs), 16e-9 * columns * size))

    def _first_faint(self, level: float, time: int) -> Ticks:
        if self._faint(time) < level:
            return time
        while self._faint(time + stride(time)) >= level:
            time += stride(time)
        return crossing(self._faint, level, time, time + stride(time), self.survey.chain.continuous_time)

    def _faint(self, ticks: Ticks) -> float:
        largest, ceiling = 0.0, 0.0
        for batch in self._deviations:
            distance, doubt = batch.at(ticks, largest)
            largest, ceiling = max(largest, distance), max(ceiling, distance + doubt)
        if ceiling > largest * (1 + AGREEMENT):
            raise LostInRounding
        return largest

    @cached_property
    def _deviations(self) -> list[Deviation]:
        """The leader's batch comes first, so that the others can stop early."""
        leader = self.survey.leader or 0
        batches = sorted(self.survey.batches(), key=lambda batch: not batch.low <= leader < batch.high)
        return [Deviation(self.survey, batch) for batch in batches]
