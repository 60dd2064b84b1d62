"""A weight on given cells, and what it says about where to refine them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcbound.enclosure.enclose import enclose
from mcbound.numerics.arrays import Floats
from mcbound.search.draws.contraction_cells import Bulk, Cuts, noise_cuts
from mcbound.theorems.draws.slope_operator import (
    Unbounded,
    coupling_rate,
    slope_operator,
)
from mcbound.theorems.draws.state_cells import Grid


@dataclass(frozen=True, eq=False)
class Trial:
    """Cells, the best weight found on them, its factor, and the count of iterations that they can afford."""

    grid: Grid
    weights: Floats
    rho: float
    count: int


def guessed_cuts(grid: Grid, found: Bulk, count: int) -> Cuts:
    """Return cuts for a weight that has the ends' powers all the way from the bulk."""
    states = np.tile(found.quantiles[1:-1], 8)
    if any(grid.powers):
        states[::2] = grid.edges[np.linspace(1, len(grid) - 3, 20).astype(int)]
    log_weight = partial(_log_growth, grid, (found.centre, found.centre), found.scale)
    return noise_cuts(grid.step, count, np.concatenate([states, _far_states(grid)]), log_weight)


def finer_cuts(trial: Trial, visits: Floats, count: int) -> Cuts:
    """Return more cuts, for the weight that a trial found, from the cells that matter to it."""
    grid, logs = trial.grid, np.log(trial.weights[1:-1])
    middles = (grid.edges[:-1] + grid.edges[1:]) / 2
    states = middles[np.searchsorted(np.cumsum(visits), (np.arange(80) + 0.5) / 80 * visits.sum())]
    beyond = partial(_log_growth, grid, (grid.edges[0], grid.edges[-1]), np.max(np.abs(grid.edges)))
    states = np.concatenate([states, _far_states(grid)])
    return noise_cuts(grid.step, count, states, lambda x: np.interp(x, middles, logs) + beyond(x), grid.cuts)


def _far_states(grid: Grid) -> Floats:
    """States well within the infinite cells."""
    return np.repeat([1e3 * grid.edges[-side] for side in (0, 1) if grid.step.ends[side] is None], 6)


def _log_growth(grid: Grid, origins: tuple[float, float], scale: float, x: Floats) -> Floats:
    """The log of a weight that is 1 between the origins, and has the ends' powers beyond them."""
    total = np.zeros(x.shape)
    for side, (end, power) in enumerate(zip(grid.step.ends, grid.powers, strict=True)):
        room = scale if end is None else np.abs(x - enclose(end, {}).mid) + 1e-300
        total += float(power or 0) * np.log1p(np.maximum((x - origins[side]) * (2 * side - 1), 0.0) / room)
    return total


def trial_on(grid: Grid) -> Trial:
    """Return a weight from the power method, started at l. A sum of its iterates evens out any oscillation."""
    operator, v = slope_operator(grid), coupling_rate(grid)
    if not np.all(v < np.inf):
        k = int(np.clip(np.argmax(v), 1, len(grid) - 2))
        raise Unbounded(
            f"the law of the next value may move infinitely fast near {grid.step.axis.name} = {grid.edges[k]:.6g}"
        )
    count = int(np.clip(2e8 / (operator.matrix.nnz + 8 * len(operator.lo) + 3e5), 100, 400))
    total, best = np.zeros(len(grid)), (math.inf, v)
    for k in range(count + 1):
        v = np.maximum(v / v.max(), 1e-200) if k < count else total
        total = total + v * (k >= count // 2)
        following = operator(v)
        rho = float(np.max((following / v)[grid.used]))
        best = (rho, v) if rho <= best[0] * (1 + 1e-6) else best
        v = following
    return Trial(grid, best[1], best[0], count)


def cell_visits(trial: Trial, found: Bulk, point: float) -> Floats:
    """Return each inner cell's part in the bound, from the start, the bulk and the worst cell."""
    operator, w, size = slope_operator(trial.grid), trial.weights, len(trial.grid)
    lo, hi = operator.lo % size, operator.hi % size
    tops = np.where(w[lo] > w[hi], lo, hi)
    edges, scale = trial.grid.edges, operator.matrix @ w[tops] + 1e-300
    flow: Any = np.zeros(size)
    flow[np.searchsorted(edges, [point, *found.quantiles[1:-1]])] = 1 / 6
    flow[np.argmax(operator(w) / w)] += 0.2
    visits = np.zeros(size)
    for k in range(40):
        visits += flow / (k + 3)
        flow = np.bincount(tops, (flow / scale) @ operator.matrix * w[tops], size)
    return np.asarray(np.convolve(visits, [1, 2, 1], "same")[1:-1] + visits.mean() / 100)


def cell_shares(trial: Trial, visits: Floats, found: Bulk) -> Floats:
    """Return how much to split each inner cell: the root of its part in the bound times the change across it."""
    edges, logs = trial.grid.edges, np.log(trial.weights)
    change = np.clip(np.maximum(np.abs(np.diff(logs))[:-1], np.abs(np.diff(logs))[1:]), 0.0, 1.0)
    widths = np.diff(edges) / (np.abs(edges[1:] - found.centre) + found.scale)
    return np.asarray(np.sqrt(visits * (change + np.minimum(widths, 1) / 3)))
