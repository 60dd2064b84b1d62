"""The Green function of a stopped chain in floats, with its digits however rare the stop is."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mcbound.models.stopped_equations import Solve, StoppedEquations
from mcbound.numerics.arrays import EPS, Bools, Floats
from mcbound.numerics.gth import Wide

_ACCURACY = 1e-9
_ROUNDS = 4


class GreenValues:
    """Solves -L h = source by iterative refinement, or by GTH elimination where that does not settle."""

    def __init__(self, equations: StoppedEquations) -> None:
        self.equations, self.stopped = equations, equations.stopped
        self._jumps: dict[bool, Floats | None] = {}

    @np.errstate(all="ignore")
    def solve(self, log_source: Floats, wanted: Bools | None = None) -> Floats | None:
        """G source, accurate at the wanted states or at all. None, with a note, if that is out of reach."""
        live, rows = self.stopped.live, self.stopped.rows
        log_source, solution = np.where(live, log_source, -np.inf), np.zeros(len(live))
        if not np.any(log_source > -np.inf):
            return solution
        for solve, jumps in self._sound_solvers() if np.abs(log_source[log_source > -np.inf]).max() < 650 else ():
            found, error = self._refined(solve, np.exp(log_source), jumps)
            if np.all((error <= _ACCURACY * found)[live if wanted is None else live & wanted]):
                return np.maximum(found, 0.0)
        if (order := self.equations.gth_order()) is None:
            return None
        solution[rows] = self.stopped.elimination(order).solve(_wide(log_source[rows])).floats()[:-1]
        return solution

    @np.errstate(all="ignore")
    def occupation(self, law: Floats) -> Floats | None:
        """From this law, the share of its time that the chain spends in each state. Small shares may be rough."""
        if next(self._sound_solvers(), None):
            times = np.abs(next(self.equations.solvers(transposed=True))[0](law))
        elif (order := self.equations.gth_order()) is not None:
            rows, times = self.stopped.rows, np.zeros(len(law))
            found = self.stopped.elimination(order).occupation(_wide(np.log(law[rows])))
            times[rows] = found.floats(float(found.exponent[:-1].max()))[:-1]
        else:
            return None
        return np.asarray(times / times.sum())

    def _sound_solvers(self) -> Iterator[tuple[Solve, Floats | None]]:
        """Those that can find the expected number of jumps, which shows any slow mode. An iterative one brings it."""
        leaving, live = self.stopped.edges.leaving, self.stopped.live
        for solve, is_iterative in self.equations.solvers() if self._is_in_range else ():
            if is_iterative not in self._jumps:
                jumps = solve(leaving)
                is_sound = np.all((np.abs(self._generator(jumps) + leaving) < 0.01 * leaving)[live])
                self._jumps[is_iterative] = jumps if is_sound else None
            if self._jumps[is_iterative] is not None:
                yield solve, self._jumps[True] if is_iterative else None

    @cached_property
    def _is_in_range(self) -> bool:
        return bool(np.abs(self.stopped.edges.log_leaving[self.stopped.rows]).max() < 650)

    def _refined(self, solve: Solve, source: Floats, jumps: Floats | None) -> tuple[Floats, Floats]:
        """A solution, and about how far off it is at each state."""
        rows, leaving = self.stopped.rows, self.stopped.edges.leaving
        solution, residual = np.zeros(len(source)), source
        for done in range(_ROUNDS):
            term = solve(residual)
            solution, residual = solution + term, residual + self._generator(term)
            if done and np.all(np.abs(term) <= 1e-5 * solution):
                break
        doubt = np.abs(residual) + EPS * source
        return solution, solve(doubt) if jumps is None else jumps * np.max(doubt[rows] / leaving[rows])

    def _generator(self, function: Floats) -> Floats:
        edges = self.stopped.edges
        changes = edges.rates.data * (function[edges.heads] - function[edges.tails])
        return np.asarray(np.bincount(edges.tails, changes, edges.size) * self.stopped.live)


def _wide(logs: Floats) -> Wide:
    """The numbers with these logs, of which -inf is 0, and a 0 for the state in which the chain has stopped."""
    logs = np.append(logs, -np.inf)
    return Wide.exp(np.where(logs > -np.inf, logs, 0.0)).times(Wide.of(np.where(logs > -np.inf, 1.0, 0.0)))
