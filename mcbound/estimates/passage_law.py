"""The chance of having reached a set by each of some times. Every term is positive, so a tiny chance keeps its digits.

Near times are reached by sparse steps, and far ones by squares of the kernel. On a chain too large to square, the steps
go on until the rest of the wait is seen to be exponential.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mcbound.evolution.semigroup import CALL, SPARSE_ENTRY, Semigroup, TooCostly
from mcbound.evolution.uniformisation import RATES, UniformisedKernel
from mcbound.job import GIGABYTES, Job
from mcbound.models.finite_chain import Edges, FiniteChain, States
from mcbound.models.hitting_sets import HittingSets
from mcbound.models.transitions import sorted_edges
from mcbound.numerics.arrays import Floats
from mcbound.numerics.banded import Slab
from mcbound.numerics.budget import allowance
from mcbound.results import Fact

Time = int | Fraction

_ACCURACY = 1e-8
_QUICK = 0.05
"""Seconds of sparse steps that are not worth trying to save."""
_RUN = 120
"""Steps between two looks at the rest of the wait. Most periods divide it."""
_UNASKED_SHARE = 1 / 15
_LONGEST = Fraction(10**308)


class PassageLaw:
    """The law of the time to the target from one start.

    `chances` is each state's chance of ever hitting the target, and `waits` its mean of that time, with never as 0.
    """

    def __init__(
        self, sets: HittingSets, holding: Floats | None, start: Floats, chances: Floats | None, waits: Floats | None
    ) -> None:
        edges, live = sets.edges, sets.on_the_way
        used = live[edges.tails]
        kept = live.copy()
        kept[edges.heads[used]] = True
        number, size = np.cumsum(kept) - 1, int(kept.sum())
        moves = sorted_edges(size, number[edges.tails[used]], number[edges.heads[used]], edges.log_rates[used], 0.0)
        self.kernel = _kernel(moves, None if holding is None else np.where(live, holding, 1.0)[kept])
        self.is_in_range = holding is not None or RATES[0] < moves.leaving.max() < RATES[1] / 2
        self._target, self._at_first = 1.0 * sets.target[kept], float(start @ sets.target)
        self._start = self._law = (start * live)[kept]
        self._chances = 1.0 * live[kept] if chances is None else (chances * live)[kept]
        self._waits = None if waits is None or chances is None else waits[kept] * float(self.kernel.rate)
        self._arrived = [0.0]
        """The mass that has arrived after 0, 1, ... steps of the uniformised chain."""
        self._tail: tuple[float, float] | None = None
        """Once the rest is known: the mass that is still to arrive, and the share of it that does so at each step."""
        self._exponential_runs = 0

    def by(self, times: Sequence[Time], asked: bool, job: Job) -> list[float | None]:
        """The chance by each time. Times that the user did not ask for are worth less work."""
        if not self.is_in_range:
            job.note(
                "Skipped the chance by each time: the rates are past the range of floats; change the unit of time."
            )
            return [None] * len(times)
        job.stage("the chance by each time")
        seconds = allowance(job) * (1 if asked else _UNASKED_SHARE)
        semigroup = Semigroup(self.kernel, seconds, job.effort * GIGABYTES * 2 / 3)
        semigroup.deepen(0.0)
        found = {time: self._by(time * self.kernel.rate, semigroup) for time in sorted(set(times))}
        if missing := [time * self.kernel.rate for time, chance in found.items() if chance is None]:
            needed = min(semigroup.plan(missing[-1], 1, 1).seconds, float(min(missing[-1], _LONGEST)) * self._step_cost)
            if asked:
                job.affords("the chance by some of the times", max(needed, 1.5 * seconds))
            else:
                job.note("The chance by each time is left out where it would cost much; ask for times with `steps`.")
        return [None if (chance := found[time]) is None else min(1.0, self._at_first + chance) for time in times]

    @property
    def _step_cost(self) -> float:
        return 2 * CALL + 1.5 * SPARSE_ENTRY * (self.kernel.entries + self.kernel.size)

    def _by(self, steps: Fraction, semigroup: Semigroup) -> float | None:
        plan = semigroup.plan(steps, 1, self.kernel.size)
        is_worth_squares = plan.squares > 0 and semigroup.fits(plan) and steps > 2000
        seconds = max(_QUICK, plan.seconds / 2) if is_worth_squares else semigroup.seconds
        while (chance := self._from_steps(steps)) is None and len(self._arrived) * self._step_cost < seconds:
            self._go_on(max(1, len(self._arrived) // (8 * _RUN)))
        if chance is None and is_worth_squares:
            with suppress(TooCostly):
                semigroup.prepare(steps, 1, self.kernel.size)
                whole = steps if self.kernel.continuous_time else int(steps)
                law = semigroup.advance(Slab(0, self._start[:, None], np.zeros(1)), whole)
                chance = float(self._target[law.rows] @ law.values[:, 0])
        return chance

    def _go_on(self, runs: int) -> None:
        """Take so many runs of steps, and see whether the rest of the wait is known."""
        assert self.kernel.matrix is not None
        rows = np.flatnonzero(self._target)
        for _ in range(runs):
            left, total, gained = float(self._law @ self._chances), self._arrived[-1], 0.0
            for _ in range(_RUN):
                self._law = np.asarray(self.kernel.matrix @ self._law)
                gained += float(self._law[rows].sum())
                self._law[rows] = 0.0
                self._arrived.append(total + gained)
            self._law[self._law < 1e-305] = 0.0
        rest = float(self._law @ self._chances)
        if rest <= 1e-4 * _ACCURACY * self._arrived[-1]:
            self._tail = 0.0, 0.0
        elif self._waits is not None and 0 < gained < left:
            # The wait is exponential once the rate of arrival is 1 over the mean of what is left of it.
            share, mean = -math.expm1(math.log1p(-gained / left) / _RUN), float(self._law @ self._waits) / rest
            self._exponential_runs = self._exponential_runs + 1 if abs(share * mean - 1) < _ACCURACY else 0
            self._tail = (rest, share) if self._exponential_runs > 1 else None

    def _from_steps(self, steps: Fraction) -> float | None:
        """The chance, if the steps taken so far decide it."""
        last, time = len(self._arrived) - 1, float(min(steps, _LONGEST))
        if not time or (steps <= last and not self.kernel.continuous_time):
            return self._arrived[int(steps)]
        if self.kernel.continuous_time and time < last:
            from scipy.special import gammainc, gammaln

            counts = np.arange(last + 1)
            chance = float(np.exp(counts * math.log(time) - time - gammaln(counts + 1)) @ self._arrived)
            if (beyond := float(gammainc(last + 1, time))) <= 1e-3 * _ACCURACY * chance or self._tail == (0.0, 0.0):
                return chance + beyond * self._arrived[-1]
        if self._tail is None or (self.kernel.continuous_time and time < last + 12 * math.sqrt(time) + 30):
            return None
        rest, share = self._tail
        exponent = -share * time if self.kernel.continuous_time else time * math.log1p(-share)
        return self._arrived[-1] - rest * math.expm1(exponent - last * math.log1p(-share))


def _kernel(edges: Edges, holding: Floats | None) -> UniformisedKernel:
    """Stepping reads only a chain's moves, so it is given no stationary law."""
    states, unknown = States((), np.zeros((edges.size, 0))), Fact("the chain is reversible", None, "it is stopped")
    return UniformisedKernel(FiniteChain(states, edges, np.zeros(0), math.inf, holding, 0.0, unknown), None)
