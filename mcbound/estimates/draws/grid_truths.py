"""Distances, means and the slowest eigenvalue of a step, from two grids. A figure is kept only if they agree on it."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.linalg import expm

from mcbound.estimates.crossing_range import crossing_range
from mcbound.estimates.draws.step_grid import Grid
from mcbound.estimates.estimate import Estimate
from mcbound.formula.expr import Expr
from mcbound.formula.floats import evaluate
from mcbound.numerics.arrays import Floats
from mcbound.results import Observable

_TICKS = 1024
"""Continuous time is cut into so many parts a unit."""
_LONGEST, _FLOOR = 2**30, 1e-9
_AGREEMENT = 0.02


class _Evolution:
    """One grid's laws over time."""

    def __init__(self, grid: Grid, rate: float, continuous_time: bool) -> None:
        self.points, self.size = grid.points, len(grid.points)
        self.generator = rate * (grid.matrix - np.eye(self.size))
        self._squares = [expm(self.generator / _TICKS) if continuous_time else np.eye(self.size) + self.generator]
        self.law = cache(self._law)
        self.pi = np.linalg.solve(1 - self.generator.T, np.ones(self.size))

    def _law(self, count: int) -> Floats:
        if not count:
            return np.eye(1, self.size, self.size - 1).ravel()
        while len(self._squares) < count.bit_length():
            square = self._squares[-1] @ self._squares[-1]
            self._squares.append(np.where(square > 1e-100, square, 0.0))
        lowest = count & -count
        return np.asarray(self.law(count - lowest) @ self._squares[lowest.bit_length() - 1])

    def distance(self, count: int) -> float:
        return float(np.abs(self.law(count) - self.pi).sum() / 2)

    def figures(self, values: Floats, continuous_time: bool) -> Floats:
        """An observable's mean, variance and autocorrelation time."""
        centred = values - self.pi @ values
        variance = self.pi @ centred**2
        summed = np.linalg.solve(self.pi - self.generator, centred)
        return np.array(
            [self.pi @ values, variance, 2 * (self.pi * centred) @ summed / variance - (not continuous_time)]
        )

    def slem(self) -> float:
        return float(np.sort(np.abs(np.linalg.eigvals(self._squares[0])))[-2])


class GridTruths:
    """The figures of a chain, extrapolated from a grid and one that is twice as fine."""

    def __init__(self, coarse: Grid, fine: Grid, name: str, rate: float, continuous_time: bool) -> None:
        self._pair = [_Evolution(grid, rate, continuous_time) for grid in (coarse, fine)]
        self._name, self._continuous_time, self._ticks = name, continuous_time, _TICKS if continuous_time else 1

    def _limit(self, figure: Callable[[_Evolution], Floats | float]) -> tuple[Floats, Floats]:
        """The error falls as the square of the cells' width."""
        coarse, fine = (np.asarray(figure(evolution)) for evolution in self._pair)
        return fine + (fine - coarse) / 3, np.abs(fine - coarse)

    def _at(self, count: int) -> Estimate:
        value, error = self._limit(lambda evolution: evolution.distance(count))
        return Estimate(float(value.clip(0, 1)), float(error + 1e-3 * value + _FLOOR))

    def distance(self, time: int | Fraction, asked: bool) -> Estimate | None:
        """Return the distance at a time."""
        found = self._at(count) if (count := round(time * self._ticks)) < _LONGEST else None
        return found if found and found.error < 5 * _AGREEMENT * found.value else None

    def mixing_time(self, epsilon: Fraction) -> Estimate | None:
        """Return the first time at which the distance is below epsilon."""
        if (found := crossing_range(self._at, epsilon, _LONGEST)) is None:
            return None
        middle, width = found
        if width > 1 + 5 * _AGREEMENT * middle:
            return None
        if self._continuous_time:
            return Estimate(float(middle / _TICKS), float((width + 1) / _TICKS))
        return Estimate(middle, width / 2)

    def slem(self) -> Estimate | None:
        """Return the largest modulus of an eigenvalue besides the 1, in discrete time."""
        value, error = (float(x) for x in self._limit(_Evolution.slem))
        return Estimate(value, error) if error < _AGREEMENT * min(value, 1 - value) else None

    def _values(self, e: Expr, evolution: _Evolution) -> Floats:
        return np.asarray(evaluate(e, {self._name: evolution.points}) + np.zeros(evolution.size))

    def observable(self, e: Expr) -> Observable | None:
        """Return the figures of a function of the carried coordinate, unless its variance has not settled."""
        values, errors = self._limit(lambda one: one.figures(self._values(e, one), self._continuous_time))
        if not np.all(errors < _AGREEMENT * np.array([np.sqrt(values[1]) / 10, *values[1:]])):
            return None
        mean, variance, time = values.tolist()
        names, doubts = ("mean", "variance", "autocorrelation_time"), errors + 1e-6 * abs(values)
        return Observable(mean, variance, time, dict(zip(names, doubts.tolist(), strict=True)))

    def means(self, formulas: Sequence[Expr], times: Sequence[int | Fraction]) -> tuple[Floats, Floats]:
        """Return the means of such functions at these times, and their errors."""
        counts = [min(round(time * self._ticks), _LONGEST) for time in times]
        means, errors = self._limit(
            lambda one: np.array(list(map(one.law, counts))) @ np.transpose([self._values(e, one) for e in formulas])
        )
        return means, errors + 1e-6 * np.abs(means).max(axis=0)
