"""Find witnesses for the Green function of a stopped chain: a float guess where that will do, or else GTH."""

import math

import numpy as np

from mcbound.job import Job
from mcbound.models.stopped_equations import Solve, StoppedEquations
from mcbound.numerics.arrays import EPS, Floats, Ints
from mcbound.numerics.interval import HUGE, Interval, meet, select
from mcbound.theorems import green_function
from mcbound.theorems.green_function import Guess, Stopped, Witness

_ROUNDS = 4
_FLOOR = 1e-300
"""Sources are kept above this, clear of the slack that outward rounding adds."""


class GreenSolver:
    """Encloses G source for any number of sources, with one factorisation."""

    def __init__(self, stopped: Stopped, job: Job) -> None:
        self.stopped, self.job, self.equations = stopped, job, StoppedEquations(stopped, job)
        self.order: Ints | None = None
        """The order of the GTH elimination, once one was needed."""

    @np.errstate(all="ignore")
    def enclose(self, source: Interval, rows: Ints | None = None, rel: float = 1e-7) -> Interval:
        """G source at every state. The solver's share of the width at `rows`, or everywhere, should be under `rel`."""
        source = select(self.stopped.live, source, Interval(0.0))
        if np.all(source.hi - source.lo <= 1e-3 * rel * source.lo + _FLOOR):
            return self._narrow(source, rows, rel)[1]
        # The two ends of a wide source are two problems.
        low = self._narrow(Interval(source.lo), rows, rel)[1]
        high = self._narrow(Interval(np.where(source.hi < math.inf, source.hi, 0.0), source.hi), rows, rel)[1]
        return Interval(low.lo, high.hi)

    def witness(self, source: Interval, rows: Ints | None = None, rel: float = 1e-7) -> Witness:
        """The witness of such an enclosure, for a source whose two ends nearly agree."""
        return self._narrow(select(self.stopped.live, source, Interval(0.0)), rows, rel)[0]

    @np.errstate(all="ignore")
    def _narrow(self, source: Interval, rows: Ints | None, rel: float) -> tuple[Witness, Interval]:
        stopped = self.stopped
        best: tuple[Witness, Interval]
        best = Guess((), np.zeros(0)), select(stopped.live, Interval(0.0, math.inf), Interval(0.0))
        if not (stopped.stops and stopped.live.any()):
            return best
        finite = Interval(source.lo, np.where(source.hi < math.inf, source.hi, source.lo))
        wanted = stopped.live.copy() if rows is None else np.isin(np.arange(len(stopped.live)), rows)
        if np.isinf(source.hi).any():
            wanted &= ~stopped.leading_to(np.isinf(source.hi))
        for solve, is_iterative in self.equations.solvers() if self.order is None else ():
            guess = self._guess(finite, solve, is_iterative, rel)
            found = green_function.enclose(stopped, source, guess)
            if np.all((found.hi - found.lo <= rel * found.lo)[wanted]):
                return guess, found
            if np.isfinite(found.hi[wanted]).all():
                best = guess, found
        if self.order is None:
            self.order = self.equations.gth_order()
        if self.order is None:
            return best
        found = green_function.enclose(stopped, source, self.order)
        if np.any(found.lo[wanted] > HUGE / 2):
            self.job.note("An expected time passes 1e308, the range of floats, so only its lower end is given.")
        return self.order, meet(found, best[1])

    def _guess(self, source: Interval, solve: Solve, is_iterative: bool, rel: float) -> Guess:
        """Iterative refinement, and then a z for the residual that is left."""
        stopped, residual = self.stopped, source
        live, leaving = stopped.live, stopped.edges.leaving
        terms: list[Floats] = []
        for _ in range(_ROUNDS):
            terms.append(solve(residual.mid))
            residual = residual + stopped.generator(terms[-1])
            if len(terms) > 1 and not np.any((np.abs(terms[-1]) > 1e-2 * math.sqrt(rel) * terms[0])[live]):
                break
        needed = np.where(live, abs(residual).hi, 0.0)
        wanted = 1.5 * needed + _FLOOR
        if is_iterative:
            wanted += 0.01 * leaving * np.max(needed[live] / leaving[live])
        for _ in range(_ROUNDS):
            z = solve(wanted)
            got = -stopped.generator(z).hi
            if np.all((got >= needed)[live]) or not np.isfinite(z).all():
                break
            wanted += 4 * np.abs(got - wanted) * live + 8 * EPS * leaving * np.abs(z)
        return Guess(tuple(terms), z)
