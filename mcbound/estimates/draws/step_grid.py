"""A step that carries one real, as a finite chain on cells that follow its runs. It is evidence, not proof."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.csgraph import breadth_first_order
from scipy.special import expit, ndtr

from mcbound.estimates.draws.quantile_step import quantile, stepped
from mcbound.formula.laws import LAWS
from mcbound.models.draws.inlined_step import InlinedStep
from mcbound.numerics.arrays import Floats, Ints
from mcbound.spec.model import Statement

_PARTICLES, _MOST_STEPS = 400, 1024
_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells' middles, and the transition matrix. The last state is the start, to which nothing returns."""

    points: Floats
    matrix: Floats


@dataclass(frozen=True, eq=False)
class StepGrids:
    """Grids of any fineness for one step and one start."""

    step: InlinedStep
    name: str
    low: float
    high: float
    start: float

    def _free(self, x: Floats) -> Floats:
        """The value on a scale that has no ends."""
        below, above = (np.log(np.maximum(room, 1e-300)) for room in (x - self.low, self.high - x))
        if math.isinf(self.low):
            return x if math.isinf(self.high) else -above
        return np.asarray(below - (0 if math.isinf(self.high) else above))

    def _bounded(self, t: Floats) -> Floats:
        if math.isinf(self.low):
            return t if math.isinf(self.high) else self.high - np.exp(-t)
        return self.low + (np.exp(t) if math.isinf(self.high) else (self.high - self.low) * expit(t))

    def _run(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        for _ in range(count):
            x = stepped(self.step, self.name, x, list(rng.random((len(self.step.draws), len(x)))))
        return x

    @cached_property
    def _visited(self) -> tuple[Floats, float, float]:
        """States of runs on their way and at their end, on the free scale; and the centre and spread of the last."""
        rng, x, time, early = np.random.default_rng(0), np.full(_PARTICLES, self.start), 0, []
        while time < _MOST_STEPS:
            count = max(1, time // 8)
            x, time = self._run(x, count, rng), time + count
            early.append(np.sort(self._free(x)))
            ranks = np.searchsorted(early[-min(7, len(early))], early[-1]) - np.arange(_PARTICLES)
            if time >= 24 and np.abs(ranks).max() < 0.07 * _PARTICLES:
                break
        first, centre, third = np.quantile(early[-1], [0.25, 0.5, 0.75])
        spread = float(third - first) or float(early[-1].std())
        # Runs from further out end in any mode that those from the start have missed.
        away = centre + spread * rng.standard_normal(_PARTICLES) * np.geomspace(1, 100, _PARTICLES)
        others = self._free(
            self._run(
                self._bounded(away.clip(centre - 5 - 3 * spread, centre + 3 + spread) if self._is_cut else away),
                min(2 * time, _MOST_STEPS),
                rng,
            )
        )
        late = [self._free(x := self._run(x, max(1, time // 32), rng)) for _ in range(8)]
        found = np.concatenate([np.concatenate(early)[:: max(1, len(early) // 8)], *late, others])
        return np.sort(np.arcsinh((found[np.isfinite(found)] - centre) / spread)), float(centre), spread

    @property
    def _is_cut(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)

    def _scaled(self, x: Floats) -> Floats:
        return np.asarray(np.arcsinh((self._free(x) - self._visited[1]) / self._visited[2]))

    def _unscaled(self, t: Floats) -> Floats:
        return self._bounded(self._visited[1] + self._visited[2] * np.sinh(t))

    def _edges(self, cells: int, reach: float) -> Floats:
        """Cells as dense as the cube root of the visits, out to where noise of `reach` deviations can lead."""
        visited, count = self._visited[0], len(self.step.draws)
        shares = np.linspace(0, 1, 61)
        knots = np.quantile(visited, shares)
        sources = self._unscaled(np.quantile(visited, [0.001, 0.1, 0.5, 0.9, 0.999]))
        extremes = ndtr(reach * np.hstack([np.eye(count), -np.eye(count)]))
        far = self._scaled(stepped(self.step, self.name, sources[:, None], list(extremes)))
        far = far[np.isfinite(far)].clip(knots[0] - 20, knots[-1] + 20)
        knots = np.concatenate(
            [[far.min(initial=knots[0]) - reach / 10], knots, [far.max(initial=knots[-1]) + reach / 10]]
        )
        weights = np.cbrt(np.diff(knots) ** 2 * np.concatenate([[2e-4], np.diff(shares), [2e-4]]))
        totals = np.append(0, np.cumsum(weights))
        return np.unique(np.interp(np.linspace(0, totals[-1], cells + 1), totals, knots))

    def grid(self, fineness: float) -> Grid | None:
        """Return the chain on about 300 cells times the fineness, or None if the step is undefined on some."""
        draws, reach = self.step.draws, 5 + fineness
        if not len(self._visited[0]):
            return None
        edges = self._edges(int(300 * fineness), reach)
        points = np.append(self._unscaled((edges[1:] + edges[:-1]) / 2), self.start)
        is_whole = [LAWS[draw.law or ""].family.is_whole for draw in draws]
        last = max(k for k, whole in enumerate(is_whole) if not whole)
        few = len(draws) <= 2
        ends = ndtr(np.linspace(-reach, reach, int((300 if len(draws) == 1 else 80 if few else 40) * fineness)))
        nodes = [_nodes(draw, int((24 if few else 9) * fineness), reach - 1.5) for draw in draws]
        nodes[last] = ends, np.diff(ends)
        order = [k for k in range(len(draws)) if k != last] + [last]
        shapes = [[-1 if j == k else 1 for j in order] for k in range(len(draws))]
        levels = [found[0].reshape(shape) for found, shape in zip(nodes, shapes, strict=True)]
        masses: Any = math.prod(found[1].reshape(shape) for found, shape in zip(nodes, shapes, strict=True))
        rows, block = [], max(1, _BLOCK // np.size(masses))
        for first in range(0, len(points), block):
            x = points[first : first + block].reshape(-1, *[1] * len(draws))
            places = np.interp(self._scaled(stepped(self.step, self.name, x, levels)), edges, np.arange(len(edges)))
            if np.isnan(places).any():
                return None
            rows.append(_spread(places.clip(0, len(edges) - 1 - 1e-9), masses, len(points)))
        matrix = np.vstack(rows)
        # A cell far out may be wider than any step from it, and so would trap the chain.
        leaves = np.diag(matrix) < 0.999 * matrix.sum(axis=1)
        reached = np.sort(breadth_first_order((matrix > 1e-30) & leaves, len(points) - 1, return_predecessors=False))
        if len(reached) < 20 or leaves.mean() < 0.9:
            return None
        matrix = matrix[np.ix_(reached, reached)] + 1e-200
        return Grid(points[reached], matrix / matrix.sum(axis=1, keepdims=True))


def _nodes(draw: Statement, count: int, reach: float) -> tuple[Floats, Floats]:
    """Quantiles and their weights: one for each value of a fixed discrete law, or by the trapezoid rule."""
    if LAWS[draw.law or ""].family.is_whole and not any(e.variables for e in (*draw.arguments, *(draw.limits or ()))):
        ends = ndtr(np.linspace(-reach, reach, 100_001))
        levels = (ends[1:] + ends[:-1]) / 2
        firsts = np.unique(quantile(draw, {}, levels) + 0 * levels, return_index=True)[1]
        if len(firsts) <= 4 * count:
            return levels[firsts], np.add.reduceat(np.diff(ends), firsts)
    scores = np.linspace(-reach, reach, count)
    return ndtr(scores), np.exp(-(scores**2) / 2)


def _spread(places: Floats, masses: Floats, size: int) -> Floats:
    """Each mass is spread evenly between two neighbours on the last axis, whose places count in cells."""
    a, b = np.minimum(places[..., 1:], places[..., :-1]), np.maximum(places[..., 1:], places[..., :-1])
    first, last = a.astype(np.intp), b.astype(np.intp)
    density = np.where(last > first, masses / np.maximum(b - a, 1e-300), 0.0)
    offset = np.arange(len(places)).reshape(-1, *[1] * (places.ndim - 1)) * size

    def total(cells: Ints, weights: Floats) -> Any:
        return np.bincount((offset + cells).ravel(), weights.ravel(), len(places) * size).reshape(-1, size)

    inner = density * (last > first + 1)
    found = total(first, np.where(last > first, density * (first + 1 - a), masses)) + total(last, density * (b - last))
    between = np.cumsum(total(first + 1, inner) - total(last, inner), axis=1)
    return np.asarray(found + np.where(between > 1e-16, between, 0.0) * (np.arange(size) < size - 1))
