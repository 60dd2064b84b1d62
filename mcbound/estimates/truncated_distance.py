"""True distances of a countable chain, from a wide truncation that a narrower one must confirm."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from mcbound.estimates.budgeted_distance import BudgetedDistances
from mcbound.estimates.estimate import Estimate
from mcbound.models.finite_chain import FiniteChain, Law

_SETTLED = 1e-3
"""How far two truncations may differ, relatively."""


def steps_in_phase(truncation: FiniteChain) -> float:
    """Return how long a truncation can stand for a chain that may be periodic.

    It holds instead of leaving, and so loses the phase. A narrower one does too, so agreeing with it shows nothing.
    """
    if truncation.continuous_time or truncation.holding is None or not truncation.holding.any():
        return math.inf
    return 0.1 * _SETTLED / max(float(truncation.pi @ truncation.holding), 1e-300)


@dataclass(frozen=True, eq=False)
class TruncatedDistances:
    """Distances on the wide truncation, each with the error that truncating may have caused."""

    wide: BudgetedDistances
    narrower: Callable[[], tuple[FiniteChain, Law]]
    outside: float
    """The masses that pi and the start put outside the wide truncation, added; inf if they are not known."""
    resolution: float
    """Smaller distances, and the times to reach them, are left out."""
    knows_period: bool = True

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return the mixing time, or None if it has not settled. Ask in order of falling epsilon."""
        found = self._confirmed("mixing times", lambda side: side.mixing_time(epsilon), float(epsilon), True)
        return found if found and self._keeps_phase("mixing times", found.value, True) else None

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        """Return the distance, or None if it has not settled."""
        found = self._confirmed("distances", lambda side: side.distance(time, asked), None, asked)
        return found if found and self._keeps_phase("distances", time, asked) else None

    def _keeps_phase(self, what: str, time: float | Fraction, asked: bool) -> bool:
        keeps = self.knows_period or time <= steps_in_phase(self.wide.laws.chain)
        if asked and not keeps:
            self.wide.job.note(f"Some true {what} are left out: the chain may be periodic, and a truncation is not.")
        return keeps

    def _confirmed(
        self, what: str, ask: Callable[[BudgetedDistances], Estimate | None], epsilon: float | None, asked: bool
    ) -> Estimate | None:
        if (found := ask(self.wide)) is None:
            return None
        value, job = found.value, self.wide.job
        if (distance := value if epsilon is None else epsilon) < self.resolution:
            if self.resolution < math.inf:
                job.note("Some true distances are not given: part of the start's weight may lie beyond the truncation.")
            return None
        if value == math.inf:
            return found
        exits = max((known.exits for known in self.wide.laws.known.values()), default=0.0)
        # A figure with an error of its own was not stepped, so its exits were not counted.
        if not found.error and (error := exits + self.outside + 1e-25) <= 1e-3 * _SETTLED * distance:
            return Estimate(value, error / distance * value)
        if (check := ask(self._narrow) if self._narrow else None) is None:
            return None
        if abs(check.value - value) <= _SETTLED * value:
            return found.widened(abs(check.value - value))
        if asked:
            job.note(f"Some true {what} are left out: they still change as the truncation grows.")
        return None

    @cached_property
    def _narrow(self) -> BudgetedDistances | None:
        return self.wide.budget.distances(*self.narrower())
