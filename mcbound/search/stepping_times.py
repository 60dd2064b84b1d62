"""Choose the times at which the stepping theorem is applied."""

from contextlib import suppress
from fractions import Fraction

from mcbound.evolution.crossing import RESOLUTION, Steps
from mcbound.evolution.semigroup import TooCostly
from mcbound.evolution.total_variation import TIE, TotalVariation
from mcbound.numerics.arrays import EPS
from mcbound.numerics.interval import up
from mcbound.theorems import stepping
from mcbound.theorems.chi_square import ListedChain
from mcbound.theorems.decay import Decay
from mcbound.theorems.envelope import DistanceBound, LowerEnd

_CLOSE, _FEW_ENTRIES = 1e-3, 100_000
"""Proposition 1 is started afresh from every law this close to pi, if all the starts' laws have so few entries."""


class SteppingSearch:
    """Offers the theorem every time for which a distance has been computed, and more times where they would help."""

    def __init__(self, listed: ListedChain, laws: TotalVariation, decay: Decay) -> None:
        self.listed, self.laws, self.decay = listed, laws, decay
        self._bounds: list[DistanceBound] = []
        self._lower_ends: list[LowerEnd] = []
        self._stepped: set[Steps] = set()
        self._continued: set[Steps] = set()

    def bounds(self) -> list[DistanceBound]:
        """Return all that the theorem has proved, from the distances computed so far."""
        for time, found in [item for item in self.laws.known.items() if item[0] not in self._stepped]:
            self._stepped.add(time)
            self._bounds += stepping.verify(self.listed, self.laws, stepping.Witness(time))
            self._lower_ends += stepping.verify_lower(self.listed, self.laws, stepping.Witness(time))
            if found.distance < _CLOSE and self.laws.count * self.listed.chain.size <= _FEW_ENTRIES:
                with suppress(TooCostly):
                    self._continue_from(time)
        return self._bounds

    def lower_ends(self) -> list[LowerEnd]:
        """Return the same from below."""
        self.bounds()
        return self._lower_ends

    def tighten_below(self, epsilon: Fraction) -> None:
        """Find the last time at which the distance is above epsilon with room for its error."""
        laws = self.laws
        if laws.floor >= epsilon or (time := laws.first_below(float(epsilon) * (1 - TIE))) is None:
            return
        error = stepping.distance_error(self.listed, laws, laws.at(time))
        level = float(epsilon) * (1 + 1e3 * TIE) + 1.5 * error
        if level < 1 and (time := laws.first_below(level)):
            # A long time is located only to one part in RESOLUTION.
            laws.at(time if laws.chain.continuous_time else time - max(1, 2 * int(time) // RESOLUTION))

    def tighten(self, epsilon: Fraction, reachable: bool) -> None:
        """Step on until the distance is below epsilon with room for its error.

        If the error outgrows epsilon, continue by Proposition 1 from the last law whose error is still small.
        """
        laws, small = self.laws, float(epsilon) / 1000
        if reachable and self._step_below(epsilon, small):
            return
        time = laws.reached
        while time > 1 and (laws.error(time) > max(small, 4 * laws.error(0)) or laws.at(time).exits > small):
            time = 1 << (time.bit_length() - 2)
        self._continue_from(laws.at(time).time)

    def _step_below(self, epsilon: Fraction, small: float) -> bool:
        """Whether stepping alone proves a mixing time, with an error too small to matter."""
        laws, level = self.laws, float(epsilon) * (1 - TIE)
        for _ in range(3):
            if level <= laws.floor or (time := laws.first_below(level)) is None:
                break
            found = laws.at(time)
            error = stepping.distance_error(self.listed, laws, found) + (found.ceiling - found.distance)
            self.bounds()
            is_below = float(up(found.distance + error, 8 * EPS)) < epsilon
            if is_below or error > epsilon / 2:
                return is_below and error < small
            level = float(epsilon) - min(4 * error, 1.25 * error + 10 * small)
        return False

    def _continue_from(self, time: Steps) -> None:
        if time not in self._continued:
            self._continued.add(time)
            self._bounds += stepping.verify_onward(self.listed, self.laws, self.decay, stepping.Witness(time))
