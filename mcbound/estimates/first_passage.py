"""The first passage of a finite chain to a set, in floats. The chain may be reducible, or a truncation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mcbound.estimates.estimate import Estimate
from mcbound.estimates.green_values import GreenValues
from mcbound.estimates.passage_law import PassageLaw, Time
from mcbound.estimates.quasi_stationary import Decline, decline, quasi_stationary
from mcbound.job import Job
from mcbound.models.finite_chain import Edges, Law
from mcbound.models.hitting_sets import HittingSets
from mcbound.models.stopped_chain import StoppedChain
from mcbound.models.stopped_equations import StoppedEquations
from mcbound.numerics.arrays import Bools, Floats
from mcbound.numerics.logspace import log_sum_by


@dataclass(frozen=True, eq=False)
class PassageEstimate:
    """The figures from one start. None stands for one that is left out."""

    time: Estimate | None = None
    probability: Estimate | None = None
    steps: tuple[int | float, ...] = ()
    by: tuple[float | None, ...] = ()
    """The chance of having reached the set by each of `steps`."""
    decay: float | None = None
    quasi_stationary: Floats | None = None


class FirstPassage:
    """The estimates on one chain. `holding` is None in continuous time.

    `equations` may offer the solvers for a set of live states, if they are factorised already.
    """

    def __init__(
        self,
        edges: Edges,
        holding: Floats | None,
        job: Job,
        equations: Callable[[Bools], StoppedEquations] | None = None,
    ) -> None:
        self.edges, self.holding, self.job = edges, holding, job
        self._equations = equations or (lambda live: StoppedEquations(StoppedChain(edges, live), job))
        self._values: dict[bytes, GreenValues] = {}
        self._declines: dict[bytes, Decline | None] = {}

    def green(self, live: Bools) -> GreenValues:
        """The solver for the chain stopped when it leaves these states."""
        if (key := live.tobytes()) not in self._values:
            self._values[key] = GreenValues(self._equations(live))
        return self._values[key]

    def times(self, sets: HittingSets, wanted: Bools | None = None) -> Floats | None:
        """The expected time to the target from each state on the way. NaN stands for a time past the floats."""
        found = self.green(sets.timed).solve(np.zeros(self.edges.size), wanted)
        return None if found is None else np.where(sets.sure, np.where(found < math.inf, found, math.nan), math.inf)

    def chances(self, sets: HittingSets, live: Bools, wanted: Bools | None = None) -> Floats | None:
        """The chance of ever hitting the target. `live` must hold the states on the way that are not sure."""
        edges = self.edges
        into = (sets.sure & ~live)[edges.heads] & live[edges.tails]
        found = self.green(live).solve(log_sum_by(edges.tails[into], edges.log_rates[into], edges.size), wanted)
        return None if found is None else np.where(sets.sure, 1.0, np.minimum(found, 1.0) * ~sets.never)

    def estimate(self, target: Bools, start: Law, steps: Sequence[Time] | None) -> PassageEstimate:
        """Every figure from this start. Without `steps`, the chance is given at round times about the usual wait."""
        support, law = start.log_mass > -np.inf, np.exp(start.log_mass)
        sets = HittingSets(self.edges, target, support)
        is_sure = bool(sets.sure[support].all())
        chances = self.chances(sets, sets.on_the_way & ~sets.sure, support)
        if is_sure:
            waits = self.times(sets, support)
            waits = None if waits is None else np.where(sets.sure, waits, 0.0)
        else:
            with np.errstate(divide="ignore"):
                waits = None if chances is None else self.green(sets.on_the_way).solve(np.log(chances), support)
        chance, wait = Estimate(1.0) if is_sure else average(chances, start), average(waits, start)
        times = steps or self._round_times(wait.value / chance.value if wait and chance and chance.value else 0.0)
        by: list[float | None] = [float(law @ target)] * len(times)
        if sets.on_the_way.any():
            by = PassageLaw(sets, self.holding, law, chances, waits).by(times, steps is not None, self.job)
        shown = [(time, value) for time, value in zip(times, by, strict=True) if steps or value is not None]
        return PassageEstimate(
            wait if is_sure else Estimate(math.inf),
            chance,
            tuple(float(time) if self.holding is None else int(time) for time, _ in shown),
            tuple(value for _, value in shown),
            *(self.decay(sets.timed, law, self.job.detail) if is_sure else (0.0, None)),
        )

    def decay(self, live: Bools, start: Floats, with_law: bool = False) -> tuple[float | None, Floats | None]:
        """How fast the chance of being in these states finally falls, and the quasi-stationary law if it is wanted."""
        if not live.any():
            return math.inf if self.holding is None else 1.0, None
        values, key = self.green(live), live.tobytes()
        if key not in self._declines:
            self._declines[key] = decline(values.stopped, self.job)
        if (found := self._declines[key]) is None:
            return None, None
        if self.holding is not None and not self.holding[live].any() and found.classes.max() + 1 == live.sum():
            return 1.0, None  # No state can be visited twice.
        law = quasi_stationary(values, found, start, self.job) if with_law else None
        return found.rate if self.holding is None else min(found.rate, 1.0), law

    def _round_times(self, wait: float) -> list[Time]:
        if not 1e-280 < wait < 1e270:
            return [1, 10, 100]
        times = {Fraction(f"{wait * factor:.0e}") for factor in (0.1, 0.5, 1, 2, 5)}
        return sorted(times if self.holding is None else {math.ceil(time) for time in times})


def average(values: Floats | None, start: Law) -> Estimate | None:
    """A figure from a random start, given its value from each state."""
    if values is None:
        return None
    support = start.log_mass > -np.inf
    if np.isinf(values[support]).any():
        return Estimate(math.inf)
    # Each mass comes in two factors, since it may underflow where its value is huge.
    root = np.exp(start.log_mass[support] / 2)
    mean = float(root @ (root * values[support]))
    return None if math.isnan(mean) else Estimate(mean)
